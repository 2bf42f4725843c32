/* Builds recordings for tests, with any sample layout and in any of perf's containers. */
#include "tests/support/perf_fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/file.h"
#include "base/hash.h"

enum {
	FIRST_ID = 100,
	FILLER = 0x5a,
	THREAD_FILES = 4,
	/* Not a multiple of 8, so that a compressed record ends inside one of those it holds. */
	COMPRESSED_STEP = 30011,
};

void fixture_free(struct fixture *fixture)
{
	vec_free(&fixture->events);
	buffer_free(&fixture->records);
	perf_feature_set_free(&fixture->features);
	arena_free(&fixture->arena);
}

struct perf_event_attr fixture_attr(void)
{
	return (struct perf_event_attr){
		.size = PERF_ATTR_SIZE_VER5,
		.sample_period = 1000,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			       PERF_SAMPLE_BRANCH_STACK,
		.sample_id_all = 1,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY,
	};
}

size_t fixture_event(struct fixture *fixture, struct perf_event_attr attr, const char *name)
{
	vec_push(&fixture->events,
		 (struct fixture_event){attr, arena_strdup(&fixture->arena, name)});
	return fixture->events.count - 1;
}

struct perf_stamp fixture_stamp(const struct fixture *fixture, struct perf_origin origin)
{
	const struct perf_event_attr *attr = &fixture->events.items[0].attr;
	return (struct perf_stamp){origin, attr->sample_id_all ? attr->sample_type : 0, FIRST_ID,
				   fixture->cpu};
}

void fixture_comm(struct fixture *fixture, struct perf_origin origin, const char *comm, bool exec)
{
	struct perf_stamp stamp = fixture_stamp(fixture, origin);
	perf_encode_comm(&fixture->records, &stamp, comm, exec);
}

void fixture_fork(struct fixture *fixture, struct perf_origin child, int32_t parent)
{
	struct perf_stamp stamp = fixture_stamp(fixture, child);
	perf_encode_task(&fixture->records, PERF_RECORD_FORK, 0, &stamp, parent, parent);
}

void fixture_mmap(struct fixture *fixture, struct perf_origin origin, uint64_t start, uint64_t end,
		  uint64_t offset, const char *path)
{
	struct perf_stamp stamp = fixture_stamp(fixture, origin);
	struct perf_mmap map = {
		start, end,  offset,
		path,  NULL, origin.pid == -1 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER};
	perf_encode_mmap2(&fixture->records, &stamp, &map);
}

void fixture_build_id(struct fixture *fixture, uint16_t cpumode, const char *path,
		      const struct build_id *id)
{
	perf_encode_build_id(perf_feature_body(&fixture->features, FEATURE_BUILD_ID), cpumode, path,
			     id);
}

void fixture_round(struct fixture *fixture)
{
	perf_record_end(&fixture->records,
			perf_record_begin(&fixture->records, RECORD_FINISHED_ROUND, 0));
}

static void add_word(struct buffer *out, uint64_t wanted, uint64_t value)
{
	if (wanted)
		buffer_add_u64(out, value);
}

static void add_filler(struct buffer *out, uint64_t wanted, size_t words)
{
	buffer_add_repeated(out, FILLER, wanted ? words * sizeof(uint64_t) : 0);
}

static void add_times(struct buffer *out, uint64_t format)
{
	add_filler(out, format & PERF_FORMAT_TOTAL_TIME_ENABLED, 1);
	add_filler(out, format & PERF_FORMAT_TOTAL_TIME_RUNNING, 1);
}

static void add_readings(struct fixture *fixture, uint64_t format,
			 const struct fixture_sample *sample)
{
	struct buffer *out = &fixture->records;
	bool group = format & PERF_FORMAT_GROUP;
	size_t count = group ? fixture->events.count : 1;
	add_word(out, group, count);
	add_times(out, group ? format : 0);
	for (size_t i = 0; i < count; i++) {
		buffer_add_u64(out, sample->counters[i]);
		add_times(out, group ? 0 : format);
		add_word(out, format & PERF_FORMAT_ID, FIRST_ID + (group ? i : sample->event));
		add_filler(out, format & READ_FORMAT_LOST, 1);
	}
}

static void add_stack(struct buffer *out, uint64_t type, const struct fixture_sample *sample)
{
	buffer_add_u64(out, sample->branch_count);
	add_filler(out, type & BRANCH_SAMPLE_HW_INDEX, 1);
	if (sample->branch_count)
		buffer_add(out, sample->branches, sample->branch_count * sizeof *sample->branches);
	add_filler(out, type & BRANCH_SAMPLE_COUNTERS, sample->branch_count);
}

/* Adds the words, or if there are none, `filler` words of the pattern. */
static void add_words(struct buffer *out, uint64_t present, struct fixture_words words,
		      size_t filler)
{
	for (size_t i = 0; i < words.count; i++)
		add_word(out, present, words.items[i]);
	add_filler(out, present, words.count ? 0 : filler);
}

static void add_user_state(struct buffer *out, const struct perf_event_attr *attr,
			   const struct fixture_sample *sample)
{
	uint64_t registers = attr->sample_type & PERF_SAMPLE_REGS_USER;
	uint64_t stack = attr->sample_type & PERF_SAMPLE_STACK_USER;
	add_word(out, registers, PERF_SAMPLE_REGS_ABI_64);
	add_words(out, registers, sample->registers,
		  (size_t)__builtin_popcountll(attr->sample_regs_user));
	size_t words = sample->stack.count ? sample->stack.count : 8;
	add_word(out, stack, 8 * words);
	add_words(out, stack, sample->stack, words);
	add_word(out, stack, 8 * words);
}

void fixture_sample(struct fixture *fixture, const struct fixture_sample *sample)
{
	struct buffer *out = &fixture->records;
	const struct perf_event_attr *attr = &fixture->events.items[sample->event].attr;
	uint64_t type = attr->sample_type, id = FIRST_ID + sample->event;
	uint16_t by_ip = sample->ip >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	size_t start = perf_record_begin(out, PERF_RECORD_SAMPLE,
					 sample->cpumode ? sample->cpumode : by_ip);
	add_word(out, type & PERF_SAMPLE_IDENTIFIER, id);
	add_word(out, type & PERF_SAMPLE_IP, sample->ip);
	add_word(out, type & PERF_SAMPLE_TID,
		 (uint64_t)(uint32_t)sample->origin.tid << 32 | (uint32_t)sample->origin.pid);
	add_word(out, type & PERF_SAMPLE_TIME, sample->origin.time);
	add_filler(out, type & PERF_SAMPLE_ADDR, 1);
	add_word(out, type & PERF_SAMPLE_ID, id);
	add_filler(out, type & PERF_SAMPLE_STREAM_ID, 1);
	add_word(out, type & PERF_SAMPLE_CPU, fixture->cpu);
	add_word(out, type & PERF_SAMPLE_PERIOD, sample->period);
	if (type & PERF_SAMPLE_READ)
		add_readings(fixture, attr->read_format, sample);
	add_word(out, type & PERF_SAMPLE_CALLCHAIN, sample->chain.count ? sample->chain.count : 3);
	add_words(out, type & PERF_SAMPLE_CALLCHAIN, sample->chain, 3);
	if (type & PERF_SAMPLE_RAW) {
		buffer_add_u32(out, 12);
		buffer_add_repeated(out, FILLER, 12);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		add_stack(out, attr->branch_sample_type, sample);
	add_user_state(out, attr, sample);
	perf_record_end(out, start);
}

struct record_list {
	VEC(const char *) all;
};

static struct perf_event_header header_of(const char *record)
{
	struct perf_event_header header;
	memcpy(&header, record, sizeof header);
	return header;
}

/* Lists the records in the order that `form` asks for. */
static void list_records(const struct fixture *fixture, struct fixture_form form,
			 struct record_list *list)
{
	size_t round_start = 0;
	for (size_t at = 0; at < fixture->records.size;) {
		const char *record = fixture->records.data + at;
		bool ends_round = header_of(record).type == RECORD_FINISHED_ROUND;
		at += header_of(record).size;
		if (ends_round && form.no_rounds)
			continue;
		vec_push(&list->all, record);
		size_t count = list->all.count;
		if (ends_round) {
			round_start = count;
		} else if (form.shuffle) {
			size_t other =
				round_start + hash_mix(form.shuffle, at) % (count - round_start);
			list->all.items[count - 1] = list->all.items[other];
			list->all.items[other] = record;
		}
	}
}

/* Empties `plain` into compressed records. As in perf, the zstd frame never ends. */
static void compress(ZSTD_CCtx *zstd, uint32_t type, struct buffer *plain, struct buffer *out)
{
	for (size_t at = 0; at < plain->size; at += COMPRESSED_STEP) {
		char bytes[2 * COMPRESSED_STEP];
		ZSTD_inBuffer input = {plain->data + at, MIN(plain->size - at, COMPRESSED_STEP), 0};
		ZSTD_outBuffer output = {bytes, sizeof bytes, 0};
		if (ZSTD_compressStream2(zstd, &output, &input, ZSTD_e_flush) != 0)
			abort();
		size_t start = perf_record_begin(out, type, 0);
		add_word(out, type == RECORD_COMPRESSED2, output.pos);
		buffer_add(out, bytes, output.pos);
		buffer_add_repeated(out, 0, type == RECORD_COMPRESSED2 ? (0 - output.pos) % 8 : 0);
		perf_record_end(out, start);
	}
	plain->size = 0;
}

/* Adds every `step`th record from `first` on. perf compresses only the kernel's. */
static void add_records(const struct fixture *fixture, struct fixture_form form, size_t first,
			size_t step, struct buffer *out)
{
	struct record_list list = {0};
	CLEANUP(buffer_free) struct buffer plain = {0};
	ZSTD_CCtx *zstd = form.compressed_type ? ZSTD_createCCtx() : NULL;
	list_records(fixture, form, &list);
	for (size_t i = first; i < list.all.count; i += step) {
		struct perf_event_header header = header_of(list.all.items[i]);
		bool compressed = zstd && header.type < RECORD_ATTR;
		if (!compressed)
			compress(zstd, form.compressed_type, &plain, out);
		buffer_add(compressed ? &plain : out, list.all.items[i], header.size);
	}
	compress(zstd, form.compressed_type, &plain, out);
	ZSTD_freeCCtx(zstd);
	vec_free(&list.all);
}

static void gather_features(const struct fixture *fixture, struct fixture_form form,
			    struct perf_feature_set *set)
{
	for (unsigned feature = 0; feature < FEATURE_KNOWN_COUNT; feature++) {
		const struct buffer *body = &fixture->features.bodies[feature];
		if (fixture->features.mask >> feature & 1)
			buffer_add(perf_feature_body(set, feature), body->size ? body->data : "",
				   body->size);
	}
	if (fixture->events.items[0].name) {
		struct buffer *names = perf_feature_body(set, FEATURE_EVENT_NAMES);
		buffer_add_u32(names, (uint32_t)fixture->events.count);
		buffer_add_u32(names, fixture->events.items[0].attr.size);
		for (size_t i = 0; i < fixture->events.count; i++)
			perf_encode_event_name(names, &fixture->events.items[i].attr,
					       fixture->events.items[i].name, FIRST_ID + i);
	}
	if (form.container == FIXTURE_DIRECTORY)
		buffer_add_u64(perf_feature_body(set, FEATURE_DIRECTORY), 1);
	if (form.compressed_type) {
		/* The version, zstd, the level, the ratio and the size of perf's buffer. */
		const uint32_t fields[] = {0, 1, 1, 1, 1 << 20};
		buffer_add(perf_feature_body(set, FEATURE_COMPRESSED), fields, sizeof fields);
	}
}

static void encode_pipe(const struct fixture *fixture, struct fixture_form form,
			const struct perf_feature_set *set, struct buffer *out)
{
	buffer_add_text(out, PERF_MAGIC);
	buffer_add_u64(out, PIPE_HEADER_SIZE);
	for (size_t i = 0; i < fixture->events.count; i++) {
		size_t start = perf_record_begin(out, RECORD_ATTR, 0);
		perf_encode_attr(out, &fixture->events.items[i].attr);
		buffer_add_u64(out, FIRST_ID + i);
		perf_record_end(out, start);
	}
	for (unsigned feature = 0; feature < FEATURE_KNOWN_COUNT; feature++) {
		const struct buffer *body = &set->bodies[feature];
		if (body->size && feature == FEATURE_BUILD_ID) {
			buffer_add(out, body->data, body->size);
		} else if (body->size) {
			size_t start = perf_record_begin(out, RECORD_FEATURE, 0);
			buffer_add_u64(out, feature);
			buffer_add(out, body->data, body->size);
			perf_record_end(out, start);
		}
	}
	add_records(fixture, form, 0, 1, out);
}

static void encode_file(const struct fixture *fixture, struct fixture_form form,
			const struct perf_feature_set *set, struct buffer *out)
{
	size_t base = out->size, count = fixture->events.count;
	struct perf_file_header header = {
		.size = sizeof header,
		.attr_entry_size = fixture->events.items[0].attr.size + sizeof(struct perf_section),
		.features = {set->mask},
	};
	memcpy(header.magic, PERF_MAGIC, sizeof header.magic);
	buffer_add_repeated(out, 0, sizeof header);
	for (size_t i = 0; i < count; i++)
		buffer_add_u64(out, FIRST_ID + i);
	header.attrs = (struct perf_section){out->size - base, count * header.attr_entry_size};
	for (size_t i = 0; i < count; i++) {
		perf_encode_attr(out, &fixture->events.items[i].attr);
		buffer_add_u64(out, sizeof header + i * sizeof(uint64_t));
		buffer_add_u64(out, sizeof(uint64_t));
	}

	header.data.offset = out->size - base;
	if (form.container != FIXTURE_DIRECTORY)
		add_records(fixture, form, 0, 1, out);
	/* With no record at all the file would look killed. */
	if (out->size - base == header.data.offset)
		perf_record_end(out, perf_record_begin(out, RECORD_FINISHED_ROUND, 0));
	if (form.container != FIXTURE_KILLED) {
		header.data.size = out->size - base - header.data.offset;
		perf_encode_features(out, set, out->size - base);
	}
	memcpy(out->data + base, &header, sizeof header);
}

void fixture_encode(const struct fixture *fixture, struct fixture_form form, struct buffer *out)
{
	CLEANUP(perf_feature_set_free) struct perf_feature_set set = {0};
	gather_features(fixture, form, &set);
	if (form.container == FIXTURE_PIPE)
		encode_pipe(fixture, form, &set, out);
	else
		encode_file(fixture, form, &set, out);
}

struct error *fixture_write_bytes(const char *path, const void *bytes, size_t size)
{
	CLEANUP(close_fd) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (fd < 0 || !write_fully(fd, bytes, size))
		return error_os(errno, path, "choose a file that can be written");
	return NULL;
}

static struct error *write_thread_files(const struct fixture *fixture, struct fixture_form form,
					const char *path)
{
	form.no_rounds = true;
	for (size_t i = 0; i < THREAD_FILES; i++) {
		CLEANUP(buffer_free) struct buffer bytes = {0};
		AUTO_FREE char *name = xasprintf("%s/data.%zu", path, i);
		if (i < THREAD_FILES - 1)
			add_records(fixture, form, i, THREAD_FILES - 1, &bytes);
		TRY(fixture_write_bytes(name, bytes.data, bytes.size));
	}
	return NULL;
}

struct error *fixture_write(const struct fixture *fixture, struct fixture_form form,
			    const char *path)
{
	CLEANUP(buffer_free) struct buffer bytes = {0};
	fixture_encode(fixture, form, &bytes);
	if (form.container != FIXTURE_DIRECTORY)
		return fixture_write_bytes(path, bytes.data, bytes.size);
	if (mkdir(path, 0755) != 0 && errno != EEXIST)
		return error_os(errno, path, "choose a directory that can be made");
	AUTO_FREE char *name = xasprintf("%s/data", path);
	TRY(fixture_write_bytes(name, bytes.data, bytes.size));
	return write_thread_files(fixture, form, path);
}
