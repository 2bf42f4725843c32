/* Allocation that cannot fail. */
#include "base/alloc.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Smaller blocks come from the heap, and stay in it when they are freed. */
enum { HEAP_BLOCK_LIMIT = 32 << 20 };

_Noreturn void out_of_memory(void)
{
	fputs("hsdb: out of memory; raise the limit (ulimit -v), or use fewer threads (-j 1, "
	      "taskset)\n",
	      stderr);
	_exit(2);
}

static void *checked(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *xcalloc_touched(size_t count, size_t size)
{
	void *memory = xreallocarray(NULL, count, size);
	explicit_bzero(memory, count * size); /* a memset() would be turned into calloc() */
	return memory;
}

void *xmalloc_table(size_t count, size_t size)
{
	size_t bytes;
	void *memory = NULL;
	if (__builtin_mul_overflow(count, size, &bytes) ||
	    posix_memalign(&memory, CACHE_LINE, MAX(bytes, 1)) != 0)
		out_of_memory();
	return checked(memory);
}

/*
 * A page that is new to the process costs more than the work that fills it. By default glibc gives
 * large blocks back at once, and keeps what one thread has freed from the others.
 */
void heap_keep_freed_memory(void)
{
#ifdef __GLIBC__
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, HEAP_BLOCK_LIMIT);
	mallopt(M_TRIM_THRESHOLD, 256 << 20);
	mallopt(M_TOP_PAD, 1 << 20);
#endif
}

static bool has_address_limit(void)
{
	struct rlimit all, data;
	return getrlimit(RLIMIT_AS, &all) != 0 || all.rlim_cur != RLIM_INFINITY ||
	       getrlimit(RLIMIT_DATA, &data) != 0 || data.rlim_cur != RLIM_INFINITY;
}

/*
 * Advice covers only what is mapped, so the heap is grown now, by blocks that are never touched.
 * Under a limit on addresses, that would take room from the files that are still to be mapped.
 */
void heap_prefer_huge_pages(void)
{
	enum { BLOCKS = 5, BLOCK_SIZE = HEAP_BLOCK_LIMIT - (1 << 20) };
	if (has_address_limit())
		return;
	char *blocks[BLOCKS];
	for (size_t i = 0; i < BLOCKS; i++) {
		blocks[i] = malloc(BLOCK_SIZE);
		size_t in_page = (uintptr_t)blocks[i] % (size_t)getpagesize();
		if (blocks[i])
			madvise(blocks[i] - in_page, in_page + BLOCK_SIZE, MADV_HUGEPAGE);
	}
	for (size_t i = 0; i < BLOCKS; i++)
		free(blocks[i]);
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xasprintf(const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return checked(length < 0 ? NULL : text);
}
