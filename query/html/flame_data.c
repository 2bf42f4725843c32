/* Where two runs spend their time. */
#include "query/html/flame_data.h"

#include <math.h>

#include "query/findings/sums.h"
#include "query/html/page_json.h"
#include "query/print/run_wording.h"

enum { MOST_FRAMES = 400, MOST_LEVELS = 40, MOST_FUNCTIONS = 20, DECIMALS = 4 };
#define NARROWEST_FRAME 0.1 /* percent of the old run's total */

struct costs_writer {
	struct json *json;
	struct cost_tree tree;
	double weights[SIDE_COUNT]; /* from events to percent of the old run's total, scaled */
	struct map name_index;	    /* by function */
	VEC(uint32_t) named;
	double (*own)[SIDE_COUNT]; /* events, by function */
};

static void costs_writer_free(struct costs_writer *writer)
{
	cost_tree_free(&writer->tree);
	map_free(&writer->name_index);
	vec_free(&writer->named);
	free(writer->own);
}

static double larger_cost(const struct costs_writer *writer, const double *events)
{
	return fmax(events[SIDE_OLD] * writer->weights[SIDE_OLD],
		    events[SIDE_NEW] * writer->weights[SIDE_NEW]);
}

static void cost_json(struct costs_writer *writer, uint32_t function, const double *events)
{
	uint32_t name =
		map_get_or_put(&writer->name_index, function, (uint32_t)writer->named.count);
	if (name == writer->named.count)
		vec_push(&writer->named, function);
	json_count(writer->json, NULL, name);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		json_rounded(writer->json, NULL, events[side] * writer->weights[side], DECIMALS);
}

static void functions_json(struct costs_writer *writer)
{
	const struct cost_tree *tree = &writer->tree;
	double(*own)[SIDE_COUNT] = writer->own = xcalloc(tree->functions.count, sizeof *own);
	vec_for_each(node, &tree->nodes)
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
			own[node->function][side] += node->events[side];
	CLEANUP(sums_free) struct sums sizes = {0};
	for (uint32_t i = 0; i < tree->functions.count; i++)
		if (larger_cost(writer, own[i]) > 0)
			sums_add(&sizes, i, i, larger_cost(writer, own[i]));
	sums_sort(&sizes);
	json_open_array(writer->json, "functions");
	for (size_t i = 0; i < MIN(sizes.list.count, MOST_FUNCTIONS); i++) {
		uint32_t function = sizes.list.items[i].example;
		json_open_array(writer->json, NULL);
		cost_json(writer, function, own[function]);
		json_close_array(writer->json);
	}
	json_close_array(writer->json);
}

/* The stacks by function, each with the events of all that it calls. */
static void fold_inclusively(const struct cost_tree *tree, folded_stack_vec *stacks)
{
	AUTO_FREE uint32_t *name_of = xcalloc(tree->functions.count, sizeof *name_of);
	for (uint32_t i = 0; i < tree->functions.count; i++)
		name_of[i] = i;
	cost_tree_fold(tree, name_of, RECURSION_JOINED, stacks);
	for (size_t i = stacks->count; i--;) {
		const struct folded_stack *stack = &stacks->items[i];
		for (enum side side = SIDE_OLD; stack->parent != NO_INDEX && side < SIDE_COUNT;
		     side++)
			stacks->items[stack->parent].events[side] += stack->events[side];
	}
}

/* The width that at most MOST_FRAMES stacks exceed. No stack is wider than its parent. */
static double width_to_exceed(const struct costs_writer *writer, const folded_stack_vec *stacks)
{
	CLEANUP(sums_free) struct sums widths = {0};
	for (uint32_t i = 0; i < stacks->count; i++)
		if (larger_cost(writer, stacks->items[i].events) > NARROWEST_FRAME)
			sums_add(&widths, i, i, larger_cost(writer, stacks->items[i].events));
	sums_sort(&widths);
	return widths.list.count > MOST_FRAMES ? widths.list.items[MOST_FRAMES].value
					       : NARROWEST_FRAME;
}

static void frames_json(struct costs_writer *writer)
{
	AUTO_FREE folded_stack_vec stacks = {0};
	fold_inclusively(&writer->tree, &stacks);
	double least = width_to_exceed(writer, &stacks), totals[SIDE_COUNT] = {0};
	/* Frames count from 1. A stack that is left out has 0. */
	AUTO_FREE struct frame_place {
		uint32_t number, level;
	} *places = xcalloc(stacks.count, sizeof *places);
	uint32_t count = 0;
	json_open_array(writer->json, "frames");
	for (size_t i = 0; i < stacks.count; i++) {
		const struct folded_stack *stack = &stacks.items[i];
		bool is_root = stack->parent == NO_INDEX;
		struct frame_place parent =
			is_root ? (struct frame_place){0} : places[stack->parent];
		for (enum side side = SIDE_OLD; is_root && side < SIDE_COUNT; side++)
			totals[side] += stack->events[side] * writer->weights[side];
		if (larger_cost(writer, stack->events) <= least || parent.level == MOST_LEVELS ||
		    (!is_root && !parent.number))
			continue;
		places[i] = (struct frame_place){++count, parent.level + 1};
		json_open_array(writer->json, NULL);
		cost_json(writer, stack->name, stack->events);
		json_count(writer->json, NULL, parent.number);
		json_close_array(writer->json);
	}
	json_close_array(writer->json);
	json_open_array(writer->json, "totals");
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		json_rounded(writer->json, NULL, totals[side], DECIMALS);
	json_close_array(writer->json);
}

/* Estimated callers shift from run to run, and so only these growths can be trusted with them. */
static void own_growths_json(const struct costs_writer *writer)
{
	json_open_array(writer->json, "ownGrowths");
	vec_for_each(index, &writer->named) {
		const double *events = writer->own[*index], *weights = writer->weights;
		json_rounded(writer->json, NULL,
			     events[SIDE_NEW] * weights[SIDE_NEW] -
				     events[SIDE_OLD] * weights[SIDE_OLD],
			     DECIMALS);
	}
	json_close_array(writer->json);
}

static void names_json(const struct costs_writer *writer)
{
	CLEANUP(arena_free) struct arena arena = {0};
	json_open_array(writer->json, "names");
	vec_for_each(index, &writer->named) {
		const struct cost_function *function = &writer->tree.functions.items[*index];
		json_printable(writer->json, NULL,
			       page_text(&arena, stack_frame_name(&arena, function)));
	}
	json_close_array(writer->json);
}

void costs_json(struct json *json, const struct run_pair *pair, const struct selection *selection)
{
	CLEANUP(costs_writer_free) struct costs_writer writer = {.json = json};
	const struct view *before = pair->views[SIDE_OLD], *after = pair->views[SIDE_NEW];
	writer.weights[SIDE_OLD] = 100 / fmax((double)before->events, 1);
	writer.weights[SIDE_NEW] = writer.weights[SIDE_OLD] * pair->scaling.factor *
				   (double)before->recording_count / (double)after->recording_count;
	cost_tree_of_pair(pair->views, pair->pairing, &(struct selection){.dsos = selection->dsos},
			  &writer.tree);

	const enum caller_source *sources = writer.tree.sources;
	enum caller_source poorest = MIN(sources[SIDE_OLD], sources[SIDE_NEW]);
	json_open_object(json, "costs");
	json_string(json, "note", callers_note(poorest));
	functions_json(&writer);
	if (poorest != CALLERS_NONE)
		frames_json(&writer);
	if (poorest == CALLERS_BRANCHES)
		own_growths_json(&writer);
	names_json(&writer);
	json_close_object(json);
}
