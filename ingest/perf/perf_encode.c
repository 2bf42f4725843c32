/* Appends the pieces of a perf.data file to a buffer. */
#include "ingest/perf/perf_encode.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

size_t perf_record_begin(struct buffer *out, uint32_t type, uint16_t misc)
{
	size_t start = out->size;
	struct perf_event_header header = {.type = type, .misc = misc};
	buffer_add(out, &header, sizeof header);
	return start;
}

void perf_record_end(struct buffer *out, size_t start)
{
	assert(out->size - start <= RECORD_MAX_SIZE);
	uint16_t size = (uint16_t)(out->size - start);
	memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

static void encode_pair(struct buffer *out, int32_t first, int32_t second)
{
	buffer_add_u32(out, (uint32_t)first);
	buffer_add_u32(out, (uint32_t)second);
}

void perf_encode_trailer(struct buffer *out, const struct perf_stamp *stamp)
{
	if (stamp->sample_type & PERF_SAMPLE_TID)
		encode_pair(out, stamp->origin.pid, stamp->origin.tid);
	if (stamp->sample_type & PERF_SAMPLE_TIME)
		buffer_add_u64(out, stamp->origin.time);
	if (stamp->sample_type & PERF_SAMPLE_ID)
		buffer_add_u64(out, stamp->id);
	if (stamp->sample_type & PERF_SAMPLE_STREAM_ID)
		buffer_add_u64(out, stamp->id);
	if (stamp->sample_type & PERF_SAMPLE_CPU)
		buffer_add_u64(out, stamp->cpu);
	if (stamp->sample_type & PERF_SAMPLE_IDENTIFIER)
		buffer_add_u64(out, stamp->id);
}

static size_t padded_size(const char *text)
{
	return strlen(text) / 8 * 8 + 8;
}

/* Terminated, and padded to a multiple of 8 bytes. */
static void perf_encode_name(struct buffer *out, const char *name)
{
	buffer_add_text(out, name);
	buffer_add_repeated(out, 0, padded_size(name) - strlen(name));
}

void perf_encode_string(struct buffer *out, const char *text)
{
	buffer_add_u32(out, (uint32_t)padded_size(text));
	perf_encode_name(out, text);
}

void perf_encode_comm(struct buffer *out, const struct perf_stamp *stamp, const char *comm,
		      bool exec)
{
	size_t start =
		perf_record_begin(out, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
	encode_pair(out, stamp->origin.pid, stamp->origin.tid);
	perf_encode_name(out, comm);
	perf_encode_trailer(out, stamp);
	perf_record_end(out, start);
}

void perf_encode_task(struct buffer *out, uint32_t type, uint16_t misc,
		      const struct perf_stamp *stamp, int32_t parent_pid, int32_t parent_tid)
{
	size_t start = perf_record_begin(out, type, misc);
	encode_pair(out, stamp->origin.pid, parent_pid);
	encode_pair(out, stamp->origin.tid, parent_tid);
	buffer_add_u64(out, stamp->origin.time);
	perf_encode_trailer(out, stamp);
	perf_record_end(out, start);
}

void perf_encode_mmap2(struct buffer *out, const struct perf_stamp *stamp,
		       const struct perf_mmap *map)
{
	struct build_id id = map->build_id ? *map->build_id : (struct build_id){0};
	size_t start = perf_record_begin(
		out, PERF_RECORD_MMAP2, (uint16_t)(map->misc | (id.size ? MISC_MMAP_BUILD_ID : 0)));
	encode_pair(out, stamp->origin.pid, stamp->origin.tid);
	buffer_add_u64(out, map->start);
	buffer_add_u64(out, map->end - map->start);
	buffer_add_u64(out, map->offset);
	buffer_add_u32(out, id.size);
	buffer_add(out, id.bytes, sizeof id.bytes);
	buffer_add_u32(out, PROT_READ | (map->misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC));
	buffer_add_u32(out, MAP_PRIVATE);
	perf_encode_name(out, map->path);
	perf_encode_trailer(out, stamp);
	perf_record_end(out, start);
}

void perf_encode_build_id(struct buffer *out, uint16_t cpumode, const char *path,
			  const struct build_id *build_id)
{
	size_t start =
		perf_record_begin(out, RECORD_BUILD_ID, (uint16_t)(cpumode | MISC_BUILD_ID_SIZE));
	buffer_add_u32(out, UINT32_MAX); /* the host, as opposed to a guest */
	buffer_add(out, build_id->bytes, sizeof build_id->bytes);
	buffer_add_u32(out, build_id->size);
	perf_encode_name(out, path);
	perf_record_end(out, start);
}

void perf_encode_attr(struct buffer *out, const struct perf_event_attr *attr)
{
	size_t known = MIN(attr->size, sizeof *attr);
	buffer_add(out, attr, known);
	buffer_add_repeated(out, 0, attr->size - known);
}

void perf_encode_event_name(struct buffer *out, const struct perf_event_attr *attr,
			    const char *name, uint64_t id)
{
	perf_encode_attr(out, attr);
	buffer_add_u32(out, 1);
	perf_encode_string(out, name);
	buffer_add_u64(out, id);
}

struct buffer *perf_feature_body(struct perf_feature_set *set, enum perf_feature feature)
{
	set->mask |= UINT64_C(1) << feature;
	return &set->bodies[feature];
}

void perf_encode_features(struct buffer *out, const struct perf_feature_set *set, uint64_t offset)
{
	offset += (uint64_t)__builtin_popcountll(set->mask) * sizeof(struct perf_section);
	for (unsigned feature = 0; feature < FEATURE_KNOWN_COUNT; feature++) {
		if (set->mask >> feature & 1) {
			buffer_add_u64(out, offset);
			buffer_add_u64(out, set->bodies[feature].size);
			offset += set->bodies[feature].size;
		}
	}
	for (unsigned feature = 0; feature < FEATURE_KNOWN_COUNT; feature++) {
		if (set->bodies[feature].size)
			buffer_add(out, set->bodies[feature].data, set->bodies[feature].size);
	}
}

void perf_feature_set_free(struct perf_feature_set *set)
{
	for (unsigned feature = 0; feature < FEATURE_KNOWN_COUNT; feature++)
		buffer_free(&set->bodies[feature]);
	set->mask = 0;
}
