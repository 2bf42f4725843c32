/* Runs the matching, and gives each row its status. */
#include "query/pair/pairing.h"

#include <string.h>

#include "base/hash.h"

#include "query/pair/edits.h"
#include "query/pair/rows.h"
#include "query/pair/shapes.h"
#include "query/pair/source_numbers.h"
#include "query/pair/source_tree.h"

struct pairing {
	struct position_map positions;
	struct trace_cache *traces;
	struct edit_finder *edits;
	struct source_map *source_map;		    /* made on first use */
	struct pair_rows chains, blocks, functions; /* `rows` is NULL until they are worked out */
	struct arena arena;
};

const char *pair_status_name(enum pair_status status)
{
	static const char *const names[] = {"same", "moved", "changed", "old_only", "new_only"};
	return names[status];
}

const struct edited_line *edited_lines_copy(const struct edited_line *lines, size_t count,
					    struct intern *texts)
{
	struct edited_line *copies = arena_copy(&texts->arena, lines, count, sizeof *copies);
	for (size_t i = 0; i < count; i++) {
		copies[i].function = intern_text(texts, lines[i].function);
		copies[i].file = intern_text(texts, lines[i].file);
		copies[i].text = intern_text(texts, lines[i].text);
	}
	return copies;
}

struct error *pairing_create(const struct view *before, const struct view *after,
			     const struct pairing_options *options, struct warnings *warnings,
			     struct pairing **ret)
{
	static const struct pairing_options defaults = {0};
	options = options ? options : &defaults;
	CLEANUP(pairing_destroyp) struct pairing *pairing = xcalloc(1, sizeof *pairing);
	position_map_init(before, after, &pairing->positions);
	vec_for_each(pair, &pairing->positions.pairs.all)
		pair->wants_lines = options->source_dirs[SIDE_OLD] ||
				    options->source_dirs[SIDE_NEW] ||
				    options->changed_function_count;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		if (options->source_dirs[side])
			TRY(source_tree_read(&pairing->positions.pairs, side,
					     options->source_dirs[side],
					     pairing->positions.views[side]->run->tag, warnings));
	TRY(edit_finder_create(&pairing->positions, options->changed_functions,
			       options->changed_function_count, &pairing->edits));
	pairing->traces = trace_cache_create(&pairing->positions);
	*ret = STEAL(pairing);
	return NULL;
}

void pairing_destroy(struct pairing *pairing)
{
	if (!pairing)
		return;
	trace_cache_destroy(pairing->traces);
	edit_finder_destroy(pairing->edits);
	source_map_destroy(pairing->source_map);
	position_map_free(&pairing->positions);
	arena_free(&pairing->arena);
	free(pairing);
}

/*
 * Adds up the operations of a path's code that has no lines: `exact` as they are laid out, else
 * without jumps and in any order.
 */
static uint64_t path_shape(struct position_map *positions, enum side side,
			   const struct view_path *path, bool exact)
{
	uint64_t sum = 0;
	for (uint32_t i = 0; i < path->block_count; i++) {
		const struct view_block *block = &positions->views[side]->blocks[path->blocks[i]];
		const struct range *range = &block->range;
		struct region region =
			region_of(positions, side, range->start.module, block->function);
		if (!region.compiled || region.compiled->row_lines || region.pair->identical ||
		    block->function->is_plt)
			continue;
		if (exact) {
			sum = hash_mix(sum, shape_between(region.pair, block->function,
							  range->start.address, range->end));
			continue;
		}
		struct stretches blocks =
			region_stretches(region, range->start.address, range->end);
		for (size_t k = blocks.begin; k < blocks.end; k++)
			sum += block_shape(region.pair, region.compiled, k);
	}
	return sum;
}

/* Without lines, other instructions are all that can be seen of an edit. */
static bool shapes_differ(struct position_map *positions, const struct matcher *matcher,
			  const struct pair_row *row)
{
	const struct item *before = &matcher->items[SIDE_OLD][row->members[SIDE_OLD][0]];
	const struct item *after = &matcher->items[SIDE_NEW][row->members[SIDE_NEW][0]];
	if (!before->by_shape && !after->by_shape)
		return false;
	if (row->status == PAIR_SAME)
		return path_shape(positions, SIDE_OLD, before->paths, true) !=
		       path_shape(positions, SIDE_NEW, after->paths, true);
	uint64_t sums[SIDE_COUNT] = {0};
	for (enum side side = 0; side < SIDE_COUNT; side++)
		for (uint32_t i = 0; i < row->member_count[side]; i++)
			sums[side] += path_shape(positions, side,
						 matcher->items[side][row->members[side][i]].paths,
						 false);
	return sums[SIDE_OLD] != sums[SIDE_NEW];
}

/* What names an item: two that have the same are `same`, if nothing was edited. */
typedef uint64_t identity(const struct view *view, uint32_t index);

static void make_path_rows(struct pairing *pairing, const struct matcher *matcher,
			   identity *identity_of, struct pair_rows *result)
{
	struct position_map *positions = &pairing->positions;
	struct pair_row *rows = rows_of_groups(matcher, &pairing->arena, result);
	for (struct pair_row *row = rows; row < rows + result->count; row++) {
		if (row->status != PAIR_SAME)
			continue;
		if (identity_of(positions->views[SIDE_OLD], row->members[SIDE_OLD][0]) !=
		    identity_of(positions->views[SIDE_NEW], row->members[SIDE_NEW][0]))
			row->status = PAIR_MOVED;
		if (shapes_differ(positions, matcher, row))
			row->status = PAIR_CHANGED;
		for (enum side side = 0; side < SIDE_COUNT; side++) {
			for (uint32_t i = 0; i < row->member_count[side]; i++) {
				const struct item *item =
					&matcher->items[side][row->members[side][i]];
				for (size_t k = 0; k < item->path_count; k++)
					edit_finder_add_path(pairing->edits, side, &item->paths[k]);
			}
		}
		edit_finder_finish_row(pairing->edits, row);
	}
}

static uint64_t chain_identity(const struct view *view, uint32_t index)
{
	return view->chains[index].id;
}

const struct pair_rows *pairing_chains(struct pairing *pairing)
{
	if (!pairing->chains.rows) {
		CLEANUP(matcher_free) struct matcher matcher;
		match_chains(&pairing->positions, pairing->traces, &matcher);
		make_path_rows(pairing, &matcher, chain_identity, &pairing->chains);
	}
	return &pairing->chains;
}

static uint64_t block_identity(const struct view *view, uint32_t index)
{
	return range_identity(&view->blocks[index]);
}

const struct pair_rows *pairing_blocks(struct pairing *pairing)
{
	if (!pairing->blocks.rows) {
		CLEANUP(matcher_free) struct matcher matcher;
		match_ranges(&pairing->positions, pairing->traces, &matcher);
		make_path_rows(pairing, &matcher, block_identity, &pairing->blocks);
	}
	return &pairing->blocks;
}

static bool stems_are_equal(const char *left, const char *right)
{
	if (!left || !right)
		return left == right;
	size_t length = symbol_function_length(left);
	return length == symbol_function_length(right) && memcmp(left, right, length) == 0;
}

const struct pair_rows *pairing_functions(struct pairing *pairing)
{
	struct pair_rows *result = &pairing->functions;
	if (result->rows)
		return result;
	const struct view *const *views = pairing->positions.views;
	CLEANUP(matcher_free) struct matcher matcher;
	match_functions(&pairing->positions, &matcher);
	struct pair_row *rows = rows_of_groups(&matcher, &pairing->arena, result);
	for (struct pair_row *row = rows; row < rows + result->count; row++) {
		if (row->status != PAIR_SAME)
			continue;
		if (!stems_are_equal(views[SIDE_OLD]->functions[row->members[SIDE_OLD][0]].symbol,
				     views[SIDE_NEW]->functions[row->members[SIDE_NEW][0]].symbol))
			row->status = PAIR_MOVED;
		for (enum side side = 0; side < SIDE_COUNT; side++)
			for (uint32_t i = 0; i < row->member_count[side]; i++)
				edit_finder_add_function(pairing->edits, side,
							 row->members[side][i]);
		edit_finder_finish_row(pairing->edits, row);
	}
	return result;
}

const struct edit_marks *pairing_marks(struct pairing *pairing, enum side side)
{
	return edit_finder_marks(pairing->edits, side);
}

struct source_map *pairing_source_map(struct pairing *pairing)
{
	if (!pairing->source_map)
		pairing->source_map = source_map_create(&pairing->positions);
	return pairing->source_map;
}
