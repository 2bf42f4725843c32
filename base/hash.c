/* The one user of xxhash. */
#include "base/hash.h"

#include <string.h>

/* Inlined for the speed on short keys; the analyser is spared a walk through the library. */
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

/* Where the library has this, it hashes long inputs with the processor's widest vectors. */
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
uint64_t XXH3_64bits_withSeed_dispatch(const void *bytes, size_t size, uint64_t seed);

/*
 * Some builds of it return with the upper halves of the registers in use. The next SSE instruction
 * then stalls, and so does the next hash: together for longer than a sample takes to hash.
 */
__attribute__((target("avx"))) static void release_wide_registers(void)
{
	__builtin_ia32_vzeroupper();
}

static uint64_t hash_long(const void *bytes, size_t size, uint64_t seed)
{
	uint64_t hash = XXH3_64bits_withSeed_dispatch(bytes, size, seed);
	if (__builtin_cpu_supports("avx"))
		release_wide_registers();
	return hash;
}
#else
#define hash_long XXH3_64bits_withSeed
#endif

enum { LONGEST_SHORT = 240 };

uint64_t hash_bytes(const void *bytes, size_t size)
{
	return size > LONGEST_SHORT ? hash_long(bytes, size, 0) : XXH3_64bits(bytes, size);
}

uint64_t hash_bytes_seeded(const void *bytes, size_t size, uint64_t seed)
{
	return size > LONGEST_SHORT ? hash_long(bytes, size, seed)
				    : XXH3_64bits_withSeed(bytes, size, seed);
}

uint64_t hash_text(const char *text)
{
	return XXH3_64bits(text, strlen(text));
}
