/*
 * Decodes x86-64 and i386. capstone is slow, so it is asked once about each form of instruction.
 * Vector instructions never branch and capstone 4 lacks many, so they are only measured.
 */
#pragma once

#include "base/map.h"
#include "disasm/capstone_handle.h"
#include "disasm/operation.h"

/* Decodes the first instruction at `bytes`. `forms` starts empty and remembers the answers. */
struct operation x86_decode(struct capstone_handle *capstone, struct map *forms,
			    const unsigned char *bytes, size_t size, uint64_t address);

/*
 * For an opcode of x86-64, after 0f if `escaped`: whether it is no prefix or further escape, and
 * whether its ModRM can name memory.
 */
bool x86_is_final_opcode(bool escaped, uint8_t opcode);
bool x86_has_addressing(bool escaped, uint8_t opcode);
