/* What a recording says of itself: in a file's header and features, or in a pipe's records. */
#include "ingest/perf/perf_metadata.h"

#include <inttypes.h>

#include "base/text.h"

enum { EVENT_UPDATE_NAME = 2, DIRECTORY_WITH_THREADS = 1 };

/* A string of a feature. It is "" after an overrun. */
static const char *take_string(struct cursor *body)
{
	uint32_t size = cursor_u32(body);
	const char *text = cursor_take(body, size, 1);
	if (text && size && !memchr(text, '\0', size))
		body->overrun = true;
	return size && !body->overrun ? text : "";
}

static bool read_text(struct perf_metadata *meta, struct cursor body, const char **ret)
{
	/* perf gives an empty body for what it could not find out. */
	const char *text = body.left ? take_string(&body) : "";
	*ret = arena_strndup(&meta->arena, text, strnlen(text, LIMIT_NAME_LENGTH));
	return !body.overrun;
}

static bool read_host(struct perf_metadata *meta, struct cursor body)
{
	return read_text(meta, body, &meta->info.host);
}

static bool read_kernel_release(struct perf_metadata *meta, struct cursor body)
{
	return read_text(meta, body, &meta->info.kernel_release);
}

static bool read_processor(struct perf_metadata *meta, struct cursor body)
{
	return read_text(meta, body, &meta->info.processor);
}

static bool read_arch(struct perf_metadata *meta, struct cursor body)
{
	const char *arch = take_string(&body);
	if (text_equal(arch, "x86_64"))
		meta->info.isa = ISA_X86_64;
	else if (arch[0] == 'i' && text_ends_with(arch, "86"))
		meta->info.isa = ISA_I386;
	else if (text_equal(arch, "aarch64") || text_equal(arch, "arm64"))
		meta->info.isa = ISA_ARM64;
	return !body.overrun;
}

static bool read_command(struct perf_metadata *meta, struct cursor body)
{
	CLEANUP(buffer_free) struct buffer line = {0};
	for (uint32_t i = 0, count = cursor_u32(&body); i < count && !body.overrun; i++) {
		buffer_add_text(&line, i ? " " : "");
		buffer_add_text(&line, take_string(&body));
	}
	if (!body.overrun)
		meta->info.command = arena_strndup(&meta->arena, buffer_text(&line),
						   MIN(line.size, LIMIT_NAME_LENGTH));
	return !body.overrun;
}

static bool read_event_names(struct perf_metadata *meta, struct cursor body)
{
	uint32_t count = cursor_u32(&body), attr_size = cursor_u32(&body);
	for (uint32_t i = 0; i < count && !body.overrun; i++) {
		cursor_take(&body, attr_size, 1);
		uint32_t id_count = cursor_u32(&body);
		event_table_name(&meta->events, i, take_string(&body));
		cursor_take(&body, id_count, sizeof(uint64_t));
	}
	return !body.overrun;
}

static bool read_sample_times(struct perf_metadata *meta, struct cursor body)
{
	uint64_t first = cursor_u64(&body), last = cursor_u64(&body);
	if (body.overrun || first > last)
		return false;
	meta->first_time = first;
	meta->last_time = last;
	return true;
}

static bool read_clock(struct perf_metadata *meta, struct cursor body)
{
	uint32_t version = cursor_u32(&body);
	cursor_u32(&body);
	uint64_t wall_clock = cursor_u64(&body);
	if (version == 1 && wall_clock)
		meta->info.recorded_at = (int64_t)(wall_clock / 1000000000);
	return !body.overrun;
}

static bool read_build_id(struct perf_metadata *meta, uint16_t misc, struct cursor body)
{
	cursor_u32(&body);
	const void *bytes = cursor_take(&body, BUILD_ID_MAX, 1);
	uint8_t stated_size = (uint8_t)cursor_u32(&body);
	const char *path = cursor_string(&body);
	size_t size = misc & MISC_BUILD_ID_SIZE ? stated_size : BUILD_ID_MAX;
	if (body.overrun || size > BUILD_ID_MAX)
		return false;

	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return true;
	struct build_id id = build_id_from_bytes(bytes, size);
	if (!mapped_files_list_build_id(&meta->files, path, mode == PERF_RECORD_MISC_KERNEL, &id))
		warnings_add(
			meta->warnings,
			"%s: some build ids come too late to check their binaries by; save the "
			"stream to a file first, or record with --buildid-mmap",
			meta->source->name);
	return true;
}

static bool read_build_ids(struct perf_metadata *meta, struct cursor table)
{
	while (table.left) {
		cursor_u32(&table);
		uint16_t misc = cursor_u16(&table), size = cursor_u16(&table);
		size_t body_size = (size_t)size - sizeof(struct perf_event_header);
		const void *body = cursor_take(&table, body_size, 1);
		if (!body || !read_build_id(meta, misc, cursor_over(body, body_size)))
			return false;
	}
	return true;
}

static const struct feature_reader {
	const char *what;
	bool (*read)(struct perf_metadata *meta, struct cursor body); /* false if it is damaged */
} feature_readers[FEATURE_KNOWN_COUNT] = {
	[FEATURE_BUILD_ID] = {"table of build ids", read_build_ids},
	[FEATURE_HOST] = {"host name", read_host},
	[FEATURE_KERNEL_RELEASE] = {"kernel release", read_kernel_release},
	[FEATURE_ARCH] = {"architecture", read_arch},
	[FEATURE_PROCESSOR] = {"processor name", read_processor},
	[FEATURE_COMMAND] = {"command line", read_command},
	[FEATURE_EVENT_NAMES] = {"list of event names", read_event_names},
	[FEATURE_SAMPLE_TIME] = {"span of sample times", read_sample_times},
	[FEATURE_CLOCK] = {"date", read_clock},
};

static bool is_wanted(uint64_t feature)
{
	return feature < FEATURE_KNOWN_COUNT && feature_readers[feature].read;
}

static void warn_damaged(struct perf_metadata *meta, uint64_t feature)
{
	warnings_add(meta->warnings,
		     "%s: its %s is damaged; the samples were kept, but copy the file again if "
		     "you can",
		     meta->source->name, feature_readers[feature].what);
}

static void add_feature(struct perf_metadata *meta, uint64_t feature, struct cursor body)
{
	if (is_wanted(feature) && !feature_readers[feature].read(meta, body))
		warn_damaged(meta, feature);
}

static struct error *read_section(const struct perf_source *source, struct perf_section section,
				  struct buffer *into, struct cursor *ret)
{
	void *bytes = buffer_reserve(into, (size_t)section.size);
	*ret = cursor_over(bytes, (size_t)section.size);
	return perf_source_read(source, section, bytes);
}

static struct error *check_directory(const struct perf_source *source, struct cursor body)
{
	if (cursor_u64(&body) != DIRECTORY_WITH_THREADS || source->parts.count > 1)
		return NULL;
	return error_new("%s: is only the header of a recording made with --threads; name the "
			 "directory that holds it and the files data.N",
			 source->name);
}

static struct error *read_feature(struct perf_metadata *meta, unsigned feature,
				  struct perf_section section)
{
	if (!is_wanted(feature) && feature != FEATURE_DIRECTORY)
		return NULL;
	if (section.size > LIMIT_FEATURE_SIZE) {
		if (is_wanted(feature))
			warn_damaged(meta, feature);
		return NULL;
	}
	CLEANUP(buffer_free) struct buffer bytes = {0};
	struct cursor body;
	TRY(read_section(meta->source, section, &bytes, &body));
	if (feature == FEATURE_DIRECTORY)
		return check_directory(meta->source, body);
	add_feature(meta, feature, body);
	return NULL;
}

static uint64_t bytes_missing(const struct perf_source *source, struct perf_section section)
{
	if (perf_source_holds(source, section))
		return 0;
	return section.offset + MIN(section.size, UINT64_MAX - section.offset) - source->size;
}

static struct error *read_features(struct perf_metadata *meta)
{
	const struct perf_source *source = meta->source;
	const uint64_t *mask = source->header.features;
	struct perf_section entry = {source->parts.items[0].end, sizeof entry};
	uint64_t missing = 0;
	for (unsigned feature = 0; feature < sizeof source->header.features * 8; feature++) {
		if (!(mask[feature / 64] >> feature % 64 & 1))
			continue;
		struct perf_section section = entry;
		if (perf_source_holds(source, entry))
			TRY(perf_source_read(source, entry, &section));
		if (perf_source_holds(source, section))
			TRY(read_feature(meta, feature, section));
		else if (section.size)
			missing = MAX(missing, bytes_missing(source, section));
		entry.offset += entry.size;
	}
	if (missing)
		warnings_add(meta->warnings,
			     "%s: cut short after its records: at least %" PRIu64
			     " bytes are missing, which may hold build ids and event names; all "
			     "samples were kept",
			     source->name, missing);
	return NULL;
}

static struct error *too_many_events(const struct perf_source *source)
{
	return error_new("%s: passes the limit of %d events or %d event ids; unless it is damaged, "
			 "record fewer events at a time",
			 source->name, LIMIT_EVENTS, LIMIT_EVENT_IDS);
}

/* An entry is an attr and then the place of its ids. */
static struct error *read_attr(struct perf_metadata *meta, struct perf_section entry)
{
	const struct perf_source *source = meta->source;
	unsigned char attr[LIMIT_ATTR_SIZE + sizeof(struct perf_section)];
	struct perf_section place;
	size_t attr_size = (size_t)entry.size - sizeof place;
	TRY(perf_source_read(source, entry, attr));
	memcpy(&place, attr + attr_size, sizeof place);
	if (!place.size)
		place.offset = 0;
	if (!perf_source_holds(source, place))
		return perf_source_damage(source, entry.offset + attr_size,
					  "an event's ids lie outside the file");
	if (place.size > LIMIT_EVENT_IDS * sizeof(uint64_t))
		return too_many_events(source);

	CLEANUP(buffer_free) struct buffer bytes = {0};
	struct cursor ids;
	TRY(read_section(source, place, &bytes, &ids));
	return event_table_add(&meta->events, attr, attr_size, ids) ? NULL
								    : too_many_events(source);
}

static struct error *read_attrs(struct perf_metadata *meta)
{
	const struct perf_source *source = meta->source;
	struct perf_section attrs = source->header.attrs;
	uint64_t step = source->header.attr_entry_size;
	if (step < PERF_ATTR_SIZE_VER0 + sizeof attrs || step > LIMIT_ATTR_SIZE + sizeof attrs)
		return perf_source_damage(source,
					  offsetof(struct perf_file_header, attr_entry_size),
					  "the size of an event's attr is not from 64 to 4096");
	if (attrs.size / step > LIMIT_EVENTS)
		return too_many_events(source);
	if (attrs.size < step || !perf_source_holds(source, attrs))
		return perf_source_damage(source, offsetof(struct perf_file_header, attrs),
					  "the list of events is empty or lies outside the file");
	for (uint64_t at = 0; attrs.size - at >= step; at += step)
		TRY(read_attr(meta, (struct perf_section){attrs.offset + at, step}));
	return NULL;
}

struct error *perf_metadata_read(const struct perf_source *source, struct warnings *warnings,
				 struct perf_metadata *meta)
{
	*meta = (struct perf_metadata){.source = source, .warnings = warnings};
	meta->info = (struct recording_info){
		.name = source->name,
		.processor = "",
		.host = "",
		.command = "",
		.kernel_release = "",
		.recorded_at = source->modified_at,
		.rereadable = source->seekable,
	};
	for (size_t i = 0; source->seekable && i < source->parts.count; i++)
		meta->info.bytes_total += source->parts.items[i].end - source->parts.items[i].start;
	if (source->pipe_format)
		return NULL;
	TRY(read_attrs(meta));
	return source->parts.items[0].complete ? read_features(meta) : NULL;
}

static struct error *add_attr_record(struct perf_metadata *meta, const struct perf_stream *stream,
				     struct cursor body)
{
	struct cursor start = body;
	cursor_u32(&start);
	uint32_t size = cursor_u32(&start);
	if (!size)
		size = PERF_ATTR_SIZE_VER0;
	const void *attr = cursor_take(&body, size, 1);
	if (!attr || size < PERF_ATTR_SIZE_VER0 || size > LIMIT_ATTR_SIZE)
		return perf_stream_damage(stream, "an event's attr cannot have %" PRIu32 " bytes",
					  size);
	return event_table_add(&meta->events, attr, size, body) ? NULL
								: too_many_events(meta->source);
}

static void update_event(struct perf_metadata *meta, struct cursor body)
{
	uint64_t what = cursor_u64(&body);
	const struct event_layout *layout = event_table_find(&meta->events, cursor_u64(&body));
	if (layout && what == EVENT_UPDATE_NAME)
		event_table_name(&meta->events, layout->event.index, cursor_string(&body));
}

struct error *perf_metadata_add_record(struct perf_metadata *meta, const struct perf_stream *stream,
				       const struct perf_record *record)
{
	struct cursor body = perf_record_body(record);
	switch (record->type) {
	case RECORD_ATTR:
		return add_attr_record(meta, stream, body);
	case RECORD_FEATURE: {
		uint64_t feature = cursor_u64(&body);
		add_feature(meta, feature, body);
		break;
	}
	case RECORD_BUILD_ID:
		if (!read_build_id(meta, record->misc, body))
			warn_damaged(meta, FEATURE_BUILD_ID);
		break;
	case RECORD_EVENT_UPDATE:
		update_event(meta, body);
		break;
	case RECORD_AUXTRACE_INFO:
		meta->is_arm_spe = cursor_u32(&body) == TRACE_ARM_SPE;
		return NULL;
	case RECORD_AUXTRACE:
		warnings_add(
			meta->warnings,
			"%s: holds a hardware trace, which was left out; turn it into samples "
			"with perf inject %s",
			meta->source->name,
			meta->is_arm_spe
				? "--itrace=i1i --strip, which for Arm SPE gives hits but no chains"
				: "--itrace=i10usl --strip");
		return NULL;
	default:
		return NULL;
	}
	meta->described_bytes += record->size;
	return perf_metadata_check_size(meta, stream);
}

struct error *perf_metadata_check_size(const struct perf_metadata *meta,
				       const struct perf_stream *stream)
{
	if (meta->described_bytes + meta->files.mentioned_bytes > LIMIT_NAME_BYTES)
		return perf_stream_excess(stream, LIMIT_NAME_BYTES, "bytes in all names");
	return NULL;
}

void perf_metadata_free(struct perf_metadata *meta)
{
	event_table_free(&meta->events);
	mapped_files_free(&meta->files);
	arena_free(&meta->arena);
}
