/* Searches this machine for the files that belong to a recorded binary. It never uses a network. */
#pragma once

#include "base/arena.h"
#include "ingest/binary.h"
#include "ingest/elf_file.h"

typedef VEC(const char *) path_vec;

/* A --binary. */
struct given_binary {
	const char *path;
	const char *real_name; /* its base name, with symbolic links followed */
	struct build_id build_id;
	bool has_code, is_jit_map;
	bool asked_for;
};

struct binary_finder {
	struct binary_search search;
	VEC(struct given_binary) given;
	const char *perf_cache; /* ~/.debug, or NULL */
	path_vec debug_roots;	/* each is laid out like /usr/lib/debug */
	path_vec debuginfod_caches;
	struct kallsyms *kallsyms, *own_kallsyms; /* --kallsyms, and /proc's once it was needed */
	struct arena arena;
};

/* The ELF file with the code of `file`. The error is binary_open()'s. */
[[nodiscard]] struct error *finder_find_code(struct binary_finder *finder,
					     const struct mapped_file *file, struct elf_file **ret);

/* The separate debug file of `code`, which was recorded as `recorded_path`; or NULL. */
struct elf_file *finder_find_debug(struct binary_finder *finder, const struct elf_file *code,
				   const char *recorded_path, struct warnings *warnings);

/* Whether dwz moved a part of the file's DWARF into another file. */
bool needs_supplement(const struct elf_file *debug);

/* That other file, or NULL. */
struct elf_file *finder_find_supplement(struct binary_finder *finder, const struct elf_file *debug);

/* The paths at which perf may have cached the kallsyms of a kernel, and at which a JIT map may be.
 */
void finder_add_cached_kallsyms(struct binary_finder *finder, const struct build_id *id,
				path_vec *paths);
void finder_add_jit_maps(struct binary_finder *finder, int32_t pid, path_vec *paths);

/* A build id in hex, without padding. It lives as long as the finder. */
const char *finder_id_text(struct binary_finder *finder, const struct build_id *id);
