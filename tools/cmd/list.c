/* hsdb list: the runs of a database. */
#include <time.h>

#include "base/text.h"
#include "query/print/document.h"
#include "query/view/run_order.h"
#include "tools/cli/querying.h"

struct listed_run {
	uint64_t samples, branches;
	VEC(const char *) events; /* their distinct names, in the order met */
};

static void listed_run_free(struct listed_run *totals)
{
	vec_free(&totals->events);
}

static struct listed_run sum_run(const struct run *run)
{
	struct listed_run totals = {0};
	for (size_t p = 0; p < run->profile_count; p++) {
		for (size_t e = 0; e < run->profiles[p].event_count; e++) {
			const struct event_profile *event = &run->profiles[p].events[e];
			totals.samples += event->samples;
			totals.branches += event->branches;
			bool known = false;
			vec_for_each(name, &totals.events)
				known |= text_equal(*name, event->name);
			if (!known)
				vec_push(&totals.events, event->name);
		}
	}
	return totals;
}

struct date_text {
	char text[sizeof "2000-01-01T00:00:00Z"];
};

/* NULL for a time that is not known. */
static const char *format_date(int64_t seconds, enum format format, struct date_text *space)
{
	time_t time = (time_t)seconds;
	struct tm moment;
	if (!seconds || !gmtime_r(&time, &moment))
		return NULL;
	size_t length = format == FORMAT_TEXT
				? strftime(space->text, sizeof space->text, "%F %R", &moment)
				: strftime(space->text, sizeof space->text, "%FT%TZ", &moment);
	return length ? space->text : NULL;
}

/* An object in JSON, and "KEY=VALUE ..." in a table. */
static void field_meta(struct document *doc, const struct run *run)
{
	CLEANUP(arena_free) struct arena arena = {0};
	bool is_list = document_is_table(doc);
	(is_list ? field_list : field_object)(doc, "meta");
	for (size_t i = 0; i < run->meta_count; i++) {
		const char *key = run->meta[i].key, *value = run->meta[i].value;
		if (is_list)
			field_name(doc, NULL, arena_printf(&arena, "%s=%s", key, value));
		else
			field_name(doc, key, value);
	}
	field_end(doc);
}

static void write_run(struct document *doc, const struct run *run, enum format format)
{
	CLEANUP(listed_run_free) struct listed_run totals = sum_run(run);
	struct date_text date;
	field_object(doc, NULL);
	field_name(doc, "tag", run->tag);
	field_count(doc, "recordings", run->profile_count);
	field_count(doc, "samples", totals.samples);
	field_count(doc, "branches", totals.branches);
	field_meta(doc, run);
	field_names(doc, "events", totals.events.items, totals.events.count);
	field_name(doc, "date", format_date(run_date(run), format, &date));
	field_name(doc, "ingested", format_date(run->ingested_at, format, &date));
	field_end(doc);
}

static void write_runs(const struct run_headers *headers, struct output *out)
{
	static const struct text_column columns[] = {
		{"tag", .title = "Tag"},
		{"recordings", "Recordings", .format = "%.0f"},
		{"samples", "Samples", .format = "%.0f"},
		{"branches", "Branches", .format = "%.0f"},
		{"date", .title = "Date (UTC)"},
		{"events", "Events", .may_wrap = true},
		{"meta", "Meta", .may_wrap = true},
		{0},
	};
	CLEANUP(document_closep) struct document *doc = document_open(out);
	field_rows(doc, "runs", "tag,recordings,samples,branches,date,events,meta", columns);
	vec_for_each(run, &headers->runs)
		write_run(doc, *run, out->format);
}

static struct error *run_list(struct invocation *call)
{
	CLEANUP(run_set_free) struct run_set set = {0};
	TRY(store_open(call->database, STORE_READ, &call->warnings, &set.store));
	TRY(store_headers(set.store, &set.list));
	TRY(choose_runs(call, &set));
	write_runs(&set.list, &call->out);
	return NULL;
}

const struct command list_command = {
	.name = "list",
	.operands = "",
	.summary = "list the runs in the database",
	.description = "Prints each run's tag, its numbers of recordings, samples and branch stack "
		       "entries, its date, its events and its --meta values. The date is the "
		       "meta value \"date\" if that is in ISO 8601 form, else when the first "
		       "recording was made.",
	.example = "hsdb list\nhsdb list --where bench=parse --order version --format json",
	.flags = {choosing_flags, format_flags},
	.run = run_list,
};
