/* Reads the records that tell of processes: mmaps, forks and comms. */
#include "ingest/perf/perf_sideband.h"

#include <sys/sysmacros.h>

#include "base/text.h"

#define KERNEL_HALF (UINT64_C(1) << 63)
#define KERNEL_HALF_32 (UINT64_C(1) << 31)
#define KERNEL_ALIGNMENT_32 (UINT64_C(16) << 20)

/* A name that is padded to a multiple of 8 bytes. */
static const char *take_name(struct cursor *body)
{
	const char *name = cursor_string(body);
	cursor_take(body, MIN(7 - strlen(name) % 8, body->left), 1);
	return name;
}

/* Old recordings start the kernel at 0, and where its place is hidden it has no size. */
static void place_kernel(struct perf_metadata *meta, struct logged_mapping *map,
			 uint64_t load_address)
{
	uint64_t lowest = KERNEL_HALF;
	if (load_address && load_address <= UINT32_MAX)
		lowest = load_address & ~(KERNEL_ALIGNMENT_32 - 1);
	else if (map->start < map->end && map->end - 1 <= UINT32_MAX)
		lowest = KERNEL_HALF_32;
	if (map->start == map->end)
		map->end = UINT64_MAX;
	map->start = MAX(map->start, lowest);
	map->offset = map->start - load_address;
	meta->kernel_address = load_address;
}

/* perf guesses where a module ends, and may let the last one below the kernel run over it. */
static void place_module(const struct perf_metadata *meta, struct logged_mapping *map)
{
	if (map->start < meta->kernel_address && meta->kernel_address < map->end)
		map->end = meta->kernel_address;
	map->offset = 0;
}

static bool is_kernel_image(const char *path)
{
	return text_starts_with(path, "[kernel.kallsyms") || text_ends_with(path, "_text") ||
	       text_ends_with(path, "_stext");
}

/* Gives the offset the meaning that the file's kind has. False if the mapping is of no use. */
static bool place(struct perf_metadata *meta, int32_t pid, struct logged_mapping *map,
		  struct file_mention *file)
{
	switch (file->kind) {
	case MAPPED_KERNEL:
		if (!is_kernel_image(file->path))
			return false;
		file->load_address = map->offset;
		place_kernel(meta, map, file->load_address);
		break;
	case MAPPED_KERNEL_MODULE:
		file->load_address = map->start;
		place_module(meta, map);
		/* A module whose place is hidden starts at 0. */
		return map->start && map->start < map->end;
	case MAPPED_ANONYMOUS:
		survey_note_anonymous(meta->files.survey, file->path,
				      (struct anonymous_mapping){.pid = pid,
								 .start = map->start,
								 .end = map->end,
								 .offset = map->offset});
		file->pid = pid;
		file->build_id = (struct build_id){0};
		map->offset = map->start;
		break;
	case MAPPED_VDSO:
		file->compat = map->start <= UINT32_MAX;
		map->offset = 0;
		break;
	case MAPPED_FILE:
		file->offset = file->build_id.size ? 0 : map->offset;
		break;
	}
	return map->start < map->end;
}

/* Returns the path. */
static const char *parse_mmap(struct perf_metadata *meta, const struct perf_record *record,
			      struct cursor *body, struct sideband *ret)
{
	struct task_change *change = &ret->change;
	struct logged_mapping *map = &change->map;
	struct file_mention file = {0};
	change->pid = (int32_t)cursor_u32(body);
	change->tid = (int32_t)cursor_u32(body);
	map->start = cursor_u64(body);
	uint64_t length = cursor_u64(body);
	map->end = map->start + MIN(length, UINT64_MAX - map->start);
	map->offset = cursor_u64(body);
	struct file_identity identity = {0};
	if (record->type == PERF_RECORD_MMAP2 && record->misc & MISC_MMAP_BUILD_ID) {
		uint8_t id_size = (uint8_t)cursor_u32(body);
		const void *id = cursor_take(body, BUILD_ID_MAX, 1);
		if (id)
			file.build_id = build_id_from_bytes(id, id_size);
	} else if (record->type == PERF_RECORD_MMAP2) {
		uint32_t major_number = cursor_u32(body);
		identity.device = makedev(major_number, cursor_u32(body));
		identity.inode = cursor_u64(body);
		identity.generation = cursor_u64(body);
	}
	cursor_take(body, record->type == PERF_RECORD_MMAP2 ? 2 : 0, 4); /* protection and flags */
	file.path = take_name(body);

	bool in_kernel = change->pid == -1 ||
			 (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	change->kind = in_kernel ? CHANGE_KERNEL_MAP : CHANGE_MAP;
	const char *copied = survey_memfd_file(meta->files.survey, file.path);
	file.path = copied ? copied : file.path;
	bool identified = file.build_id.size || mapped_files_is_listed(&meta->files, file.path);
	file.kind = mapped_kind_of(file.path, in_kernel, identified);
	/* Each launch of one program from a memfd has an inode of its own. */
	if (file.kind == MAPPED_FILE && !copied && !text_starts_with(file.path, MEMFD_PREFIX))
		file.identity = identity;
	ret->matters = ret->matters && !body->overrun &&
		       !(record->misc & PERF_RECORD_MISC_MMAP_DATA) &&
		       place(meta, change->pid, map, &file);
	if (!ret->matters)
		return file.path;
	map->mention = mapped_files_mention(&meta->files, &file);
	uint64_t time = event_table_timed(&meta->events)
				? event_table_trailer_time(&meta->events, *body)
				: 0;
	survey_note_file(meta->files.survey, file.path, &file.identity, time);
	return file.path;
}

/* Returns the name. */
static const char *parse_comm(const struct filter *filter, const struct perf_record *record,
			      struct cursor *body, struct task_change *change)
{
	change->kind = CHANGE_COMM;
	change->pid = (int32_t)cursor_u32(body);
	change->tid = (int32_t)cursor_u32(body);
	const char *comm = take_name(body);
	change->comm.exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	change->comm.selected = filter_selects_comm(filter, comm);
	return comm;
}

static void parse_fork(const struct perf_record *record, struct cursor *body,
		       struct task_change *change)
{
	change->kind = CHANGE_FORK;
	change->pid = (int32_t)cursor_u32(body);
	change->fork.parent_pid = (int32_t)cursor_u32(body);
	change->tid = (int32_t)cursor_u32(body);
	change->fork.parent_tid = (int32_t)cursor_u32(body);
	change->recorded_time = cursor_u64(body);
	change->fork.synthesized = record->misc & PERF_RECORD_MISC_FORK_EXEC;
}

struct error *sideband_parse(struct perf_metadata *meta, const struct filter *filter,
			     const struct perf_stream *stream, const struct perf_record *record,
			     struct sideband *ret)
{
	struct cursor body = perf_record_body(record);
	const char *name = "";
	*ret = (struct sideband){.matters = !is_from_guest(record)};
	if (record->type == PERF_RECORD_FORK)
		parse_fork(record, &body, &ret->change);
	else if (record->type == PERF_RECORD_COMM)
		name = parse_comm(filter, record, &body, &ret->change);
	else
		name = parse_mmap(meta, record, &body, ret);
	if (body.overrun)
		return perf_stream_damage(stream, "a record of type %u is too short for its fields",
					  record->type);
	if (strlen(name) > LIMIT_NAME_LENGTH)
		return perf_stream_excess(stream, LIMIT_NAME_LENGTH, "bytes in a name");
	if (event_table_timed(&meta->events))
		ret->change.recorded_time = event_table_trailer_time(&meta->events, body);
	return perf_metadata_check_size(meta, stream);
}
