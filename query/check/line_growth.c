/* How much each source line of the new run has grown, although its number may have changed. */
#include "query/check/line_growth.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/text.h"

/* The lines of one source function in one run. */
struct routine_lines {
	struct code_line *lines;
	size_t count, unedited;
	bool has_source;
};

static const char *outermost_name(const struct view_function *function)
{
	const struct frame *frame =
		function->function
			? function_site_at(function->function, function->function->address)
			: NULL;
	while (frame && frame->caller)
		frame = frame->caller;
	return frame ? frame->name : NULL;
}

static void find_renames(struct line_table *table)
{
	const struct ledger *ledger = table->ledger;
	for (size_t i = 0; i < ledger->functions.pairs->count; i++) {
		const struct pair_row *row = &ledger->functions.pairs->rows[i];
		if (row->status > PAIR_CHANGED)
			continue;
		uint32_t partner = row->members[SIDE_NEW][0];
		const char *old = outermost_name(
			&ledger->views[SIDE_OLD]->functions[row->members[SIDE_OLD][0]]);
		const char *new = outermost_name(&ledger->views[SIDE_NEW]->functions[partner]);
		if (old && new && !text_equal(old, new))
			map_put(&table->renames, hash_text(old), partner);
	}
}

static struct code_line line_of(const struct line_table *table, enum side side,
				const struct frame *frame)
{
	uint64_t routine = hash_text(frame->name ? frame->name : "");
	uint32_t renamed = side == SIDE_OLD ? map_get(&table->renames, routine) : NO_INDEX;
	if (renamed != NO_INDEX)
		routine = hash_text(
			outermost_name(&table->ledger->views[SIDE_NEW]->functions[renamed]));
	/* Lines of an included body are numbered apart from the function's own. */
	if (!frame->first_line && frame->file)
		routine = hash_mix(routine, hash_text(path_base_name(frame->file)));
	return (struct code_line){.frame = frame, .routine = routine};
}

static int compare_lines(const void *left, const void *right)
{
	const struct code_line *a = left, *b = right;
	return a->routine != b->routine ? COMPARE(a->routine, b->routine)
					: COMPARE(a->frame->line, b->frame->line);
}

static void add_line(struct line_table *table, enum side side, struct map *index,
		     const struct module *module, const struct frame *frame, double cost)
{
	for (; frame; frame = frame->caller) {
		struct code_line line = line_of(table, side, frame);
		line.module = module;
		uint32_t count = (uint32_t)table->lines[side].count;
		uint32_t at = map_get_or_put(index, hash_mix(line.routine, frame->line), count);
		if (at >= count)
			vec_push(&table->lines[side], line);
		table->lines[side].items[at].cost += cost;
		cost = 0; /* the samples are the innermost frame's alone */
	}
}

static void list_lines(struct line_table *table, enum side side)
{
	const struct view *view = table->ledger->views[side];
	CLEANUP(map_free) struct map index = {0};
	for (size_t i = 0; i < view->spot_count; i++) {
		const struct view_spot *spot = &view->spots[i];
		add_line(table, side, &index, spot->module,
			 function_site_at(spot->function, spot->spot.at.address),
			 table->ledger->weights[side] * (double)spot->spot.events);
	}
	for (size_t i = 0; i < view->run->module_count; i++) {
		const struct module *module = &view->run->modules[i];
		for (size_t j = 0; j < module->function_count; j++)
			for (size_t row = 0; row < module->functions[j].row_count; row++)
				add_line(table, side, &index, module,
					 module->functions[j].rows[row].site, 0);
	}
	vec_sort(&table->lines[side], compare_lines);
}

/* Of several votes on one line, the smallest shift within the function wins. */
static void pair_frames(struct line_table *table, const struct frame *old, const struct frame *new)
{
	for (; old && new; old = old->caller, new = new->caller) {
		uint64_t routine = line_of(table, SIDE_NEW, new).routine;
		if (line_of(table, SIDE_OLD, old).routine != routine)
			return;
		uint64_t key = hash_mix(routine, new->line);
		int64_t unshifted = (int64_t) new->line - new->first_line + old->first_line;
		uint32_t known = map_get(&table->old_numbers, key);
		if (old->line != NO_INDEX &&
		    (known == NO_INDEX ||
		     imaxabs(old->line - unshifted) < imaxabs(known - unshifted)))
			map_put(&table->old_numbers, key, old->line);
	}
}

/* Chains that pair range for range show which line became which, even without source. */
static void learn_from_chains(struct line_table *table)
{
	const struct pair_rows *pairs = table->ledger->chains.pairs;
	const struct view *old = table->ledger->views[SIDE_OLD],
			  *new = table->ledger->views[SIDE_NEW];
	for (size_t i = 0; pairs && i < pairs->count; i++) {
		const struct pair_row *row = &pairs->rows[i];
		if (row->status > PAIR_MOVED || row->member_count[SIDE_OLD] != 1 ||
		    row->member_count[SIDE_NEW] != 1)
			continue;
		const struct view_path *before = old->chains[row->members[SIDE_OLD][0]].paths;
		const struct view_path *after = new->chains[row->members[SIDE_NEW][0]].paths;
		for (size_t j = 0;
		     before->block_count == after->block_count && j < after->block_count; j++) {
			const struct view_block *was = &old->blocks[before->blocks[j]];
			const struct view_block *is = &new->blocks[after->blocks[j]];
			if (was->range.kind == is->range.kind && is->range.kind != BRANCH_JUMP)
				pair_frames(table, was->end_site, is->end_site);
		}
	}
}

static const uint32_t *text_hash(const struct code_line *line)
{
	const struct source_file *source =
		line->frame->file ? module_source(line->module, line->frame->file) : NULL;
	uint32_t number = line->frame->line;
	return source && number && number <= source->line_count ? &source->line_hashes[number - 1]
								: NULL;
}

static struct routine_lines list_routine(struct line_table *table, enum side side, uint64_t routine)
{
	struct code_line *all = table->lines[side].items;
	struct code_line key = {.routine = routine, .frame = &(struct frame){0}};
	size_t count = table->lines[side].count;
	size_t at = lower_bound(all, count, sizeof key, &key, compare_lines);
	struct routine_lines listing = {.lines = at < count ? &all[at] : NULL, .has_source = true};
	const struct edit_marks *marks = pairing_marks(table->pairing, side);
	for (; at < count && all[at].routine == routine; at++) {
		struct code_line *line = &all[at];
		line->edited = marks && line->frame->file &&
			       marks->is_edited(marks->context, line->module, line->frame->file,
						line->frame->line);
		listing.count++;
		listing.unedited += !line->edited;
		listing.has_source &= text_hash(line) != NULL;
	}
	return listing;
}

/* What tells the lines of a function apart in both runs, from the best to the worst. */
enum line_key { KEY_TEXT, KEY_RANK, KEY_NUMBER };

/*
 * Maps each unedited line's key to its index, and returns the cost of the edited lines. A line's
 * old number is `shift` less than its own, until `old_numbers`, which may be NULL, knows better.
 */
static double index_listing(const struct routine_lines *listing, enum line_key by,
			    const struct map *old_numbers, int64_t shift, uint64_t *keys,
			    struct map *index)
{
	double edited = 0;
	for (uint32_t i = 0; i < listing->count; i++) {
		struct code_line *line = &listing->lines[i];
		line->settled = true;
		line->key = line->routine;
		uint32_t was = old_numbers ? map_get(old_numbers,
						     hash_mix(line->routine, line->frame->line))
					   : NO_INDEX;
		if (was != NO_INDEX)
			shift = (int64_t)line->frame->line - was;
		if (line->edited) {
			edited += line->cost;
			continue;
		}
		keys[i] = by == KEY_TEXT   ? *text_hash(line)
			  : by == KEY_RANK ? index->count
					   : (uint64_t)(line->frame->line - shift);
		/* Lines with the same text go by their order. */
		while (map_get_or_put(index, keys[i], i) != i)
			keys[i] += (uint64_t)1 << 32;
		line->key = hash_mix(line->routine, keys[i]);
	}
	return edited;
}

static void settle_routine(struct line_table *table, uint64_t routine)
{
	struct routine_lines old = list_routine(table, SIDE_OLD, routine);
	struct routine_lines new = list_routine(table, SIDE_NEW, routine);
	enum line_key by = old.has_source && new.has_source ? KEY_TEXT
			   : old.unedited == new.unedited   ? KEY_RANK
							    : KEY_NUMBER;
	AUTO_FREE uint64_t *keys = xcalloc(MAX(old.count, new.count), sizeof *keys);
	CLEANUP(map_free) struct map old_index = {0};
	CLEANUP(map_free) struct map new_index = {0};
	double old_edited = index_listing(&old, by, NULL, 0, keys, &old_index);
	int64_t shift = old.count && new.count ? (int64_t) new.lines->frame->first_line -
							 old.lines->frame->first_line
					       : 0;
	double new_edited = index_listing(&new, by, &table->old_numbers, shift, keys, &new_index);
	for (size_t i = 0; i < new.count; i++) {
		struct code_line *line = &new.lines[i];
		uint32_t partner = line->edited ? NO_INDEX : map_get(&old_index, keys[i]);
		line->growth = line->cost - (partner < old.count ? old.lines[partner].cost : 0);
		/* Which edited line became which is not known, so they share what theirs cost. */
		if (line->edited && new_edited > 0)
			line->growth -= old_edited * line->cost / new_edited;
	}
}

const struct code_line *line_table_find(struct line_table *table, enum side side,
					const struct frame *frame)
{
	if (!frame || !frame->line || !frame->file)
		return NULL;
	if (!table->is_built) {
		find_renames(table);
		learn_from_chains(table);
		list_lines(table, SIDE_OLD);
		list_lines(table, SIDE_NEW);
		table->is_built = true;
	}
	struct code_line key = line_of(table, side, frame);
	const struct code_line *all = table->lines[side].items;
	size_t at = lower_bound(all, table->lines[side].count, sizeof key, &key, compare_lines);
	if (at == table->lines[side].count || compare_lines(&all[at], &key))
		return NULL;
	if (!all[at].settled)
		settle_routine(table, key.routine);
	return &all[at];
}

void line_table_free(struct line_table *table)
{
	vec_free(&table->lines[SIDE_OLD]);
	vec_free(&table->lines[SIDE_NEW]);
	map_free(&table->renames);
	map_free(&table->old_numbers);
	source_text_free(&table->text);
}
