/* What the formats that hold call stacks share. */
#include "query/export/stacks.h"

#include <math.h>

#include "query/print/run_wording.h"

/* What rounding takes from one value goes to the next, so that their sum stays right. */
static double round_in_turn(double value, double *rest)
{
	double rounded = fmax(rint(value + *rest), 0);
	*rest += value - rounded;
	return rounded;
}

static void round_costs(struct cost_tree *tree, enum side side, double factor)
{
	AUTO_FREE double *event_rests = xcalloc(tree->functions.count, sizeof *event_rests);
	AUTO_FREE double *sample_rests = xcalloc(tree->functions.count, sizeof *sample_rests);
	vec_for_each(node, &tree->nodes) {
		if (node->events[side] <= 0)
			continue;
		node->events[side] =
			round_in_turn(node->events[side] * factor, &event_rests[node->function]);
		node->samples[side] =
			round_in_turn(node->samples[side] * factor, &sample_rests[node->function]);
	}
}

static void warn_of_callers(const struct view *view, enum caller_source source,
			    struct warnings *warnings)
{
	if (callers_note(source))
		warnings_add(warnings, "%s: %s", view->run->tag, callers_note(source));
}

void export_stacks(const struct export_request *request, struct cost_tree *ret)
{
	const struct run_pair *pair = request->pair;
	if (pair) {
		cost_tree_of_pair(pair->views, pair->pairing, &request->selection, ret);
		round_costs(ret, SIDE_OLD, 1 / (double)pair->views[SIDE_OLD]->recording_count);
		round_costs(ret, SIDE_NEW,
			    pair->scaling.factor / (double)request->view->recording_count);
		warn_of_callers(pair->views[SIDE_OLD], ret->sources[SIDE_OLD], request->warnings);
	} else {
		cost_tree_of_run(request->view, &request->selection, ret);
		round_costs(ret, SIDE_NEW, 1);
	}
	warn_of_callers(request->view, ret->sources[SIDE_NEW], request->warnings);
}
