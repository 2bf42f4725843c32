/* A path's lines are those of all its instructions, with the lines that they were inlined at. */
#include "query/pair/edits.h"

#include <string.h>

#include "query/view/names.h"

/* A line on the current row's path, in a source function that has edits. */
struct passed_line {
	struct module_pair *pair;
	enum side side;
	uint32_t line;
};

struct edit_finder {
	struct position_map *positions;
	VEC(const char *) named;				  /* by --changed-func */
	bool *block_may_matter[SIDE_COUNT];			  /* made on first use */
	uint32_t *first_spot[SIDE_COUNT], *next_spot[SIDE_COUNT]; /* made on first use */
	VEC(struct passed_line) passed;
	struct map is_passed;
	bool passes_named;
	bool idle; /* nothing can be found */
	struct edit_marks marks[SIDE_COUNT];
	bool is_marked[SIDE_COUNT];
	struct arena arena;
};

static struct error *check_name(const struct position_map *positions, const char *name)
{
	const struct run *runs[] = {positions->views[SIDE_OLD]->run,
				    positions->views[SIDE_NEW]->run};
	struct suggestion suggestion = {.typed = name};
	for (enum side side = 0; side < SIDE_COUNT; side++)
		for (size_t i = 0; i < runs[side]->module_count; i++)
			if (module_find_function(&runs[side]->modules[i], &suggestion))
				return NULL;
	if (suggestion.best)
		return error_new("%s: no such function was sampled in %s or %s; did you mean "
				 "--changed-func %s?",
				 name, runs[SIDE_OLD]->tag, runs[SIDE_NEW]->tag, suggestion.best);
	return error_new("%s: no such function was sampled in %s or %s; give --changed-func a name "
			 "from `hsdb report --functions`",
			 name, runs[SIDE_OLD]->tag, runs[SIDE_NEW]->tag);
}

struct error *edit_finder_create(struct position_map *positions, const char *const *functions,
				 size_t function_count, struct edit_finder **ret)
{
	for (size_t i = 0; i < function_count; i++)
		TRY(check_name(positions, functions[i]));
	struct edit_finder *finder = *ret = xcalloc(1, sizeof *finder);
	finder->positions = positions;
	finder->idle = !function_count;
	vec_for_each(pair, &positions->pairs.all)
		finder->idle = finder->idle && !module_pair_may_have_edits(pair);
	for (size_t i = 0; i < function_count; i++)
		vec_push(&finder->named, arena_strdup(&finder->arena, functions[i]));
	return NULL;
}

void edit_finder_destroy(struct edit_finder *finder)
{
	if (!finder)
		return;
	vec_free(&finder->named);
	vec_free(&finder->passed);
	map_free(&finder->is_passed);
	edit_marks_free(&finder->marks[SIDE_OLD]);
	edit_marks_free(&finder->marks[SIDE_NEW]);
	arena_free(&finder->arena);
	free(finder);
}

static bool symbol_is_named(const struct edit_finder *finder, const struct function *function)
{
	vec_for_each(name, &finder->named)
		if (function_is_called(function, *name))
			return true;
	return false;
}

static bool is_named(const struct edit_finder *finder, const struct source_function *function)
{
	vec_for_each(name, &finder->named)
		if (name_matches(*name, function->name) || name_matches(*name, function->display))
			return true;
	return function->compiled_form && symbol_is_named(finder, function->compiled_form);
}

static uint64_t passed_key(const struct edit_finder *finder, const struct passed_line *passed)
{
	uint64_t pair = (uint64_t)(passed->pair - finder->positions->pairs.all.items);
	return (pair * SIDE_COUNT + passed->side) << 32 | passed->line;
}

/* Returns whether the line is in a source function that has edits or is named. */
static bool add_line(struct edit_finder *finder, struct region region, uint32_t line)
{
	const struct source_index *index = &region.pair->indexes[region.side];
	const struct source_function *function =
		&index->functions.items[index->lines.items[line].function];
	const bool named = is_named(finder, function);
	finder->passes_named = finder->passes_named || named;
	if (!function->has_edits)
		return named;
	struct passed_line passed = {region.pair, region.side, line};
	if (map_add_key(&finder->is_passed, passed_key(finder, &passed)))
		vec_push(&finder->passed, passed);
	return true;
}

/* The same for a row's line, and those that it was inlined at. */
static bool add_row(struct edit_finder *finder, struct region region, size_t row)
{
	const struct frame *frame = region.compiled->function->rows[row].site;
	if (!frame)
		return false;
	const struct source_index *index = &region.pair->indexes[region.side];
	bool matters = add_line(finder, region, region.compiled->row_lines[row]);
	while ((frame = frame->caller))
		matters = add_line(finder, region, source_index_line_of(index, frame)) || matters;
	return matters;
}

static bool add_code(struct edit_finder *finder, enum side side, uint32_t module,
		     const struct function *function, uint64_t start, uint64_t last)
{
	if (!function ||
	    (!finder->named.count && !module_pair_may_have_edits(module_pairs_find(
					     &finder->positions->pairs, side, module))))
		return false;
	bool matters = symbol_is_named(finder, function);
	finder->passes_named = finder->passes_named || matters;
	struct region region = region_of(finder->positions, side, module, function);
	if (!region.compiled || !region.compiled->row_lines)
		return matters;
	struct stretches rows = region_stretches(region, MAX(start, function->address), last);
	for (size_t i = rows.begin; i < rows.end; i++)
		matters = add_row(finder, region, i) || matters;
	return matters;
}

static void start_row(struct edit_finder *finder)
{
	map_clear(&finder->is_passed);
	finder->passed.count = 0;
	finder->passes_named = false;
}

/* Looks at each function once, as a row of its own, so that paths pass over the unedited ones. */
static void flag_blocks(struct edit_finder *finder, enum side side)
{
	const struct view *view = finder->positions->views[side];
	bool *may_matter = finder->block_may_matter[side] =
		ARENA_NEW(&finder->arena, bool, view->block_count);
	bool matters = false;
	for (size_t i = 0; i < view->block_count; i++) {
		const struct view_block *block = &view->blocks[i];
		if (!i || block->function != block[-1].function)
			matters = add_code(finder, side, block->range.start.module, block->function,
					   0, UINT64_MAX);
		may_matter[i] = matters || block->end_function != block->function;
	}
	start_row(finder);
}

static bool add_block(struct edit_finder *finder, enum side side, const struct view_block *block)
{
	const struct range *range = &block->range;
	bool matters = add_code(finder, side, range->start.module, block->function,
				range->start.address, range->end);
	return (block->end_function != block->function &&
		add_code(finder, side, range->start.module, block->end_function,
			 range->start.address, range->end)) ||
	       matters;
}

void edit_finder_add_path(struct edit_finder *finder, enum side side, const struct view_path *path)
{
	if (finder->idle)
		return;
	if (!finder->block_may_matter[side]) {
		flag_blocks(finder, SIDE_OLD);
		flag_blocks(finder, SIDE_NEW);
	}
	bool *may_matter = finder->block_may_matter[side];
	for (const uint32_t *at = path->blocks; at < path->blocks + path->block_count; at++)
		if (may_matter[*at])
			may_matter[*at] = add_block(finder, side,
						    &finder->positions->views[side]->blocks[*at]);
}

/* Lists, for each function of a view, its spots that are each the first of some code. */
static void list_first_spots(struct edit_finder *finder, enum side side)
{
	const struct view *view = finder->positions->views[side];
	uint32_t *first = finder->first_spot[side] =
		ARENA_NEW(&finder->arena, uint32_t, view->function_count);
	uint32_t *next = finder->next_spot[side] =
		ARENA_NEW(&finder->arena, uint32_t, view->spot_count);
	memset(first, 0xff, view->function_count * sizeof *first);
	for (uint32_t i = 0; i < view->spot_count; i++) {
		const struct view_spot *spot = &view->spots[i];
		if (spot->function && (!i || spot[-1].function != spot->function)) {
			next[i] = first[spot->row];
			first[spot->row] = i;
		}
	}
}

/* Static functions of one name are one function of a view. */
void edit_finder_add_function(struct edit_finder *finder, enum side side, uint32_t function)
{
	const struct view *view = finder->positions->views[side];
	if (finder->idle || !view->functions[function].symbol)
		return;
	if (!finder->first_spot[side])
		list_first_spots(finder, side);
	for (uint32_t i = finder->first_spot[side][function]; i != NO_INDEX;
	     i = finder->next_spot[side][i])
		add_code(finder, side, view->spots[i].spot.at.module, view->spots[i].function, 0,
			 UINT64_MAX);
}

static struct edited_line describe(const struct passed_line *passed,
				   const struct source_function *function, uint32_t number)
{
	struct compared_file *file = pair_file(passed->pair, passed->side, function->file);
	return (struct edited_line){
		.side = passed->side,
		.function = function->display,
		.file = file->path,
		.line = number,
		.text = compared_file_line(file, number, TEXT_AS_WRITTEN),
	};
}

static int compare_lines(const struct edited_line *a, const struct edited_line *b)
{
	int order = a->side != b->side ? COMPARE(a->side, b->side) : strcmp(a->file, b->file);
	return order ? order : COMPARE(a->line, b->line);
}

static int compare_edits(const void *left, const void *right)
{
	const struct edited_line *a = left, *b = right;
	int order = compare_lines(a, b);
	return order ? order : strcmp(a->function, b->function);
}

static int compare_quiet_to_number(const void *quiet, const void *number)
{
	return COMPARE(((const struct quiet_edit *)quiet)->number, *(const uint32_t *)number);
}

void edit_finder_finish_row(struct edit_finder *finder, struct pair_row *row)
{
	if (!finder->passed.count && !finder->passes_named)
		return;
	AUTO_FREE VEC(struct edited_line) edits = {0};
	vec_for_each(passed, &finder->passed) {
		const struct source_index *index = &passed->pair->indexes[passed->side];
		const struct indexed_line *line = &index->lines.items[passed->line];
		const struct source_function *function = &index->functions.items[line->function];
		if (line->edited)
			vec_push(&edits, describe(passed, function, line->number));
		/* A line without code is on the path if the lines on both sides of it are. */
		for (size_t i = lower_bound(function->quiet_edits, function->quiet_edit_count,
					    sizeof *function->quiet_edits, &line->number,
					    compare_quiet_to_number);
		     i < function->quiet_edit_count &&
		     function->quiet_edits[i].above == passed->line;
		     i++) {
			const struct quiet_edit *quiet = &function->quiet_edits[i];
			struct passed_line below = {passed->pair, passed->side, quiet->below};
			if (map_get(&finder->is_passed, passed_key(finder, &below)) != NO_INDEX)
				vec_push(&edits, describe(passed, function, quiet->number));
		}
	}
	vec_sort(&edits, compare_edits);
	size_t count = 0;
	for (size_t i = 0; i < edits.count; i++)
		if (!count || compare_lines(&edits.items[count - 1], &edits.items[i]))
			edits.items[count++] = edits.items[i];
	if (count) {
		row->edits = arena_copy(&finder->arena, edits.items, count, sizeof *edits.items);
		row->edit_count = count;
	}
	if (count || finder->passes_named)
		row->status = PAIR_CHANGED;
	start_row(finder);
}

static void mark_function(struct edit_finder *finder, struct module_pair *pair, enum side side,
			  uint32_t id)
{
	const struct source_index *index = &pair->indexes[side];
	const struct source_function *function = &index->functions.items[id];
	const char *file = index->files.items[function->file].path;
	bool named = is_named(finder, function);

	for (uint32_t i = 0; i < function->line_count; i++) {
		const struct indexed_line *line = function_line(index, function, i);
		if (named || line->edited)
			edit_marks_add(&finder->marks[side], index->module, file, line->number);
	}
	for (uint32_t i = 0; i < function->quiet_edit_count; i++)
		edit_marks_add(&finder->marks[side], index->module, file,
			       function->quiet_edits[i].number);
}

const struct edit_marks *edit_finder_marks(struct edit_finder *finder, enum side side)
{
	if (finder->is_marked[side])
		return &finder->marks[side];
	vec_for_each(pair, &finder->positions->pairs.all) {
		if (!finder->named.count && !module_pair_may_have_edits(pair))
			continue;
		module_pair_open(pair);
		for (uint32_t i = 0; i < pair->indexes[side].functions.count; i++)
			mark_function(finder, pair, side, i);
	}
	finder->is_marked[side] = true;
	return &finder->marks[side];
}
