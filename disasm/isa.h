/* All that differs between instruction sets: one table of operations for each. */
#pragma once

#include "base/map.h"
#include "disasm/capstone_handle.h"
#include "disasm/operation.h"

struct isa_ops {
	cs_arch architecture;
	cs_mode mode;
	cs_opt_value syntax;
	uint8_t word_size;   /* of every instruction, which is aligned to it; 1 if they vary */
	bool caches_lengths; /* with x86_lengths.h */

	/* Decodes the first instruction at `bytes`. `forms` starts empty, and is the decoder's. */
	struct operation (*decode)(struct capstone_handle *capstone, struct map *forms,
				   const unsigned char *bytes, size_t size, uint64_t address);
	/* As disasm_condition() and disasm_opening(). There is at least one word. */
	unsigned (*condition)(const unsigned char *bytes, size_t size);
	uint32_t (*opening)(const unsigned char *bytes, uint32_t size);

	/* For disasm_effects(): words of capstone's text, with a space before and after each. */
	const char *stack_pointers;
	const char *frame_pointers; /* below which a function has its variables */
	const char *program_counters;
	const char *copies;    /* starts of the mnemonics that only move a value */
	const char *page_load; /* the mnemonic that begins an address which the next ones finish */
};

/* NULL for an instruction set that is not known. */
const struct isa_ops *isa_ops_of(enum isa isa);
