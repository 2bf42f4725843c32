/* Allocation that cannot fail, and cleanup by scope. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define ARRAY_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

/* Calls `function` with the variable's address when the variable leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function), unused))
#define AUTO_FREE CLEANUP(free_pointer)

/* Defines `destructor`p, for use as in `CLEANUP(run_destroyp) struct run *run = NULL`. */
#define DEFINE_CLEANUP(type, destructor)                                                           \
	static inline void destructor##p(__typeof__(type) *object)                                 \
	{                                                                                          \
		destructor(*object);                                                               \
	}

/* Takes a pointer out of a variable, so that the variable's cleanup does nothing. */
#define STEAL(pointer)                                                                             \
	__extension__({                                                                            \
		__typeof__(pointer) stolen_ = (pointer);                                           \
		(pointer) = NULL;                                                                  \
		stolen_;                                                                           \
	})

/*
 * These end the process with status 2 when memory runs out, so check any size that comes from a
 * file first. They never return NULL, even for a size of 0.
 */
__attribute__((returns_nonnull)) void *xmalloc(size_t size);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) PRINTF_LIKE(1, 2) char *xasprintf(const char *format, ...);
/*
 * For a table that is read before it is written. A new page of it would otherwise fault twice, and
 * the second time interrupt every other thread.
 */
__attribute__((returns_nonnull)) void *xcalloc_touched(size_t count, size_t size);
/* Not zeroed, and aligned to a cache line: for a table that is read at random. free() frees it. */
__attribute__((returns_nonnull)) void *xmalloc_table(size_t count, size_t size);
_Noreturn void out_of_memory(void);

/* Tunes the allocator for a process that is short-lived. Call it before starting any thread. */
void heap_keep_freed_memory(void);

enum { CACHE_LINE = 64 };

/* gcc drops the call of a function that only prefetches, unless it is inlined. */
__attribute__((always_inline)) static inline void prefetch_bytes(const void *start, size_t size)
{
	for (size_t at = 0; at < size; at += CACHE_LINE)
		__builtin_prefetch((const char *)start + at);
	__builtin_prefetch((const char *)start + size - 1);
}

static inline void free_pointer(void *address_of_pointer)
{
	void *pointer;
	__builtin_memcpy(&pointer, address_of_pointer, sizeof pointer);
	free(pointer);
}
