/* Tells whether a line's cost changed because it runs more often, or because it runs slower. */
#include "query/findings/executions.h"

#include <math.h>

#include "base/hash.h"
#include "query/stats/scaling.h"

/* The logarithm of a ratio beyond which the smaller cost is as good as none. */
#define LARGE_CHANGE 2

struct execution_count {
	double executions; /* scaled as costs are */
	double samples;	   /* that they were counted from */
};

static uint64_t key_of(enum side side, const struct function *host, uint32_t number)
{
	return hash_mix(hash_mix(0, (uintptr_t)host), (uint64_t)side << 32 | number);
}

void executions_init(const struct own_tree *tree, struct executions *ret)
{
	*ret = (struct executions){.tree = tree};
	CLEANUP(map_free) struct map seen = {0};
	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		const struct own_node *node = &tree->nodes.items[i];
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
			const struct function *host = node->sites[side].function;
			if (host && map_add_key(&seen, key_of(side, host, node->at.function)))
				multimap_add(&ret->hosts[side], node->at.function, i);
		}
	}
}

void executions_free(struct executions *executions)
{
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		multimap_free(&executions->hosts[side]);
	vec_free(&executions->counts);
	map_free(&executions->of_line);
}

static struct execution_count *count_at(struct executions *executions, uint64_t key)
{
	uint32_t index =
		map_get_or_put(&executions->of_line, key, (uint32_t)executions->counts.count);
	vec_extend_to(&executions->counts, (size_t)index + 1);
	return &executions->counts.items[index];
}

/* A line has the count of its busiest instruction, with the code that is inlined there. */
static void raise_lines(struct executions *executions, enum side side, struct site site,
			struct execution_count count)
{
	for (; site.frame; site.frame = site.frame->caller) {
		uint32_t line = source_map_locate(executions->tree->map, side, site.module,
						  site.function, site.frame)
					.line;
		struct execution_count *most =
			count_at(executions, key_of(side, site.function, line));
		if (count.executions > most->executions)
			*most = count;
	}
}

static void count_lines(struct executions *executions, enum side side, const struct site *host)
{
	/* The key without a line marks the function as counted. */
	uint64_t mark = key_of(side, host->function, NO_INDEX);
	if (map_get(&executions->of_line, mark) != NO_INDEX)
		return;
	count_at(executions, mark);
	const struct own_tree *tree = executions->tree;
	const struct view *view = tree->pair->views[side];
	const struct function *function = host->function;
	const struct location start = {(uint32_t)(host->module - view->run->modules),
				       function->address};
	/* For each row, the ranges that reach its start, and those that start inside it. */
	AUTO_FREE struct execution_count *counts = xcalloc(2 * function->row_count, sizeof *counts);
	for (size_t i = view_blocks_from(view, start);
	     i < view->block_count && view->blocks[i].function == function; i++) {
		const struct view_block *block = &view->blocks[i];
		double times = amount_executions(view, &block->amount);
		for (size_t row = function_row_index(function, block->range.start.address);
		     !isnan(times) && row < function->row_count &&
		     function->address + function->rows[row].offset <= block->range.end;
		     row++) {
			bool inside = function->address + function->rows[row].offset <
				      block->range.start.address;
			counts[2 * row + inside].executions += times * tree->weights[side];
			counts[2 * row + inside].samples += block->amount.samples;
		}
	}
	for (size_t i = 0; i < 2 * function->row_count; i++) {
		struct site site = {host->module, function, .frame = function->rows[i / 2].site};
		if (counts[i].executions > 0)
			raise_lines(executions, side, site, counts[i]);
	}
}

static struct execution_count count_executions(struct executions *executions, enum side side,
					       struct source_position line)
{
	struct execution_count sum = {0};
	multimap_for_each(node, &executions->hosts[side], line.function) {
		const struct site *host = &executions->tree->nodes.items[node->value].sites[side];
		count_lines(executions, side, host);
		struct execution_count count =
			*count_at(executions, key_of(side, host->function, line.line));
		sum.executions += count.executions;
		sum.samples += count.samples;
	}
	return sum;
}

enum verdict_kind line_verdict(struct executions *executions, struct source_position line,
			       double before, double after, enum verdict_kind otherwise)
{
	const struct own_tree *tree = executions->tree;
	const struct view *const *views = tree->pair->views;
	const struct mapped_function *function = source_map_function(tree->map, line.function);
	struct execution_count counts[SIDE_COUNT];
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		if (!views[side]->counts_cycles || !views[side]->has_cycles ||
		    function->sides[side].presence == PRESENCE_LACKED)
			return otherwise;
		counts[side] = count_executions(executions, side, line);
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
