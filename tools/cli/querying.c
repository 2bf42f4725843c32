/* What the query verbs share. */
#include "tools/cli/querying.h"

#include <assert.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "query/view/event.h"
#include "query/view/run_order.h"
#include "query/view/workloads.h"
#include "tools/cli/ingesting.h"

const struct flag query_flags[] = {
	{.name = "event",
	 .letter = 'e',
	 .value = "EVENT",
	 .help = "the event to show (default: the one with most samples)"},
	{.name = "dsos",
	 .letter = 'd',
	 .value = "NAME,...",
	 .help = "only rows in these shared objects"},
	{.name = "symbols",
	 .letter = 'S',
	 .value = "NAME,...",
	 .help = "only rows in these functions"},
	{.name = "top",
	 .value = "N",
	 .help = "at most N rows; 0 is all (default: 10 chains or 30 table rows, and all in JSON "
		 "and CSV)"},
	{.name = "percent-limit",
	 .value = "PERCENT",
	 .help = "leave out rows with fewer hits than this"},
	{.name = "format",
	 .value = "text|json|csv",
	 .help = "the form of the output (default: text)"},
	{0},
};

const struct flag choosing_flags[] = {
	{.name = "where",
	 .value = "KEY=VALUE",
	 .help = "only the runs with this --meta value (repeatable)"},
	{.name = "order",
	 .value = "ingest|version|date",
	 .help = "the order of the runs (default: as ingested, or as named)"},
	{0},
};

const struct flag comparing_flags[] = {
	{.name = "before",
	 .value = "DIR",
	 .help = "the old run's source tree, in place of the stored text"},
	{.name = "after",
	 .value = "DIR",
	 .help = "the new run's source tree, in place of the stored text"},
	{.name = "changed-func",
	 .value = "FUNCTION",
	 .help = "mark all that passes through this function as changed (repeatable)"},
	{.name = "scale",
	 .value = "median|total|none",
	 .help = "how verdicts make the runs comparable: by the median row, by equal totals, or "
		 "not at all (default: median)"},
	{0},
};

struct error *parse_selection(struct invocation *call, size_t default_top, struct selection *ret)
{
	bool is_for_people = call->out.format == FORMAT_TEXT || call->out.format == FORMAT_MARKDOWN;
	uint64_t top = is_for_people ? default_top : 0;
	TRY(flag_count(&call->arguments, "top", 0, UINT32_MAX, &top));
	*ret = (struct selection){
		.dsos = flag_list(&call->arguments, "dsos", &call->arena),
		.symbols = flag_list(&call->arguments, "symbols", &call->arena),
		.top = (size_t)top,
	};
	return flag_number(&call->arguments, "percent-limit", 0, 100, &ret->percent_limit);
}

struct error *parse_comparing(struct invocation *call, struct comparison_options *options)
{
	unsigned scale = SCALE_MEDIAN;
	TRY(flag_choice(&call->arguments, "scale", &scale));
	options->scale = (enum scale_mode)scale;
	struct pairing_options *pairing = &options->pairing;
	pairing->source_dirs[SIDE_OLD] = flag_value(&call->arguments, "before");
	pairing->source_dirs[SIDE_NEW] = flag_value(&call->arguments, "after");
	pairing->changed_functions = flag_values(&call->arguments, "changed-func", &call->arena,
						 &pairing->changed_function_count);
	return NULL;
}

static bool names_a_file(const char *name)
{
	return strcmp(name, "-") == 0 || access(name, F_OK) == 0;
}

/* Fails unless the name is a tag or a recording's path. */
static struct error *classify_name(const struct invocation *call, struct store *store,
				   const char *name, bool *is_tag)
{
	*is_tag = false;
	if (store)
		TRY(store_has_run(store, name, is_tag));
	if (*is_tag || names_a_file(name))
		return NULL;
	if (store && strstr(name, ".data"))
		return error_new("%s: no such recording, and no run of that tag in %s; check the "
				 "path, or see `hsdb list`",
				 name, call->database);
	if (store)
		return store_require_run(store, name);
	return error_new("%s: no such recording, and no database in %s to look the tag up in; run "
			 "`hsdb ingest FILE --tag TAG` first, or name the database with --db",
			 name, call->database);
}

/* A stored run was filtered when it was ingested: a filter given now would be ignored. */
static struct error *refuse_filters(const struct invocation *call, const char *tag)
{
	static const char *const filters[] = {"comms", "pid", "tid", "cpu", "time"};
	for (size_t i = 0; i < ARRAY_COUNT(filters); i++)
		if (flag_given(&call->arguments, filters[i]))
			return error_new(
				"%s: --%s cannot filter a stored run; give the recording's path, "
				"or ingest it again with the filter",
				tag, filters[i]);
	return NULL;
}

static struct error *add_named_runs(struct invocation *call, const char *const *names, size_t count,
				    struct run_set *set)
{
	if (store_exists(call->database))
		TRY(store_open(call->database, STORE_READ, &call->warnings, &set->store));
	vec_extend_to(&set->list.runs, count);
	struct run **runs = set->list.runs.items;
	bool has_tags = false;
	for (size_t i = 0; i < count; i++) {
		bool is_tag;
		TRY(classify_name(call, set->store, names[i], &is_tag));
		if (is_tag) {
			TRY(refuse_filters(call, names[i]));
			TRY(store_header(set->store, names[i], &runs[i]));
		}
		has_tags |= is_tag;
	}
	if (!has_tags)
		store_close(STEAL(set->store));
	else if (call->needs_no_calls)
		store_leave_out_calls(set->store);
	for (size_t i = 0; i < count; i++)
		if (!runs[i])
			TRY(read_recording(call, names[i], &runs[i]));
	return NULL;
}

struct error *open_runs(struct invocation *call, const char *const *names, size_t count,
			struct run_set *set)
{
	if (count)
		return add_named_runs(call, names, count, set);
	TRY(store_open(call->database, STORE_READ, &call->warnings, &set->store));
	TRY(store_headers(set->store, &set->list));
	if (!run_set_count(set))
		return error_new(
			"%s: the database has no runs; add one with `hsdb ingest FILE --tag TAG`",
			call->database);
	return refuse_filters(call, run_set_run(set, 0)->tag);
}

static bool has_meta(const struct run *run, const void *context)
{
	const struct meta *wanted = context;
	return text_equal(run_meta(run, wanted->key), wanted->value);
}

const char *tell_of_workloads(struct invocation *call, struct run_set *set, bool keeps_one)
{
	enum { NAMED = 4 };
	struct arena *arena = &call->arena;
	struct workloads workloads = workloads_of(set, arena);
	if (!workloads.count)
		return NULL;
	CLEANUP(buffer_free) struct buffer names = {0};
	for (size_t i = workloads.count - MIN(workloads.count, NAMED); i < workloads.count; i++)
		buffer_printf(&names, "%s%s",
			      names.size		? ", "
			      : workloads.count > NAMED ? "..., "
							: "",
			      shell_word(arena,
					 workloads.key ? arena_printf(arena, "%s=%s", workloads.key,
								      workloads.names[i])
						       : workloads.names[i]));
	keeps_one &= workloads.key != NULL;
	if (keeps_one)
		run_set_filter(set, has_meta,
			       &(struct meta){workloads.key, workloads.names[workloads.count - 1]});
	const char *note = arena_printf(
		arena, "the runs seem to be of %zu workloads (%s), so %s; %s", workloads.count,
		buffer_text(&names),
		keeps_one ? "only the last of those is shown" : "a change may be the workload's",
		workloads.key ? "choose one with --where" : "name the runs of one");
	warnings_add(&call->warnings, "%s: %s", call->database, note);
	return note;
}

struct error *choose_runs(struct invocation *call, struct run_set *set)
{
	size_t count;
	const char *const *conditions =
		flag_values(&call->arguments, "where", &call->arena, &count);
	for (size_t i = 0; i < count; i++) {
		if (!strchr(conditions[i], '=') || *conditions[i] == '=')
			return error_new(
				"--where %s: not KEY=VALUE; write it as in --where bench=parse",
				conditions[i]);
		size_t length = strcspn(conditions[i], "=");
		run_set_filter(set, has_meta,
			       &(struct meta){arena_strndup(&call->arena, conditions[i], length),
					      conditions[i] + length + 1});
		if (!run_set_count(set))
			return error_new("--where %s: no run %shas this value; `hsdb list` shows "
					 "each run's meta",
					 conditions[i],
					 i ? "that meets the other conditions " : "");
	}
	return order_runs(call, set);
}

struct error *order_runs(const struct invocation *call, struct run_set *set)
{
	unsigned order = ORDER_INGEST;
	TRY(flag_choice(&call->arguments, "order", &order));
	if (flag_given(&call->arguments, "order"))
		runs_sort(&set->list, (enum run_order)order);
	return NULL;
}

bool all_have_event(const struct run_set *set, const char *event)
{
	vec_for_each(run, &set->list.runs) {
		const char *name;
		CLEANUP(error_destroyp) struct error *missing = event_choose(*run, event, &name);
		if (missing)
			return false;
	}
	return true;
}

static const char *busiest_shared_event(const struct run_set *set)
{
	const struct run *first = run_set_run(set, 0);
	const struct event_profile *best = NULL;
	const char *busiest = NULL;
	CLEANUP(error_destroyp) struct error *none = event_choose(first, NULL, &busiest);
	if (!none && all_have_event(set, busiest))
		return busiest;
	for (size_t i = 0; i < first->profile_count; i++) {
		for (size_t j = 0; j < first->profiles[i].event_count; j++) {
			const struct event_profile *event = &first->profiles[i].events[j];
			if ((!best || event->samples > best->samples) &&
			    all_have_event(set, event_default_name(event)))
				best = event;
		}
	}
	return best ? event_default_name(best) : NULL;
}

void warn_of_missing_recordings(const struct view *view, struct warnings *warnings)
{
	if (view->recording_count < view->run->profile_count)
		warnings_add(warnings,
			     "%s: only %zu of its %zu recordings have the event '%s'; choose "
			     "another with -e",
			     view->run->tag, view->recording_count, view->run->profile_count,
			     view->event);
}

static void warn_of_events(struct invocation *call, const struct view *first,
			   const struct view *view)
{
	if (!events_compare(first->event, view->event))
		warnings_add(
			&call->warnings,
			"%s: it shares no event with %s, so its '%s' is compared with '%s'; record "
			"both with the same -e to compare like with like",
			view->run->tag, first->run->tag, view->event, first->event);
	warn_of_missing_recordings(view, &call->warnings);
}

static const char *recorder_name(const struct profile *profile)
{
	return profile->software ? "hsdb's software recorder" : "perf";
}

static void warn_of_recorders(const struct view *first, const struct view *view,
			      struct warnings *warnings)
{
	for (size_t i = 0; i < view->recording_count; i++)
		if (view->profiles[i]->software != first->profiles[0]->software)
			warnings_add(warnings,
				     "%s: recorded by %s, but %s by %s, so costs may differ "
				     "for that alone; record all in the same way",
				     view->run->tag, recorder_name(view->profiles[i]),
				     view == first ? "its first recording" : first->run->tag,
				     recorder_name(first->profiles[0]));
}

struct error *choose_event(struct invocation *call, const char *event, struct run_set *set)
{
	if (!event)
		event = flag_value(&call->arguments, "event");
	if (!event)
		event = busiest_shared_event(set);
	vec_for_each(run, &set->list.runs) {
		const char *name;
		TRY(event_choose(*run, event, &name));
	}
	run_set_choose_event(set, (struct event_choice){.name = event});
	for (size_t i = 0; i < run_set_count(set); i++) {
		warn_of_events(call, set->bare[0], set->bare[i]);
		warn_of_recorders(set->bare[0], set->bare[i], &call->warnings);
	}
	struct selection names = {.dsos = flag_list(&call->arguments, "dsos", &call->arena),
				  .symbols = flag_list(&call->arguments, "symbols", &call->arena)};
	return run_set_warn_of_unknown_names(set, &names, &call->warnings);
}

struct error *load_runs(struct invocation *call, const char *const *names, size_t count,
			struct loaded_runs *loaded)
{
	assert(count && count <= SIDE_COUNT);
	TRY(open_runs(call, names, count, &loaded->set));
	TRY(choose_event(call, NULL, &loaded->set));
	TRY(run_set_load(&loaded->set, (const size_t[]){SIDE_OLD, SIDE_NEW}, count, loaded->views));
	store_close(STEAL(loaded->set.store));
	return NULL;
}

void loaded_runs_free(struct loaded_runs *loaded)
{
	run_set_free(&loaded->set);
}
