/*
 * Left to itself, libdw decompresses every debug section for every handle, and before 0.189 gives
 * up on zstd. So each handle gets a private view of the file in which the sections that matter
 * point to shared, decompressed bytes, and the rest, about half of the DWARF, are hidden.
 */
#include "ingest/elf/debug_info.h"

#include <libdeflate.h>
#include <pthread.h>
#include <string.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/text.h"

enum { COMPRESSED_BY_ZLIB = 1, COMPRESSED_BY_ZSTD = 2 };

/* No real section comes near either limit. The second is also zlib's own. */
static const uint64_t SECTION_LIMIT = (uint64_t)16 << 30, RATIO_LIMIT = 1032;

static const char *const wanted[] = {"line",   "line_str", "str",  "info",	  "abbrev", "types",
				     "ranges", "rnglists", "addr", "str_offsets", "frame"};
enum { LINE, LINE_STR, STR, WANTED_COUNT = ARRAY_COUNT(wanted) };

struct shared_file {
	const struct elf_file *file; /* NULL if there is none */
	struct shared_section {
		size_t index; /* 0 if there is none */
		struct code data;
		void *owned;
	} sections[WANTED_COUNT];
};

struct debug_info {
	pthread_mutex_t lock;
	bool loaded;
	struct error *failure;
	struct shared_file main, supplement;
	struct elf_file *supplement_file;
};

struct debug_info *debug_info_create(const struct elf_file *file, struct elf_file *supplement)
{
	struct debug_info *info = xcalloc(1, sizeof *info);
	pthread_mutex_init(&info->lock, NULL);
	info->main.file = file;
	info->supplement.file = info->supplement_file = supplement;
	return info;
}

static void shared_file_free(struct shared_file *shared)
{
	for (size_t i = 0; i < WANTED_COUNT; i++)
		free(shared->sections[i].owned);
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	shared_file_free(&info->main);
	shared_file_free(&info->supplement);
	elf_file_close(info->supplement_file);
	error_destroy(info->failure);
	pthread_mutex_destroy(&info->lock);
	free(info);
}

static Elf *open_again(const struct elf_file *file)
{
	return file->fd >= 0 ? elf_begin(file->fd, ELF_C_READ_MMAP, NULL) : NULL;
}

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
static bool decompress(const struct elf_file *file, const struct elf_section *raw,
		       struct shared_section *section)
{
	struct cursor cur = cursor_over(raw->data.bytes, raw->data.size);
	uint32_t type = COMPRESSED_BY_ZLIB;
	uint64_t size;
	if (raw->header.sh_flags & SHF_COMPRESSED) {
		size_t word = elf_file_word_size(file);
		type = (uint32_t)cursor_number(&cur, word);
		size = cursor_number(&cur, word);
		cursor_number(&cur, word); /* the alignment */
	} else {
		const void *magic = cursor_take(&cur, 4, 1);
		cur.overrun |= magic && memcmp(magic, "ZLIB", 4) != 0;
		size = __builtin_bswap64(cursor_u64(&cur));
	}
	if (cur.overrun || size > SECTION_LIMIT || size / RATIO_LIMIT > raw->data.size)
		return false;
	section->owned = malloc(size + 1);
	section->data = (struct code){.bytes = section->owned, .size = size};
	if (!section->owned)
		return false;
	if (type == COMPRESSED_BY_ZSTD)
		return ZSTD_decompress(section->owned, size, cur.pos, cur.left) == size;
	return type == COMPRESSED_BY_ZLIB && inflate(cur, section->owned, size);
}

static struct error *load(struct shared_file *shared)
{
	for (size_t i = 0; shared->file && i < WANTED_COUNT; i++) {
		const struct elf_section *raw = elf_file_debug_section(shared->file, wanted[i]);
		if (!raw)
			continue;
		struct shared_section *section = &shared->sections[i];
		section->index = (size_t)(raw - shared->file->sections.items);
		section->data = raw->data;
		if ((raw->header.sh_flags & SHF_COMPRESSED || text_starts_with(raw->name, ".z")) &&
		    !decompress(shared->file, raw, section))
			return error_new("%s cannot be decompressed", raw->name);
		/* libdw trusts that strings end. */
		if ((i == STR || i == LINE_STR) && section->data.size &&
		    section->data.bytes[section->data.size - 1])
			return error_new("%s is cut short", raw->name);
	}
	return NULL;
}

static bool redirect(const struct shared_file *shared, size_t index, Elf *elf)
{
	const struct shared_section *section = NULL;
	for (size_t i = 0; i < WANTED_COUNT; i++)
		if (shared->sections[i].index == index)
			section = &shared->sections[i];
	Elf_Scn *scn = elf_getscn(elf, index);
	GElf_Shdr header = shared->file->sections.items[index].header;
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	header.sh_type = section ? SHT_PROGBITS : SHT_NOBITS;
	if (!gelf_update_shdr(scn, &header))
		return false;
	if (!section)
		return true;
	/* libdw takes the first of these up to 0.188, and the second since. */
	Elf_Data *both[] = {elf_getdata(scn, NULL), elf_rawdata(scn, NULL)};
	for (size_t i = 0; i < ARRAY_COUNT(both); i++) {
		if (!both[i])
			return false;
		both[i]->d_buf = (void *)section->data.bytes;
		both[i]->d_size = section->data.size;
	}
	return true;
}

static struct error *open_file(const struct shared_file *shared, struct dwarf_file *view)
{
	view->elf = open_again(shared->file);
	for (size_t i = 1; i < shared->file->sections.count; i++) {
		const char *name = shared->file->sections.items[i].name;
		if ((text_starts_with(name, ".debug_") || text_starts_with(name, ".zdebug_")) &&
		    !redirect(shared, i, view->elf))
			return error_new("%s", elf_errmsg(-1));
	}
	view->sections = (struct line_sections){.line = shared->sections[LINE].data,
						.line_str = shared->sections[LINE_STR].data,
						.str = shared->sections[STR].data};
	view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
	return view->dwarf ? NULL : error_new("%s", dwarf_errmsg(-1));
}

struct error *dwarf_view_open(struct debug_info *info, struct dwarf_view *view)
{
	pthread_mutex_lock(&info->lock);
	if (!info->loaded) {
		info->loaded = true;
		info->failure = load(&info->main);
		if (!info->failure)
			info->failure = load(&info->supplement);
	}
	pthread_mutex_unlock(&info->lock);
	view->path = info->main.file->path;
	if (info->failure)
		return error_new("%s", info->failure->message);
	TRY(open_file(&info->main, &view->main));
	if (!info->supplement.file)
		return NULL;
	TRY(open_file(&info->supplement, &view->supplement));
	dwarf_setalt(view->main.dwarf, view->supplement.dwarf);
	view->main.sections.supplement_str = view->supplement.sections.str;
	return NULL;
}

void dwarf_view_close(struct dwarf_view *view)
{
	dwarf_end(view->main.dwarf);
	elf_end(view->main.elf);
	dwarf_end(view->supplement.dwarf);
	elf_end(view->supplement.elf);
}
