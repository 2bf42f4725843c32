/* The one user of xxhash. */
#include "base/hash.h"

#include <string.h>

/* Inlined for the speed on short keys; the analyser is spared a walk through the library. */
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

uint64_t hash_bytes(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size);
}

uint64_t hash_bytes_seeded(const void *bytes, size_t size, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes, size, seed);
}

uint64_t hash_text(const char *text)
{
	return XXH3_64bits(text, strlen(text));
}
