/*
 * A run holds only the functions that were sampled, so one that is missing from a side may well be
 * in that build. Each step away from "the same name in the same file" therefore needs more proof.
 */
#include "query/pair/source_function_map.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "query/pair/line_map.h"
#include "query/pair/shapes.h"
#include "query/pair/sources.h"

/* The least scope_similarity() for a function... */
static const double IN_DOUBTFUL_MODULE = 0.45; /* of one name and file, in modules not related */
static const double IN_RENAMED_FILE = 0.35;
static const double IN_OTHER_FILE = 0.6;
static const double RENAMED = 0.6;
static const double CLEAR_LEAD = 0.02; /* over any rival */

enum { FEWEST_LINES_TO_MOVE = 4, RIVAL_LIMIT = 64 };

static struct source_function *function_at(const struct module_pair *pair, enum side side,
					   uint32_t index)
{
	return &pair->indexes[side].functions.items[index];
}

static struct indexed_file *file_at(const struct module_pair *pair, enum side side, uint32_t index)
{
	return &pair->indexes[side].files.items[index];
}

/* A hash of the last `parts` components of a path. */
static uint64_t path_tail_key(const char *path, unsigned parts)
{
	const char *at = path + strlen(path);
	while (at > path && (at[-1] != '/' || --parts))
		at--;
	return hash_text(at) | 1;
}

static void map_files_by_tail(struct module_pair *pair, unsigned parts)
{
	CLEANUP(arena_free) struct arena scratch = {0};
	struct key_lists lists;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		lists.counts[side] = (uint32_t)pair->indexes[side].files.count;
		uint64_t *keys = ARENA_NEW(&scratch, uint64_t, lists.counts[side]);
		for (uint32_t i = 0; i < lists.counts[side]; i++)
			if (file_at(pair, side, i)->partner == NO_INDEX)
				keys[i] = path_tail_key(file_at(pair, side, i)->path, parts);
		lists.keys[side] = keys;
	}
	AUTO_FREE uint32_t *partners = match_keys(&lists, REPEATS_SKIPPED);
	for (uint32_t i = 0; i < lists.counts[SIDE_OLD]; i++) {
		if (partners[i] != NO_INDEX) {
			file_at(pair, SIDE_OLD, i)->partner = partners[i];
			file_at(pair, SIDE_NEW, partners[i])->partner = i;
		}
	}
}

static void join_functions(struct module_pair *pair, uint32_t before, uint32_t after)
{
	struct source_function *a = function_at(pair, SIDE_OLD, before),
			       *b = function_at(pair, SIDE_NEW, after);
	a->partner = after;
	b->partner = before;
	struct indexed_file *from = file_at(pair, SIDE_OLD, a->file);
	struct indexed_file *to = file_at(pair, SIDE_NEW, b->file);
	if (from->partner == NO_INDEX && to->partner == NO_INDEX) {
		from->partner = b->file;
		to->partner = a->file;
	}
	if (a->name_hash == b->name_hash)
		return;
	struct rename rename = {{function_word(a, &pair->arena), function_word(b, &pair->arena)},
				{a->name_hash, b->name_hash}};
	if (rename.words[SIDE_OLD] && rename.words[SIDE_NEW] &&
	    strcmp(rename.words[SIDE_OLD], rename.words[SIDE_NEW]) != 0)
		vec_push(&pair->renames, rename);
}

/* The file as the old side numbers it, or NO_INDEX if it has no partner. */
static uint32_t shared_file(const struct module_pair *pair, enum side side,
			    const struct source_function *function)
{
	uint32_t partner = file_at(pair, side, function->file)->partner;
	return side == SIDE_NEW || partner == NO_INDEX ? partner : function->file;
}

/* One way to find partners. */
struct source_function_step {
	/* Scopes with equal keys are candidates. 0 leaves one out. */
	uint64_t (*key)(struct module_pair *pair, enum side side,
			const struct source_function *function);
	/* How good a candidate is; below 0 if it will not do. `alone` if it has no rivals. */
	double (*merit)(struct module_pair *pair, uint32_t before, uint32_t after, bool alone);
};

struct function_candidate {
	uint64_t key;
	uint32_t first_line, function;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct function_candidate *a = left, *b = right;
	if (a->key != b->key)
		return COMPARE(a->key, b->key);
	return a->first_line != b->first_line ? COMPARE(a->first_line, b->first_line)
					      : COMPARE(a->function, b->function);
}

/* Joins the candidates that prefer each other clearly. */
static void settle_group(struct module_pair *pair, const struct source_function_step *step,
			 const struct function_candidate *before, size_t before_count,
			 const struct function_candidate *after, size_t after_count)
{
	if (before_count * after_count > RIVAL_LIMIT * RIVAL_LIMIT)
		return;
	AUTO_FREE double *merits = xcalloc(before_count * after_count, sizeof *merits);
	for (size_t i = 0; i < before_count; i++) {
		for (size_t j = 0; j < after_count; j++) {
			double merit = step->merit(pair, before[i].function, after[j].function,
						   before_count == 1 && after_count == 1);
			/* Lambdas that look alike keep their order. */
			bool in_order =
				merit >= 0 && before_count == after_count && i == j &&
				function_at(pair, SIDE_OLD, before[i].function)->name_hash ==
					function_at(pair, SIDE_NEW, after[j].function)->name_hash;
			merits[i * after_count + j] = merit + (in_order ? 2 * CLEAR_LEAD : 0);
		}
	}
	for (size_t i = 0; i < before_count; i++) {
		for (size_t j = 0; j < after_count; j++) {
			double merit = merits[i * after_count + j];
			bool leads = merit >= 0;
			for (size_t k = 0; leads && k < after_count; k++)
				leads = k == j || merits[i * after_count + k] < merit - CLEAR_LEAD;
			for (size_t k = 0; leads && k < before_count; k++)
				leads = k == i || merits[k * after_count + j] < merit - CLEAR_LEAD;
			if (leads)
				join_functions(pair, before[i].function, after[j].function);
		}
	}
}

static size_t group_length(const struct function_candidate *first, size_t left, uint64_t key)
{
	size_t length = 0;
	while (length < left && first[length].key == key)
		length++;
	return length;
}

static void take_step(struct module_pair *pair, struct source_function_step step)
{
	VEC(struct function_candidate) lists[SIDE_COUNT] = {0};
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vec_reserve(&lists[side], 1);
		for (uint32_t i = 0; i < pair->indexes[side].functions.count; i++) {
			const struct source_function *function = function_at(pair, side, i);
			uint64_t key =
				function->partner == NO_INDEX ? step.key(pair, side, function) : 0;
			if (key)
				vec_push(&lists[side],
					 (struct function_candidate){key, function->first_line, i});
		}
		vec_sort(&lists[side], compare_candidates);
	}
	for (size_t i = 0, j = 0; i < lists[SIDE_OLD].count && j < lists[SIDE_NEW].count;) {
		const struct function_candidate *before = &lists[SIDE_OLD].items[i],
						*after = &lists[SIDE_NEW].items[j];
		uint64_t key = MIN(before->key, after->key);
		size_t before_count = group_length(before, lists[SIDE_OLD].count - i, key);
		size_t after_count = group_length(after, lists[SIDE_NEW].count - j, key);
		if (before_count && after_count)
			settle_group(pair, &step, before, before_count, after, after_count);
		i += before_count;
		j += after_count;
	}
	vec_free(&lists[SIDE_OLD]);
	vec_free(&lists[SIDE_NEW]);
}

static uint64_t name_and_file_key(struct module_pair *pair, enum side side,
				  const struct source_function *function)
{
	uint32_t file = shared_file(pair, side, function);
	uint32_t line = pair->identical ? function->first_line : function->first_line != 0;
	return file == NO_INDEX ? 0 : hash_mix(function->name_hash, (uint64_t)file << 32 | line);
}

static double merit_in_same_file(struct module_pair *pair, uint32_t before, uint32_t after,
				 bool alone)
{
	if (alone && pair->related)
		return 1;
	double similarity = function_similarity(pair, before, after);
	return similarity >= IN_DOUBTFUL_MODULE ? similarity : -1;
}

/* Whether the other side's version of the file still has the first line of this definition. */
static bool definition_remains(struct module_pair *pair, enum side side,
			       const struct source_function *function)
{
	uint32_t partner = file_at(pair, side, function->file)->partner;
	const struct compared_file *own = source_of(pair, side, function->file);
	const struct compared_file *other =
		partner == NO_INDEX ? NULL : source_of(pair, other_side(side), partner);
	if (!own || !other || !function->first_line || function->first_line > own->file.line_count)
		return false;
	/* Counted, since the line may be no more than "static int". */
	uint32_t hash = own->file.line_hashes[function->first_line - 1];
	size_t here = 0, there = 0;
	for (uint32_t i = 0; i < own->file.line_count; i++)
		here += own->file.line_hashes[i] == hash;
	for (uint32_t i = 0; i < other->file.line_count; i++)
		there += other->file.line_hashes[i] == hash;
	return here == 1 && there;
}

static uint64_t name_key(struct module_pair *pair, enum side side,
			 const struct source_function *function)
{
	(void)pair;
	(void)side;
	return function->name_hash;
}

static double merit_in_other_file(struct module_pair *pair, uint32_t before, uint32_t after,
				  bool alone)
{
	const struct source_function *a = function_at(pair, SIDE_OLD, before),
				     *b = function_at(pair, SIDE_NEW, after);
	uint32_t from = shared_file(pair, SIDE_OLD, a), to = shared_file(pair, SIDE_NEW, b);
	if (from != to &&
	    (definition_remains(pair, SIDE_OLD, a) || definition_remains(pair, SIDE_NEW, b)))
		return -1;
	double similarity = function_similarity(pair, before, after);
	bool follows_file = alone && pair->related && from == to;
	return similarity >= (follows_file ? IN_RENAMED_FILE : IN_OTHER_FILE) ? similarity : -1;
}

/* Whether nothing shows that the other build still has a function of this name. */
static bool name_is_lost(struct module_pair *pair, enum side side,
			 const struct source_function *function)
{
	return function->first_line &&
	       !source_index_knows(&pair->indexes[other_side(side)], function->name_hash) &&
	       !definition_remains(pair, side, function);
}

static uint64_t lost_name_key(struct module_pair *pair, enum side side,
			      const struct source_function *function)
{
	return name_is_lost(pair, side, function) ? (uint64_t)shared_file(pair, side, function) + 1
						  : 0;
}

static uint32_t function_end(const struct module_pair *pair, enum side side,
			     const struct source_function *function)
{
	return function_line(&pair->indexes[side], function, function->line_count - 1)->number;
}

enum relative_position { POSITION_KEPT, POSITION_UNKNOWN, POSITION_ELSEWHERE };

/* Compares the shift from `a` to `b` with that of the nearest paired functions in their file. */
static enum relative_position compare_positions(struct module_pair *pair,
						const struct source_function *a,
						const struct source_function *b)
{
	const struct source_function *above = NULL, *below = NULL;
	int64_t shift_above = 0, shift_below = 0;
	vec_for_each(function, &pair->indexes[SIDE_OLD].functions) {
		if (function->file != a->file || function->partner == NO_INDEX ||
		    !function->first_line)
			continue;
		const struct source_function *partner =
			function_at(pair, SIDE_NEW, function->partner);
		if (partner->file != b->file)
			continue;
		if (function->first_line < a->first_line &&
		    (!above || function->first_line > above->first_line)) {
			above = function;
			shift_above = (int64_t)function_end(pair, SIDE_NEW, partner) -
				      function_end(pair, SIDE_OLD, function);
		} else if (function->first_line > a->first_line &&
			   (!below || function->first_line < below->first_line)) {
			below = function;
			shift_below = (int64_t)partner->first_line - function->first_line;
		}
	}
	int64_t shift = (int64_t)b->first_line - a->first_line;
	if (shift == shift_above || (below && shift == shift_below))
		return POSITION_KEPT;
	return below && shift_above == shift_below ? POSITION_ELSEWHERE : POSITION_UNKNOWN;
}

/* A linkage name changes with a parameter's type, a lambda's number or the compiler. */
static uint64_t spelling_key(struct module_pair *pair, enum side side,
			     const struct source_function *function)
{
	uint32_t file = shared_file(pair, side, function);
	if (file == NO_INDEX || !function->first_line ||
	    source_index_knows(&pair->indexes[other_side(side)], function->name_hash))
		return 0;
	const char *word = function_word(function, &pair->arena);
	return hash_mix(hash_text(word ? word : ""), file);
}

/* The share of two names that is in the start or the end that they have in common. */
static double name_similarity(const char *a, const char *b)
{
	size_t a_length = strlen(a), b_length = strlen(b), shorter = MIN(a_length, b_length);
	size_t head = 0, tail = 0;
	while (head < shorter && a[head] == b[head])
		head++;
	while (head + tail < shorter && a[a_length - tail - 1] == b[b_length - tail - 1])
		tail++;
	return (double)(head + tail) / (double)(MAX(a_length, b_length) + 1);
}

static double merit_of_respelling(struct module_pair *pair, uint32_t before, uint32_t after,
				  bool alone)
{
	(void)alone;
	const struct source_function *a = function_at(pair, SIDE_OLD, before),
				     *b = function_at(pair, SIDE_NEW, after);
	if (compare_positions(pair, a, b) != POSITION_KEPT)
		return -1;
	double similarity = function_similarity(pair, before, after);
	return similarity >= IN_RENAMED_FILE ? similarity + name_similarity(a->name, b->name) : -1;
}

static const struct function *compiled_form(const struct module_pair *pair, enum side side,
					    uint32_t function)
{
	for (size_t i = 0; i < pair->modules[side]->function_count; i++) {
		const struct compiled_function *compiled =
			&pair->indexes[side].compiled_functions[i];
		if (compiled->source_function == function &&
		    !function_is_cold_part(compiled->function))
			return compiled->function;
	}
	return NULL;
}

static bool code_is_kept(struct module_pair *pair, uint32_t before, uint32_t after)
{
	const struct function *a = compiled_form(pair, SIDE_OLD, before),
			      *b = compiled_form(pair, SIDE_NEW, after);
	return a && b && layout_hash(a) == layout_hash(b) && constants_are_equal(pair, a, b);
}

static double merit_of_rename(struct module_pair *pair, uint32_t before, uint32_t after, bool alone)
{
	(void)alone;
	const struct source_function *a = function_at(pair, SIDE_OLD, before),
				     *b = function_at(pair, SIDE_NEW, after);
	uint32_t fewer = MIN(a->line_count, b->line_count),
		 more = MAX(a->line_count, b->line_count);
	if (2 * fewer < more)
		return -1;
	/* With source, name_is_lost() has seen both definitions go. */
	bool same_file = shared_file(pair, SIDE_OLD, a) != NO_INDEX;
	bool proven = same_file && source_of(pair, SIDE_OLD, a->file) &&
		      source_of(pair, SIDE_NEW, b->file);
	if (!same_file && fewer < FEWEST_LINES_TO_MOVE)
		return -1;
	enum relative_position position =
		same_file ? compare_positions(pair, a, b) : POSITION_UNKNOWN;
	bool in_place = position == POSITION_KEPT;
	if (!in_place &&
	    (fewer < FEWEST_LINES_TO_MOVE || (position == POSITION_ELSEWHERE && !proven)))
		return -1;
	/* Otherwise it may be a sibling that has taken over the work. */
	if (!in_place && !proven && (fewer != more || !code_is_kept(pair, before, after)))
		return -1;
	double similarity = function_similarity(pair, before, after);
	if (similarity < RENAMED)
		return -1;
	return similarity + (in_place ? 0.25 : 0);
}

static uint64_t lost_extent_key(struct module_pair *pair, enum side side,
				const struct source_function *function)
{
	if (function->line_count < FEWEST_LINES_TO_MOVE || !name_is_lost(pair, side, function))
		return 0;
	return (uint64_t)function->line_count << 32 |
	       (function_end(pair, side, function) - function->first_line);
}

/* For a function that has both another name and another file. */
static double merit_of_same_code(struct module_pair *pair, uint32_t before, uint32_t after,
				 bool alone)
{
	(void)alone;
	bool same_file = function_at(pair, SIDE_OLD, before)->file ==
			 shared_file(pair, SIDE_NEW, function_at(pair, SIDE_NEW, after));
	return !same_file && code_is_kept(pair, before, after)
		       ? function_similarity(pair, before, after)
		       : -1;
}

void map_source_functions(struct module_pair *pair)
{
	static const unsigned tails[] = {UINT32_MAX, 4, 3, 2, 1};
	for (size_t i = 0; i < (pair->identical ? 1 : ARRAY_COUNT(tails)); i++)
		map_files_by_tail(pair, tails[i]);
	take_step(pair, (struct source_function_step){name_and_file_key, merit_in_same_file});
	if (pair->identical)
		return;
	take_step(pair, (struct source_function_step){name_key, merit_in_other_file});
	/* That may have shown files to be renamed. */
	take_step(pair, (struct source_function_step){name_and_file_key, merit_in_same_file});
	take_step(pair, (struct source_function_step){spelling_key, merit_of_respelling});
	take_step(pair, (struct source_function_step){lost_name_key, merit_of_rename});
	take_step(pair, (struct source_function_step){lost_extent_key, merit_of_same_code});
}
