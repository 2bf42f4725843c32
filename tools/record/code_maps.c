/* The executable mappings of a running process. */
#include "tools/record/code_maps.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "tools/record/proc.h"

/* The argument of Linux 6.11's PROCMAP_QUERY, which older headers lack. */
struct map_query {
	uint64_t size, wanted, address;
	uint64_t start, end, flags, page_size, offset, inode;
	uint32_t device[2], name_size, build_id_size;
	uint64_t name, build_id;
};

#define MAP_QUERY _IOWR('f', 17, struct map_query)
enum { QUERY_EXECUTABLE = 4 };

char *code_map_rooted_path(const struct code_map *map, pid_t tid)
{
	return xasprintf("/proc/%d/root%s", tid, map->path);
}

static const char *keep_path(struct code_maps *maps, const char *path)
{
	return !*path || text_starts_with(path, "[anon:") ? "//anon"
							  : arena_strdup(&maps->paths, path);
}

/* Reads on to the next executable mapping that ends after `address`. */
static bool read_next(struct code_maps *maps, FILE *file, uint64_t address, struct code_map *ret)
{
	AUTO_FREE char *line = NULL;
	/* A line is "START-END rwxp OFFSET DEVICE INODE PATH". */
	for (size_t room = 0; getline(&line, &room, file) > 0;) {
		char *dash;
		ret->start = strtoull(line, &dash, 16);
		ret->end = strtoull(dash + 1, NULL, 16);
		if (ret->end <= address || proc_skip_fields(line, 1)[2] != 'x')
			continue;
		line[strcspn(line, "\n")] = '\0';
		ret->offset = strtoull(proc_skip_fields(line, 2), NULL, 16);
		ret->inode = strtoull(proc_skip_fields(line, 4), NULL, 10);
		ret->path = keep_path(maps, proc_skip_fields(line, 5));
		return true;
	}
	return false;
}

bool code_maps_read(struct code_maps *maps, pid_t tid)
{
	code_maps_free(maps);
	FILE *file = fopen(proc_thread_file(tid, "maps").text, "re");
	if (!file)
		return false;
	/* If other threads change the mappings meanwhile, the file may go back a little. */
	for (struct code_map map = {0}; read_next(maps, file, map.end, &map);)
		vec_push(&maps->maps, map);
	fclose(file);
	return maps->maps.count > 0;
}

/* An older kernel's file is read only as far as needed, and new mappings tend to come first. */
static bool read_one(struct code_maps *maps, FILE *file, uint64_t address, struct code_map *ret)
{
	char name[PATH_MAX] = "";
	struct map_query query = {sizeof query, QUERY_EXECUTABLE, address, .name_size = sizeof name,
				  .name = (uintptr_t)name};
	if (syscall(SYS_ioctl, fileno(file), MAP_QUERY, &query))
		return errno != ENOENT && read_next(maps, file, address, ret) &&
		       ret->start <= address;
	*ret = (struct code_map){query.start, query.end, query.offset, query.inode,
				 .path = keep_path(maps, name)};
	return true;
}

static int compare_map_end(const void *map, const void *address)
{
	return ((const struct code_map *)map)->end <= *(const uint64_t *)address ? -1 : 1;
}

static size_t first_ending_after(const struct code_maps *maps, uint64_t address)
{
	return lower_bound(maps->maps.items, maps->maps.count, sizeof *maps->maps.items, &address,
			   compare_map_end);
}

struct code_map *code_maps_read_at(struct code_maps *maps, pid_t tid, uint64_t address)
{
	struct code_map map = {0};
	FILE *file = fopen(proc_thread_file(tid, "maps").text, "re");
	bool found = file && read_one(maps, file, address, &map);
	if (file)
		fclose(file);
	if (!found)
		return NULL;
	assert(map.start <= address && address < map.end);
	vec_reserve(&maps->maps, 1);
	struct code_map *first = maps->maps.items + first_ending_after(maps, map.start);
	const struct code_map *kept = first, *end = maps->maps.items + maps->maps.count;
	while (kept < end && kept->start < map.end)
		kept++;
	memmove(first + 1, kept, (size_t)(end - kept) * sizeof map);
	maps->maps.count = (size_t)(first + 1 + (end - kept) - maps->maps.items);
	*first = map;
	return first;
}

struct code_map *code_maps_find(const struct code_maps *maps, uint64_t address)
{
	size_t at = first_ending_after(maps, address);
	if (at == maps->maps.count || maps->maps.items[at].start > address)
		return NULL;
	return &maps->maps.items[at];
}

void code_maps_free(struct code_maps *maps)
{
	vec_free(&maps->maps);
	arena_free(&maps->paths);
}
