/*
 * Compares disasm/ with objdump, and with capstone asked about every instruction.
 *
 * usage: objdump -d -w -z FILE | cmpdisasm x86-64|i386|arm64 [--time]
 *
 * Prints each difference in length, kind or target, and then the totals. Exits 1 if there is one.
 * With --time it also sweeps the code and prints millions of instructions per second of CPU.
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "disasm/capstone_handle.h"

struct listed {
	uint64_t address;
	unsigned char bytes[32];
	size_t size;
	const char *mnemonic, *operands; /* past any prefixes */
};

static bool is_one_of(const char *word, const char *words)
{
	size_t length = strlen(word);
	for (const char *at = words; length && (at = strstr(at, word)); at++)
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

static bool is_prefix(const char *word)
{
	return text_starts_with(word, "rex") ||
	       is_one_of(word,
			 "bnd notrack repz repnz rep data16 addr32 addr16 lock cs ds es fs gs "
			 "ss xacquire xrelease");
}

/* Reads "ADDRESS:<tab>BYTES<tab>TEXT". False for any other line, and for what is no instruction. */
static bool parse_line(char *line, struct listed *ret)
{
	char *next;
	*ret = (struct listed){.address = strtoull(line, &next, 16)};
	if (!text_starts_with(next, ":\t") || strstr(next, "(bad)"))
		return false;
	for (next += 2; isxdigit((unsigned char)*next); next += strspn(next, " ")) {
		char *start = next;
		uint64_t value = strtoull(start, &next, 16);
		for (; start < next && ret->size < sizeof ret->bytes; start += 2, value >>= 8)
			ret->bytes[ret->size++] = (unsigned char)value;
	}
	char *rest = NULL;
	do
		ret->mnemonic = strtok_r(rest ? NULL : next, " \t\n", &rest);
	while (ret->mnemonic && is_prefix(ret->mnemonic));
	ret->operands = rest ? rest + strspn(rest, " \t") : "";
	return ret->mnemonic && *ret->mnemonic != '.';
}

static enum branch_kind x86_kind(const struct listed *listed)
{
	const char *name = listed->mnemonic;
	bool indirect = *listed->operands == '*' || *name == 'l';
	if (is_one_of(name, "jmp jmpw ljmp ljmpw"))
		return indirect ? BRANCH_INDIRECT_JUMP : BRANCH_JUMP;
	if (is_one_of(name, "call callw lcall lcallw"))
		return indirect ? BRANCH_INDIRECT_CALL : BRANCH_CALL;
	if (*name == 'j' || text_starts_with(name, "loop") || text_starts_with(name, "xbegin"))
		return BRANCH_COND;
	if (is_one_of(name, "ret retw lret lretw lretq"))
		return BRANCH_RETURN;
	if (is_one_of(name, "syscall sysenter") ||
	    (!strcmp(name, "int") && text_starts_with(listed->operands, "$0x80")))
		return BRANCH_SYSCALL;
	if (text_starts_with(name, "sysret") || text_starts_with(name, "sysexit"))
		return BRANCH_SYSRET;
	if (is_one_of(name, "iret iretw iretq uiret"))
		return BRANCH_INTERRUPT_RETURN;
	return is_one_of(name, "int int1 int3 icebp hlt ud0 ud1 ud2") ? BRANCH_INTERRUPT
								      : BRANCH_NONE;
}

static enum branch_kind arm64_kind(const struct listed *listed)
{
	static const char *const names[BRANCH_KIND_COUNT] = {
		[BRANCH_COND] = "cbz cbnz tbz tbnz",
		[BRANCH_JUMP] = "b b.al b.nv",
		[BRANCH_INDIRECT_JUMP] = "br braa brab braaz brabz",
		[BRANCH_CALL] = "bl",
		[BRANCH_INDIRECT_CALL] = "blr blraa blrab blraaz blrabz",
		[BRANCH_RETURN] = "ret retaa retab",
		[BRANCH_SYSCALL] = "svc hvc smc",
		[BRANCH_INTERRUPT] = "brk hlt udf",
		[BRANCH_INTERRUPT_RETURN] = "eret eretaa eretab drps",
	};
	for (enum branch_kind kind = 0; kind < BRANCH_KIND_COUNT; kind++)
		if (names[kind] && is_one_of(listed->mnemonic, names[kind]))
			return kind;
	return strchr(listed->mnemonic, '.') ? BRANCH_COND : BRANCH_NONE;
}

static struct instruction expected_of(const struct listed *listed, enum isa isa)
{
	struct instruction expected = {
		.address = listed->address,
		.size = (uint8_t)listed->size,
		.kind = isa == ISA_ARM64 ? arm64_kind(listed) : x86_kind(listed),
	};
	if (expected.kind == BRANCH_COND || expected.kind == BRANCH_JUMP ||
	    expected.kind == BRANCH_CALL) {
		/* The target is the last operand, before any symbol or comment. */
		const char *comma = memrchr(listed->operands, ',', strcspn(listed->operands, "</"));
		expected.target = strtoull(comma ? comma + 1 : listed->operands, NULL, 16);
	}
	return expected;
}

static bool agrees(struct disasm *disasm, const struct listed *listed, enum isa isa)
{
	struct code code = {listed->bytes, listed->size, listed->address};
	struct instruction expected = expected_of(listed, isa), found = {0};
	/* objdump joins fwait to the instruction after it, and the processor does not. */
	size_t fwait = isa != ISA_ARM64 && listed->size > 1 && listed->bytes[0] == 0x9b;
	if (disasm_decode(disasm, &code, code.address + fwait, &found) &&
	    found.size + fwait == expected.size && found.kind == expected.kind &&
	    found.target == expected.target)
		return true;
	printf("%jx %s: size %u, kind %u, target %jx; objdump has %u, %u, %jx\n",
	       (uintmax_t)listed->address, listed->mnemonic, found.size, found.kind,
	       (uintmax_t)found.target, expected.size, expected.kind, (uintmax_t)expected.target);
	return false;
}

static void time_sweep(enum isa isa, const struct buffer *bytes)
{
	struct code code = {(const unsigned char *)bytes->data, bytes->size, 0};
	clock_t start = clock();
	CLEANUP(disasm_destroyp) struct disasm *disasm = disasm_create(isa);
	size_t count = 0;
	struct instruction found;
	for (uint64_t address = 0; address < code.size; count++)
		address += disasm_decode(disasm, &code, address, &found) ? found.size : 1;
	printf("%.1f million instructions/s\n",
	       (double)count / 1e6 * CLOCKS_PER_SEC / (double)(clock() - start + 1));
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	enum isa isa = !strcmp(argv[1], "arm64")  ? ISA_ARM64
		       : !strcmp(argv[1], "i386") ? ISA_I386
						  : ISA_X86_64;
	CLEANUP(disasm_destroyp) struct disasm *disasm = disasm_create(isa);
	CLEANUP(capstone_free) struct capstone_handle capstone = {.isa = isa};
	CLEANUP(buffer_free) struct buffer all = {0};
	AUTO_FREE char *line = NULL;
	size_t capacity = 0, count = 0, wrong = 0, capstone_fails = 0, capstone_differs = 0;
	while (getline(&line, &capacity, stdin) > 0) {
		struct listed listed;
		if (!parse_line(line, &listed))
			continue;
		count++;
		wrong += !agrees(disasm, &listed, isa);
		buffer_add(&all, listed.bytes, listed.size);

		struct code code = {listed.bytes, sizeof listed.bytes, listed.address};
		struct instruction found = {0};
		const cs_insn *decoded = capstone_decode(&capstone, code);
		disasm_decode(disasm, &code, code.address, &found);
		capstone_fails += !decoded;
		capstone_differs += decoded && decoded->size != found.size;
	}
	printf("%zu instructions, %zu unlike objdump, %zu unlike capstone, %zu unknown to it\n",
	       count, wrong, capstone_differs, capstone_fails);
	if (argc > 2)
		time_sweep(isa, &all);
	return wrong || !count;
}
