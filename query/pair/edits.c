/* A path's lines are those of all its instructions, with the lines that they were inlined at. */
#include "query/pair/edits.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"

/* A line on the current row's path, in a source function that has edits. */
struct passed_line {
	struct module_pair *pair;
	enum side side;
	uint32_t line;
};

struct edit_finder {
	struct position_map *positions;
	struct map named; /* hash_text() of each name of --changed-func */
	enum answer *block_matters[SIDE_COUNT];
	VEC(struct passed_line) passed;
	struct map is_passed;
	bool passes_named;
	bool idle; /* nothing can be found */
	struct edit_marks marks[SIDE_COUNT];
	struct map marked[SIDE_COUNT];
	struct arena arena;
};

/* Calls `visit` with every name that a function of the run goes by, inlined ones too. */
static void for_each_name(const struct run *run, void (*visit)(void *, const char *), void *context)
{
	CLEANUP(map_free) struct map seen = {0};
	for (size_t m = 0; m < run->module_count; m++) {
		for (size_t f = 0; f < run->modules[m].function_count; f++) {
			const struct function *function = &run->modules[m].functions[f];
			visit(context, function->symbol);
			visit(context, function->display);
			for (size_t r = 0; r < function->row_count; r++) {
				for (const struct frame *frame = function->rows[r].site; frame;
				     frame = frame->caller) {
					uint32_t serial = (uint32_t)seen.count;
					if (map_get_or_put(&seen, (uintptr_t)frame->name, serial) !=
					    serial)
						continue;
					visit(context, frame->name);
					visit(context, frame->display);
				}
			}
		}
	}
}

struct changed_name_search {
	struct suggestion suggestion;
	bool found;
};

static void offer_name(void *context, const char *name)
{
	struct changed_name_search *search = context;
	if (!name || search->found)
		return;
	search->found = strcmp(name, search->suggestion.typed) == 0 ||
			name_hash(name) == hash_text(search->suggestion.typed);
	suggestion_offer(&search->suggestion, name);
}

static struct error *check_name(const struct position_map *positions, const char *name)
{
	const struct run *before = positions->views[SIDE_OLD]->run,
			 *after = positions->views[SIDE_NEW]->run;
	struct changed_name_search search = {.suggestion = {.typed = name}};
	for_each_name(before, offer_name, &search);
	if (!search.found)
		for_each_name(after, offer_name, &search);
	if (search.found)
		return NULL;
	if (search.suggestion.best)
		return error_new("%s: no such function was sampled in %s or %s; did you mean "
				 "--changed-func %s?",
				 name, before->tag, after->tag, search.suggestion.best);
	return error_new("%s: no such function was sampled in %s or %s; give --changed-func a name "
			 "from `hsdb report --functions`",
			 name, before->tag, after->tag);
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
		map_put(&finder->named, hash_text(functions[i]), 0);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		finder->block_matters[side] =
			ARENA_NEW(&finder->arena, enum answer, positions->views[side]->block_count);
	return NULL;
}

void edit_finder_destroy(struct edit_finder *finder)
{
	if (!finder)
		return;
	map_free(&finder->named);
	vec_free(&finder->passed);
	map_free(&finder->is_passed);
	map_free(&finder->marked[SIDE_OLD]);
	map_free(&finder->marked[SIDE_NEW]);
	arena_free(&finder->arena);
	free(finder);
}

static bool is_named(const struct edit_finder *finder, const char *name, const char *display)
{
	if (!finder->named.count || !name)
		return false;
	return map_get(&finder->named, hash_text(name)) != NO_INDEX ||
	       map_get(&finder->named, name_hash(name)) != NO_INDEX ||
	       (display && map_get(&finder->named, hash_text(display)) != NO_INDEX);
}

static uint64_t passed_key(const struct edit_finder *finder, const struct passed_line *passed)
{
	uint64_t pair = (uint64_t)(passed->pair - finder->positions->pairs.all.items);
	return (pair * SIDE_COUNT + passed->side) << 32 | passed->line;
}

/* Returns whether the frame or a caller is in a source function that has edits or is named. */
static bool add_frames(struct edit_finder *finder, struct region region, const struct frame *frame)
{
	const struct source_index *index = &region.pair->indexes[region.side];
	bool matters = false;
	for (; frame; frame = frame->caller) {
		struct passed_line passed = {region.pair, region.side,
					     source_index_line_of(index, frame)};
		uint32_t id = index->lines.items[passed.line].function;
		const struct source_function *function = &index->functions.items[id];
		if (is_named(finder, function->name, function->display))
			matters = finder->passes_named = true;

		if (!function->has_edits)
			continue;
		matters = true;
		uint32_t serial = (uint32_t)finder->passed.count;
		if (map_get_or_put(&finder->is_passed, passed_key(finder, &passed), serial) ==
		    serial)
			vec_push(&finder->passed, passed);
	}
	return matters;
}

static bool add_code(struct edit_finder *finder, enum side side, uint32_t module,
		     const struct function *function, uint64_t start, uint64_t last)
{
	if (!function ||
	    (!finder->named.count && !module_pair_may_have_edits(module_pairs_find(
					     &finder->positions->pairs, side, module))))
		return false;
	bool matters = is_named(finder, function->symbol, function->display);
	finder->passes_named = finder->passes_named || matters;
	struct region region = region_of(finder->positions, side, module, function);
	if (!region.compiled || !region.compiled->row_lines)
		return matters;
	struct stretches rows = region_stretches(region, MAX(start, function->address), last);
	for (size_t i = rows.begin; i < rows.end; i++)
		matters = add_frames(finder, region, function->rows[i].site) || matters;
	return matters;
}

void edit_finder_add_path(struct edit_finder *finder, enum side side, const struct view_path *path)
{
	for (uint32_t i = 0; i < path->block_count && !finder->idle; i++) {
		enum answer *known = &finder->block_matters[side][path->blocks[i]];
		if (*known == ANSWER_NO)
			continue;
		const struct view_block *block =
			&finder->positions->views[side]->blocks[path->blocks[i]];
		const struct range *range = &block->range;
		bool matters = add_code(finder, side, range->start.module, block->function,
					range->start.address, range->end);
		if (block->end_function != block->function &&
		    add_code(finder, side, range->start.module, block->end_function,
			     range->start.address, range->end))
			matters = true;
		*known = matters ? ANSWER_YES : ANSWER_NO;
	}
}

void edit_finder_add_function(struct edit_finder *finder, enum side side,
			      const struct view_function *function)
{
	uint32_t module =
		(uint32_t)(function->module - finder->positions->views[side]->run->modules);
	add_code(finder, side, module, function->function, 0, UINT64_MAX);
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

void edit_finder_finish_row(struct edit_finder *finder, struct pair_row *row)
{
	AUTO_FREE VEC(struct edited_line) edits = {0};
	vec_for_each(passed, &finder->passed) {
		const struct source_index *index = &passed->pair->indexes[passed->side];
		const struct indexed_line *line = &index->lines.items[passed->line];
		const struct source_function *function = &index->functions.items[line->function];
		if (line->edited)
			vec_push(&edits, describe(passed, function, line->number));
		/* A line without code is on the path if the lines on both sides of it are. */
		for (uint32_t i = 0; i < function->quiet_edit_count; i++) {
			const struct quiet_edit *quiet = &function->quiet_edits[i];
			struct passed_line below = {passed->pair, passed->side, quiet->below};
			if (quiet->above == passed->line &&
			    map_get(&finder->is_passed, passed_key(finder, &below)) != NO_INDEX)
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
	if (finder->passed.count)
		map_clear(&finder->is_passed);
	finder->passed.count = 0;
	finder->passes_named = false;
}

static uint64_t mark_key(const struct module *module, const char *file, uint32_t line)
{
	return hash_mix(hash_mix(hash_text(file), (uintptr_t)module), line);
}

static bool is_marked(const void *context, const struct module *module, const char *file,
		      uint32_t line)
{
	const struct map *marked = context;
	return marked->count && file && map_get(marked, mark_key(module, file, line)) != NO_INDEX;
}

static void mark_function(struct edit_finder *finder, struct module_pair *pair, enum side side,
			  uint32_t id)
{
	const struct source_index *index = &pair->indexes[side];
	const struct source_function *function = &index->functions.items[id];
	const char *file = index->files.items[function->file].path;
	bool named = is_named(finder, function->name, function->display);

	for (uint32_t i = 0; i < function->line_count; i++) {
		const struct indexed_line *line = function_line(index, function, i);
		if (named || line->edited)
			map_put(&finder->marked[side], mark_key(index->module, file, line->number),
				0);
	}
	for (uint32_t i = 0; i < function->quiet_edit_count; i++)
		map_put(&finder->marked[side],
			mark_key(index->module, file, function->quiet_edits[i].number), 0);
}

const struct edit_marks *edit_finder_marks(struct edit_finder *finder, enum side side)
{
	if (finder->marks[side].is_edited)
		return &finder->marks[side];
	vec_for_each(pair, &finder->positions->pairs.all) {
		if (!finder->named.count && !module_pair_may_have_edits(pair))
			continue;
		module_pair_open(pair);
		for (uint32_t i = 0; i < pair->indexes[side].functions.count; i++)
			mark_function(finder, pair, side, i);
	}
	finder->marks[side] = (struct edit_marks){is_marked, &finder->marked[side]};
	return &finder->marks[side];
}
