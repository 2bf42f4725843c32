/* Tells whether a line's cost changed because it runs more often, or because it runs slower. */
#include "query/findings/executions.h"

#include <math.h>

#include "query/findings/sums.h"
#include "query/stats/scaling.h"

/* The logarithm of a ratio beyond which the smaller cost is as good as none. */
#define LARGE_CHANGE 2

struct execution_count {
	double executions; /* scaled as costs are */
	double samples;	   /* that they were counted from */
};

static bool is_on_line(const struct own_tree *tree, enum side side, struct site site,
		       struct source_position line)
{
	for (; site.frame; site.frame = site.frame->caller)
		if (source_map_locate(tree->map, side, site.module, site.function, site.frame)
			    .line == line.line)
			return true;
	return false;
}

/* Those of the line's busiest instruction in one compiled function. */
static struct execution_count count_in_function(const struct own_tree *tree, enum side side,
						const struct site *host,
						struct source_position line)
{
	const struct view *view = tree->pair->views[side];
	const struct function *function = host->function;
	const struct location start = {(uint32_t)(host->module - view->run->modules),
				       function->address};
	/* For each row, the ranges that reach its start, and those that start inside it. */
	AUTO_FREE struct execution_count *counts = xcalloc(2 * function->row_count, sizeof *counts);
	for (size_t i = view_blocks_from(view, start);
	     i < view->block_count && view->blocks[i].function == function; i++) {
		const struct view_block *block = &view->blocks[i];
		double executions = amount_executions(view, &block->amount);
		for (size_t row = function_row_index(function, block->range.start.address);
		     !isnan(executions) && row < function->row_count &&
		     function->address + function->rows[row].offset <= block->range.end;
		     row++) {
			bool inside = function->address + function->rows[row].offset <
				      block->range.start.address;
			counts[2 * row + inside].executions += executions * tree->weights[side];
			counts[2 * row + inside].samples += block->amount.samples;
		}
	}
	struct execution_count most = {0};
	for (size_t i = 0; i < 2 * function->row_count; i++) {
		struct site site = {host->module, function, .frame = function->rows[i / 2].site};
		if (counts[i].executions > most.executions && is_on_line(tree, side, site, line))
			most = counts[i];
	}
	return most;
}

static struct execution_count count_executions(const struct own_tree *tree, enum side side,
					       struct source_position line)
{
	CLEANUP(map_free) struct map hosts = {0};
	struct execution_count sum = {0};
	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		const struct own_node *node = &tree->nodes.items[i];
		const struct site *site = &node->sites[side];
		if (node->at.function != line.function || !site->function ||
		    map_get_or_put(&hosts, (uintptr_t)site->function, i) != i)
			continue;
		struct execution_count count = count_in_function(tree, side, site, line);
		sum.executions += count.executions;
		sum.samples += count.samples;
	}
	return sum;
}

enum verdict_kind line_verdict(const struct own_tree *tree, struct source_position line,
			       double before, double after, enum verdict_kind otherwise)
{
	const struct view *const *views = tree->pair->views;
	const struct mapped_function *function = source_map_function(tree->map, line.function);
	struct execution_count counts[SIDE_COUNT];
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		if (!views[side]->counts_cycles || !views[side]->has_cycles ||
		    function->sides[side].presence == PRESENCE_LACKED)
			return otherwise;
		counts[side] = count_executions(tree, side, line);
	}
	bool grew = otherwise == VERDICT_HOTTER;
	enum verdict_kind by_count = grew ? VERDICT_MORE_OFTEN : VERDICT_LESS_OFTEN;
	enum verdict_kind by_cycles = grew ? VERDICT_SLOWER : VERDICT_FASTER;
	const struct execution_count *less = &counts[grew ? SIDE_OLD : SIDE_NEW];
	const struct execution_count *more = &counts[grew ? SIDE_NEW : SIDE_OLD];
	if (more->samples < MIN_TIMED_SIGHTINGS ||
	    !same_processor(views[SIDE_OLD], views[SIDE_NEW]))
		return otherwise;
	double whole = fabs(log(fmax(after, 0) / before)),
	       error = sqrt(1 / less->samples + 1 / more->samples);
	/* A new line makes its function slower. One that was there has begun to run. */
	if (less->executions <= 0 && whole >= LARGE_CHANGE)
		return function->edited ? by_cycles : by_count;
	if (less->executions <= 0)
		return otherwise;
	/* Cost is executions times cycles, so a change is put down to the larger factor. */
	double lead = log(more->executions / less->executions) - fmin(whole, LARGE_CHANGE) / 2;
	if (fabs(lead) < error)
		return otherwise;
	return lead > 0 ? by_count : by_cycles;
}
