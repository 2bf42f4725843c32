/* The part of a page's data that needs no chains. */
#include "query/html/overview_data.h"

#include "base/text.h"
#include "query/html/finding_data.h"
#include "query/html/flame_data.h"
#include "query/html/page_json.h"

enum {
	MOST_FINDINGS = 20,	/* of two runs, besides those of a change point */
	MOST_NEIGHBOURS = 20,	/* the latest; each costs a pairing */
	RUNS_FOR_ALL_PAIRS = 5, /* at most */
};

struct overview_writer {
	struct json json;
	struct run_set *set;
	const struct overview *overview;
	const struct page_options *options;
	struct warnings *warnings;
};

static void run_json(struct json *json, const struct view *view, struct interval total,
		     double first)
{
	json_open_object(json, NULL);
	json_printable(json, "tag", view->run->tag);
	json_count(json, "recordings", view->recording_count);
	json_count(json, "samples", view->samples);
	json_number(json, "events", total.value);
	interval_json(json, "total",
		      (struct interval){100 * total.value / first, 100 * total.low / first,
					100 * total.high / first});
	json_bool(json, "hasChains", view->stack_mode == STACKS_ALL);
	json_number(json, "unchained", view->unchained);
	json_bool(json, "timed", view->has_cycles);
	json_open_array(json, "meta");
	for (size_t i = 0; i < view->run->meta_count; i++) {
		const struct meta *meta = &view->run->meta[i];
		AUTO_FREE char *text = xasprintf("%s=%s", meta->key, meta->value);
		json_printable(json, NULL, text);
	}
	json_close_array(json);
	json_close_object(json);
}

static void runs_json(struct overview_writer *writer)
{
	const struct overview *overview = writer->overview;
	double first = 0;
	for (size_t i = 0; i < overview->run_count && !(first > 0); i++)
		first = overview->runs[i].total.value;
	json_open_array(&writer->json, "runs");
	for (size_t i = 0; i < overview->run_count; i++)
		run_json(&writer->json, writer->set->bare[i], overview->runs[i].total, first);
	json_close_array(&writer->json);
}

static bool change_has(const struct overview_change *change, const struct finding *finding)
{
	for (size_t i = 0; change && i < change->finding_count; i++)
		if (change->findings[i] == finding)
			return true;
	return false;
}

/* A change's findings are indices in those that are written. */
static void findings_json(struct overview_writer *writer, const struct run_pair *pair,
			  const struct explanation *explanation,
			  const struct overview_change *change)
{
	struct json *json = &writer->json;
	CLEANUP(arena_free) struct arena arena = {0};
	struct finding_list list =
		finding_list_of(explanation, 0, writer->options->context, &arena);
	size_t kept = 0, slower = 0;
	for (size_t i = 0; i < list.count; i++) {
		slower += list.items[i]->growth.value > 0;
		if (i < MOST_FINDINGS || change_has(change, list.items[i]))
			list.items[kept++] = list.items[i];
	}
	json_count(json, "slower", slower);
	json_count(json, "faster", list.count - slower);
	json_count(json, "unselected", explanation->finding_count - list.count);
	list.count = kept;
	json_rounded(json, "rest", finding_list_rest(&list), 1);
	json_bool(json, "restIsNoise", explanation->rest_is_noise);
	json_open_array(json, "findings");
	for (size_t i = 0; i < list.count; i++)
		finding_json(json, pair, &list, list.items[i]);
	json_close_array(json);
	if (!change)
		return;
	json_open_object(json, "change");
	json_string(json, "shape", change_shape_name(change->shape));
	json_rounded(json, "growth", overview_change_growth(change), 1);
	json_open_array(json, "findings");
	for (size_t i = 0; i < list.count; i++)
		if (change_has(change, list.items[i]))
			json_count(json, NULL, i);
	json_close_array(json);
	json_close_object(json);
}

static void explanation_json(struct overview_writer *writer, const struct run_pair *pair,
			     const struct overview_change *change)
{
	CLEANUP(explanation_destroyp)
	struct explanation *made =
		change ? NULL
		       : explanation_create(pair, &writer->options->explaining, writer->warnings);
	const struct explanation *explanation = change ? change->explanation : made;
	struct json *json = &writer->json;
	interval_json(json, "total", explanation->total);
	CLEANUP(output_free) struct output even = {0};
	print_even_change(&even, explanation);
	buffer_text(&even.text);
	json_string(json, "even", even.text.data);
	json_bool(json, "knowsEdits", explanation->knows_edits);
	json_printables(json, "notes", explanation->notes, explanation->note_count);
	findings_json(writer, pair, explanation, change);
}

static struct error *comparison_json(struct overview_writer *writer, size_t before, size_t after)
{
	const struct view *views[SIDE_COUNT];
	size_t count = before == after ? 1 : SIDE_COUNT;
	TRY(run_set_load(writer->set, (const size_t[]){before, after}, count, views));
	CLEANUP(run_pair_destroyp)
	struct run_pair *pair = run_pair_of(views[0], views[count - 1],
					    count == 1 ? SCALE_NONE : writer->options->scale);
	struct json *json = &writer->json;
	json_open_object(json, NULL);
	json_count(json, "old", before);
	json_count(json, "new", after);
	if (before != after)
		explanation_json(writer, pair,
				 overview_change_between(writer->overview, before, after));
	costs_json(json, pair, &writer->options->selection);
	json_close_object(json);
	return NULL;
}

static bool is_explained(const struct overview *overview, size_t before, size_t after)
{
	size_t count = overview->run_count;
	if (before == after)
		return count == 1;
	return count <= RUNS_FOR_ALL_PAIRS || after - before + 1 == count ||
	       (before + 1 == after && after + MOST_NEIGHBOURS >= count) ||
	       overview_change_between(overview, before, after);
}

static void unstable_json(struct json *json, const struct overview *overview)
{
	CLEANUP(arena_free) struct arena arena = {0};
	json_open_array(json, "unstable");
	vec_for_each(function, &overview->unstable) {
		const struct instability *flips = &function->instability;
		json_open_object(json, NULL);
		json_printable(json, "name", function->name);
		json_count(json, "flips", flips->flips);
		json_count(json, "first", flips->first);
		json_count(json, "last", flips->last);
		json_rounded(json, "lower", flips->levels[0], 2);
		json_rounded(json, "higher", flips->levels[1], 2);
		json_close_object(json);
	}
	json_close_array(json);
}

/* What the commands that the page offers must repeat, each quoted for a shell. */
static void flags_json(struct json *json, const struct page_options *options)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct selection *selection = &options->selection;
	const char *chosen = "", *common = "", *own = "";
	chosen = with_option(chosen, "-d", selection->dsos, &arena);
	chosen = with_option(chosen, "-S", selection->symbols, &arena);
	if (selection->percent_limit > 0)
		chosen = arena_printf(&arena, "%s --percent-limit %g", chosen,
				      selection->percent_limit);
	common = with_option(common, "-e", options->context.event, &arena);
	if (options->scale != SCALE_MEDIAN)
		common = with_option(common, "--scale", scale_mode_name(options->scale), &arena);
	common = with_option(common, "--db", options->context.database, &arena);
	for (size_t i = 0; i < options->explaining.own_count; i++)
		own = with_option(own, "--own", options->explaining.own[i], &arena);
	json_open_object(json, "flags");
	json_printable(json, "selection", chosen);
	json_printable(json, "common", common);
	json_printable(json, "own", own);
	json_close_object(json);
}

struct error *overview_data_write(struct run_set *set, const struct overview *overview,
				  const struct page_options *options, struct warnings *warnings,
				  struct buffer *text)
{
	struct overview_writer writer = {json_piece_writer(text), set, overview, options, warnings};
	struct json *json = &writer.json;
	json_string(json, "version", HSDB_VERSION);
	json_printable(json, "title", options->title);
	json_printable(json, "event", overview->event);
	json_count(json, "runsForScatter", RUNS_FOR_SCATTER);
	flags_json(json, options);
	json_printables(json, "warnings", options->notes, options->note_count);
	json_printables(json, "notes", overview->notes.items, overview->notes.count);
	runs_json(&writer);
	unstable_json(json, overview);
	json_open_array(json, "comparisons");
	for (size_t after = 0; after < overview->run_count; after++)
		for (size_t before = 0; before <= after; before++)
			if (is_explained(overview, before, after))
				TRY(comparison_json(&writer, before, after));
	json_close_array(json);
	return NULL;
}
