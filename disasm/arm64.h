/* Decodes arm64 by bit masks, since capstone 4 lacks most of what came after Armv8.0. */
#pragma once

#include "disasm/operation.h"

enum { ARM64_SIZE = 4 };

/* Decodes the first instruction of `code`. Any whole, aligned word is one. */
bool arm64_decode(struct code code, struct operation *ret);
