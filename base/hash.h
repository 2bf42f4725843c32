/* Hashes: XXH3 for anything that is stored, and a cheap mixer for tables in memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* XXH3-64. With seed 0 it is what `xxhsum -H3` prints. */
uint64_t hash_bytes(const void *bytes, size_t size);
uint64_t hash_bytes_seeded(const void *bytes, size_t size, uint64_t seed);
uint64_t hash_text(const char *text);

/* Folds `value` into `state`, which is 0 or a hash. Order matters. Never store the result. */
static inline uint64_t hash_mix(uint64_t state, uint64_t value)
{
	uint64_t mixed = (state ^ value ^ 0x2545f4914f6cdd1dU) * 0x9e3779b97f4a7c15U;
	mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U;
	return mixed ^ mixed >> 29;
}
