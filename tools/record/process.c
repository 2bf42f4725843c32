/* A traced process's code, and the mmap records that keep the recording in step with it. */
#include "tools/record/process.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ingest/elf/binary.h"
#include "tools/record/clock.h"

enum {
	/* Only a full reading shows a file that has taken the place of anonymous code. */
	REREAD_NANOSECONDS = 250 * MILLISECOND,
	/* Work that grows with the mappings waits this many times as long as it last took. */
	WAIT_FACTOR = 20,
};

/* Far cheaper than reading all the maps, and it catches a dlopen() that reuses an address. */
static bool is_still_mapped(pid_t tid, const struct code_map *map)
{
	if (!map->inode)
		return true;
	char link[80], path[PATH_MAX];
	snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, map->start,
		 map->end);
	ssize_t length = readlink(link, path, sizeof path);
	return length == (ssize_t)strlen(map->path) && !memcmp(path, map->path, (size_t)length);
}

static bool same_map(const struct code_map *left, const struct code_map *right)
{
	return left && left->start == right->start && left->end == right->end &&
	       left->offset == right->offset && left->inode == right->inode &&
	       !strcmp(left->path, right->path);
}

static void write_map(struct perf_writer *writer, struct perf_origin origin,
		      const struct code_map *map)
{
	AUTO_FREE char *rooted = code_map_rooted_path(map, origin.tid);
	struct build_id id;
	bool identified =
		map->inode && (elf_file_build_id(rooted, &id) || elf_file_build_id(map->path, &id));
	perf_writer_mmap(writer, origin, map->start, map->end, map->offset, map->path,
			 identified ? &id : NULL);
}

void process_code_begin_sample(struct process_code *code, struct perf_origin origin)
{
	memset(code->checked, 0, sizeof code->checked);
	if (origin.time < code->next_reading)
		return;
	struct code_maps now = {0};
	if (!code_maps_read(&now, origin.tid)) {
		code_maps_free(&now);
		return;
	}
	code->next_reading =
		origin.time + MAX(REREAD_NANOSECONDS, WAIT_FACTOR * (time_now() - origin.time));
	vec_for_each(map, &now.maps)
		if (!same_map(code_maps_find(&code->written, map->start), map))
			write_map(code->writer, origin, map);
	code_maps_free(&code->written);
	code->written = now;
}

struct code_map *process_code_announce(struct process_code *code, struct perf_origin origin,
				       uint64_t address)
{
	struct code_map *map = code_maps_find(&code->written, address);
	if (map) {
		uint64_t *checked =
			&code->checked[(map - code->written.maps.items) % REMEMBERED_MAPS];
		if (*checked == map->start || is_still_mapped(origin.tid, map)) {
			*checked = map->start;
			return map;
		}
	}
	struct code_map before = map ? *map : (struct code_map){.path = ""};
	map = code_maps_read_at(&code->written, origin.tid, address);
	if (map && !same_map(&before, map))
		write_map(code->writer, origin, map);
	return map;
}

struct code_map *process_code_announce_guess(struct process_code *code, struct perf_origin origin,
					     uint64_t address)
{
	if (code_maps_find(&code->written, address))
		return process_code_announce(code, origin, address);
	uint64_t start = time_now();
	if (start < code->next_search)
		return NULL;
	struct code_map *map = process_code_announce(code, origin, address);
	if (!map)
		code->next_search = start + WAIT_FACTOR * (time_now() - start);
	return map;
}

void process_code_free(struct process_code *code)
{
	code_maps_free(&code->written);
	code->next_reading = 0;
}
