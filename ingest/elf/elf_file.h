/* An ELF file opened for reading, with bounds-checked access to its sections. */
#pragma once

#include <gelf.h>

#include "base/error.h"
#include "disasm/disasm.h"
#include "ingest/maps/mapping.h"

/* Only the thread that opened it may use `elf`. Everything else is read-only. */
struct elf_file {
	char *path;
	int fd; /* or -1 */
	Elf *elf;
	GElf_Ehdr header;
	const unsigned char *bytes; /* the whole file */
	size_t size;
	void *image;	     /* owns `bytes` if they are not a file's */
	int64_t modified_at; /* nanoseconds since 1970 */
	struct build_id build_id;
	const unsigned char *long_id; /* the build id in full: perf keeps only its first 20 bytes */
	size_t long_id_size;
	VEC(struct elf_section) sections; /* by their index */
};

struct elf_section {
	const char *name; /* never NULL */
	GElf_Shdr header;
	struct code data; /* empty if the file does not hold the section's bytes */
};

/* The error is the bare cause, such as "not an ELF file". `*ret` stays NULL if there is no file. */
[[nodiscard]] struct error *elf_file_open(const char *path, struct elf_file **ret);

/* The vdso that the running kernel gave this process, or NULL. */
struct elf_file *elf_file_open_own_vdso(void);

/* Closes `fd`. All that was read stays valid. */
void elf_file_drop_descriptor(struct elf_file *file);

void elf_file_close(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file *, elf_file_close)

/* These return NULL unless there is such a section with bytes. They accept a NULL file. */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
/* ".debug_`name`" or ".zdebug_`name`". */
const struct elf_section *elf_file_debug_section(const struct elf_file *file, const char *name);

bool elf_file_has_dwarf(const struct elf_file *file);

/* False for a separate debug file, which keeps the headers of the code but not its bytes. */
bool elf_file_has_code(const struct elf_file *file);

/* The size of an address: 4 or 8. */
size_t elf_file_word_size(const struct elf_file *file);

/* The entries of a symbol table. */
struct elf_symbols {
	Elf_Data *entries;
	size_t count;
	struct code strings;
};

/* Empty if `table` is NULL or damaged. */
struct elf_symbols elf_file_symbols(const struct elf_file *file, const struct elf_section *table);

/* Sets `*ret` and returns the symbol's name; NULL if it has none or cannot be read. */
const char *elf_symbols_get(const struct elf_symbols *symbols, size_t index, GElf_Sym *ret);

/* What libelf makes of a section's entries, or NULL. */
Elf_Data *elf_file_entries(const struct elf_file *file, const struct elf_section *section);

/* Whether both are known and the same. */
bool build_ids_match(const struct build_id *left, const struct build_id *right);
