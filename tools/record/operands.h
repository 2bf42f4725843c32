/* The fields of one x86-64 instruction, and access to the operands that they name. */
#pragma once

#include "base/cursor.h"
#include "tools/record/cpu.h"

enum encoding { ENCODING_LEGACY, ENCODING_VEX, ENCODING_EVEX };
enum opcode_map { OPCODES_PLAIN, OPCODES_0F, OPCODES_0F38, OPCODES_0F3A, OPCODES_UNKNOWN };

struct operands {
	struct cpu *cpu;
	struct cursor rest; /* what is left of the instruction */
	uint64_t next;	    /* the address of the one after it */
	enum encoding encoding;
	unsigned map, opcode;
	unsigned size;	 /* of the operands; a handler of bytes sets it to 1 */
	unsigned prefix; /* 0x66, 0xf2, 0xf3 or 0: what selects among vector instructions */
	unsigned rex, segment;
	bool short_address;
	unsigned vector_size, vex_register;

	/* Set by operands_read_modrm(). */
	unsigned reg, rm; /* register numbers; `reg & 7` may extend the opcode */
	bool in_memory;
	struct value offset, address; /* without and with the segment's base */
};

/* Reads a whole instruction at `cpu->ip` up to its opcode. */
struct operands operands_start(struct cpu *cpu, const unsigned char *bytes, size_t size);
void operands_read_modrm(struct operands *operands);

/* All that is left of the instruction, sign-extended and then cut to `size`. */
struct value operands_immediate(struct operands *operands, unsigned size);

/* Makes the register in the opcode's low bits the r/m operand. */
void operands_use_opcode_register(struct operands *operands);

struct value reg_get(const struct operands *operands);
void reg_set(const struct operands *operands, struct value value);
struct value rm_get_sized(const struct operands *operands, unsigned size);
struct value rm_get(const struct operands *operands);
void rm_set(const struct operands *operands, struct value value);
