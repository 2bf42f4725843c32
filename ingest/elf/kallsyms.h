/* Reads the kernel's symbol list, and tells which kernel is running. */
#pragma once

#include "ingest/elf/symbol_table.h"

struct kallsyms;

/* A file that the user `named` may be a pipe. */
[[nodiscard]] struct error *kallsyms_read(const char *path, bool named, struct kallsyms **ret);
void kallsyms_destroy(struct kallsyms *kallsyms);
DEFINE_CLEANUP(struct kallsyms *, kallsyms_destroy)

const char *kallsyms_path(const struct kallsyms *kallsyms);

/* The address of a symbol of the kernel proper, or 0. */
uint64_t kallsyms_address(const struct kallsyms *kallsyms, const char *name);

/* The page where a module's code starts, or 0 if it is not listed. */
uint64_t kallsyms_module_start(const struct kallsyms *kallsyms, const char *module);

/* Adds the functions of a module, or for NULL of the kernel, with `shift` added to each address. */
void kallsyms_add_symbols(const struct kallsyms *kallsyms, const char *module, uint64_t shift,
			  struct arena *names, struct symbol_facts *facts);

/* Whether the running kernel, or that module in it, has this build id. */
bool running_kernel_has_id(const char *module, const struct build_id *id);
