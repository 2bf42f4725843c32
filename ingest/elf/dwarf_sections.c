/*
 * Left to itself, libdw decompresses every debug section for every handle, gives up on zstd before
 * 0.189, and cannot read a part of a .dwp file before 0.191. So a handle gets an ELF file that is
 * nothing but headers, and whose sections are then pointed at the bytes.
 */
#include "ingest/elf/dwarf_sections.h"

#include <libdeflate.h>
#include <string.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/text.h"

enum { COMPRESSED_BY_ZLIB = 1, COMPRESSED_BY_ZSTD = 2 };

/* No real section comes near either limit. The second is also zlib's own. */
enum { SECTION_LIMIT_GIB = 16, RATIO_LIMIT = 1032 };

static const char *const section_names[DEBUG_SECTION_COUNT] = {
	[DEBUG_INFO] = "info",
	[DEBUG_ABBREV] = "abbrev",
	[DEBUG_TYPES] = "types",
	[DEBUG_LINE] = "line",
	[DEBUG_LINE_STR] = "line_str",
	[DEBUG_STR] = "str",
	[DEBUG_STR_OFFSETS] = "str_offsets",
	[DEBUG_ADDR] = "addr",
	[DEBUG_RANGES] = "ranges",
	[DEBUG_RNGLISTS] = "rnglists",
	[DEBUG_FRAME] = "frame",
};

/* libdeflate is three times as fast as the zlib that libelf would use. */
static bool inflate(struct cursor packed, void *into, size_t size)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	if (!decompressor)
		out_of_memory();
	/* The format allows several streams in a row. */
	for (size_t taken, given; size && packed.left; size -= given) {
		if (libdeflate_zlib_decompress_ex(decompressor, packed.pos, packed.left, into, size,
						  &taken, &given) != LIBDEFLATE_SUCCESS)
			break;
		cursor_take(&packed, taken, 1);
		into = (char *)into + given;
	}
	libdeflate_free_decompressor(decompressor);
	return !size;
}

/* A section is compressed in ELF's way, or in the older one of GNU's .zdebug sections. */
struct error *elf_section_read(const struct elf_file *file, const struct elf_section *section,
			       struct arena *arena, struct code *ret)
{
	*ret = section->data;
	struct cursor cur = cursor_over(ret->bytes, ret->size);
	uint32_t type = COMPRESSED_BY_ZLIB;
	uint64_t size;
	if (section->header.sh_flags & SHF_COMPRESSED) {
		size_t word = elf_file_word_size(file);
		type = (uint32_t)cursor_number(&cur, word);
		size = cursor_number(&cur, word);
		cursor_number(&cur, word); /* the alignment */
	} else if (text_starts_with(section->name, ".z")) {
		const void *magic = cursor_take(&cur, 4, 1);
		cur.overrun |= magic && memcmp(magic, "ZLIB", 4) != 0;
		size = __builtin_bswap64(cursor_u64(&cur));
	} else {
		return NULL;
	}
	if (size > (uint64_t)SECTION_LIMIT_GIB << 30 || size / RATIO_LIMIT > ret->size)
		return error_new("%s would be over %d GiB, or over %d times its compressed size",
				 section->name, SECTION_LIMIT_GIB, RATIO_LIMIT);
	void *bytes = cur.overrun ? NULL : malloc(size + 1);
	if (bytes)
		*ret = (struct code){.bytes = arena_own(arena, bytes), .size = size};
	bool done = bytes && (type == COMPRESSED_BY_ZSTD
				      ? ZSTD_decompress(bytes, size, cur.pos, cur.left) == size
				      : type == COMPRESSED_BY_ZLIB && inflate(cur, bytes, size));
	return done ? NULL : error_new("%s cannot be decompressed", section->name);
}

struct error *dwarf_sections_read(const struct elf_file *file, const char *suffix,
				  struct arena *arena, struct dwarf_sections *ret)
{
	*ret = (struct dwarf_sections){.file = file};
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
		AUTO_FREE char *name = xasprintf("%s%s", section_names[i], suffix);
		const struct elf_section *section = elf_file_debug_section(file, name);
		struct code *data = &ret->data[i];
		if (section)
			TRY(elf_section_read(file, section, arena, data));
		/* libdw trusts that strings end. */
		if ((i == DEBUG_STR || i == DEBUG_LINE_STR) && data->size &&
		    data->bytes[data->size - 1])
			return error_new(".debug_%s is cut short", name);
	}
	return NULL;
}

/* Section 0 is empty, as always, and section 1 has the names. */
enum {
	NAMES_SECTION = 1,
	FIRST_DEBUG_SECTION,
	HEADER_COUNT = FIRST_DEBUG_SECTION + DEBUG_SECTION_COUNT,
	NAME_SIZE = 24
};

struct elf_headers {
	union {
		Elf32_Ehdr file32;
		Elf64_Ehdr file64;
	};
	union {
		Elf32_Shdr sections32[HEADER_COUNT];
		Elf64_Shdr sections64[HEADER_COUNT];
	};
	char names[HEADER_COUNT][NAME_SIZE];
};

#define FILL_HEADERS(headers, bits, machine)                                                       \
	do {                                                                                       \
		(headers)->file##bits = (Elf##bits##_Ehdr){                                        \
			.e_machine = (machine),                                                    \
			.e_shoff = offsetof(struct elf_headers, sections##bits),                   \
			.e_shentsize = sizeof(Elf##bits##_Shdr),                                   \
			.e_shnum = HEADER_COUNT,                                                   \
			.e_shstrndx = NAMES_SECTION,                                               \
		};                                                                                 \
		(headers)->sections##bits[NAMES_SECTION] = (Elf##bits##_Shdr){                     \
			.sh_type = SHT_STRTAB,                                                     \
			.sh_offset = offsetof(struct elf_headers, names),                          \
			.sh_size = sizeof(headers)->names,                                         \
		};                                                                                 \
	} while (0)

/* The class and the machine are the real file's, since .debug_frame is read by them. */
static struct elf_headers *make_headers(const struct elf_file *file)
{
	struct elf_headers *headers = xcalloc(1, sizeof *headers);
	if (elf_file_word_size(file) == 4)
		FILL_HEADERS(headers, 32, file->header.e_machine);
	else
		FILL_HEADERS(headers, 64, file->header.e_machine);
	memcpy(headers, file->header.e_ident, EI_NIDENT);
	return headers;
}

static bool add_section(struct dwarf_handle *handle, enum dwarf_section kind)
{
	size_t index = FIRST_DEBUG_SECTION + kind;
	stpcpy(stpcpy(handle->headers->names[index], ".debug_"), section_names[kind]);
	Elf_Scn *section = elf_getscn(handle->elf, index);
	GElf_Shdr header = {.sh_name = (GElf_Word)index * NAME_SIZE, .sh_type = SHT_PROGBITS};
	if (!gelf_update_shdr(section, &header))
		return false;
	/* libdw takes the first of these up to 0.188, and the second since. */
	Elf_Data *both[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
	for (size_t i = 0; i < ARRAY_COUNT(both); i++) {
		if (!both[i])
			return false;
		both[i]->d_buf = (void *)handle->sections.data[kind].bytes;
		both[i]->d_size = handle->sections.data[kind].size;
	}
	return true;
}

struct error *dwarf_handle_open(struct dwarf_handle *handle, const struct dwarf_sections *sections)
{
	handle->sections = *sections;
	handle->headers = make_headers(sections->file);
	handle->elf = elf_memory((char *)handle->headers, sizeof *handle->headers);
	for (enum dwarf_section kind = 0; kind < DEBUG_SECTION_COUNT; kind++)
		if (!add_section(handle, kind))
			return error_new("%s", elf_errmsg(-1));
	handle->dwarf = dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL);
	return handle->dwarf ? NULL : error_new("%s", dwarf_errmsg(-1));
}

void dwarf_handle_close(struct dwarf_handle *handle)
{
	dwarf_end(handle->dwarf);
	elf_end(handle->elf);
	free(handle->headers);
	*handle = (struct dwarf_handle){0};
}
