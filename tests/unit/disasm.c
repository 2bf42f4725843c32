/* Tests disasm/ on hand-made encodings. Lengths and targets are those of the manuals. */
#include "tests/unit/unit.h"

#include <string.h>

#include "base/parallel.h"
#include "disasm/disasm.h"

enum { BASE = 0x1000 };

#define CODE(text) (&(struct code){(const unsigned char *)(text), sizeof(text) - 1, BASE})
#define WORDS(...)                                                                                 \
	(&(struct code){(const unsigned char *)(uint32_t[]){__VA_ARGS__},                          \
			sizeof((uint32_t[]){__VA_ARGS__}), BASE})

/* `code` is exactly one instruction, and no shorter part of it is. */
static void expect(enum isa isa, const struct code *code, enum branch_kind kind, uint64_t target)
{
	CLEANUP(disasm_destroyp) struct disasm *disasm = disasm_create(isa);
	struct instruction found;
	require(disasm_decode(disasm, code, BASE, &found));
	assert_int_equal(found.address, BASE);
	assert_int_equal(found.size, code->size);
	assert_int_equal(found.kind, kind);
	assert_int_equal(found.target, target);
	for (size_t size = 0; size < code->size; size++)
		assert_false(disasm_decode(disasm, &(struct code){code->bytes, size, BASE}, BASE,
					   &found));
}

static void test_x86_branches(void **state)
{
	(void)state;
	expect(ISA_X86_64, CODE("\x75\xfe"), BRANCH_COND, BASE);
	expect(ISA_X86_64, CODE("\x3e\x0f\x84\x00\x01\0\0"), BRANCH_COND, BASE + 0x107);
	expect(ISA_X86_64, CODE("\xe2\x10"), BRANCH_COND, BASE + 0x12);		 /* loop */
	expect(ISA_X86_64, CODE("\x67\xe3\x10"), BRANCH_COND, BASE + 0x13);	 /* jecxz */
	expect(ISA_X86_64, CODE("\xc7\xf8\x02\0\0\0"), BRANCH_COND, BASE + 8);	 /* xbegin */
	expect(ISA_X86_64, CODE("\xf2\xe9\xfa\xff\xff\xff"), BRANCH_JUMP, BASE); /* bnd jmp */
	expect(ISA_X86_64, CODE("\x67\xe8\0\0\0\0"), BRANCH_CALL, BASE + 6);	 /* addr32 call */
	expect(ISA_X86_64, CODE("\x66\x66\x48\xe8\0\0\0\0"), BRANCH_CALL, BASE + 8); /* for TLS */
	expect(ISA_X86_64, CODE("\x3e\xff\xe0"), BRANCH_INDIRECT_JUMP, 0);
	expect(ISA_X86_64, CODE("\xff\x24\xc5\0\0\0\0"), BRANCH_INDIRECT_JUMP, 0);
	expect(ISA_X86_64, CODE("\x41\xff\x54\x24\x08"), BRANCH_INDIRECT_CALL, 0);
	expect(ISA_X86_64, CODE("\xf3\xc3"), BRANCH_RETURN, 0);
	expect(ISA_X86_64, CODE("\xc2\x08\x00"), BRANCH_RETURN, 0);
	expect(ISA_X86_64, CODE("\x0f\x05"), BRANCH_SYSCALL, 0);
	expect(ISA_X86_64, CODE("\x48\x0f\x07"), BRANCH_SYSRET, 0);
	expect(ISA_X86_64, CODE("\x48\xcf"), BRANCH_INTERRUPT_RETURN, 0);
	expect(ISA_X86_64, CODE("\xf3\x0f\x01\xec"), BRANCH_INTERRUPT_RETURN, 0);
	expect(ISA_X86_64, CODE("\x0f\x0b"), BRANCH_INTERRUPT, 0);
	expect(ISA_X86_64, CODE("\x67\x0f\xb9\x40\x16"), BRANCH_INTERRUPT, 0); /* ud1 */
	expect(ISA_X86_64, CODE("\xf4"), BRANCH_INTERRUPT, 0);
	expect(ISA_X86_64, CODE("\xcc"), BRANCH_INTERRUPT, 0);
	expect(ISA_X86_64, CODE("\xcd\x21"), BRANCH_INTERRUPT, 0);
	expect(ISA_X86_64, CODE("\xc6\xf8\xff"), BRANCH_NONE, 0); /* xabort */
}

static void test_what_capstone_4_lacks(void **state)
{
	(void)state;
	expect(ISA_X86_64, CODE("\xd5\x00\xa1\x10\0\0\0\0\0\0\1"), BRANCH_JUMP,
	       0x100000000000010);						      /* jmpabs */
	expect(ISA_X86_64, CODE("\xc5\xfb\x93\xc0"), BRANCH_NONE, 0);		      /* kmovd */
	expect(ISA_X86_64, CODE("\x62\xf3\x7d\x20\x3f\x07\x00"), BRANCH_NONE, 0);     /* vpcmpeqb */
	expect(ISA_X86_64, CODE("\x62\xf1\x7c\x18\x58\xc1"), BRANCH_NONE, 0);	      /* rounding */
	expect(ISA_X86_64, CODE("\x62\xf5\x7c\x48\x58\x44\x24\x01"), BRANCH_NONE, 0); /* vaddph */
	expect(ISA_X86_64, CODE("\xc5\xf8\x77"), BRANCH_NONE, 0);	      /* vzeroupper */
	expect(ISA_X86_64, CODE("\x8f\xe8\x78\xc2\xc1\x05"), BRANCH_NONE, 0); /* vprotd */
	expect(ISA_X86_64, CODE("\x0f\x01\xee"), BRANCH_NONE, 0);	      /* rdpkru */
	expect(ISA_X86_64, CODE("\xf3\x48\x0f\x1e\xc8"), BRANCH_NONE, 0);     /* rdsspq */
	expect(ISA_X86_64, CODE("\x66\x0f\x3a\xce\xc1\x00"), BRANCH_NONE, 0); /* GFNI */
	expect(ISA_X86_64, CODE("\x0f\x1f\xc0"), BRANCH_NONE, 0);
}

static void test_i386(void **state)
{
	(void)state;
	expect(ISA_I386, CODE("\x40"), BRANCH_NONE, 0);			/* inc, not REX */
	expect(ISA_I386, CODE("\xc5\x45\x08"), BRANCH_NONE, 0);		/* lds, not VEX */
	expect(ISA_I386, CODE("\xc5\xfd\x6f\x06"), BRANCH_NONE, 0);	/* vmovdqa */
	expect(ISA_I386, CODE("\x67\x8b\x06\x34\x12"), BRANCH_NONE, 0); /* 16-bit address */
	expect(ISA_I386, CODE("\xa1\0\0\0\0"), BRANCH_NONE, 0);
	expect(ISA_I386, CODE("\xe8\x00\xe0\xff\xff"), BRANCH_CALL, 0xfffff005);
	expect(ISA_I386, CODE("\xcd\x80"), BRANCH_SYSCALL, 0);
	expect(ISA_I386, CODE("\x0f\x34"), BRANCH_SYSCALL, 0);
}

static void test_arm64(void **state)
{
	(void)state;
	expect(ISA_ARM64, WORDS(0x17ffffff), BRANCH_JUMP, BASE - 4);
	expect(ISA_ARM64, WORDS(0x94000002), BRANCH_CALL, BASE + 8);
	expect(ISA_ARM64, WORDS(0x54ffffe1), BRANCH_COND, BASE - 4);   /* b.ne */
	expect(ISA_ARM64, WORDS(0x54000050), BRANCH_COND, BASE + 8);   /* bc.eq */
	expect(ISA_ARM64, WORDS(0x5400004e), BRANCH_JUMP, BASE + 8);   /* b.al */
	expect(ISA_ARM64, WORDS(0xb5000040), BRANCH_COND, BASE + 8);   /* cbnz */
	expect(ISA_ARM64, WORDS(0xb6ffffe0), BRANCH_COND, BASE - 4);   /* tbz #63 */
	expect(ISA_ARM64, WORDS(0xd65f0bff), BRANCH_RETURN, 0);	       /* retaa */
	expect(ISA_ARM64, WORDS(0xd71f0a11), BRANCH_INDIRECT_JUMP, 0); /* braa */
	expect(ISA_ARM64, WORDS(0xd63f091f), BRANCH_INDIRECT_CALL, 0); /* blraaz */
	expect(ISA_ARM64, WORDS(0xd69f03e0), BRANCH_INTERRUPT_RETURN, 0);
	expect(ISA_ARM64, WORDS(0xd4000001), BRANCH_SYSCALL, 0);
	expect(ISA_ARM64, WORDS(0xd4207d00), BRANCH_INTERRUPT, 0); /* brk */
	expect(ISA_ARM64, WORDS(0x00000000), BRANCH_INTERRUPT, 0); /* udf */
	expect(ISA_ARM64, WORDS(0xd503233f), BRANCH_NONE, 0);	   /* paciasp */
	expect(ISA_ARM64, WORDS(0xb8e00020), BRANCH_NONE, 0);	   /* ldaddal */
}

static void test_refusals(void **state)
{
	(void)state;
	assert_null(disasm_create(ISA_UNKNOWN));
	CLEANUP(disasm_destroyp) struct disasm *disasm = disasm_create(ISA_X86_64);
	struct instruction found;
	assert_false(disasm_decode(disasm, CODE("\x90"), BASE - 1, &found));
	assert_false(disasm_decode(disasm, CODE("\x90"), BASE + 1, &found));
	assert_false(disasm_decode(disasm, CODE("\x06"), BASE, &found));
	/* "f" is the prefix 66, and no instruction has over 15 bytes. */
	assert_true(disasm_decode(disasm, CODE("ffffffffffffff\x90"), BASE, &found));
	assert_false(disasm_decode(disasm, CODE("fffffffffffffff\x90"), BASE, &found));
}

static void test_walk(void **state)
{
	(void)state;
	CLEANUP(disasm_destroyp) struct disasm *disasm = disasm_create(ISA_X86_64);
	/* 0: xor; 2: jne; 4: syscall; 6: ret; 7: nop; 8: invalid; 9: ret */
	const struct code *code = CODE("\x31\xc0\x75\x03\x0f\x05\xc3\x90\x06\xc3");
	struct walk walk = disasm_walk(disasm, code, BASE, BASE + 6);
	assert_int_equal(walk.verdict, WALK_STRAIGHT);
	assert_int_equal(walk.instructions, 4);
	assert_int_equal(disasm_walk(disasm, code, BASE + 6, BASE + 6).instructions, 1);
	assert_int_equal(disasm_walk(disasm, code, BASE, BASE + 3).verdict, WALK_MISALIGNED);
	assert_int_equal(disasm_walk(disasm, code, BASE + 2, BASE).verdict, WALK_MISALIGNED);
	assert_int_equal(disasm_walk(disasm, code, BASE, BASE + 7).verdict, WALK_LEAVES);
	assert_int_equal(disasm_walk(disasm, code, BASE + 7, BASE + 9).verdict, WALK_UNDECODABLE);
	assert_int_equal(disasm_walk(disasm, code, BASE - 1, BASE).verdict, WALK_UNDECODABLE);
}

static void test_blocks(void **state)
{
	(void)state;
	CLEANUP(disasm_destroyp) struct disasm *disasm = disasm_create(ISA_X86_64);
	/* 0: xor; 2: inc; 4: call; 9: jne 2; 11: je 16; 13: nop; 14: invalid; 15: ret; 16: ret */
	const struct code *code =
		CODE("\x31\xc0\xff\xc0\xe8\x00\x01\0\0\x75\xf7\x74\x03\x90\x06\xc3\xc3");
	static const struct basic_block expected[] = {
		{0, 0, 1, BRANCH_NONE, 0},	  {2, 4, 2, BRANCH_CALL, BASE + 0x109},
		{9, 9, 1, BRANCH_COND, BASE + 2}, {11, 11, 1, BRANCH_COND, BASE + 16},
		{13, 13, 1, BRANCH_NONE, 0},	  {14, 14, 0, BRANCH_NONE, 0},
		{16, 16, 1, BRANCH_RETURN, 0},
	};
	AUTO_FREE basic_block_vec blocks = {0};
	disasm_blocks(disasm, CODE("\xc3"), &blocks);
	disasm_blocks(disasm, code, &blocks);
	require(blocks.count == ARRAY_COUNT(expected));
	for (size_t i = 0; i < blocks.count; i++) {
		assert_int_equal(blocks.items[i].start, expected[i].start);
		assert_int_equal(blocks.items[i].last, expected[i].last);
		assert_int_equal(blocks.items[i].instructions, expected[i].instructions);
		assert_int_equal(blocks.items[i].kind, expected[i].kind);
		assert_int_equal(blocks.items[i].target, expected[i].target);
	}
}

static bool alike(enum isa isa, const struct code *left, const struct code *right)
{
	CLEANUP(disasm_destroyp) struct disasm *disasm = disasm_create(isa);
	return disasm_shape(disasm, left, BASE, BASE + left->size - 1) ==
	       disasm_shape(disasm, right, BASE, BASE + right->size - 1);
}

static void test_shape(void **state)
{
	(void)state;
	const struct code *add_jne = CODE("\x83\xc0\x01\x75\x10");
	assert_true(alike(ISA_X86_64, add_jne, CODE("\x41\x81\xc1\0\1\0\0\x0f\x85\0\1\0\0")));
	assert_true(alike(ISA_X86_64, add_jne, CODE("\x83\xc0\x01\x66\x90\x0f\x1f\x00\x75\x10")));
	assert_false(alike(ISA_X86_64, add_jne, CODE("\x83\xe8\x01\x75\x10"))); /* sub */
	assert_false(alike(ISA_X86_64, add_jne, CODE("\x83\xc0\x01\x74\x10"))); /* je */
	assert_false(alike(ISA_X86_64, add_jne, CODE("\x83\x00\x01\x75\x10"))); /* to memory */
	assert_false(alike(ISA_X86_64, add_jne, CODE("\x83\xc0\x01\xf3\x90\x75\x10"))); /* pause */
	assert_true(alike(ISA_X86_64, CODE("\xeb\x01"), CODE("\xe9\0\1\0\0")));
	assert_false(alike(ISA_X86_64, CODE("\xeb\x01"), CODE("\xff\xe0")));
	assert_true(alike(ISA_I386, add_jne, CODE("\x83\xc0\x01\x8d\x74\x26\x00\x75\x10")));
	assert_false(alike(ISA_I386, add_jne, CODE("\x83\xc0\x01\x8d\x76\x01\x75\x10")));

	/* adrp, ldr and bl: with other operands and a nop, and then with str */
	const struct code *load = WORDS(0x90000000, 0xf9400400, 0x94000002);
	assert_true(alike(ISA_ARM64, load, WORDS(0xb0000021, 0xd503201f, 0xf9480422, 0x97ffffff)));
	assert_false(alike(ISA_ARM64, load, WORDS(0x90000000, 0xf9000400, 0x94000002)));
}

static void expect_text(enum isa isa, const struct code *code, const char *expected)
{
	CLEANUP(disasm_destroyp) struct disasm *disasm = disasm_create(isa);
	CLEANUP(buffer_free) struct buffer text = {0};
	struct instruction found;
	require(disasm_decode(disasm, code, BASE, &found));
	disasm_text(disasm, code, &found, &text);
	assert_string_equal(buffer_text(&text), expected);
}

static void test_text(void **state)
{
	(void)state;
	expect_text(ISA_X86_64, CODE("\x48\x8b\x47\x08"), "movq 8(%rdi), %rax");
	expect_text(ISA_X86_64, CODE("\x75\x10"), "jne 0x1012");
	expect_text(ISA_X86_64, CODE("\x0f\x38\xee\xc0"), ".byte 0x0f, 0x38, 0xee, 0xc0");
	expect_text(ISA_ARM64, WORDS(0xd65f03c0), "ret");
	expect_text(ISA_ARM64, WORDS(0xffffffff), ".inst 0xffffffff");
}

/* Code too short for the table of lengths is decoded in full, so it shows what that must say. */
static void expect_as_without_table(struct disasm *disasm, const unsigned char bytes[static 32])
{
	struct instruction full = {0}, recalled = {0};
	bool known = disasm_decode(disasm, &(struct code){bytes, 15, BASE}, BASE, &full);
	if (known != disasm_decode(disasm, &(struct code){bytes, 32, BASE}, BASE, &recalled) ||
	    full.size != recalled.size || full.kind != recalled.kind ||
	    full.target != recalled.target)
		fail_msg("%02x %02x %02x %02x %02x", bytes[0], bytes[1], bytes[2], bytes[3],
			 bytes[4]);
}

static void test_the_table_of_lengths(void **state)
{
	(void)state;
	static const char *const leads[] = {"",	    "\x41",	"\x48",	   "\x4d",
					    "\x0f", "\x44\x0f", "\x48\x0f"};
	/* As a SIB, with and without a base; as a distance, forward and backward. */
	static const unsigned char tails[] = {0x25, 0x24, 0xed, 0x80};
	CLEANUP(disasm_destroyp) struct disasm *disasm = disasm_create(ISA_X86_64);
	for (size_t lead = 0; lead < ARRAY_COUNT(leads); lead++) {
		for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
			for (size_t tail = 0; tail < ARRAY_COUNT(tails); tail++) {
				unsigned char bytes[32];
				size_t size = strlen(leads[lead]);
				memset(bytes, tails[(tail + lead) % ARRAY_COUNT(tails)],
				       sizeof bytes);
				memcpy(bytes, leads[lead], size);
				bytes[size] = (unsigned char)(pair >> 8);
				bytes[size + 1] = (unsigned char)pair;
				expect_as_without_table(disasm, bytes);
			}
		}
	}
}

static void decode_once(void *sizes, size_t index, unsigned worker)
{
	(void)worker;
	CLEANUP(disasm_destroyp) struct disasm *disasm = disasm_create(ISA_X86_64);
	struct instruction found;
	if (disasm_decode(disasm, CODE("\x05\1\0\0\0"), BASE, &found))
		((unsigned *)sizes)[index] = found.size;
}

static void test_first_use_on_many_threads(void **state)
{
	(void)state;
	unsigned sizes[32] = {0};
	parallel_for(8, ARRAY_COUNT(sizes), decode_once, sizes);
	for (size_t i = 0; i < ARRAY_COUNT(sizes); i++)
		assert_int_equal(sizes[i], 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_first_use_on_many_threads),
		cmocka_unit_test(test_x86_branches),
		cmocka_unit_test(test_what_capstone_4_lacks),
		cmocka_unit_test(test_i386),
		cmocka_unit_test(test_arm64),
		cmocka_unit_test(test_refusals),
		cmocka_unit_test(test_walk),
		cmocka_unit_test(test_blocks),
		cmocka_unit_test(test_shape),
		cmocka_unit_test(test_text),
		cmocka_unit_test(test_the_table_of_lengths),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
