/* Allocation that cannot fail. */
#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

_Noreturn void out_of_memory(void)
{
	fputs("hsdb: out of memory; raise the limit (ulimit -v), or use fewer threads (-j 1)\n",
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

/* In huge pages where it is large enough, which saves page faults and misses of the TLB. */
void *xmalloc_table(size_t count, size_t size)
{
	enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };
	size_t bytes;
	void *memory = NULL;
	if (__builtin_mul_overflow(count, size, &bytes) ||
	    posix_memalign(&memory, bytes < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE, MAX(bytes, 1)) != 0)
		out_of_memory();
	if (bytes >= HUGE_PAGE)
		madvise(memory, bytes, MADV_HUGEPAGE);
	return checked(memory);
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
