/* The DWARF sections that hsdb reads, decompressed, and libdw handles on them. */
#pragma once

#include <elfutils/libdw.h>

#include "base/arena.h"
#include "ingest/elf/elf_file.h"

/* The rest, about half of the DWARF, is never touched. */
enum dwarf_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_TYPES,
	DEBUG_LINE,
	DEBUG_LINE_STR,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_FRAME,
	DEBUG_SECTION_COUNT
};

/* The string sections end with a terminator. A section that is not there is empty. */
struct dwarf_sections {
	const struct elf_file *file;
	struct code data[DEBUG_SECTION_COUNT];
};

/* A section's bytes, which are in `arena` if it was compressed. Errors here are the bare cause. */
[[nodiscard]] struct error *elf_section_read(const struct elf_file *file,
					     const struct elf_section *section, struct arena *arena,
					     struct code *ret);

/* Reads the sections whose names have `suffix`, which is "" or ".dwo". It borrows `file`. */
[[nodiscard]] struct error *dwarf_sections_read(const struct elf_file *file, const char *suffix,
						struct arena *arena, struct dwarf_sections *ret);

/* Starts zeroed. `dwarf` is for one thread; any number of handles may share the sections' bytes. */
struct dwarf_handle {
	Dwarf *dwarf;
	struct dwarf_sections sections;
	Elf *elf;
	struct elf_headers *headers;
};

/* Close it even after an error. */
[[nodiscard]] struct error *dwarf_handle_open(struct dwarf_handle *handle,
					      const struct dwarf_sections *sections);
void dwarf_handle_close(struct dwarf_handle *handle);
