/* The basic blocks of a function that the compiler may have split into a hot and a cold part. */
#pragma once

#include "ingest/elf/binary.h"

/* The symbol's own bytes. Their size is 0 unless the binary has all of them. */
struct code symbol_code(const struct binary *binary, const struct symbol *symbol);

/* As disasm_blocks(), but a block also starts wherever the function's other part jumps in. */
void symbol_blocks(struct disasm *decoder, const struct binary *binary, const struct symbol *symbol,
		   basic_block_vec *blocks);
