/* A capstone handle that is opened on first use, from any thread. */
#pragma once

#define CAPSTONE_AARCH64_COMPAT_HEADER /* keeps the name CS_ARCH_ARM64 in capstone 6 */
#include <capstone/capstone.h>

#include "disasm/disasm.h"

/* Set `isa` and zero the rest. */
struct capstone_handle {
	enum isa isa;
	csh handle;
	cs_insn *scratch;
};

/*
 * Decodes the first instruction of `code`, with details and in AT&T syntax. The result is borrowed
 * until the next call. NULL if capstone does not know it, or was built without the instruction set.
 */
const cs_insn *capstone_decode(struct capstone_handle *capstone, struct code code);
void capstone_free(struct capstone_handle *capstone);
