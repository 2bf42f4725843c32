/*
 * Decodes x86-64 and i386. capstone is slow, so it is asked once about each form of instruction.
 * Vector instructions never branch and capstone 4 lacks many, so they are only measured.
 */
#pragma once

#include "base/map.h"
#include "disasm/engine.h"
#include "disasm/operation.h"

/* Decodes the first instruction at `bytes`. `forms` starts empty and remembers the answers. */
struct operation x86_decode(struct engine *engine, struct map *forms, const unsigned char *bytes,
			    size_t size, uint64_t address);
