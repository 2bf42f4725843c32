/* What instructions compute, apart from the choices that a compiler and a linker make anew. */
#pragma once

#include "disasm/disasm.h"

struct instruction_effect {
	uint32_t offset;
	uint32_t shape; /* of its operation alone; 0 where `hash` is */
	/*
	 * Of its operation and its constants, without registers, addresses and places on the stack.
	 * 0 for padding, jumps, returns, and copies among registers and the stack. Never store it.
	 */
	uint64_t hash;
};

typedef VEC(struct instruction_effect) instruction_effect_vec;

/* Replaces `*effects` by those of one function's instructions, as far as they can be decoded. */
void disasm_effects(struct disasm *disasm, const struct code *code,
		    instruction_effect_vec *effects);
