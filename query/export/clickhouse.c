/* Runs as INSERT statements for the tables of tools/fleet/schema.sql, one to a line. */
#include <inttypes.h>

#include "base/text.h"
#include "model/symbol.h"
#include "query/export/export.h"
#include "query/print/sql.h"
#include "query/series/tracks.h"
#include "query/view/run_order.h"
#include "query/view/site.h"
#include "query/view/workloads.h"

/* ClickHouse wants few, large inserts. */
enum { STATEMENT_BYTES = 16 << 20 };

struct insert {
	const char *table;
	struct output *out;
	struct buffer rows;
};

/* Ends the statement, if it has rows. */
static void insert_flush(struct insert *insert)
{
	if (insert->rows.size) {
		buffer_printf(&insert->out->text, "INSERT INTO hsdb.%s VALUES %s);\n",
			      insert->table, buffer_text(&insert->rows));
		output_spill(insert->out);
	}
	buffer_free(&insert->rows);
}

/* Ends the row before, and opens one that starts with these texts. */
static struct buffer *insert_row(struct insert *insert, const char *const *texts, size_t count)
{
	if (insert->rows.size > STATEMENT_BYTES)
		insert_flush(insert);
	buffer_add_text(&insert->rows, insert->rows.size ? "),(" : "(");
	for (size_t i = 0; i < count; i++) {
		sql_add_text(&insert->rows, texts[i]);
		buffer_add_char(&insert->rows, ',');
	}
	return &insert->rows;
}

static const char *kind_name(enum subject subject)
{
	return subject == SUBJECT_CHAINS ? "chain" : "function";
}

/* Only the modules that hold the code count, so hosts agree whatever else they sampled. */
static uint64_t build_of(const struct view *view, enum subject subject, uint32_t index)
{
	if (subject == SUBJECT_FUNCTIONS)
		return view->functions[index].module->key;
	const struct view_path *path = view->chains[index].paths;
	uint64_t keys[CHAIN_MAX_RANGES];
	size_t count = 0;
	for (size_t i = 0; i < path->block_count; i++) {
		keys[count] = view->blocks[path->blocks[i]].module->key;
		count += !count || keys[count] != keys[count - 1];
	}
	return hash_bytes(keys, count * sizeof *keys);
}

/* A chain or function, in the first run to have it since the build changed. */
struct arrival {
	uint64_t key, build;
	size_t run, previous; /* the run before, or the same run in the first */
	const char *name, *symbol, *dso;
};

static void name_arrival(const struct view *view, enum subject subject, uint32_t index,
			 struct arena *arena, struct arrival *arrival)
{
	if (subject == SUBJECT_CHAINS) {
		arrival->name = path_ends_label(arena, view, view->chains[index].paths);
		return;
	}
	const struct view_function *function = &view->functions[index];
	arrival->name =
		arena_strndup(arena, function->display, symbol_function_length(function->display));
	arrival->symbol = arena_strdup(arena, function->symbol);
	arrival->dso = arena_strdup(arena, function->dso);
}

/* Its status and its edits, against the run before. */
static void add_steps(struct buffer *row, const struct series *series, const struct tracks *tracks,
		      uint32_t track, const struct arrival *arrival)
{
	uint32_t from = series->runs[arrival->previous].build,
		 to = series->runs[arrival->run].build;
	size_t count = 0;
	const struct track_step *steps =
		from == to
			? NULL
			: tracks_steps(tracks, track, series_find_link(series, from, to), &count);
	enum pair_status status = PAIR_SAME;
	const char *comma = "";
	buffer_add_char(row, '[');
	for (size_t i = 0; i < count; i++) {
		status = MAX(status, steps[i].status);
		for (size_t j = 0; j < steps[i].edit_count; j++, comma = ",") {
			const struct edited_line *edit = &steps[i].edits[j];
			bool is_new = (edit->side == SIDE_NEW) == (from < to);
			buffer_printf(row, "%s['%s','%u'", comma, is_new ? "new" : "old",
				      edit->line);
			const char *const texts[] = {edit->function, edit->file, edit->text};
			for (size_t k = 0; k < ARRAY_COUNT(texts); k++) {
				buffer_add_char(row, ',');
				sql_add_text(row, texts[k]);
			}
			buffer_add_char(row, ']');
		}
	}
	buffer_printf(row, "],'%s'", pair_status_name(status));
}

static struct error *write_series(struct run_set *set, enum subject subject, struct output *out)
{
	CLEANUP(series_destroyp) struct series *series = NULL;
	struct series_options options = {subject, SCALE_TOTAL, .unscaled = true};
	TRY(series_create(set, options, &series));
	CLEANUP(tracks_destroyp) struct tracks *tracks = tracks_create(series);
	CLEANUP(map_free) struct map seen = {0};
	AUTO_FREE VEC(struct arrival) arrivals = {0};
	for (size_t run = 0, previous = SIZE_MAX; run < series->run_count; run++) {
		if (!set->bare[run])
			continue;
		previous = MIN(previous, run);
		if (series->runs[previous].build != series->runs[run].build)
			map_clear(&seen);
		const struct view *view;
		TRY(run_set_next(set, run, &view));
		for (uint32_t i = 0; i < subject_count(view, subject); i++) {
			struct arrival arrival = {subject_key(view, subject, i),
						  build_of(view, subject, i), run,
						  .previous = previous};
			if (!map_add_key(&seen, arrival.key ^ arrival.build))
				continue;
			name_arrival(view, subject, i, &series->arena, &arrival);
			vec_push(&arrivals, arrival);
			tracks_add(tracks, run, (struct track_key){.key = arrival.key}, NULL);
		}
		previous = run;
	}
	TRY(tracks_follow(tracks));

	/* A series is named after its first member, so hosts with the same past agree on it. */
	AUTO_FREE uint64_t *ids = xcalloc(tracks_count(tracks), sizeof *ids);
	CLEANUP(insert_flush) struct insert insert = {"series", .out = out};
	vec_for_each(each, &arrivals) {
		uint32_t track = tracks_find(tracks, each->run, each->key);
		ids[track] = ids[track] ? ids[track] : each->key ^ each->build;
		const char *const texts[] = {
			kind_name(subject), each->name, each->symbol, each->dso,
			each->previous == each->run ? "" : run_set_run(set, each->previous)->tag};
		struct buffer *row = insert_row(&insert, texts, ARRAY_COUNT(texts));
		buffer_printf(row, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", each->key, each->build,
			      ids[track]);
		add_steps(row, series, tracks, track, each);
	}
	return NULL;
}

/* Stands for the recording's rows, so that one that was ingested anew never mixes with them. */
static uint64_t recording_id(const struct view *view, size_t recording)
{
	const struct event_profile *event = view->recordings[recording];
	AUTO_FREE char *name = xasprintf("%s %s %" PRIu64 " %" PRIu64, view->run->tag, view->event,
					 view->profiles[recording]->fingerprint, event->events);
	uint64_t id = hash_text(name);
	for (size_t i = 0; i < event->spot_count; i++)
		id += view->run->modules[event->spots[i].at.module].key * event->spots[i].samples;
	for (size_t i = 0; i < event->chain_count; i++)
		id += event->chains[i].id * event->chains[i].count;
	return id;
}

static void add_costs(struct insert *insert, const struct view *view, enum subject subject,
		      const uint64_t *ids)
{
	const char *const texts[] = {kind_name(subject), view->run->tag};
	for (uint32_t index = 0; index < subject_count(view, subject); index++) {
		const struct amount *amount = subject_amount(view, subject, index);
		uint64_t key = subject_key(view, subject, index);
		uint64_t build = build_of(view, subject, index);
		/* What was only sighted has no figure to tell in which recording. */
		bool is_blank = amount->events <= 0 && !amount->cycles.count;
		for (size_t i = 0; i < view->recording_count; i++) {
			const struct repeat *part = &amount->repeats[i];
			if (part->events <= 0 && !part->cycles.count && !is_blank)
				continue;
			buffer_printf(
				insert_row(insert, texts, ARRAY_COUNT(texts)),
				"%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%.17g,%.17g,%" PRIu64
				",%" PRIu64 ",%" PRIu64,
				key, build, ids[i], part->events,
				part->events > 0 ? amount->samples * part->events / amount->events
						 : 0,
				part->cycles.count, part->cycles.sum, part->cycles.sum_of_squares);
		}
	}
}

static void add_recording(struct insert *insert, const struct view *view, size_t index, uint64_t id)
{
	const struct run *run = view->run;
	const struct profile *profile = view->profiles[index];
	const struct event_profile *event = view->recordings[index];
	const char *const texts[] = {run->tag, view->event, profile->processor};
	struct buffer *row = insert_row(insert, texts, ARRAY_COUNT(texts));
	const uint64_t numbers[] = {
		id,
		profile->fingerprint,
		(uint64_t)MAX(run->ingested_at, 0),
		run->sequence,
		(uint64_t)MAX(run_date(run), 0),
		profile->software,
		event->period,
		event->frequency,
		event->stack_mode,
		event->stack_depth,
		event->samples,
		event->events,
	};
	for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
		buffer_printf(row, "%" PRIu64 ",", numbers[i]);
	const char *host = run_meta(run, "host");
	AUTO_FREE char *first = xasprintf("host=%s", host ? host : profile->host);
	buffer_add_char(row, '[');
	sql_add_text(row, first);
	for (const struct meta *meta = run->meta; meta < run->meta + run->meta_count; meta++) {
		if (text_equal(meta->key, "host"))
			continue;
		AUTO_FREE char *pair = xasprintf("%s=%s", meta->key, meta->value);
		buffer_add_char(row, ',');
		sql_add_text(row, pair);
	}
	buffer_add_char(row, ']');
}

/* Queries count only the recordings that are listed. Those go last, so half a load adds nothing. */
static struct error *write_recordings(struct run_set *set, struct output *out)
{
	CLEANUP(output_free) struct output last = {.cannot_spill = true};
	CLEANUP(insert_flush) struct insert recordings = {"recordings", .out = &last};
	CLEANUP(insert_flush) struct insert costs = {"costs", .out = out};
	for (size_t run = 0; run < run_set_count(set); run++) {
		if (!set->bare[run])
			continue;
		const struct view *view;
		TRY(run_set_next(set, run, &view));
		AUTO_FREE uint64_t *ids = xcalloc(view->recording_count, sizeof *ids);
		for (size_t i = 0; i < view->recording_count; i++) {
			ids[i] = recording_id(view, i);
			add_recording(&recordings, view, i, ids[i]);
		}
		add_costs(&costs, view, SUBJECT_CHAINS, ids);
		add_costs(&costs, view, SUBJECT_FUNCTIONS, ids);
	}
	insert_flush(&costs);
	insert_flush(&recordings);
	buffer_add(&out->text, last.text.data, last.text.size);
	return NULL;
}

struct error *export_clickhouse(struct run_set *set, const char *event, struct output *out)
{
	/* Otherwise an insert succeeds before the shards have its rows. */
	buffer_add_text(&out->text, "SET insert_distributed_sync = 1;\n");
	run_set_choose_event(set, (struct event_choice){event, .needs_chains = true});
	TRY(write_series(set, SUBJECT_CHAINS, out));
	run_set_choose_event(set, (struct event_choice){.name = event});
	TRY(write_series(set, SUBJECT_FUNCTIONS, out));
	return write_recordings(set, out);
}
