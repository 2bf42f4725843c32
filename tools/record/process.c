/* A traced process's code, and the mmap records that keep the recording in step with it. */
#include "tools/record/process.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ingest/elf/binary.h"

/* Only a full reading shows a file that has taken the place of anonymous code. */
enum { REREAD_NANOSECONDS = 250 * 1000 * 1000, REMEMBERED = 8 };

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

static bool is_up_to_date(const struct process_code *code, pid_t tid, uint64_t ip,
			  const struct branch_entry *branches, size_t count)
{
	const struct code_map *checked[REMEMBERED] = {0};
	for (size_t i = 0; i <= count; i++) {
		const struct code_map *map =
			code_maps_find(&code->written, i < count ? branches[i].to : ip);
		if (!map)
			return false;
		size_t slot = (size_t)(map - code->written.maps.items) % REMEMBERED;
		if (checked[slot] != map && !is_still_mapped(tid, map))
			return false;
		checked[slot] = map;
	}
	return true;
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
	/* In a container, the path means something only below the process's own root. */
	AUTO_FREE char *rooted = xasprintf("/proc/%d/root%s", origin.tid, map->path);
	struct build_id id;
	bool identified =
		map->inode && (elf_file_build_id(rooted, &id) || elf_file_build_id(map->path, &id));
	perf_writer_mmap(writer, origin, map->start, map->end, map->offset, map->path,
			 identified ? &id : NULL);
}

void process_code_update(struct process_code *code, struct perf_writer *writer,
			 struct perf_origin origin, uint64_t ip,
			 const struct branch_entry *branches, size_t count)
{
	if (origin.time - code->read_at < REREAD_NANOSECONDS &&
	    is_up_to_date(code, origin.tid, ip, branches, count))
		return;
	struct code_maps now = {0};
	if (!proc_code_maps(origin.tid, &now)) {
		code_maps_free(&now);
		return;
	}
	vec_for_each(map, &now.maps)
		if (!same_map(code_maps_find(&code->written, map->start), map))
			write_map(writer, origin, map);
	code_maps_free(&code->written);
	*code = (struct process_code){now, origin.time};
}

void process_code_free(struct process_code *code)
{
	code_maps_free(&code->written);
	code->read_at = 0;
}
