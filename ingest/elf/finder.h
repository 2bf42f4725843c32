/* Searches this machine for the files that belong to a recorded binary. It never uses a network. */
#pragma once

#include "base/arena.h"
#include "ingest/elf/binary.h"
#include "ingest/elf/elf_file.h"

#define ADD_PATH(finder, paths, ...) vec_push(paths, arena_printf(&(finder)->arena, __VA_ARGS__))

/* A --binary. */
struct given_binary {
	const char *path;
	const char *real_name; /* its base name, with symbolic links followed */
	struct build_id build_id;
	struct file_identity identity; /* without a generation */
	int32_t pid; /* of a JIT map: the process that it names, by the recording's number */
	bool has_code, is_jit_map;
	bool asked_for;
};

bool given_binary_has_name(const struct given_binary *given, const char *name);

struct binary_finder {
	struct binary_search search;
	VEC(struct given_binary) given;
	text_vec perf_caches; /* each is laid out like ~/.debug */
	text_vec debug_roots; /* each is laid out like /usr/lib/debug */
	text_vec debuginfod_caches;
	struct kallsyms *kallsyms, *own_kallsyms; /* --kallsyms, and /proc's once it was needed */
	bool recorded_here;
	struct arena arena;
};

/* The ELF file with the code of `file`. The error is binary_open()'s. */
[[nodiscard]] struct error *finder_find_code(struct binary_finder *finder,
					     const struct mapped_file *file, struct elf_file **ret);

/*
 * The paths at which perf may have cached the kallsyms of a kernel, and at which a JIT map may be.
 */
void finder_add_cached_kallsyms(struct binary_finder *finder, const struct build_id *id,
				text_vec *paths);
void finder_add_jit_maps(struct binary_finder *finder, int32_t pid, text_vec *paths);

/* The paths in perf's cache of one file of a build, such as "/elf". */
void finder_add_cached(struct binary_finder *finder, const struct build_id *id, const char *leaf,
		       text_vec *paths);
