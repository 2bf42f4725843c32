/*
 * Reads the samples of a recording in batches. A batch waits until all that happened before its
 * samples has been read, which normally takes two of perf's rounds.
 */
#include "ingest/perf/recording.h"

#include "ingest/perf/perf_reader.h"

/* With more than this waiting, reading a file twice is better than holding on to it. */
enum { BACKLOG_LIMIT = 10 << 20 };

/* How many finished batches a thread may choose from. */
enum { MOST_READY = 4 };

struct recording {
	struct perf_source source;
	struct filter *filter;
	struct warnings *warnings;
	struct perf_reader reader;
	struct mapping_survey survey;
	struct batch_pool pool;
	struct batch *oldest, *newest;	 /* those that wait */
	size_t backlog;			 /* their size */
	struct batch *ready[MOST_READY]; /* in order */
	size_t ready_count, numbered;
	char *failure; /* once reading has failed, each further call says so again */
};

static void refresh_info(struct recording *rec)
{
	struct perf_metadata *meta = &rec->reader.meta;
	meta->info.events = (const struct recorded_event *const *)meta->events.events.items;
	meta->info.event_count = meta->events.events.count;
	meta->info.software = meta->events.software;
}

static struct error *start(struct recording *rec)
{
	TRY(perf_reader_open(&rec->source, rec->filter, &rec->survey, rec->warnings, &rec->reader));
	refresh_info(rec);
	return NULL;
}

static struct batch *take_oldest(struct recording *rec)
{
	struct batch *batch = rec->oldest;
	rec->oldest = STEAL(batch->next);
	rec->backlog -= batch_size(batch);
	return batch;
}

static void stop(struct recording *rec)
{
	while (rec->oldest)
		sample_batch_release(&take_oldest(rec)->view);
	while (rec->ready_count)
		sample_batch_release(&rec->ready[--rec->ready_count]->view);
	rec->numbered = 0;
	batch_pool_free(&rec->pool);
	perf_reader_close(&rec->reader);
}

struct error *recording_open(const char *path, const struct sample_filter *filter,
			     struct warnings *warnings, struct recording **ret)
{
	CLEANUP(recording_closep) struct recording *rec = xcalloc(1, sizeof *rec);
	rec->source.fd = -1;
	rec->warnings = warnings;
	TRY(filter_create(filter, &rec->filter));
	TRY(perf_source_open(path, warnings, &rec->source));
	TRY(start(rec));
	*ret = STEAL(rec);
	return NULL;
}

static struct error *read_batch(struct recording *rec, unsigned thread)
{
	struct batch *batch = batch_pool_take(&rec->pool, thread);
	struct error *error = perf_reader_fill(&rec->reader, batch);
	if (error || !batch->samples.count) {
		sample_batch_release(&batch->view);
		return error;
	}
	*(rec->oldest ? &rec->newest->next : &rec->oldest) = batch;
	rec->newest = batch;
	rec->backlog += batch_size(batch);
	return NULL;
}

/* perf inject gives each build id just before its first sample, which may be too late. */
static bool should_look_ahead(const struct recording *rec)
{
	return rec->source.seekable && rec->reader.settled != UINT64_MAX &&
	       (rec->backlog > BACKLOG_LIMIT || rec->reader.has_build_id_records);
}

static void finish_oldest(struct recording *rec)
{
	struct perf_reader *reader = &rec->reader;
	struct batch *batch = take_oldest(rec);
	reader->meta.info.filtered_out +=
		batch_finish(batch, reader->tasks, rec->filter, reader->log);
	if (!batch->view.count) {
		sample_batch_release(&batch->view);
		return;
	}
	batch->view.number = rec->numbered++;
	rec->ready[rec->ready_count++] = batch;
}

/* The place of the first ready batch that `thread` has read, or their count. */
static size_t first_read_by(const struct recording *rec, unsigned thread)
{
	size_t at = 0;
	while (at < rec->ready_count && rec->ready[at]->thread != thread)
		at++;
	return at;
}

/* A thread reads a batch for each that it takes, so that threads read in turns, not in bursts. */
static struct error *make_ready(struct recording *rec, unsigned thread)
{
	struct perf_reader *reader = &rec->reader;
	for (bool has_read = false; rec->ready_count < MOST_READY;) {
		if (should_look_ahead(rec))
			TRY(perf_reader_look_ahead(reader));
		if (rec->oldest && rec->oldest->latest < reader->settled) {
			finish_oldest(rec);
			continue;
		}
		if (perf_stream_ended(reader->pass.stream) ||
		    (has_read && first_read_by(rec, thread) < rec->ready_count))
			break;
		if (rec->backlog > LIMIT_PIPE_BACKLOG)
			return error_new(
				"%s: more than %d MiB of samples come in no order of time; "
				"save the stream to a file first",
				rec->source.name, LIMIT_PIPE_BACKLOG >> 20);
		TRY(read_batch(rec, thread));
		has_read = true;
	}
	return NULL;
}

static void note_failure(struct recording *rec, struct error *error)
{
	if (error)
		rec->failure = xstrdup(error->message);
	error_destroy(error);
}

static struct error *repeat_failure(const struct recording *rec)
{
	return rec->failure ? error_new("%s", rec->failure) : NULL;
}

struct error *recording_next(struct recording *rec, unsigned thread, struct sample_batch **ret)
{
	*ret = NULL;
	if (!rec->failure) {
		note_failure(rec, make_ready(rec, thread));
		refresh_info(rec);
	}
	if (!rec->ready_count) {
		batch_pool_trim(&rec->pool);
		return repeat_failure(rec);
	}
	size_t own = first_read_by(rec, thread), at = own < rec->ready_count ? own : 0;
	*ret = &rec->ready[at]->view;
	for (rec->ready_count--; at < rec->ready_count; at++)
		rec->ready[at] = rec->ready[at + 1];
	return NULL;
}

const struct recording_info *recording_info(const struct recording *rec)
{
	return &rec->reader.meta.info;
}

struct mapping_survey *recording_survey(struct recording *rec)
{
	return &rec->survey;
}

struct error *recording_rewind(struct recording *rec)
{
	if (!rec->source.seekable)
		return error_new("%s: cannot be read twice; save it to a file first",
				 rec->source.name);
	stop(rec);
	rec->survey.complete = true;
	free(STEAL(rec->failure));
	note_failure(rec, start(rec));
	return repeat_failure(rec);
}

void recording_close(struct recording *rec)
{
	if (!rec)
		return;
	stop(rec);
	perf_source_close(&rec->source);
	survey_free(&rec->survey);
	filter_destroy(rec->filter);
	free(rec->failure);
	free(rec);
}
