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
#include "query/pair/source_diff.h"

/* The least function_similarity() for a function... */
static const double IN_DOUBTFUL_MODULE = 0.45; /* of one name and file, in modules not related */
static const double IN_RENAMED_FILE = 0.35;
static const double IN_OTHER_FILE = 0.6;
static const double RENAMED = 0.6;
static const double CLEAR_LEAD = 0.02; /* over any rival */

enum { FEWEST_LINES_TO_MOVE = 4, RIVAL_LIMIT = 64 };

static void join_functions(struct module_pair *pair, uint32_t before, uint32_t after, bool folded)
{
	struct source_function *a = pair_function(pair, SIDE_OLD, before),
			       *b = pair_function(pair, SIDE_NEW, after);
	pair->shares_source = true;
	a->partner = after;
	b->partner = before;
	a->is_folded = b->is_folded = folded;
	if (folded)
		return;
	if (pair_file(pair, SIDE_OLD, a->file)->partner == NO_INDEX &&
	    pair_file(pair, SIDE_NEW, b->file)->partner == NO_INDEX)
		module_pair_join_files(pair, a->file, b->file);
	if (a->name_hash == b->name_hash)
		return;
	const uint64_t was = source_function_word(a), is = source_function_word(b);
	if (!was || !is || was == is)
		return;
	const struct diff_range lines = source_diff_function(pair, SIDE_OLD, a);
	if (lines.begin < lines.end)
		diff_line_at(pair, SIDE_OLD, lines.begin)->defines_renamed = true;
	map_put(&pair->renamed_words, hash_mix(hash_mix(0, was), is), 0);
	pair->renamed_callees[__builtin_ctzll(callee_bit(a->name_hash))] |=
		callee_bit(b->name_hash);
}

/* The file as the old side numbers it, or NO_INDEX if it has no partner. */
static uint32_t shared_file(const struct module_pair *pair, enum side side,
			    const struct source_function *function)
{
	uint32_t partner = pair_file(pair, side, function->file)->partner;
	return side == SIDE_NEW || partner == NO_INDEX ? partner : function->file;
}

static uint64_t key_in_file(const struct module_pair *pair, enum side side,
			    const struct source_function *function, uint64_t name)
{
	uint32_t file = shared_file(pair, side, function);
	uint32_t line = pair->identical ? function->first_line : function->first_line != 0;
	return file == NO_INDEX ? 0 : hash_mix(name, (uint64_t)file << 32 | line);
}

uint32_t *find_namesakes(const struct module_pair *pair)
{
	CLEANUP(arena_free) struct arena scratch = {0};
	struct key_lists lists;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		lists.counts[side] = (uint32_t)pair->indexes[side].functions.count;
		uint64_t *keys = ARENA_NEW(&scratch, uint64_t, lists.counts[side]);
		for (uint32_t i = 0; i < lists.counts[side]; i++) {
			const struct source_function *function = pair_function(pair, side, i);
			if (!function->is_numbered)
				keys[i] = key_in_file(pair, side, function,
						      name_hash_without_numbers(function->name));
		}
		lists.keys[side] = keys;
	}
	uint32_t *partners = match_keys(&lists, REPEATS_SKIPPED);
	for (uint32_t i = 0; i < lists.counts[SIDE_OLD]; i++)
		if (partners[i] != NO_INDEX &&
		    pair_function(pair, SIDE_OLD, i)->name_hash !=
			    pair_function(pair, SIDE_NEW, partners[i])->name_hash)
			partners[i] = NO_INDEX;
	return partners;
}

/* One way to find partners. */
struct source_function_step {
	/* Functions with equal keys are candidates. 0 leaves one out. */
	uint64_t (*key)(struct module_pair *pair, enum side side,
			const struct source_function *function);
	/* How good a candidate is; below 0 if it will not do. `alone` if it has no rivals. */
	double (*merit)(struct module_pair *pair, uint32_t before, uint32_t after, bool alone);
	bool finds_folded;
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

/*
 * Where they are too many to try each with each, a candidate is tried with the one that has shifted
 * as the last pair did, and else with the one of its rank.
 */
static void settle_in_order(struct module_pair *pair, const struct source_function_step *step,
			    const struct function_candidate *before, size_t before_count,
			    const struct function_candidate *after, size_t after_count)
{
	uint32_t shift = 0;
	for (size_t i = 0; i < before_count; i++) {
		struct function_candidate wanted = {before[i].key, before[i].first_line + shift, 0};
		size_t j =
			lower_bound(after, after_count, sizeof *after, &wanted, compare_candidates);
		if (j == after_count || after[j].first_line != wanted.first_line)
			j = before_count == after_count ? i : after_count;
		/* Nothing tells apart the instances of one definition. */
		if (j == after_count ||
		    (j + 1 < after_count && after[j + 1].first_line == after[j].first_line) ||
		    pair_function(pair, SIDE_NEW, after[j].function)->partner != NO_INDEX ||
		    step->merit(pair, before[i].function, after[j].function, false) < 0)
			continue;
		join_functions(pair, before[i].function, after[j].function, step->finds_folded);
		shift = after[j].first_line - before[i].first_line;
	}
}

/* Joins the candidates that prefer each other clearly. */
static void settle_group(struct module_pair *pair, const struct source_function_step *step,
			 const struct function_candidate *before, size_t before_count,
			 const struct function_candidate *after, size_t after_count)
{
	if (before_count * after_count > RIVAL_LIMIT * RIVAL_LIMIT) {
		settle_in_order(pair, step, before, before_count, after, after_count);
		return;
	}
	AUTO_FREE double *merits = xcalloc(before_count * after_count, sizeof *merits);
	for (size_t i = 0; i < before_count; i++) {
		for (size_t j = 0; j < after_count; j++) {
			double merit = step->merit(pair, before[i].function, after[j].function,
						   before_count == 1 && after_count == 1);
			/* Lambdas that look alike keep their order. */
			bool in_order =
				merit >= 0 && before_count == after_count && i == j &&
				pair_function(pair, SIDE_OLD, before[i].function)->name_hash ==
					pair_function(pair, SIDE_NEW, after[j].function)->name_hash;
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
				join_functions(pair, before[i].function, after[j].function,
					       step->finds_folded);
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
			const struct source_function *function = pair_function(pair, side, i);
			uint64_t key =
				function->partner == NO_INDEX ? step.key(pair, side, function) : 0;
			if (key)
				vec_push(&lists[side],
					 (struct function_candidate){
						 key,
						 source_function_start(&pair->indexes[side],
								       function),
						 i});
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
	return key_in_file(pair, side, function, function->name_hash);
}

static double merit_in_same_file(struct module_pair *pair, uint32_t before, uint32_t after,
				 bool alone)
{
	if (alone && pair->related && !pair_function(pair, SIDE_OLD, before)->is_numbered)
		return 1;
	double similarity = function_similarity(pair, before, after);
	return similarity >= IN_DOUBTFUL_MODULE ? similarity : -1;
}

static void join_namesakes(struct module_pair *pair)
{
	AUTO_FREE uint32_t *namesakes = find_namesakes(pair);
	for (uint32_t i = 0; i < pair->indexes[SIDE_OLD].functions.count; i++)
		if (namesakes[i] != NO_INDEX &&
		    merit_in_same_file(pair, i, namesakes[i], true) >= 0)
			join_functions(pair, i, namesakes[i], false);
}

static struct line_fate fate_of_definition(const struct module_pair *pair, enum side side,
					   const struct source_function *function)
{
	return source_diff_fate(pair, side, function->file,
				source_function_start(&pair->indexes[side], function));
}

/* Where the function is defined on the old side, by the diff. */
static uint64_t definition_key(struct module_pair *pair, enum side side,
			       const struct source_function *function)
{
	struct line_fate fate = fate_of_definition(pair, side, function);
	if (!fate.number)
		return 0;
	return side == SIDE_OLD ? (uint64_t)function->file << 32 |
					  source_function_start(&pair->indexes[side], function)
				: (uint64_t)fate.file << 32 | fate.number;
}

/* Instances of a template, and what one macro defines, are all at one line. */
static uint64_t definition_and_name_key(struct module_pair *pair, enum side side,
					const struct source_function *function)
{
	uint64_t key = definition_key(pair, side, function);
	return key ? hash_mix(key, function->name_hash) : 0;
}

static bool name_is_known(const struct module_pair *pair, enum side side,
			  const struct source_function *function)
{
	return source_index_knows(&pair->indexes[other_side(side)], function->name_hash);
}

static double merit_at_definition(struct module_pair *pair, uint32_t before, uint32_t after,
				  bool alone)
{
	const struct source_function *a = pair_function(pair, SIDE_OLD, before),
				     *b = pair_function(pair, SIDE_NEW, after);
	const bool renumbered =
		name_hash_without_numbers(a->name) == name_hash_without_numbers(b->name);
	const bool renamed =
		source_function_word(a) != source_function_word(b) && !(alone && renumbered);
	if (renamed ? fate_of_definition(pair, SIDE_OLD, a).kept
		    : !alone && (name_is_known(pair, SIDE_OLD, a) ||
				 name_is_known(pair, SIDE_NEW, b)))
		return -1;
	double similarity = function_similarity(pair, before, after);
	if (similarity < (renamed ? RENAMED : pair->related ? IN_RENAMED_FILE : IN_DOUBTFUL_MODULE))
		return -1;
	return similarity + text_similarity(a->name, b->name);
}

/* Whether the other side still has the first line of this definition, where it was. */
static bool definition_remains(const struct module_pair *pair, enum side side,
			       const struct source_function *function)
{
	struct line_fate fate = fate_of_definition(pair, side, function);
	return function->first_line && fate.kept &&
	       fate.file == pair_file(pair, side, function->file)->partner;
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
	const struct source_function *a = pair_function(pair, SIDE_OLD, before),
				     *b = pair_function(pair, SIDE_NEW, after);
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
	return function->first_line && !name_is_known(pair, side, function) &&
	       !definition_remains(pair, side, function);
}

static uint64_t lost_name_key(struct module_pair *pair, enum side side,
			      const struct source_function *function)
{
	return name_is_lost(pair, side, function) ? (uint64_t)shared_file(pair, side, function) + 1
						  : 0;
}

enum relative_position { POSITION_KEPT, POSITION_UNKNOWN, POSITION_ELSEWHERE };

/* The nearest function above or below `a` in its file whose partner is in the file of `b`. */
static const struct source_function *paired_neighbour(const struct module_pair *pair,
						      const struct source_function *a,
						      const struct source_function *b, bool below)
{
	enum { FARTHEST = 256 };
	const struct source_index *index = &pair->indexes[SIDE_OLD];
	const size_t from = source_index_definitions_from(index, a->file, a->first_line + below);
	for (size_t step = 0; step < FARTHEST; step++) {
		size_t rank = below ? from + step : from - step - 1;
		if (rank >= index->functions.count)
			break;
		const struct source_function *function = source_index_definition(index, rank);
		if (function->file != a->file)
			break;
		if (function->first_line && function->partner != NO_INDEX &&
		    pair_function(pair, SIDE_NEW, function->partner)->file == b->file)
			return function;
	}
	return NULL;
}

/* Compares the shift from `a` to `b` with that of the nearest paired functions in their file. */
static enum relative_position compare_positions(const struct module_pair *pair,
						const struct source_function *a,
						const struct source_function *b)
{
	const struct source_function *above = paired_neighbour(pair, a, b, false);
	const struct source_function *below = paired_neighbour(pair, a, b, true);
	int64_t shift_above = 0, shift_below = 0;
	if (above)
		shift_above = (int64_t)pair_function(pair, SIDE_NEW, above->partner)->last_line -
			      above->last_line;
	if (below)
		shift_below = (int64_t)pair_function(pair, SIDE_NEW, below->partner)->first_line -
			      below->first_line;
	int64_t shift = (int64_t)b->first_line - a->first_line;
	if (shift == shift_above || (below && shift == shift_below))
		return POSITION_KEPT;
	return below && shift_above == shift_below ? POSITION_ELSEWHERE : POSITION_UNKNOWN;
}

/* A linkage name changes with a parameter's type or the compiler. */
static uint64_t spelling_key(struct module_pair *pair, enum side side,
			     const struct source_function *function)
{
	uint32_t file = shared_file(pair, side, function);
	if (file == NO_INDEX || !function->first_line || name_is_known(pair, side, function))
		return 0;
	return hash_mix(source_function_word(function), file);
}

static double merit_of_respelling(struct module_pair *pair, uint32_t before, uint32_t after,
				  bool alone)
{
	(void)alone;
	const struct source_function *a = pair_function(pair, SIDE_OLD, before),
				     *b = pair_function(pair, SIDE_NEW, after);
	if (compare_positions(pair, a, b) != POSITION_KEPT)
		return -1;
	double similarity = function_similarity(pair, before, after);
	return similarity >= IN_RENAMED_FILE ? similarity + text_similarity(a->name, b->name) : -1;
}

static bool code_is_kept(struct module_pair *pair, uint32_t before, uint32_t after)
{
	const struct function *a = pair_function(pair, SIDE_OLD, before)->compiled_form,
			      *b = pair_function(pair, SIDE_NEW, after)->compiled_form;
	return a && b && layout_hash(a) == layout_hash(b) && constants_are_equal(pair, a, b);
}

static double merit_of_rename(struct module_pair *pair, uint32_t before, uint32_t after, bool alone)
{
	(void)alone;
	const struct source_function *a = pair_function(pair, SIDE_OLD, before),
				     *b = pair_function(pair, SIDE_NEW, after);
	uint32_t fewer = MIN(a->line_count, b->line_count),
		 more = MAX(a->line_count, b->line_count);
	if (2 * fewer < more)
		return -1;
	/* With source, name_is_lost() has seen both definitions go. */
	bool same_file = shared_file(pair, SIDE_OLD, a) != NO_INDEX;
	bool proven = same_file && pair_file(pair, SIDE_OLD, a->file)->is_diffed;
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
	return (uint64_t)function->line_count << 32 | (function->last_line - function->first_line);
}

/* For a function that has both another name and another file. */
static double merit_of_same_code(struct module_pair *pair, uint32_t before, uint32_t after,
				 bool alone)
{
	(void)alone;
	bool same_file = pair_function(pair, SIDE_OLD, before)->file ==
			 shared_file(pair, SIDE_NEW, pair_function(pair, SIDE_NEW, after));
	return !same_file && code_is_kept(pair, before, after)
		       ? function_similarity(pair, before, after)
		       : -1;
}

/* A linker folds functions with the same code into one, which goes by the name of any of them. */
static uint64_t folded_key(struct module_pair *pair, enum side side,
			   const struct source_function *function)
{
	enum { FEWEST_BYTES = 16 };
	const struct function *compiled = function->compiled_form;
	if (!compiled || compiled->size < FEWEST_BYTES || name_is_known(pair, side, function))
		return 0;
	uint64_t key = layout_hash(compiled);
	for (size_t i = 0; i < compiled->block_count; i++)
		if (compiled->blocks[i].callee)
			key = hash_mix(key, name_hash(compiled->blocks[i].callee));
	return key;
}

static double merit_of_folding(struct module_pair *pair, uint32_t before, uint32_t after,
			       bool alone)
{
	return alone && code_is_kept(pair, before, after) ? 1 : -1;
}

void map_source_functions(struct module_pair *pair)
{
	static const struct source_function_step same_build = {name_and_file_key,
							       merit_in_same_file, false};
	static const struct source_function_step steps[] = {
		{definition_and_name_key, merit_in_same_file, false},
		{definition_key, merit_at_definition, false},

		{name_and_file_key, merit_in_same_file, false},
		{name_key, merit_in_other_file, false},
		/* That may have shown files to be renamed. */
		{name_and_file_key, merit_in_same_file, false},
		{spelling_key, merit_of_respelling, false},
		{lost_name_key, merit_of_rename, false},
		{lost_extent_key, merit_of_same_code, false},
		{folded_key, merit_of_folding, true},
	};
	if (pair->identical) {
		take_step(pair, same_build);
		return;
	}
	join_namesakes(pair);
	for (size_t i = 0; i < ARRAY_COUNT(steps); i++)
		take_step(pair, steps[i]);
}
