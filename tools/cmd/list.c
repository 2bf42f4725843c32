/* hsdb list: the runs of a database. */
#include <time.h>

#include "base/text.h"
#include "query/print/document.h"
#include "query/print/table.h"
#include "query/view/run_order.h"
#include "tools/cli/command.h"

struct run_totals {
	uint64_t samples, branches;
	VEC(const char *) events; /* their distinct names, in the order met */
};

static void run_totals_free(struct run_totals *totals)
{
	vec_free(&totals->events);
}

static struct run_totals sum_run(const struct run *run)
{
	struct run_totals totals = {0};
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

static void write_run(struct document *doc, const struct run *run)
{
	CLEANUP(run_totals_free) struct run_totals totals = sum_run(run);
	struct date_text date;
	field_object(doc, NULL);
	field_name(doc, "tag", run->tag);
	field_count(doc, "recordings", run->profile_count);
	field_count(doc, "samples", totals.samples);
	field_count(doc, "branches", totals.branches);
	field_object(doc, "meta");
	for (size_t i = 0; i < run->meta_count; i++)
		field_name(doc, run->meta[i].key, run->meta[i].value);
	field_end(doc);
	field_list(doc, "events");
	vec_for_each(name, &totals.events)
		field_name(doc, NULL, *name);
	field_end(doc);
	field_name(doc, "date", format_date(run_date(run), FORMAT_JSON, &date));
	field_name(doc, "ingested", format_date(run->ingested_at, FORMAT_JSON, &date));
	field_end(doc);
}

static void write_json(const struct run_headers *headers, struct output *out)
{
	CLEANUP(document_closep) struct document *doc = document_open(out);
	field_list(doc, "runs");
	for (size_t i = 0; i < headers->runs.count; i++)
		write_run(doc, headers->runs.items[i]);
}

static void add_row(struct table *table, const struct run *run, enum format format)
{
	CLEANUP(run_totals_free) struct run_totals totals = sum_run(run);
	CLEANUP(buffer_free) struct buffer events = {0};
	CLEANUP(buffer_free) struct buffer meta = {0};
	vec_for_each(name, &totals.events)
		buffer_printf(&events, "%s%s", events.size ? " " : "", *name);
	for (size_t i = 0; i < run->meta_count; i++)
		buffer_printf(&meta, "%s%s=%s", i ? " " : "", run->meta[i].key, run->meta[i].value);
	struct date_text date;
	table_name(table, run->tag);
	table_count(table, run->profile_count);
	table_count(table, totals.samples);
	table_count(table, totals.branches);
	table_name(table, format_date(run_date(run), format, &date));
	table_name(table, buffer_text(&events));
	table_name(table, buffer_text(&meta));
}

static void add_text_columns(struct table *table)
{
	table_add_column(table, (struct column){.title = "Tag"});
	table_add_column(table, (struct column){.title = "Recordings", .align = ALIGN_RIGHT});
	table_add_column(table, (struct column){.title = "Samples", .align = ALIGN_RIGHT});
	table_add_column(table, (struct column){.title = "Branches", .align = ALIGN_RIGHT});
	table_add_column(table, (struct column){.title = "Date (UTC)"});
	table_add_column(table, (struct column){.title = "Events", .may_wrap = true});
	table_add_column(table, (struct column){.title = "Meta", .may_wrap = true});
}

static void write_table(const struct run_headers *headers, struct output *out)
{
	CLEANUP(table_free) struct table table = {0};
	if (out->format == FORMAT_CSV)
		table_add_columns(&table, "tag,recordings,samples,branches,date,events,meta");
	else
		add_text_columns(&table);
	for (size_t i = 0; i < headers->runs.count; i++)
		add_row(&table, headers->runs.items[i], out->format);
	table_print(&table, out);
}

static struct error *run_list(struct invocation *call)
{
	unsigned order = ORDER_INGEST;
	TRY(flag_choice(&call->arguments, "order", &order));
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(call->database, STORE_READ, &call->warnings, &store));
	CLEANUP(run_headers_free) struct run_headers headers = {0};
	TRY(store_headers(store, &headers));
	runs_sort(&headers, (enum run_order)order);
	if (call->out.format == FORMAT_JSON)
		write_json(&headers, &call->out);
	else
		write_table(&headers, &call->out);
	return NULL;
}

static const struct flag list_flags[] = {
	{.name = "order",
	 .value = "ingest|version|date",
	 .help = "the order of the runs (default: ingest)"},
	{0},
};

const struct command list_command = {
	.name = "list",
	.operands = "",
	.summary = "list the runs in the database",
	.description = "Prints each run's tag, its numbers of recordings, samples and branch stack "
		       "entries, its date, its events and its --meta values. The date is the "
		       "meta value \"date\" if that is in ISO 8601 form, else when the first "
		       "recording was made.",
	.example = "hsdb list\nhsdb list --order version --format json",
	.flags = {list_flags, format_flags},
	.run = run_list,
};
