/* The executable mappings of a running process. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/vec.h"

struct code_map {
	uint64_t start, end, offset;
	uint64_t inode;
	const char *path;	     /* as perf would record it: "//anon" if there is none */
	const struct binary *binary; /* NULL until someone has opened it */
};

/* In a container, the path means something only below the thread's own root. Free the result. */
char *code_map_rooted_path(const struct code_map *map, pid_t tid);

/* Starts zeroed. */
struct code_maps {
	VEC(struct code_map) maps; /* by address; they do not overlap */
	struct arena paths;
};

/* Replaces all by what the thread has now. False, with none, if it is gone. */
bool code_maps_read(struct code_maps *maps, pid_t tid);

/*
 * Reads only the mapping that holds `address`, in place of those that it overlaps. NULL if there is
 * none. The result of this and of the next lasts until `maps` changes.
 */
struct code_map *code_maps_read_at(struct code_maps *maps, pid_t tid, uint64_t address);
struct code_map *code_maps_find(const struct code_maps *maps, uint64_t address);

void code_maps_free(struct code_maps *maps);
