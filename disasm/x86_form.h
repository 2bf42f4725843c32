/* An x86 instruction less its addressing and constants, and what capstone says that it is. */
#pragma once

#include "disasm/capstone_handle.h"

enum { X86_MAX_SIZE = 15 };

enum x86_modifier {
	X86_OPERAND_SIZE = 1, /* 66 */
	X86_ADDRESS_SIZE = 2, /* 67 */
	X86_REPNE = 4,	      /* f2 */
	X86_REP = 8,	      /* f3 */
	X86_WIDE = 16,	      /* REX.W */
	X86_HAS_MODRM = 32,   /* not a prefix */
};

enum x86_map { X86_MAP_PLAIN, X86_MAP_0F, X86_MAP_0F38, X86_MAP_0F3A };

/* All that decides an instruction's meaning. A large program has a few thousand forms. */
struct x86_form {
	uint8_t prefixes; /* enum x86_modifier */
	uint8_t map;	  /* enum x86_map */
	uint8_t opcode;
	uint8_t modrm; /* of a memory operand, only the reg field */
};

/* It fits in a value of a map. */
struct x86_meaning {
	uint32_t known : 1;
	uint32_t kind : 4;	/* enum branch_kind */
	uint32_t immediate : 4; /* the bytes after the addressing: a direct branch's distance */
	uint32_t shape : 23;
};

/* Asks about a model instruction, so that the answer depends on nothing but the form. */
struct x86_meaning x86_form_meaning(struct capstone_handle *capstone, struct x86_form form);
