/* What changed between two runs, as findings that add up to the change of the total. */
#include "query/findings/explanation.h"

#include "query/findings/describe.h"
#include "query/findings/finding_chains.h"
#include "query/findings/groups.h"
#include "query/findings/netting.h"
#include "query/findings/notes.h"
#include "query/findings/suspects.h"
#include "query/stats/scaling.h"

/* By this part, the cost of the same instructions varies with where a build has put them. */
#define LAYOUT_NOISE 0.1
#define LAYOUT_ERRORS 2.5

/* Whether other code was edited, and that may only have moved this code in memory. */
static bool may_be_layout(const struct describer *describer, const struct function_cost *leader)
{
	const struct own_tree *tree = describer->costs->tree;
	double cost = 0;
	if (!describer->index->edits.count)
		return false;
	group_for_each(member, describer->costs, leader)
	{
		if (member->is_runtime || function_cause(member) != NO_INDEX ||
		    source_map_function_code_changed(tree->map, member->function) != ANSWER_NO)
			return false;
		vec_for_each(index, &member->charges)
			if (tree->charges.items[*index].side == SIDE_OLD &&
			    !tree->charges.items[*index].library)
				cost += tree->charges.items[*index].cost;
	}
	const struct verdict *verdict = &leader->group_verdict;
	return !stands_out(verdict->growth, pow(verdict->error, 2) + pow(LAYOUT_NOISE * cost, 2),
			   LAYOUT_ERRORS);
}

static bool is_finding(const struct describer *describer, const struct function_cost *leader,
		       const struct explanation_options *options)
{
	double least = options->least_growth > 0 ? options->least_growth : LEAST_GROWTH;
	return leader->group_verdict.events_differ && fabs(leader->group_verdict.growth) >= least &&
	       !may_be_layout(describer, leader);
}

static void list_findings(const struct describer *describer,
			  const struct explanation_options *options,
			  struct explanation *explanation)
{
	const struct function_costs *costs = describer->costs;
	CLEANUP(sums_free) struct sums sizes = {0};
	double variance = 0;
	for (uint32_t i = 0; i < costs->list.count; i++) {
		const struct function_cost *function = &costs->list.items[i];
		if (function->leader == i && is_finding(describer, function, options))
			sums_add(&sizes, i, i, fabs(function->group_verdict.growth));
		else if (function->leader == i)
			variance += function->group_verdict.error * function->group_verdict.error;
	}
	sums_sort(&sizes);
	struct finding *findings = ARENA_NEW(describer->arena, struct finding, sizes.list.count);
	AUTO_FREE struct finding **of_group = xcalloc(costs->list.count, sizeof(struct finding *));
	explanation->rest = explanation->scaled_total;
	vec_for_each(size, &sizes.list) {
		struct finding *finding = &findings[explanation->finding_count++];
		*finding = describe_group(describer, &costs->list.items[size->example]);
		of_group[size->example] = finding;
		explanation->rest -= finding->growth.value;
	}
	explanation->findings = findings;
	double of_scale = 100 * explanation->scaling.error;
	explanation->rest_is_noise =
		!stands_out(explanation->rest, variance + of_scale * of_scale, 3);
	if (explanation->finding_count)
		findings_add_chains(costs, of_group, describer->arena);
}

static void list_functions(const struct function_costs *costs, struct explanation *explanation)
{
	struct function_change *changes =
		ARENA_NEW(&explanation->arena, struct function_change, costs->list.count);
	for (uint32_t i = 0; i < costs->list.count; i++) {
		const struct function_cost *function = &costs->list.items[i];
		changes[i] = (struct function_change){
			arena_strdup(&explanation->arena,
				     source_function_name(costs->tree->map, function->function)),
			verdict_interval(&group_of(costs, i)->group_verdict),
			function->verdict.growth,
		};
	}
	explanation->functions = changes;
	explanation->function_count = costs->list.count;
}

static void describe_runs(const struct own_tree *tree, struct explanation *explanation)
{
	const struct view *const *views = tree->pair->views;
	explanation->event = arena_strdup(&explanation->arena, views[SIDE_OLD]->event);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		explanation->tags[side] = arena_strdup(&explanation->arena, views[side]->run->tag);
	explanation->scaling = tree->pair->scaling;
	explanation->scaling.note_count = 0;
	explanation->scaling.notes = NULL;
	explanation->scaling.sizes_before = explanation->scaling.sizes_after = NULL;
	double change = explanation->scaling.total_change;
	double margin = total_change_margin(views[SIDE_OLD], views[SIDE_NEW]);
	explanation->total = (struct interval){change, change - margin, change + margin};
	explanation->scaled_total = (double)views[SIDE_NEW]->events * tree->weights[SIDE_NEW] -
				    (double)views[SIDE_OLD]->events * tree->weights[SIDE_OLD];
}

struct explanation *explanation_create(const struct run_pair *pair,
				       const struct explanation_options *options,
				       struct warnings *warnings)
{
	struct explanation *explanation = xcalloc(1, sizeof *explanation);
	CLEANUP(own_tree_free) struct own_tree tree;
	own_tree_init(pair, options->own, options->own_count, &tree);
	if (options->own_count && tree.ownership.everything)
		warnings_add(warnings,
			     "%s: --own names no sampled file or module, so all code counts as own",
			     options->own[0]);
	CLEANUP(edit_index_free) struct edit_index index;
	edit_index_init(&tree, &index);
	CLEANUP(function_costs_free) struct function_costs costs;
	function_costs_init(&tree, &index, &costs);

	suspects_find(&costs, &index);
	net_moved_cost(&costs, &index);
	join_by_cause(&costs);
	groups_judge(&costs);

	describe_runs(&tree, explanation);
	CLEANUP(executions_free) struct executions executions;
	executions_init(&tree, &executions);
	const struct describer describer = {&costs, &index, &executions, &options->selection,
					    &explanation->arena};
	list_findings(&describer, options, explanation);
	list_functions(&costs, explanation);
	explanation_add_notes(&tree, explanation);
	return explanation;
}

void explanation_destroy(struct explanation *explanation)
{
	if (!explanation)
		return;
	arena_free(&explanation->arena);
	free(explanation);
}

const struct function_change *explanation_function_change(const struct explanation *explanation,
							  const char *name)
{
	const struct function_change *found = NULL;
	for (size_t i = 0; i < explanation->function_count; i++) {
		const struct function_change *change = &explanation->functions[i];
		if (name_list_has(name, change->name) &&
		    (!found || fabs(change->alone) > fabs(found->alone)))
			found = change;
	}
	return found;
}
