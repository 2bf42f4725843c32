/* A binary's DWARF, decompressed once and shared by all the threads that read it. */
#pragma once

#include "ingest/elf/binary.h"
#include "ingest/elf/dwarf_sections.h"

/* The files with a binary's DWARF. */
struct debug_files {
	const struct elf_file *main;
	struct elf_file *supplement; /* dwz's, or NULL */
	struct elf_file *package;    /* the .dwp file, or NULL */
	/* Where a .dwo file may be, besides where it was compiled. */
	const char *const *split_folders;
	size_t split_folder_count;
	const char *symfs; /* or NULL */
};

struct debug_info;

/* Reads nothing yet. It owns the supplement and the package, and borrows the rest. */
struct debug_info *debug_info_create(const struct debug_files *files);
void debug_info_destroy(struct debug_info *info);

/* NULL unless binary_info() has `has_dwarf`. */
struct debug_info *binary_debug_info(const struct binary *binary);

/* Has no functions unless the binary is Go's and lacks DWARF. */
const struct go_table *binary_go_table(const struct binary *binary);

/* The file that has the code, or NULL. */
const struct elf_file *binary_elf_file(const struct binary *binary);

/* Whether an address can be that of code which the linker kept. Dead code is left near 0. */
bool binary_is_live(const struct binary *binary, uint64_t address);

/* A .dwp file. Its index is empty if there is none, or if it cannot be read. */
struct dwarf_package {
	struct dwarf_sections sections;
	struct code index;
};

/* One thread's access. Starts zeroed. */
struct dwarf_view {
	const struct debug_files *files;
	struct dwarf_handle main, supplement;
	const struct dwarf_package *package;
};

/* Any thread may call this. The error is the bare cause. Close the view even after one. */
[[nodiscard]] struct error *dwarf_view_open(struct debug_info *info, struct dwarf_view *view);
void dwarf_view_close(struct dwarf_view *view);
