/* Turns code bytes into instructions, branch kinds and basic blocks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/machine.h"
#include "base/vec.h"

/* A decoder for one instruction set. Use it from one thread at a time; create it on any. */
struct disasm;

/* Bytes, and the address at which the first of them runs. */
struct code {
	const unsigned char *bytes;
	size_t size;
	uint64_t address;
};

struct instruction {
	uint64_t address;
	uint64_t target; /* of a direct jump or call, conditional or not; else 0 */
	uint8_t size;
	enum branch_kind kind;
};

/* NULL for an instruction set that is not known. */
struct disasm *disasm_create(enum isa isa);
void disasm_destroy(struct disasm *disasm);
DEFINE_CLEANUP(struct disasm *, disasm_destroy)

/* One thread's decoders. Each gets faster as it is used, so it pays to keep them. Starts zeroed. */
struct decoders {
	struct disasm *by_isa[ISA_COUNT];
};

/* It is made on first use. NULL for an instruction set that is not known. */
struct disasm *decoders_get(struct decoders *decoders, enum isa isa);
void decoders_free(struct decoders *decoders);

enum isa disasm_isa(const struct disasm *disasm);

/* The capstone in use, as 100 * major + minor. */
unsigned disasm_version(void);

/* Decodes the instruction at `address`. False if it is outside `code`, cut short or unknown. */
bool disasm_decode(struct disasm *disasm, const struct code *code, uint64_t address,
		   struct instruction *ret);

/* Appends a decoded instruction's assembly text, or its bytes if capstone has no name for it. */
void disasm_text(struct disasm *disasm, const struct code *code,
		 const struct instruction *instruction, struct buffer *text);

enum walk_verdict {
	WALK_STRAIGHT,	 /* it lands on the last instruction, past no transfer that must be taken */
	WALK_MISALIGNED, /* the end is before the start, or inside an instruction */
	WALK_LEAVES,	 /* a jump, call, return or trap is in the way */
	WALK_UNDECODABLE, /* nothing is known */
};

struct walk {
	enum walk_verdict verdict;
	uint32_t instructions; /* with WALK_STRAIGHT: how many, the last included */
};

/*
 * Tells whether execution can run straight from `start` to the instruction at `last`. Conditional
 * branches fall through, and so do system calls, which a recording of user code does not show.
 */
struct walk disasm_walk(struct disasm *disasm, const struct code *code, uint64_t start,
			uint64_t last);

/* Offsets count from the start of the code. */
struct basic_block {
	uint32_t start, last;  /* of its first and its last instruction */
	uint32_t instructions; /* 0 for a stretch that could not be decoded */
	enum branch_kind
		kind;	 /* of the last instruction; BRANCH_NONE if it only runs into the next */
	uint64_t target; /* as in struct instruction */
};

typedef VEC(struct basic_block) basic_block_vec;

/*
 * Replaces `*blocks` by the basic blocks that tile one function's `code`. A block ends with any
 * branch, calls included, and before any target of a direct jump in the function. After bytes that
 * cannot be decoded, it resumes at the next such target.
 */
void disasm_blocks(struct disasm *disasm, const struct code *code, basic_block_vec *blocks);

/*
 * A hash of the operations from `start` up to and including the instruction at `last`, without
 * padding, registers, addresses or constants, so that it survives linking anew. Never store it.
 */
uint64_t disasm_shape(struct disasm *disasm, const struct code *code, uint64_t start,
		      uint64_t last);

enum { NO_CONDITION = 0 };

/*
 * What the conditional branch at the start of `bytes` tests, or NO_CONDITION. The opposite differs
 * in the lowest bit.
 */
unsigned disasm_condition(enum isa isa, const unsigned char *bytes, size_t size);

/*
 * A number for the size and the first operation of some code, which mostly survives a new choice of
 * registers. It needs no decoder. 0 if nothing is known.
 */
uint32_t disasm_opening(enum isa isa, const unsigned char *bytes, uint32_t size);
