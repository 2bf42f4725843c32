/* Stable names are made by this code alone, so that no version of a library can change an id. */
#include "ingest/elf/names.h"

#include <inttypes.h>
#include <setjmp.h>
#include <string.h>

/* Keeps out libiberty.h, which declares an xmalloc() of its own. */
#define LIBIBERTY_H
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#else /* as Fedora's binutils-devel has them */
#include <ansidecl.h>
#include <demangle.h>
#endif

#include "base/hash.h"
#include "base/text.h"
#include "ingest/elf/rust_v0.h"

/* The demangler's stack grows with the name, by some hundred bytes for each of its bytes. */
enum { NAME_LIMIT = 16384, DEMANGLE_LIMIT = 4096, V0_LIMIT = 1 << 20 };

static const char digits[] = "0123456789";

/* Where "17h", 16 hex digits and "E" end a legacy Rust symbol, or NULL. */
static const char *legacy_hash(const char *raw)
{
	if (!text_starts_with(raw, "_ZN"))
		return NULL;
	for (const char *at = raw + 3; *at >= '1' && *at <= '9';) {
		char *part;
		unsigned long length = strtoul(at, &part, 10);
		if (length > NAME_LIMIT || strnlen(part, length) < length)
			return NULL;
		if (length == 17 && part[0] == 'h' && strspn(part + 1, "0123456789abcdef") == 16 &&
		    part[17] == 'E' && strchr(".@", part[18]))
			return at;
		at = part + length;
	}
	return NULL;
}

/* Removes bytes from the text in `buffer`. */
static void cut(struct buffer *buffer, char *from, const char *to)
{
	memmove(from, to, strlen(to) + 1);
	buffer->size -= (size_t)(to - from);
}

/* clang puts the path of the source file in some names, in the clear or as a hash. */
static void drop_paths(struct buffer *buffer, size_t start)
{
	buffer_text(buffer);
	char *name = buffer->data + start;
	char *unique = strstr(name, ".__uniq.");
	if (unique) {
		const char *number = unique + strlen(".__uniq.");
		cut(buffer, unique, number + strspn(number, digits));
	}
	/* "(lambda at /src/a.cc:1:2)", "(unnamed struct at /src/a.cc:1:2)" */
	for (char *at = strchr(name, '('); at && (at = strstr(at, " at "));) {
		char *end = strchr(at, ')');
		while (end && !strchr(digits, end[-1]))
			end = strchr(end + 1, ')');
		if (!end)
			return;
		if (memchr(at, ':', (size_t)(end - at)) && strchr(">,: *&)", end[1]) && end[1])
			cut(buffer, at, end);
		at++;
	}
}

/* The end of a name that is too long gives way to a hash of it all. */
static void enforce_limit(struct buffer *buffer, size_t start)
{
	if (buffer->size - start <= NAME_LIMIT)
		return;
	uint64_t hash = hash_bytes(buffer->data + start, buffer->size - start);
	buffer->size = start + NAME_LIMIT - 17;
	buffer_printf(buffer, "#%016" PRIx64, hash);
}

void name_add_stable(struct buffer *buffer, const char *raw)
{
	size_t start = buffer->size;
	const char *hash = legacy_hash(raw);
	if (hash) {
		buffer_add(buffer, raw, (size_t)(hash - raw));
		buffer_add_text(buffer, hash + strlen("17h") + 16);
	} else if (!rust_v0_add_stable(buffer, raw, V0_LIMIT)) {
		buffer_add_text(buffer, raw);
		if (buffer->size - start <= NAME_LIMIT)
			drop_paths(buffer, start);
	}
	enforce_limit(buffer, start);
}

struct demangling {
	struct buffer *buffer;
	size_t limit;
	jmp_buf stop;
};

/*
 * A short name can stand for terabytes of text, and a jump is the only way to stop the demangler.
 */
static void add_piece(const char *piece, size_t size, void *context)
{
	struct demangling *demangling = context;
	buffer_add(demangling->buffer, piece, size);
	if (demangling->buffer->size > demangling->limit)
		longjmp(demangling->stop, 1);
}

static bool demangle(struct buffer *buffer, const char *raw)
{
	struct demangling demangling = {.buffer = buffer, .limit = buffer->size + NAME_LIMIT};
	if (setjmp(demangling.stop))
		return true;
	if (raw[1] == 'R' || legacy_hash(raw))
		return rust_demangle_callback(raw, DMGL_NO_OPTS, add_piece, &demangling);
	return cplus_demangle_v3_callback(raw, DMGL_NO_RECURSE_LIMIT, add_piece, &demangling);
}

void name_add_display(struct buffer *buffer, const char *raw)
{
	size_t start = buffer->size, length = strcspn(raw, "@");
	if ((text_starts_with(raw, "_Z") || text_starts_with(raw, "_R")) &&
	    length <= DEMANGLE_LIMIT) {
		char mangled[DEMANGLE_LIMIT + 1];
		memcpy(mangled, raw, length);
		mangled[length] = '\0';
		if (demangle(buffer, mangled)) {
			buffer_add_text(buffer, raw + length);
			enforce_limit(buffer, start);
			return;
		}
		buffer->size = start;
	}
	name_add_stable(buffer, raw);
}
