/* Compares functions that have no lines, by their basic blocks and the operations in them. */
#pragma once

#include "disasm/effects.h"
#include "query/pair/module_pair.h"

/* disasm_shape() of the instructions from `start` to `last`; 0 where the code is not known. */
uint64_t shape_between(struct module_pair *pair, const struct function *function, uint64_t start,
		       uint64_t last);

/* The shape of a block without its closing jump, which is a matter of layout; 0 if that is all. */
uint64_t block_shape(struct module_pair *pair, struct compiled_function *compiled, size_t index);

/* disasm_condition() of the end of a block. */
unsigned block_condition(enum isa isa, const struct function *function, size_t index);

/* Sets the function's `effects`, unless that is done or they cannot be known. */
void decode_effects(struct module_pair *pair, struct compiled_function *compiled);

/* A hash of a function's size and control flow. It needs no decoding. */
uint64_t layout_hash(const struct function *function);

/* Whether two functions of one layout have the same operations. */
bool operations_are_equal(struct module_pair *pair, const struct function *before,
			  const struct function *after);

/* Whether two functions of one layout differ in nothing but registers and addresses. */
bool constants_are_equal(struct module_pair *pair, const struct function *before,
			 const struct function *after);

/*
 * Fills in the new block for each old one and the reverse, NO_INDEX where there is none. Returns
 * the share of the instructions that are in blocks matched with one of the same shape.
 */
double match_blocks(struct module_pair *pair,
		    struct compiled_function *const compiled_functions[SIDE_COUNT],
		    uint32_t *const partners[SIDE_COUNT]);
