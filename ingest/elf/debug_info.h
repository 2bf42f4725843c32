/* A binary's DWARF sections, decompressed once and shared by all the threads that read them. */
#pragma once

#include <elfutils/libdw.h>

#include "ingest/elf/binary.h"
#include "ingest/elf/elf_file.h"

struct debug_info;

/* Reads nothing yet. It borrows `file`, and owns `supplement` (dwz's), which may be NULL. */
struct debug_info *debug_info_create(const struct elf_file *file, struct elf_file *supplement);
void debug_info_destroy(struct debug_info *info);

/* NULL unless binary_info() has `has_dwarf`. */
struct debug_info *binary_debug_info(const struct binary *binary);

/* The file that has the code, or NULL. */
const struct elf_file *binary_elf_file(const struct binary *binary);

/* Whether an address can be that of code which the linker kept. Dead code is left near 0. */
bool binary_is_live(const struct binary *binary, uint64_t address);

/* The sections that line tables are made of. */
struct line_sections {
	struct code line, line_str, str;
	struct code supplement_str;
};

/* One file's DWARF. `dwarf` is for one thread. */
struct dwarf_file {
	Elf *elf;
	Dwarf *dwarf;
	struct line_sections sections;
};

/* Starts zeroed. */
struct dwarf_view {
	const char *path;
	struct dwarf_file main, supplement;
};

/* Any thread may call this. The error is the bare cause. Close the view even after one. */
[[nodiscard]] struct error *dwarf_view_open(struct debug_info *info, struct dwarf_view *view);
void dwarf_view_close(struct dwarf_view *view);
