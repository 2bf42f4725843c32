/* Writes a perf.data file with one event. */
#include "ingest/perf/perf_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/intern.h"
#include "ingest/perf/perf_encode.h"

enum {
	ROUND_SIZE = 128 * 1024,
	EVENT_ID = 1,
	SAMPLE_FIELDS = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD,
	/* The header, those fields, the two counts, and the call chain's context and IP. */
	SAMPLE_FIXED_SIZE = 9 * sizeof(uint64_t),
};

struct perf_writer {
	char *path;
	int fd;
	int failure; /* the first errno, after which nothing more is written */
	bool has_stacks, has_callers;
	struct perf_file_header header;
	struct buffer pending;
	uint64_t written;
	uint64_t samples, first_time, last_time;
	struct perf_feature_set features;
	struct intern identified; /* the paths in the build-id table */
};

static void fail(struct perf_writer *writer, int number)
{
	if (!writer->failure)
		writer->failure = number;
}

static struct error *failure_error(const struct perf_writer *writer)
{
	if (!writer->failure)
		return NULL;
	return error_os(writer->failure, writer->path,
			"record to a regular file, on a disk with room");
}

static void flush(struct perf_writer *writer)
{
	if (!writer->failure &&
	    !write_fully(writer->fd, writer->pending.data, writer->pending.size))
		fail(writer, errno);
	writer->written += writer->pending.size;
	writer->pending.size = 0;
}

/* Rounds let a reader stream the file. Records come in time order, so one may end anywhere. */
static void end_round(struct perf_writer *writer)
{
	perf_record_end(&writer->pending,
			perf_record_begin(&writer->pending, RECORD_FINISHED_ROUND, 0));
	flush(writer);
}

static void record_added(struct perf_writer *writer)
{
	if (writer->pending.size >= ROUND_SIZE)
		end_round(writer);
}

static struct perf_event_attr make_attr(const struct perf_writer_options *options)
{
	return (struct perf_event_attr){
		.type = options->event_type,
		.size = PERF_ATTR_SIZE_VER5,
		.config = options->event_config,
		.sample_period = options->period,
		.sample_type = SAMPLE_FIELDS | (options->has_callers ? PERF_SAMPLE_CALLCHAIN : 0U) |
			       (options->branch_sample_type ? PERF_SAMPLE_BRANCH_STACK : 0U),
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
		.config2 = options->software ? SOFTWARE_RECORDER_MARK : 0,
		.branch_sample_type = options->branch_sample_type,
	};
}

static void describe_text(struct perf_feature_set *set, enum perf_feature feature, const char *text)
{
	if (text)
		perf_encode_string(perf_feature_body(set, feature), text);
}

static void describe(struct perf_feature_set *set, const struct perf_writer_options *options,
		     const struct perf_event_attr *attr)
{
	describe_text(set, FEATURE_ARCH, options->arch);
	describe_text(set, FEATURE_PROCESSOR, options->processor);
	describe_text(set, FEATURE_HOST, options->host);
	describe_text(set, FEATURE_KERNEL_RELEASE, options->kernel_release);
	if (options->command) {
		struct buffer *body = perf_feature_body(set, FEATURE_COMMAND);
		uint32_t count = 0;
		while (options->command[count])
			count++;
		buffer_add_u32(body, count);
		for (uint32_t i = 0; i < count; i++)
			perf_encode_string(body, options->command[i]);
	}
	if (options->event_name) {
		struct buffer *body = perf_feature_body(set, FEATURE_EVENT_NAMES);
		buffer_add_u32(body, 1);
		buffer_add_u32(body, attr->size);
		perf_encode_event_name(body, attr, options->event_name, EVENT_ID);
	}
	if (options->branch_sample_type)
		perf_feature_body(set, FEATURE_BRANCH_STACK);
}

/* The data's size stays 0 until the end: that is how a killed recording is known. */
static void write_head(struct perf_writer *writer, const struct perf_event_attr *attr)
{
	struct perf_file_header *header = &writer->header;
	struct perf_section ids = {sizeof *header, sizeof(uint64_t)};
	memcpy(header->magic, PERF_MAGIC, sizeof header->magic);
	header->size = sizeof *header;
	header->attr_entry_size = attr->size + sizeof ids;
	header->attrs = (struct perf_section){ids.offset + ids.size, header->attr_entry_size};
	header->data.offset = header->attrs.offset + header->attrs.size;

	buffer_add(&writer->pending, header, sizeof *header);
	buffer_add_u64(&writer->pending, EVENT_ID);
	perf_encode_attr(&writer->pending, attr);
	buffer_add(&writer->pending, &ids, sizeof ids);
	flush(writer);
}

struct error *perf_writer_open(const char *path, const struct perf_writer_options *options,
			       struct perf_writer **ret)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0600);
	if (fd < 0)
		return error_os(errno, path, "choose a file that can be written");
	CLEANUP(perf_writer_closep) struct perf_writer *writer = xcalloc(1, sizeof *writer);
	writer->path = xstrdup(path);
	writer->fd = fd;
	writer->has_stacks = options->branch_sample_type != 0;
	writer->has_callers = options->has_callers;
	if (lseek(fd, 0, SEEK_CUR) < 0)
		fail(writer, errno);

	struct perf_event_attr attr = make_attr(options);
	describe(&writer->features, options, &attr);
	write_head(writer, &attr);
	TRY(failure_error(writer));
	*ret = STEAL(writer);
	return NULL;
}

static struct perf_stamp stamp_of(struct perf_origin origin)
{
	return (struct perf_stamp){.origin = origin, .sample_type = SAMPLE_FIELDS};
}

static bool name_fits(struct perf_writer *writer, const char *name)
{
	if (strlen(name) <= LIMIT_NAME_LENGTH)
		return true;
	fail(writer, ENAMETOOLONG);
	return false;
}

void perf_writer_comm(struct perf_writer *writer, struct perf_origin origin, const char *comm,
		      bool exec)
{
	struct perf_stamp stamp = stamp_of(origin);
	if (name_fits(writer, comm))
		perf_encode_comm(&writer->pending, &stamp, comm, exec);
	record_added(writer);
}

void perf_writer_fork(struct perf_writer *writer, struct perf_origin child, int32_t parent_pid,
		      int32_t parent_tid)
{
	struct perf_stamp stamp = stamp_of(child);
	perf_encode_task(&writer->pending, PERF_RECORD_FORK, 0, &stamp, parent_pid, parent_tid);
	record_added(writer);
}

void perf_writer_exit(struct perf_writer *writer, struct perf_origin origin)
{
	struct perf_stamp stamp = stamp_of(origin);
	perf_encode_task(&writer->pending, PERF_RECORD_EXIT, 0, &stamp, origin.pid, origin.pid);
	record_added(writer);
}

/* The record has the id too, for a killed recording. The table is for perf archive. */
static void list_build_id(struct perf_writer *writer, const char *path, const struct build_id *id)
{
	size_t listed = writer->identified.entries.count;
	if (intern_add(&writer->identified, path, strlen(path)) == listed)
		perf_encode_build_id(perf_feature_body(&writer->features, FEATURE_BUILD_ID),
				     PERF_RECORD_MISC_USER, path, id);
}

void perf_writer_mmap(struct perf_writer *writer, struct perf_origin origin, uint64_t start,
		      uint64_t end, uint64_t offset, const char *path,
		      const struct build_id *build_id)
{
	if (!name_fits(writer, path))
		return;
	if (build_id && !build_id->size)
		build_id = NULL;
	struct perf_stamp stamp = stamp_of(origin);
	struct perf_mmap map = {start, end, offset, path, build_id, PERF_RECORD_MISC_USER};
	perf_encode_mmap2(&writer->pending, &stamp, &map);
	if (build_id)
		list_build_id(writer, path, build_id);
	record_added(writer);
}

uint8_t perf_branch_type(enum branch_kind kind)
{
	static const uint8_t types[BRANCH_KIND_COUNT] = {
		[BRANCH_COND] = PERF_BR_COND,
		[BRANCH_JUMP] = PERF_BR_UNCOND,
		[BRANCH_INDIRECT_JUMP] = PERF_BR_IND,
		[BRANCH_CALL] = PERF_BR_CALL,
		[BRANCH_INDIRECT_CALL] = PERF_BR_IND_CALL,
		[BRANCH_RETURN] = PERF_BR_RET,
	};
	return types[kind];
}

void perf_writer_sample(struct perf_writer *writer, struct perf_origin origin,
			const struct written_sample *sample)
{
	size_t branch_bytes = sample->branch_count * sizeof *sample->branches;
	if (SAMPLE_FIXED_SIZE + branch_bytes + sample->caller_count * sizeof *sample->callers >
	    RECORD_MAX_SIZE) {
		fail(writer, EMSGSIZE);
		return;
	}
	struct buffer *out = &writer->pending;
	size_t start = perf_record_begin(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	buffer_add_u64(out, sample->ip);
	buffer_add_u32(out, (uint32_t)origin.pid);
	buffer_add_u32(out, (uint32_t)origin.tid);
	buffer_add_u64(out, origin.time);
	buffer_add_u64(out, sample->period);
	if (writer->has_callers) {
		buffer_add_u64(out, 2 + sample->caller_count);
		buffer_add_u64(out, PERF_CONTEXT_USER);
		buffer_add_u64(out, sample->ip);
		for (size_t i = 0; i < sample->caller_count; i++)
			buffer_add_u64(out, sample->callers[i]);
	}
	if (writer->has_stacks) {
		buffer_add_u64(out, sample->branch_count);
		if (branch_bytes)
			buffer_add(out, sample->branches, branch_bytes);
	}
	perf_record_end(out, start);

	if (!writer->samples++)
		writer->first_time = origin.time;
	writer->last_time = origin.time;
	record_added(writer);
}

struct error *perf_writer_finish(struct perf_writer *writer)
{
	end_round(writer);
	if (writer->samples) {
		struct buffer *body = perf_feature_body(&writer->features, FEATURE_SAMPLE_TIME);
		buffer_add_u64(body, writer->first_time);
		buffer_add_u64(body, writer->last_time);
	}

	/* The header goes first, so that features are never taken for a killed run's records. */
	struct perf_file_header *header = &writer->header;
	header->data.size = writer->written - header->data.offset;
	header->features[0] = writer->features.mask;
	errno = EIO;
	if (!writer->failure && pwrite(writer->fd, header, sizeof *header, 0) != sizeof *header)
		fail(writer, errno);
	perf_encode_features(&writer->pending, &writer->features, writer->written);
	flush(writer);

	if (close(writer->fd) != 0)
		fail(writer, errno);
	writer->fd = -1;
	return failure_error(writer);
}

void perf_writer_close(struct perf_writer *writer)
{
	if (!writer)
		return;
	if (writer->fd >= 0)
		flush(writer);
	close_fd(&writer->fd);
	buffer_free(&writer->pending);
	perf_feature_set_free(&writer->features);
	intern_free(&writer->identified);
	free(writer->path);
	free(writer);
}
