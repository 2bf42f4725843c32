/* The rows of a comparison of blocks, with the figures and the functions that its views need. */
#include "query/diff/block_rows.h"

#include <math.h>

#include "base/text.h"

struct ranked_row {
	struct comparison_row *row;
	struct block_owner owner;
	double cycles_change;
	size_t position; /* before sorting */
};

struct block_side block_side_of(const struct comparison *comparison,
				const struct comparison_row *row, size_t run)
{
	const struct members *members = &row->cells[run].members;
	const struct view_block *blocks = comparison->views[run]->blocks;
	struct block_side side = {.amount = &members->amount, .sampled_cycles = NAN};
	for (size_t i = 0; i < members->count; i++) {
		const struct view_block *block = &blocks[members->indices[i]];
		if (!side.block)
			side.block = block;
		if (isnan(side.sampled_cycles))
			side.sampled_cycles = block->sampled_cycles;
		else if (!isnan(block->sampled_cycles))
			side.sampled_cycles += block->sampled_cycles;
		for (size_t bucket = 0; bucket < CYCLE_BUCKETS; bucket++)
			side.histogram[bucket] += block->range.histogram[bucket];
	}
	return side;
}

static int compare_function_to_owner(const void *item, const void *key)
{
	const struct view_function *function = item;
	const struct block_owner *owner = key;
	int order = text_compare(function->dso, owner->dso);
	return order ? order : text_compare(function->symbol, owner->symbol);
}

static struct block_owner owner_of_block(const struct view *view, const struct view_block *block)
{
	const struct function *function = block->function;
	struct block_owner owner = {block->module->name, NULL, "[unknown]", 0};
	if (function && function->symbol) {
		owner.symbol = function->symbol;
		owner.display = function->display;
	}
	size_t at = lower_bound(view->functions, view->function_count, sizeof *view->functions,
				&owner, compare_function_to_owner);
	if (at < view->function_count && !compare_function_to_owner(&view->functions[at], &owner))
		owner.hits = view->functions[at].amount.hits;
	return owner;
}

double block_function_hits(const struct view *view, const struct view_block *block)
{
	return owner_of_block(view, block).hits;
}

struct block_owner block_owner_of(const struct comparison *comparison,
				  const struct comparison_row *row)
{
	size_t run = 0;
	while (run + 1 < comparison->run_count && !row->cells[run].members.count)
		run++;
	const struct view *view = comparison->views[run];
	const struct view_block *block = &view->blocks[row->cells[run].members.indices[0]];
	/* A function's new blocks belong with its old ones, so the earliest run's hits count. */
	struct block_owner owner = owner_of_block(comparison->views[0], block);
	for (run = 1; run < comparison->run_count && owner.hits == 0; run++)
		owner.hits = block_function_hits(comparison->views[run], block);
	return owner;
}

static int compare_owners(const struct block_owner *left, const struct block_owner *right)
{
	int order = COMPARE(right->hits, left->hits);
	if (!order)
		order = text_compare(left->dso, right->dso);
	return order ? order : text_compare(left->symbol, right->symbol);
}

bool block_owners_equal(const struct block_owner *left, const struct block_owner *right)
{
	return compare_owners(left, right) == 0;
}

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked_row *one = left, *other = right;
	int order = compare_owners(&one->owner, &other->owner);
	order = order ? order : COMPARE(other->cycles_change, one->cycles_change);
	return order ? order : COMPARE(one->position, other->position);
}

static double largest_cycles_change(const struct comparison *comparison,
				    const struct comparison_row *row)
{
	/* fmax() passes over NAN, so a row with no change to show stays behind an unchanged one. */
	double change = -1;
	for (size_t run = 1; run < comparison->run_count; run++)
		change = fmax(change, fabs(diff_cycles_change(&row->cells[0].members.amount,
							      &row->cells[run].members.amount)));
	return change;
}

void block_rows_group(const struct comparison *comparison, row_vec *rows)
{
	AUTO_FREE struct ranked_row *ranked = xcalloc(rows->count, sizeof *ranked);
	for (size_t i = 0; i < rows->count; i++) {
		struct comparison_row *row = rows->items[i];
		ranked[i] = (struct ranked_row){row, block_owner_of(comparison, row),
						largest_cycles_change(comparison, row), i};
	}
	sort_array(ranked, rows->count, sizeof *ranked, compare_ranked);
	for (size_t i = 0; i < rows->count; i++)
		rows->items[i] = ranked[i].row;
}
