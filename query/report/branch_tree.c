/* The recorded branch histories of a run, merged under its hot source lines. */
#include "query/report/branch_tree.h"

#include <math.h>

/* A node while it is being summed. */
struct branch_draft {
	struct branch_node *node;
	uint32_t index, parent;
	uint64_t timed, cycles, iterations;
	uint64_t explained; /* the events of its children */
};

struct branch_merger {
	const struct view *view;
	struct arena *arena;
	struct hot_lines lines;
	VEC(struct branch_draft) drafts; /* the roots, then one for each of `branches` */
	struct intern line_numbers, branches;
};

static struct branch_node *add_draft(struct branch_merger *merger, uint32_t parent,
				     struct site from, struct site to)
{
	struct branch_node *node = ARENA_NEW(merger->arena, struct branch_node, 1);
	node->from = from;
	node->to = to;
	uint32_t index = (uint32_t)merger->drafts.count;
	vec_push(&merger->drafts,
		 (struct branch_draft){.node = node, .index = index, .parent = parent});
	return node;
}

static uint32_t find_root(const struct branch_merger *merger, struct location at)
{
	const struct view *view = merger->view;
	size_t spot = first_spot_from(view, at);
	if (spot == view->spot_count || location_compare(&view->spots[spot].spot.at, &at) != 0)
		return NO_INDEX;
	return merger->lines.line_of_spot[spot];
}

static uint32_t merge_branch(struct branch_merger *merger, uint32_t parent,
			     const struct history_node *stored)
{
	struct site from = site_at(merger->view->run, stored->from);
	struct site to = site_at(merger->view->run, stored->to);
	bool backward = stored->kind == BRANCH_COND && stored->backward;
	uint32_t key[] = {parent, line_number_of(&merger->line_numbers, &from),
			  line_number_of(&merger->line_numbers, &to), stored->kind, backward};
	size_t index = merger->lines.count + intern_add(&merger->branches, key, sizeof key);
	if (index == merger->drafts.count)
		add_draft(merger, parent, from, to)->facts =
			(struct branch_facts){.kind = stored->kind, .backward = backward};

	struct branch_draft *draft = &merger->drafts.items[index];
	draft->node->samples += stored->samples;
	draft->node->events += stored->events;
	outcomes_add(&draft->node->facts.outcomes, &stored->outcomes);
	draft->timed += stored->timed;
	draft->cycles += stored->cycles;
	draft->iterations += stored->iterations;
	merger->drafts.items[parent].explained += stored->events;
	return (uint32_t)index;
}

static void merge_recording(struct branch_merger *merger, const struct event_profile *recording)
{
	AUTO_FREE uint32_t *merged = xcalloc(recording->history_count, sizeof *merged);
	for (size_t i = 0; i < recording->history_count; i++) {
		const struct history_node *stored = &recording->history[i];
		if (stored->parent == NO_INDEX)
			merged[i] = find_root(merger, stored->from);
		else if (merged[stored->parent] == NO_INDEX)
			merged[i] = NO_INDEX;
		else
			merged[i] = merge_branch(merger, merged[stored->parent], stored);
	}
}

static double mean(uint64_t sum, uint64_t count)
{
	return count ? (double)sum / (double)count : NAN;
}

static void finish_node(const struct view *view, const struct branch_draft *draft)
{
	struct branch_node *node = draft->node;
	node->hits = hits_of(view, (double)node->events);
	node->pruned = hits_of(view, (double)(node->events - MIN(draft->explained, node->events)));
	node->facts.count = node->samples;
	node->facts.cycles = mean(draft->cycles, draft->timed);
	node->facts.iterations = mean(draft->iterations, node->samples);
}

static int compare_coldest_first(const void *left_item, const void *right_item)
{
	const struct branch_draft *left = left_item, *right = right_item;
	int order = COMPARE(left->node->events, right->node->events);
	return order ? order : COMPARE(right->index, left->index);
}

struct branch_forest branch_forest_of(struct arena *arena, const struct view *view,
				      const struct selection *selection)
{
	struct branch_merger merger = {view, arena, .lines = hot_lines(arena, view, selection)};
	for (size_t i = 0; i < merger.lines.count; i++) {
		const struct hot_line *line = &merger.lines.lines[i];
		struct branch_node *root = add_draft(&merger, NO_INDEX, line->site, line->site);
		root->samples = line->samples;
		root->events = line->events;
	}
	for (size_t i = 0; i < view->recording_count; i++)
		merge_recording(&merger, view->recordings[i]);

	struct branch_node **nodes = ARENA_NEW(arena, struct branch_node *, merger.drafts.count);
	vec_for_each(draft, &merger.drafts) {
		finish_node(view, draft);
		nodes[draft->index] = draft->node;
	}
	vec_sort(&merger.drafts, compare_coldest_first);
	vec_for_each(draft, &merger.drafts) {
		if (draft->parent != NO_INDEX) {
			draft->node->sibling = nodes[draft->parent]->child;
			nodes[draft->parent]->child = draft->node;
		}
	}
	vec_free(&merger.drafts);
	intern_free(&merger.line_numbers);
	intern_free(&merger.branches);
	return (struct branch_forest){(const struct branch_node *const *)nodes, merger.lines.count,
				      merger.lines.selected};
}

const struct branch_statistic *branch_statistics(struct arena *arena, const struct view *view,
						 size_t *count)
{
	const struct branch_totals *taken = &view->taken;
	uint64_t conditional = taken->by_kind[BRANCH_COND], total = 0;
	struct branch_statistic all[BRANCH_KIND_COUNT + 4] = {
		{.name = "COND_FWD", .count = conditional - taken->cond_backward},
		{.name = "COND_BWD", .count = taken->cond_backward},
		{.name = "CROSS_4K", .count = taken->outcomes.cross_4k},
		{.name = "CROSS_2M", .count = taken->outcomes.cross_2m},
		{.name = "COND", .count = conditional},
	};
	size_t next = 5;
	for (enum branch_kind kind = BRANCH_JUMP; kind < BRANCH_KIND_COUNT; kind++)
		all[next++] = (struct branch_statistic){.name = branch_type_name(kind, false),
							.count = taken->by_kind[kind]};
	all[next++] = (struct branch_statistic){.name = "UNKNOWN",
						.count = taken->by_kind[BRANCH_UNKNOWN]};
	for (size_t kind = 0; kind < BRANCH_KIND_COUNT; kind++)
		total += taken->by_kind[kind];

	*count = 0;
	for (size_t i = 0; i < next; i++) {
		all[i].percent = 100 * mean(all[i].count, total);
		if (all[i].count)
			all[(*count)++] = all[i];
	}
	return arena_copy(arena, all, *count, sizeof *all);
}
