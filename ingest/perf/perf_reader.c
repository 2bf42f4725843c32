/* Deals with each record of a recording, from its start to its end. */
#include "ingest/perf/perf_reader.h"

#include <inttypes.h>

#include "base/hash.h"
#include "ingest/perf/perf_sideband.h"

enum { LOOK_AHEAD_BLOCK_SIZE = 512 * 1024 };

/* Twelve years of cycles at 3 GHz. Below it no sum of periods wraps, nor one over several files. */
static const uint64_t MOST_EVENTS = UINT64_C(1) << 60;

/* A sample record, taken apart. */
struct taken_sample {
	struct event_layout *layout; /* NULL if its id is unknown */
	struct sample_fields fields;
	struct sample_origin origin;
};

static uint64_t place_record(const struct perf_reader *reader, struct pass *pass, uint64_t time)
{
	return event_table_timed(&reader->meta.events) ? rounds_place(&pass->rounds, time)
						       : rounds_place_last(&pass->rounds);
}

static struct error *take_sample(struct perf_reader *reader, struct pass *pass,
				 const struct perf_record *record, struct taken_sample *ret)
{
	const struct event_table *events = &reader->meta.events;
	ret->layout = NULL;
	if (!events->events.count)
		return perf_stream_damage(pass->stream, "a sample comes before any event");
	if (events->ids_unusable)
		return perf_stream_damage(pass->stream,
					  "there are several events, and samples do not say whose "
					  "they are");
	ret->layout = event_table_of_sample(events, record);
	if (!ret->layout)
		return NULL;
	if (!sample_parse(ret->layout, record, &ret->fields))
		return perf_stream_damage(pass->stream,
					  "a sample of %u bytes is too short for its fields",
					  record->size);
	bool timed = ret->layout->sample_type & PERF_SAMPLE_TIME;
	ret->origin = (struct sample_origin){
		.time = place_record(reader, pass,
				     timed ? ret->fields.time : pass->rounds.after_all),
		/* A guest's addresses mean nothing in the host's mappings. */
		.space_id = is_from_guest(record) ? space_id_of(EMPTY_VERSION, EMPTY_VERSION) : 0,
		.pid = ret->fields.pid,
		.tid = ret->fields.tid,
	};
	return NULL;
}

static const struct sample_callers *keep_callers(const struct sample_fields *fields,
						 struct arena *arena)
{
	struct sample_callers callers = {fields->chain, fields->chain_length, NULL};
	if (fields->user.isa != ISA_UNKNOWN)
		callers.user = arena_copy(arena, &fields->user, 1, sizeof fields->user);
	return arena_copy(arena, &callers, 1, sizeof callers);
}

static void deliver(struct perf_reader *reader, struct batch *batch,
		    const struct taken_sample *taken, const struct recorded_event *event,
		    uint64_t period)
{
	const struct sample_fields *fields = &taken->fields;
	reader->meta.info.samples++;
	if (!filter_selects(reader->filter, fields)) {
		reader->meta.info.filtered_out++;
		return;
	}
	reader->events += MIN(period, MOST_EVENTS - reader->events);
	struct sample sample = {
		.ip = fields->ip,
		.period = period,
		.event = event,
		.branches = fields->branches,
		.branch_count = event->stack_mode == STACKS_NONE ? 0 : fields->branch_count,
	};
	if (event->callers != CALLERS_NONE)
		sample.callers = keep_callers(fields, &batch->callers);
	batch_add(batch, sample, taken->origin);
}

/* How far a counter has gone since its last reading. */
static uint64_t counter_delta(struct perf_reader *reader, uint64_t key, uint64_t value)
{
	uint32_t index =
		map_get_or_put(&reader->counter_indices, key, (uint32_t)reader->counters.count);
	vec_extend_to(&reader->counters, index + 1);
	uint64_t last = reader->counters.items[index];
	reader->falling_readings += value < last;
	reader->counters.items[index] = value;
	return value > last ? value - last : 0;
}

/* A sample that reads counters is a sample of each one that moved, weighted by how far. */
static void deliver_readings(struct perf_reader *reader, struct batch *batch,
			     const struct taken_sample *taken)
{
	const struct event_table *events = &reader->meta.events;
	const struct event_layout *leader = taken->layout;
	for (size_t i = 0; i < taken->fields.reading_count; i++) {
		struct counter_reading reading = sample_reading(&taken->fields, i);
		struct event_layout *member = taken->fields.reading_count == 1
						      ? taken->layout
						      : event_table_find(events, reading.id);
		if (!member) {
			reader->unknown_ids++;
			continue;
		}
		if (!member->in_use) {
			member->in_use = true;
			member->event.stack_mode = leader->event.stack_mode;
			member->event.callers = leader->event.callers;
			member->event.user_branches = leader->event.user_branches;
			member->event.prediction_invented = leader->event.prediction_invented;
		}
		uint64_t key = leader->inherited ? hash_mix(hash_mix(0, reading.id),
							    (uint32_t)taken->fields.tid)
						 : reading.id;
		uint64_t delta = counter_delta(reader, key, reading.value);
		if (delta)
			deliver(reader, batch, taken, &member->event, delta);
	}
}

static struct error *add_sample(struct perf_reader *reader, struct batch *batch,
				const struct perf_record *record)
{
	struct taken_sample taken;
	TRY(take_sample(reader, &reader->pass, record, &taken));
	reader->meta.info.fingerprint += hash_bytes(record->bytes, record->size);
	if (!taken.layout) {
		reader->unknown_ids++;
		return NULL;
	}
	if (!taken.layout->in_use) {
		TRY(filter_check_event(reader->filter, reader->meta.info.name, taken.layout));
		taken.layout->in_use = true;
	}
	if (taken.fields.reading_count)
		deliver_readings(reader, batch, &taken);
	else
		deliver(reader, batch, &taken, &taken.layout->event, taken.fields.period);
	if (reader->counters.count > LIMIT_EVENT_IDS)
		return perf_stream_excess(reader->pass.stream, LIMIT_EVENT_IDS, "counters");
	if (reader->events == MOST_EVENTS)
		return perf_stream_damage(reader->pass.stream,
					  "the samples' periods add up to 2^60");
	return NULL;
}

static void count_lost(struct perf_reader *reader, const struct perf_record *record)
{
	struct cursor body = perf_record_body(record);
	if (record->type == PERF_RECORD_LOST) {
		cursor_u64(&body);
		reader->lost_in_buffers += cursor_u64(&body);
	} else if (!(record->misc & MISC_LOST_TO_BPF_FILTER)) {
		/* At its end perf sums up the losses in the buffers again, with no time. */
		uint64_t count = cursor_u64(&body);
		if (event_table_trailer_time(&reader->meta.events, body))
			reader->lost_by_hardware += count;
		else
			reader->lost_in_all += count;
	}
	reader->meta.info.lost =
		reader->lost_by_hardware + MAX(reader->lost_in_buffers, reader->lost_in_all);
}

static struct error *add_sideband(struct perf_reader *reader, struct pass *pass,
				  const struct perf_record *record, bool is_new)
{
	struct sideband sideband;
	TRY(sideband_parse(&reader->meta, reader->filter, pass->stream, record, &sideband));
	sideband.change.time = place_record(reader, pass, sideband.change.recorded_time);
	if (is_new && sideband.matters && !tasks_queue(reader->tasks, sideband.change))
		return perf_stream_excess(pass->stream, LIMIT_TASK_RECORDS,
					  "mappings, forks and names");
	return NULL;
}

/* Every pass keeps its own time, but only the first to meet a record acts on it. */
static struct error *add_other(struct perf_reader *reader, struct pass *pass,
			       const struct perf_record *record)
{
	bool is_new = ++pass->others > reader->others_handled;
	reader->others_handled += is_new;
	if (is_sideband(record->type))
		return add_sideband(reader, pass, record, is_new);

	/* The files of a directory are read one after another, so their rounds promise nothing. */
	if (record->type == RECORD_FINISHED_ROUND && reader->meta.source->parts.count == 1) {
		rounds_end(&pass->rounds);
		if (is_new)
			tasks_advance(reader->tasks, pass->rounds.settled);
	}
	if (!is_new)
		return NULL;
	if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
		count_lost(reader, record);
	reader->meta.info.throttled += record->type == PERF_RECORD_THROTTLE;
	reader->has_build_id_records |= record->type == RECORD_BUILD_ID;
	return perf_metadata_add_record(&reader->meta, pass->stream, record);
}

struct error *perf_reader_look_ahead(struct perf_reader *reader)
{
	struct perf_metadata *meta = &reader->meta;
	CLEANUP(record_block_free) struct record_block block = {.size = LOOK_AHEAD_BLOCK_SIZE};
	CLEANUP(perf_stream_destroyp)
	struct perf_stream *stream = perf_stream_create(meta->source, meta->warnings);
	struct pass pass = {.stream = stream};
	struct perf_record record = {0};
	uint64_t first_time = UINT64_MAX, last_time = 0;
	while (!perf_stream_ended(stream)) {
		if (!record.bytes)
			perf_stream_attach(stream, &block);
		TRY(perf_stream_next(stream, &record));
		struct taken_sample taken = {0};
		if (record.bytes && record.type == PERF_RECORD_SAMPLE)
			TRY(take_sample(reader, &pass, &record, &taken));
		else if (record.bytes)
			TRY(add_other(reader, &pass, &record));
		if (taken.fields.time) {
			first_time = MIN(first_time, taken.fields.time);
			last_time = MAX(last_time, taken.fields.time);
		}
	}
	meta->first_time = MIN(first_time, last_time);
	meta->last_time = last_time;
	tasks_advance(reader->tasks, UINT64_MAX);
	reader->settled = UINT64_MAX;
	return NULL;
}

static struct error *finish(struct perf_reader *reader)
{
	struct perf_metadata *meta = &reader->meta;
	if (!meta->events.events.count)
		return error_new("%s: cut short inside its header, before any event; check what "
				 "perf record printed",
				 meta->info.name);
	event_table_distinguish(&meta->events);
	if (reader->unknown_ids)
		warnings_add(meta->warnings,
			     "%s: %" PRIu64 " samples are of no event that it lists, and were left "
			     "out; it may be damaged",
			     meta->info.name, reader->unknown_ids);
	if (reader->falling_readings)
		warnings_add(meta->warnings,
			     "%s: %" PRIu64 " readings of counters are below the one before, and "
			     "were left out; record without --overwrite, or without :S",
			     meta->info.name, reader->falling_readings);
	return NULL;
}

struct error *perf_reader_fill(struct perf_reader *reader, struct batch *batch)
{
	struct perf_stream *stream = reader->pass.stream;
	perf_stream_attach(stream, &batch->block);
	for (;;) {
		struct perf_record record;
		TRY(perf_stream_next(stream, &record));
		if (!record.bytes)
			break;
		TRY(record.type == PERF_RECORD_SAMPLE ? add_sample(reader, batch, &record)
						      : add_other(reader, &reader->pass, &record));
	}
	bool ended = perf_stream_ended(stream);
	uint64_t settled = ended ? UINT64_MAX : reader->pass.rounds.settled;
	if (settled > reader->settled) {
		tasks_advance(reader->tasks, settled);
		reader->settled = settled;
	}
	reader->meta.info.bytes_read = perf_stream_progress(stream);
	return ended ? finish(reader) : NULL;
}

/* --time in percent needs the times of the first and last samples before it can select any. */
static struct error *find_span(struct perf_reader *reader)
{
	struct perf_metadata *meta = &reader->meta;
	if (!meta->source->seekable)
		return error_new(
			"%s: the length of a stream is not known until it ends; save it to "
			"a file, or give --time in seconds",
			meta->info.name);
	if (!meta->last_time)
		TRY(perf_reader_look_ahead(reader));
	filter_set_span(reader->filter, meta->first_time, meta->last_time);
	return NULL;
}

struct error *perf_reader_open(const struct perf_source *source, struct filter *filter,
			       struct mapping_survey *survey, struct warnings *warnings,
			       struct perf_reader *reader)
{
	*reader = (struct perf_reader){.filter = filter};
	TRY(perf_metadata_read(source, warnings, &reader->meta));
	reader->meta.files.survey = survey;
	reader->log = space_log_create(&reader->meta.files);
	reader->tasks = tasks_create(reader->log, filter_has_comms(filter));
	reader->pass.stream = perf_stream_create(source, warnings);
	return filter_needs_span(filter) ? find_span(reader) : NULL;
}

void perf_reader_close(struct perf_reader *reader)
{
	perf_stream_destroy(reader->pass.stream);
	tasks_destroy(reader->tasks);
	space_log_destroy(reader->log);
	perf_metadata_free(&reader->meta);
	map_free(&reader->counter_indices);
	vec_free(&reader->counters);
	*reader = (struct perf_reader){0};
}
