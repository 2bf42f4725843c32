/* An ELF file opened for reading, with bounds-checked access to its sections. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/error.h"
#include "disasm/disasm.h"
#include "ingest/maps/mapping.h"

/* At most `size` bytes from `offset` on. It is empty past the end. */
struct code code_part(struct code whole, uint64_t offset, uint64_t size);

/* An item of an array of numbers of `size` bytes each; 0 past the end. */
uint64_t code_number(struct code array, uint64_t index, size_t size);

/* Only the thread that opened it may use `elf`. Everything else is read-only. */
struct elf_file {
	char *path;
	Elf *elf, *archive; /* the second is NULL unless the file is a member of one */
	char *member_name;
	size_t member_offset; /* by which the offsets of its mappings exceed its own */
	struct stat status;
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

/*
 * The same, but if it is a zip file, the member that has the byte at `offset`. simpleperf names the
 * member instead, as in "app.apk!/lib/libapp.so".
 */
[[nodiscard]] struct error *elf_file_open_mapped(const char *path, uint64_t offset,
						 struct elf_file **ret);

/* The file in .gnu_debugdata, which has the symbols that .dynsym lacks. The results are as above.
 */
[[nodiscard]] struct error *elf_file_open_mini_debug_info(const struct elf_file *file,
							  struct elf_file **ret);

/* Whether the file has been written to since it was opened, so that its bytes are not to be
 * trusted. */
bool elf_file_was_overwritten(const struct elf_file *file);

/* The vdso that the running kernel gave this process, or NULL. */
struct elf_file *elf_file_open_own_vdso(void);

void elf_file_close(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file *, elf_file_close)

/* These return NULL unless there is such a section with bytes. They accept a NULL file. */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
/* ".debug_`name`" or ".zdebug_`name`". */
const struct elf_section *elf_file_debug_section(const struct elf_file *file, const char *name);

/* What the file has from `address` to the end of that section. */
struct code elf_file_data_at(const struct elf_file *file, uint64_t address);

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
