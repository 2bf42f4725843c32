/*
 * libdw is given the unit's parts of the sections, and the skeleton's parts of the binary's, as if
 * they were one ordinary file.
 */
#include "ingest/dwarf/split_unit.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/text.h"

struct split_unit {
	struct dwarf_handle handle;
	struct elf_file *file; /* NULL in a package */
	struct arena arena;
	/* From the skeleton: */
	uint64_t id;
	Dwarf_Half version;
	uint8_t offset_size;
	Dwarf_Addr base_address;
	struct code addresses, ranges;
};

static Dwarf_Attribute *either(Dwarf_Die *die, unsigned name, unsigned gnu_name,
			       Dwarf_Attribute *ret)
{
	return dwarf_attr(die, name, ret) ? ret : dwarf_attr(die, gnu_name, ret);
}

static const char *dwo_name(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(either(unit, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
}

bool is_skeleton(Dwarf_Die *unit)
{
	return dwo_name(unit);
}

static struct code from_base(struct code whole, Dwarf_Attribute *base)
{
	Dwarf_Word offset = 0;
	dwarf_formudata(base, &offset);
	return code_part(whole, offset, UINT64_MAX);
}

static void read_skeleton(const struct dwarf_view *view, Dwarf_Die *skeleton,
			  struct split_unit *split)
{
	const struct code *data = view->main.sections.data;
	Dwarf_Attribute attribute;
	dwarf_cu_info(skeleton->cu, &split->version, NULL, NULL, NULL, &split->id, NULL,
		      &split->offset_size);
	dwarf_formaddr(dwarf_attr(skeleton, DW_AT_low_pc, &attribute), &split->base_address);
	split->addresses = from_base(data[DEBUG_ADDR], either(skeleton, DW_AT_addr_base,
							      DW_AT_GNU_addr_base, &attribute));
	split->ranges = from_base(data[DEBUG_RANGES],
				  dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &attribute));
}

static bool find_in_sections(struct split_unit *split, struct dwarf_sections sections,
			     Dwarf_Die *ret)
{
	sections.data[DEBUG_ADDR] = split->addresses;
	sections.data[DEBUG_RANGES] = split->ranges;
	sections.data[DEBUG_TYPES] = (struct code){0};
	CLEANUP(error_destroyp) struct error *error = dwarf_handle_open(&split->handle, &sections);
	uint8_t type;
	uint64_t id;
	for (Dwarf_CU *cu = NULL;
	     !error && dwarf_get_units(split->handle.dwarf, cu, &cu, NULL, &type, ret, NULL) == 0;)
		if ((type == DW_UT_split_compile || type == DW_UT_skeleton) &&
		    dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 &&
		    id == split->id)
			return true;
	dwarf_handle_close(&split->handle);
	return false;
}

/* NULL for a kind that is not read. */
static struct code *indexed_section(struct dwarf_sections *sections, uint64_t kind,
				    uint64_t version)
{
	switch (kind) {
	case DW_SECT_INFO:
		return &sections->data[DEBUG_INFO];
	case DW_SECT_ABBREV:
		return &sections->data[DEBUG_ABBREV];
	case DW_SECT_STR_OFFSETS:
		return &sections->data[DEBUG_STR_OFFSETS];
	case DW_SECT_RNGLISTS:
		return version >= 5 ? &sections->data[DEBUG_RNGLISTS] : NULL;
	default:
		return NULL;
	}
}

/* The index is a hash table from ids to rows, which give the unit's part of each section. */
static bool find_in_package(struct split_unit *split, const struct dwarf_package *package,
			    Dwarf_Die *ret)
{
	struct code index = package->index;
	uint64_t version = code_number(index, 0, 4), columns = code_number(index, 1, 4);
	uint64_t rows = code_number(index, 2, 4), slots = code_number(index, 3, 4);
	struct code ids = code_part(index, 16, 8 * slots);
	struct code row_numbers = code_part(index, 16 + 8 * slots, 4 * slots);
	/* A row of kinds, then the rows of offsets, then those of sizes. */
	struct code cells = code_part(index, 16 + 12 * slots, UINT64_MAX);
	uint64_t row = 0, slot = split->id;
	for (uint64_t tries = 0; tries < ids.size / 8; tries++, slot += split->id >> 32 | 1) {
		slot &= slots - 1;
		row = code_number(row_numbers, slot, 4);
		if (!row || code_number(ids, slot, 8) == split->id)
			break;
	}
	if (!row || columns > cells.size)
		return false;
	struct dwarf_sections sections = package->sections;
	for (uint64_t column = 0; column < columns; column++) {
		struct code *data =
			indexed_section(&sections, code_number(cells, column, 4), version);
		if (data)
			*data = code_part(*data, code_number(cells, row * columns + column, 4),
					  code_number(cells, (rows + row) * columns + column, 4));
	}
	return find_in_sections(split, sections, ret);
}

/* gcc gives each type unit a section of the same name as the unit's. */
static bool find_in_file(struct split_unit *split, const char *path, Dwarf_Die *ret)
{
	CLEANUP(elf_file_closep) struct elf_file *file = NULL;
	error_destroy(elf_file_open(path, &file));
	struct dwarf_sections sections;
	CLEANUP(error_destroyp)
	struct error *error =
		file ? dwarf_sections_read(file, ".dwo", &split->arena, &sections) : NULL;
	for (size_t i = file ? file->sections.count : 0; !error && i--;) {
		const struct elf_section *section = &file->sections.items[i];
		if (!text_ends_with(section->name, "debug_info.dwo"))
			continue;
		error = elf_section_read(file, section, &split->arena, &sections.data[DEBUG_INFO]);
		if (!error && find_in_sections(split, sections, ret)) {
			split->file = STEAL(file);
			return true;
		}
	}
	return false;
}

static bool find_in_folders(struct split_unit *split, const struct debug_files *files,
			    Dwarf_Die *skeleton, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute;
	const char *name = dwo_name(skeleton),
		   *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
	const char *compiled = folder && name[0] != '/'
				       ? arena_printf(&split->arena, "%s/%s", folder, name)
				       : name;
	if (find_in_file(split, compiled, ret) ||
	    (files->symfs &&
	     find_in_file(split, arena_printf(&split->arena, "%s/%s", files->symfs, compiled),
			  ret)))
		return true;
	/* The tree may have moved with the binary, so each end of the path is tried. The id
	 * is the proof. */
	for (const char *end = compiled; end; end = strchr(end + 1, '/'))
		for (size_t i = 0; *end && i < files->split_folder_count; i++)
			if (find_in_file(split,
					 arena_printf(&split->arena, "%s/%s",
						      files->split_folders[i], end),
					 ret))
				return true;
	return false;
}

struct split_unit *split_unit_open(const struct dwarf_view *view, Dwarf_Die *skeleton,
				   Dwarf_Die *ret)
{
	struct split_unit *split = xcalloc(1, sizeof *split);
	read_skeleton(view, skeleton, split);
	if (find_in_package(split, view->package, ret) ||
	    (*dwo_name(skeleton) && find_in_folders(split, view->files, skeleton, ret)))
		return split;
	split_unit_close(split);
	return NULL;
}

void split_unit_close(struct split_unit *split)
{
	if (!split)
		return;
	dwarf_handle_close(&split->handle);
	elf_file_close(split->file);
	arena_free(&split->arena);
	free(split);
}

/* Where a DWARF 5 range list starts, or -1. */
static ptrdiff_t list_offset(const struct split_unit *split, Dwarf_Attribute *ranges)
{
	Dwarf_Word value;
	if (dwarf_formudata(ranges, &value) != 0)
		return -1;
	struct code section = split->handle.sections.data[DEBUG_RNGLISTS];
	struct cursor cur = cursor_over(section.bytes, section.size);
	if (ranges->form == DW_FORM_rnglistx) {
		size_t header_size = split->offset_size == 8 ? 20 : 12;
		cursor_take(&cur, header_size, 1);
		cursor_take(&cur, value, split->offset_size);
		value = header_size + cursor_number(&cur, split->offset_size);
	}
	return !cur.overrun && value < section.size ? (ptrdiff_t)value : -1;
}

/* A list's ranges count from the skeleton's address, until it sets another. libdw takes
 * that for 0.
 */
ptrdiff_t split_unit_ranges(const struct split_unit *split, Dwarf_Die *die, ptrdiff_t at,
			    Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end)
{
	Dwarf_Attribute ranges;
	if (at || !split || !split->base_address || !dwarf_attr(die, DW_AT_ranges, &ranges))
		return dwarf_ranges(die, at, base, start, end);
	if (split->version >= 5) {
		*base = split->base_address;
		at = list_offset(split, &ranges);
		return at < 0 ? at : dwarf_ranges(die, at, base, start, end);
	}
	at = dwarf_ranges(die, 0, base, start, end);
	if (at > 0 && !*base) {
		*base = split->base_address;
		*start += *base;
		*end += *base;
	}
	return at;
}
