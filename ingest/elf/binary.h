/* Finds the binary behind a mapped file, and gives its code and symbols. */
#pragma once

#include "base/error.h"
#include "disasm/disasm.h"
#include "ingest/maps/survey.h"

/* The most frames in an inline stack. */
enum { INLINE_LIMIT = 256 };

/* Where to look. All is borrowed; any part may be NULL or empty. */
struct binary_search {
	const char *const *binaries; /* --binary */
	size_t binary_count;
	const char *const *debug_dirs; /* --debug-dir */
	size_t debug_dir_count;
	const char *symfs, *vmlinux, *kallsyms;
};

/* Use it from one thread at a time. It must outlive its binaries. */
struct binary_finder;

/* Fails if something that the user named cannot be read, or is not what its option takes. */
[[nodiscard]] struct error *binary_finder_create(const struct binary_search *search,
						 struct binary_finder **ret);

/*
 * Says where the recording was made. If that is this host under its running kernel, the kernel and
 * the vdso need no build ids, which compressed and piped recordings lack.
 */
void binary_finder_set_origin(struct binary_finder *finder, const char *host,
			      const char *kernel_release);

/*
 * After a first pass, gives each --binary to the memfd or the JIT process that it alone fits. True
 * if a second pass would find more.
 */
bool binary_finder_match_anonymous(struct binary_finder *finder, struct mapping_survey *survey);

/* Warns of each --binary that was never asked for. Call it after the last binary_open(). */
void binary_finder_warn_unused(const struct binary_finder *finder, struct warnings *warnings);
void binary_finder_destroy(struct binary_finder *finder);
DEFINE_CLEANUP(struct binary_finder *, binary_finder_destroy)

/* A symbol, else a stretch that .eh_frame delimits, else a gap between those. */
struct symbol {
	const char *name; /* as the symbol table has it, less its version; NULL if it has none */
	uint64_t address;
	uint32_t size;
	bool is_plt;   /* `name` is then "name@plt" */
	bool is_entry; /* `address` is known to start a function: false for a gap and for f.cold */
	/* For f.cold the address of f, otherwise `address`: equal for the parts of one function. */
	uint64_t owner;
};

struct binary_info {
	const char *path;	 /* the file in use */
	const char *member_name; /* its base name in a zip file, or NULL */
	enum isa isa; /* of the ELF file; ISA_UNKNOWN if there is no code that hsdb can decode */
	struct build_id build_id;
	bool verified;	/* its build id equals the recording's, so it is surely the one that ran */
	bool patched;	/* the code that ran may differ from these bytes, as the kernel's does */
	bool has_dwarf; /* it or its debug file has line tables */
	int64_t modified_at; /* nanoseconds since 1970 */
	uint64_t key;	     /* see struct module */
};

/* Code and symbols. It never changes after it is opened, so any thread may read it. */
struct binary;

/*
 * Finds and opens the binary for `file`. The error for one that is missing or wrong is meant for a
 * warning, and says "cause; remedy" without the file's name. What is wrong with a binary that can
 * be used all the same goes to `warnings`. The caller owns `*ret`. DWARF is not read here.
 */
[[nodiscard]] struct error *binary_open(struct binary_finder *finder,
					const struct mapped_file *file, struct warnings *warnings,
					struct binary **ret);
void binary_close(struct binary *binary);
DEFINE_CLEANUP(struct binary *, binary_close)

#define CHANGED_WHILE_READ                                                                         \
	"changed while hsdb read it, so nothing was kept; try again once it is written"

/* Fails if its files were overwritten in place since it was opened. It accepts NULL. */
[[nodiscard]] struct error *binary_check_unchanged(const struct binary *binary);

const struct binary_info *binary_info(const struct binary *binary);

/* Turns an offset (see enum mapped_kind) into the binary's own address. False if it has none. */
[[nodiscard]] bool binary_address(const struct binary *binary, uint64_t offset, uint64_t *ret);

/* All the executable bytes around `address`. Their size is 0 if there are none. */
struct code binary_code(const struct binary *binary, uint64_t address);

/*
 * The piece of code that holds `address`, or NULL. Pieces do not overlap, and where there is code
 * they cover all of it, each within one binary_code().
 */
const struct symbol *binary_symbol_at(const struct binary *binary, uint64_t address);

/* Reads the build id of an ELF file. False if it has none or cannot be read. */
bool elf_file_build_id(const char *path, struct build_id *ret);
