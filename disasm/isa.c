/* To add an instruction set, give it a number in base/machine.h and a row here. */
#include "disasm/isa.h"

#include "disasm/arm64.h"
#include "disasm/x86.h"

static unsigned x86_condition(const unsigned char *bytes, size_t size)
{
	if (size >= 2 && bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80)
		return 0x70U | (bytes[1] & 0xfU);
	return (bytes[0] & 0xf0) == 0x70 ? bytes[0] : NO_CONDITION;
}

static uint32_t i386_opening(const unsigned char *bytes, uint32_t size)
{
	return size << 8 | bytes[0];
}

/* A REX prefix comes and goes with the registers. */
static uint32_t x86_64_opening(const unsigned char *bytes, uint32_t size)
{
	const bool has_rex = size > 1 && (bytes[0] & 0xf0) == 0x40;
	return i386_opening(bytes + has_rex, size - has_rex);
}

static struct operation decode_arm64(struct capstone_handle *capstone, struct map *forms,
				     const unsigned char *bytes, size_t size, uint64_t address)
{
	(void)capstone;
	(void)forms;
	return arm64_decode(bytes, size, address);
}

/* b.cond has its condition in the lowest bits; cbz, cbnz, tbz and tbnz in the highest byte. */
static unsigned arm64_condition(const unsigned char *bytes, size_t size)
{
	(void)size;
	return bytes[3] == 0x54 ? 0x100U | (bytes[0] & 0xfU) : bytes[3] & 0x7fU;
}

static uint32_t arm64_opening(const unsigned char *bytes, uint32_t size)
{
	return size << 8 | bytes[3];
}

static const char x86_copies[] = " mov vmov kmov push pop leave xchg lea ";

static const struct isa_ops table[ISA_COUNT] = {
	[ISA_X86_64] = {.architecture = CS_ARCH_X86,
			.mode = CS_MODE_64,
			.syntax = CS_OPT_SYNTAX_ATT,
			.word_size = 1,
			.caches_lengths = true,
			.decode = x86_decode,
			.condition = x86_condition,
			.opening = x86_64_opening,
			.stack_pointers = " rsp ",
			.frame_pointers = " rbp ",
			.program_counters = " rip ",
			.copies = x86_copies,
			.page_load = ""},
	[ISA_I386] = {.architecture = CS_ARCH_X86,
		      .mode = CS_MODE_32,
		      .syntax = CS_OPT_SYNTAX_ATT,
		      .word_size = 1,
		      .decode = x86_decode,
		      .condition = x86_condition,
		      .opening = i386_opening,
		      .stack_pointers = " esp ",
		      .frame_pointers = " ebp ",
		      .program_counters = "",
		      .copies = x86_copies,
		      .page_load = ""},
	[ISA_ARM64] = {.architecture = CS_ARCH_ARM64,
		       .mode = CS_MODE_ARM,
		       .syntax = CS_OPT_SYNTAX_DEFAULT,
		       .word_size = ARM64_SIZE,
		       .decode = decode_arm64,
		       .condition = arm64_condition,
		       .opening = arm64_opening,
		       .stack_pointers = " sp x29 ",
		       .frame_pointers = "",
		       .program_counters = "",
		       .copies = " mov fmov ldr ldur ldp str stur stp ",
		       .page_load = " adrp "},
};

const struct isa_ops *isa_ops_of(enum isa isa)
{
	return (unsigned)isa < ISA_COUNT && table[isa].decode ? &table[isa] : NULL;
}
