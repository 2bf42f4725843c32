/* Allocation that cannot fail. */
#include "base/alloc.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

_Noreturn void out_of_memory(void)
{
	fputs("hsdb: out of memory; raise the limit (ulimit -v), or use fewer threads (-j 1, "
	      "taskset)\n",
	      stderr);
	_exit(2);
}

/* Where the heap ended when it was last looked at. NULL until heap_keep_freed_memory(). */
static char *_Atomic heap_end;

/*
 * Pages that are asked for together cost half as much as a fault for each. A large step is left
 * alone, since it may be room that is never touched.
 */
static void fill_new_heap(void)
{
	enum { LARGE_STEP = 3 << 20, POPULATE_WRITE = 23 /* since Linux 5.14 */ };
	char *start = heap_end, *end = start ? sbrk(0) : NULL;
	if (end == start || !atomic_compare_exchange_strong(&heap_end, &start, end) ||
	    end < start || end - start >= LARGE_STEP)
		return;
	int saved = errno; /* an older kernel refuses, and the pages then come one by one */
	madvise(start, (size_t)(end - start), POPULATE_WRITE);
	errno = saved;
}

static void *checked(void *memory)
{
	if (!memory)
		out_of_memory();
	fill_new_heap();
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
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	mallopt(M_TRIM_THRESHOLD, 256 << 20);
	mallopt(M_TOP_PAD, 1 << 20);
	heap_end = sbrk(0);
#endif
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
