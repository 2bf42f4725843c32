/* The rows of a comparison of blocks, with the figures and the functions that its views need. */
#include "query/diff/block_rows.h"

#include <math.h>

#include "base/text.h"

enum { SORT_FIGURES = 4 };

struct ranked_row {
	const struct comparison_row *row;
	struct block_owner owner;     /* zeroed unless rows are grouped */
	double figures[SORT_FIGURES]; /* the larger goes first */
	size_t position;	      /* before sorting */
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
	for (size_t i = 0; i < SORT_FIGURES && !order; i++)
		order = COMPARE(other->figures[i], one->figures[i]);
	return order ? order : COMPARE(one->position, other->position);
}

static double or_zero(double value)
{
	return isnan(value) ? 0 : value;
}

static struct ranked_row rank_by_change(const struct comparison *comparison,
					const struct comparison_row *row)
{
	double first = 0, change = 0, sampled = 0, count = 0;
	for (size_t run = 0; run < comparison->run_count; run++) {
		double share = or_zero(block_side_of(comparison, row, run).sampled_cycles);
		first = run ? first : share;
		change = fmax(change, fabs(share - first));
		sampled = fmax(sampled, share);
		count = fmax(count, (double)row->cells[run].members.amount.count);
	}
	return (struct ranked_row){.figures = {fabs(row->change), change, sampled, count}};
}

static struct ranked_row rank_by_function(const struct comparison *comparison,
					  const struct comparison_row *row)
{
	/* fmax() passes over NAN, so a row with no change to show stays behind an unchanged one. */
	double change = -1;
	for (size_t run = 1; run < comparison->run_count; run++)
		change = fmax(change, fabs(diff_cycles_change(&row->cells[0].members.amount,
							      &row->cells[run].members.amount)));
	return (struct ranked_row){.owner = block_owner_of(comparison, row), .figures = {change}};
}

static void sort_rows(const struct comparison *comparison, row_vec *rows,
		      struct ranked_row (*rank)(const struct comparison *,
						const struct comparison_row *))
{
	AUTO_FREE struct ranked_row *ranked = xcalloc(rows->count, sizeof *ranked);
	for (size_t i = 0; i < rows->count; i++) {
		ranked[i] = rank(comparison, rows->items[i]);
		ranked[i].row = rows->items[i];
		ranked[i].position = i;
	}
	sort_array(ranked, rows->count, sizeof *ranked, compare_ranked);
	for (size_t i = 0; i < rows->count; i++)
		rows->items[i] = ranked[i].row;
}

void block_rows_sort(const struct comparison *comparison, row_vec *rows)
{
	sort_rows(comparison, rows, rank_by_change);
}

void block_rows_group(const struct comparison *comparison, row_vec *rows)
{
	sort_rows(comparison, rows, rank_by_function);
}
