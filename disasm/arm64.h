/* Decodes arm64 by bit masks, since capstone 4 lacks most of what came after Armv8.0. */
#pragma once

#include "disasm/operation.h"

enum { ARM64_SIZE = 4 };

/* Decodes the first instruction at `bytes`. Any whole, aligned word is one. */
struct operation arm64_decode(const unsigned char *bytes, size_t size, uint64_t address);
