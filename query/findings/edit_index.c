/* The edits between two runs: where each is, what depends on it, and whether it can cost time. */
#include "query/findings/edit_index.h"

#include <string.h>

#include "base/hash.h"

/* Potencies. */
#define UNTESTED 0.8	      /* no instructions can be compared */
#define CHANGED_ELSEWHERE 0.5 /* its function's instructions changed, but not its lines' */
#define ONLY_NAMES 0.25	      /* its instructions changed, though it only renames or moves code */

/* A long hunk is a new file or a rewrite, and its first lines say enough of it. */
enum { MOST_WEIGHED_LINES = 200 };

static void index_lines(struct edit_index *index, struct indexed_edit *indexed, enum side side)
{
	const struct line_span *span = &indexed->edit->spans[side];
	for (uint32_t number = span->first; number < span->first + span->count; number++) {
		struct source_position at =
			source_map_locate_line(index->map, span->source, number);
		map_put(&index->of_line, at.line, (uint32_t)index->edits.count);
		if (at.function == NO_INDEX)
			continue;
		if (indexed->function == NO_INDEX)
			indexed->function = at.function;
		const struct mapped_function *function =
			source_map_function(index->map, at.function);
		indexed->is_heading |= function->sides[side].first_line == number;
	}
}

static bool is_own_file(struct own_tree *tree, const struct module *module, const char *path)
{
	const struct frame frame = {.file = path};
	return site_is_own(&tree->ownership, &(struct site){.module = module, .frame = &frame});
}

static uint64_t path_key(enum side side, const char *path)
{
	return hash_mix(hash_text(path), side);
}

/* The first module of each side that has a source file, by path_key(). */
static void index_paths(const struct own_tree *tree, struct map *modules)
{
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const struct run *run = tree->pair->views[side]->run;
		for (uint32_t m = 0; m < run->module_count; m++)
			for (size_t i = 0; i < run->modules[m].source_count; i++)
				map_get_or_put(modules,
					       path_key(side, run->modules[m].sources[i].path), m);
	}
}

static bool is_own_edit(struct own_tree *tree, const struct map *modules,
			const struct source_edit *edit)
{
	enum side side = edit->spans[SIDE_NEW].source ? SIDE_NEW : SIDE_OLD;
	const char *path = edit->spans[side].path;
	uint32_t module = map_get(modules, path_key(side, path));
	/* A file of no module is from a tree that the user gave. */
	return module == NO_INDEX ||
	       is_own_file(tree, &tree->pair->views[side]->run->modules[module], path);
}

static void count_new_words(struct edit_index *index, const struct line_span *span)
{
	for (uint32_t i = 0; i < span->count; i++) {
		const char *code = source_line_code(span->source, span->first + i);
		for (struct substring token; code && (token = next_token(&code)).size;)
			if (token_is_word(token))
				sums_add(&index->new_words, hash_bytes(token.text, token.size), 0,
					 1);
	}
}

void edit_index_init(struct own_tree *tree, struct edit_index *ret)
{
	struct source_map *map = tree->map;
	*ret = (struct edit_index){.map = map, .tree = tree};
	CLEANUP(map_free) struct map modules = {0};
	index_paths(tree, &modules);
	size_t count;
	const struct source_edit *edits = source_map_edits(map, &count);
	for (size_t i = 0; i < count; i++) {
		count_new_words(ret, &edits[i].spans[SIDE_NEW]);
		if (edits[i].kind == EDIT_RENAME || !is_own_edit(tree, &modules, &edits[i]))
			continue;
		struct indexed_edit indexed = {.edit = &edits[i], .function = NO_INDEX};
		index_lines(ret, &indexed, SIDE_NEW);
		index_lines(ret, &indexed, SIDE_OLD);
		vec_push(&ret->edits, indexed);
	}
}

void edit_index_free(struct edit_index *index)
{
	vec_for_each(edit, &index->edits)
		sums_free(&edit->dependents);
	vec_free(&index->edits);
	map_free(&index->of_line);
	sums_free(&index->new_words);
	words_free(&index->words);
}

static bool same_token(struct substring left, struct substring right)
{
	return left.size == right.size && !memcmp(left.text, right.text, left.size);
}

/* The edit's function, or else its file. */
static struct passage surroundings(struct edit_index *index, const struct indexed_edit *edit,
				   enum side side)
{
	struct compared_file *file = edit->edit->spans[side].source;
	if (edit->function != NO_INDEX) {
		const struct function_version *version =
			&source_map_function(index->map, edit->function)->sides[side];
		if (version->source == file)
			return (struct passage){file, version->first_line, version->last_line};
	}
	return (struct passage){file, 1, UINT32_MAX};
}

/* Whether one word took the place of the other wherever that stood nearby, and not only here. */
static bool is_renamed(struct edit_index *index, const struct indexed_edit *edit,
		       struct substring before, struct substring after)
{
	return token_is_word(before) && token_is_word(after) &&
	       !words_has(&index->words, surroundings(index, edit, SIDE_NEW), before) &&
	       !words_has(&index->words, surroundings(index, edit, SIDE_OLD), after) &&
	       sums_get(&index->new_words, hash_bytes(after.text, after.size)) > 1;
}

static bool only_renames(struct edit_index *index, const struct indexed_edit *edit)
{
	const struct line_span *spans = edit->edit->spans;
	size_t renames = 0;
	if (spans[SIDE_OLD].count != spans[SIDE_NEW].count)
		return false;
	for (uint32_t i = 0; i < spans[SIDE_OLD].count; i++) {
		const char *was =
			source_line_code(spans[SIDE_OLD].source, spans[SIDE_OLD].first + i);
		const char *is =
			source_line_code(spans[SIDE_NEW].source, spans[SIDE_NEW].first + i);
		if (!was || !is)
			return false;
		while (*was || *is) {
			struct substring before = next_token(&was), after = next_token(&is);
			if (same_token(before, after))
				continue;
			if (!is_renamed(index, edit, before, after))
				return false;
			renames++;
		}
	}
	return renames > 0;
}

/* ANSWER_NO only if some of its lines have instructions, and none of those changed. */
static enum answer lines_code_changed(struct edit_index *index, const struct source_edit *edit)
{
	enum answer all = ANSWER_UNKNOWN;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const struct line_span *span = &edit->spans[side];
		for (uint32_t i = 0; i < span->count && all != ANSWER_YES; i++) {
			uint32_t line =
				source_map_locate_line(index->map, span->source, span->first + i)
					.line;
			enum answer answer = source_map_line_code_changed(index->map, line);
			all = answer == ANSWER_UNKNOWN ? all : answer;
		}
	}
	return all;
}

/* A hash of what stands between parentheses in a span; 0 without text. */
static uint64_t hash_parameters(const struct line_span *span)
{
	uint64_t hash = 0;
	int depth = 0;
	for (uint32_t i = 0; i < span->count; i++) {
		const char *code = source_line_code(span->source, span->first + i);
		for (struct substring token; code && (token = next_token(&code)).size;) {
			depth += (*token.text == '(') - (*token.text == ')');
			hash = depth > 0 ? hash_mix(hash, hash_bytes(token.text, token.size))
					 : hash;
		}
	}
	return hash;
}

/* Whether it is a heading that changes only what stands before the parameters, such as "inline". */
static bool keeps_parameters(const struct indexed_edit *edit)
{
	const struct line_span *spans = edit->edit->spans;
	uint64_t before = hash_parameters(&spans[SIDE_OLD]);
	const char *last = source_line_code(spans[SIDE_NEW].source,
					    spans[SIDE_NEW].first + spans[SIDE_NEW].count - 1);
	return edit->is_heading && before && before == hash_parameters(&spans[SIDE_NEW]) && last &&
	       !strchr(last, '}');
}

static double find_potency(struct edit_index *index, const struct indexed_edit *edit)
{
	bool only_names = edit->edit->kind == EDIT_MOVE || only_renames(index, edit);
	enum answer changed =
		edit->function == NO_INDEX
			? ANSWER_UNKNOWN
			: source_map_function_code_changed(index->map, edit->function);
	if (changed == ANSWER_UNKNOWN || (edit->is_heading && changed == ANSWER_NO))
		return only_names ? 0 : keeps_parameters(edit) ? ONLY_NAMES : UNTESTED;
	if (changed == ANSWER_NO)
		return 0;
	enum answer lines_changed = lines_code_changed(index, edit->edit);
	if (only_names)
		return lines_changed == ANSWER_NO ? 0 : ONLY_NAMES;
	if (edit->is_heading)
		return keeps_parameters(edit) ? CHANGED_ELSEWHERE : 1;
	return lines_changed == ANSWER_YES ? 1 : CHANGED_ELSEWHERE;
}

double edit_potency(struct edit_index *index, struct indexed_edit *edit)
{
	if (!edit->has_potency)
		edit->potency = find_potency(index, edit);
	edit->has_potency = true;
	return edit->potency;
}

static void read_words(struct edit_index *index)
{
	const struct run *run = index->tree->pair->views[SIDE_NEW]->run;
	for (const struct module *module = run->modules; module < run->modules + run->module_count;
	     module++)
		for (size_t i = 0; i < module->source_count; i++)
			if (is_own_file(index->tree, module, module->sources[i].path))
				words_read_file(&index->words,
						source_map_file(index->map, SIDE_NEW, module,
								module->sources[i].path),
						true);
	vec_for_each(edit, &index->edits)
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
			words_read_file(&index->words, edit->edit->spans[side].source,
					side == SIDE_NEW);
	index->has_words = true;
}

const struct sums *edit_dependents(struct edit_index *index, struct indexed_edit *edit)
{
	if (!index->has_words)
		read_words(index);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT && !edit->has_dependents; side++) {
		const struct line_span *span = &edit->edit->spans[side];
		for (uint32_t i = 0; i < MIN(span->count, MOST_WEIGHED_LINES); i++)
			words_weigh_dependents(&index->words, span->source, span->first + i,
					       &edit->dependents);
	}
	edit->has_dependents = true;
	return &edit->dependents;
}
