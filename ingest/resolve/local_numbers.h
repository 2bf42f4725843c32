/* Tells apart the local symbols that share a name, as BOLT's profiles do. */
#pragma once

#include "ingest/elf/binary.h"
#include "model/code.h"

/* Sets the `local_number` of the binary's functions. No other thread may be using its ELF file. */
void local_numbers_assign(const struct binary *binary, struct function *functions, size_t count);
