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

static struct scope *scope_at(const struct link *link, enum side side, uint32_t index)
{
	return &link->outlines[side].scopes.items[index];
}

static struct outline_file *file_at(const struct link *link, enum side side, uint32_t index)
{
	return &link->outlines[side].files.items[index];
}

/* A hash of the last `parts` components of a path. */
static uint64_t path_tail_key(const char *path, unsigned parts)
{
	const char *at = path + strlen(path);
	while (at > path && (at[-1] != '/' || --parts))
		at--;
	return hash_text(at) | 1;
}

static void map_files_by_tail(struct link *link, unsigned parts)
{
	CLEANUP(arena_free) struct arena scratch = {0};
	struct key_lists lists;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		lists.counts[side] = (uint32_t)link->outlines[side].files.count;
		uint64_t *keys = ARENA_NEW(&scratch, uint64_t, lists.counts[side]);
		for (uint32_t i = 0; i < lists.counts[side]; i++)
			if (file_at(link, side, i)->partner == NO_INDEX)
				keys[i] = path_tail_key(file_at(link, side, i)->path, parts);
		lists.keys[side] = keys;
	}
	AUTO_FREE uint32_t *partners = match_keys(&lists, REPEATS_SKIPPED);
	for (uint32_t i = 0; i < lists.counts[SIDE_OLD]; i++) {
		if (partners[i] != NO_INDEX) {
			file_at(link, SIDE_OLD, i)->partner = partners[i];
			file_at(link, SIDE_NEW, partners[i])->partner = i;
		}
	}
}

static void join_scopes(struct link *link, uint32_t old, uint32_t new)
{
	struct scope *a = scope_at(link, SIDE_OLD, old), *b = scope_at(link, SIDE_NEW, new);
	a->partner = new;
	b->partner = old;
	struct outline_file *from = file_at(link, SIDE_OLD, a->file);
	struct outline_file *to = file_at(link, SIDE_NEW, b->file);
	if (from->partner == NO_INDEX && to->partner == NO_INDEX) {
		from->partner = b->file;
		to->partner = a->file;
	}
	if (a->name_hash == b->name_hash)
		return;
	struct rename rename = {{scope_word(a, &link->arena), scope_word(b, &link->arena)},
				{a->name_hash, b->name_hash}};
	if (rename.words[SIDE_OLD] && rename.words[SIDE_NEW] &&
	    strcmp(rename.words[SIDE_OLD], rename.words[SIDE_NEW]) != 0)
		vec_push(&link->renames, rename);
}

/* The file as the old side numbers it, or NO_INDEX if it has no partner. */
static uint32_t shared_file(const struct link *link, enum side side, const struct scope *scope)
{
	uint32_t partner = file_at(link, side, scope->file)->partner;
	return side == SIDE_NEW || partner == NO_INDEX ? partner : scope->file;
}

/* One way to find partners. */
struct step {
	/* Scopes with equal keys are candidates. 0 leaves one out. */
	uint64_t (*key)(struct link *link, enum side side, const struct scope *scope);
	/* How good a candidate is; below 0 if it will not do. `alone` if it has no rivals. */
	double (*merit)(struct link *link, uint32_t old, uint32_t new, bool alone);
};

struct candidate {
	uint64_t key;
	uint32_t first_line, scope;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	if (a->key != b->key)
		return COMPARE(a->key, b->key);
	return a->first_line != b->first_line ? COMPARE(a->first_line, b->first_line)
					      : COMPARE(a->scope, b->scope);
}

/* Joins the candidates that prefer each other clearly. */
static void settle_group(struct link *link, const struct step *step, const struct candidate *old,
			 size_t old_count, const struct candidate *new, size_t new_count)
{
	if (old_count * new_count > RIVAL_LIMIT * RIVAL_LIMIT)
		return;
	AUTO_FREE double *merits = xcalloc(old_count * new_count, sizeof *merits);
	for (size_t i = 0; i < old_count; i++) {
		for (size_t j = 0; j < new_count; j++) {
			double merit = step->merit(link, old[i].scope, new[j].scope,
						   old_count == 1 && new_count == 1);
			/* Lambdas that look alike keep their order. */
			bool in_order = merit >= 0 && old_count == new_count && i == j &&
					scope_at(link, SIDE_OLD, old[i].scope)->name_hash ==
						scope_at(link, SIDE_NEW, new[j].scope)->name_hash;
			merits[i * new_count + j] = merit + (in_order ? 2 * CLEAR_LEAD : 0);
		}
	}
	for (size_t i = 0; i < old_count; i++) {
		for (size_t j = 0; j < new_count; j++) {
			double merit = merits[i * new_count + j];
			bool leads = merit >= 0;
			for (size_t k = 0; leads && k < new_count; k++)
				leads = k == j || merits[i * new_count + k] < merit - CLEAR_LEAD;
			for (size_t k = 0; leads && k < old_count; k++)
				leads = k == i || merits[k * new_count + j] < merit - CLEAR_LEAD;
			if (leads)
				join_scopes(link, old[i].scope, new[j].scope);
		}
	}
}

static size_t group_length(const struct candidate *first, size_t left, uint64_t key)
{
	size_t length = 0;
	while (length < left && first[length].key == key)
		length++;
	return length;
}

static void take_step(struct link *link, struct step step)
{
	VEC(struct candidate) lists[SIDE_COUNT] = {0};
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vec_reserve(&lists[side], 1);
		for (uint32_t i = 0; i < link->outlines[side].scopes.count; i++) {
			const struct scope *scope = scope_at(link, side, i);
			uint64_t key = scope->partner == NO_INDEX ? step.key(link, side, scope) : 0;
			if (key)
				vec_push(&lists[side],
					 (struct candidate){key, scope->first_line, i});
		}
		vec_sort(&lists[side], compare_candidates);
	}
	for (size_t i = 0, j = 0; i < lists[SIDE_OLD].count && j < lists[SIDE_NEW].count;) {
		const struct candidate *old = &lists[SIDE_OLD].items[i],
				       *new = &lists[SIDE_NEW].items[j];
		uint64_t key = MIN(old->key, new->key);
		size_t old_count = group_length(old, lists[SIDE_OLD].count - i, key);
		size_t new_count = group_length(new, lists[SIDE_NEW].count - j, key);
		if (old_count && new_count)
			settle_group(link, &step, old, old_count, new, new_count);
		i += old_count;
		j += new_count;
	}
	vec_free(&lists[SIDE_OLD]);
	vec_free(&lists[SIDE_NEW]);
}

static uint64_t name_and_file_key(struct link *link, enum side side, const struct scope *scope)
{
	uint32_t file = shared_file(link, side, scope);
	uint32_t line = link->identical ? scope->first_line : scope->first_line != 0;
	return file == NO_INDEX ? 0 : hash_mix(scope->name_hash, (uint64_t)file << 32 | line);
}

static double merit_in_same_file(struct link *link, uint32_t old, uint32_t new, bool alone)
{
	if (alone && link->related)
		return 1;
	double similarity = scope_similarity(link, old, new);
	return similarity >= IN_DOUBTFUL_MODULE ? similarity : -1;
}

/* Whether the other side's version of the file still has the first line of this definition. */
static bool definition_remains(struct link *link, enum side side, const struct scope *scope)
{
	uint32_t partner = file_at(link, side, scope->file)->partner;
	const struct source *own = source_of(link, side, scope->file);
	const struct source *other =
		partner == NO_INDEX ? NULL : source_of(link, other_side(side), partner);
	if (!own || !other || !scope->first_line || scope->first_line > own->file.line_count)
		return false;
	/* Counted, since the line may be no more than "static int". */
	uint32_t hash = own->file.line_hashes[scope->first_line - 1];
	size_t here = 0, there = 0;
	for (uint32_t i = 0; i < own->file.line_count; i++)
		here += own->file.line_hashes[i] == hash;
	for (uint32_t i = 0; i < other->file.line_count; i++)
		there += other->file.line_hashes[i] == hash;
	return here == 1 && there;
}

static uint64_t name_key(struct link *link, enum side side, const struct scope *scope)
{
	(void)link;
	(void)side;
	return scope->name_hash;
}

static double merit_in_other_file(struct link *link, uint32_t old, uint32_t new, bool alone)
{
	const struct scope *a = scope_at(link, SIDE_OLD, old), *b = scope_at(link, SIDE_NEW, new);
	uint32_t from = shared_file(link, SIDE_OLD, a), to = shared_file(link, SIDE_NEW, b);
	if (from != to &&
	    (definition_remains(link, SIDE_OLD, a) || definition_remains(link, SIDE_NEW, b)))
		return -1;
	double similarity = scope_similarity(link, old, new);
	bool follows_file = alone && link->related && from == to;
	return similarity >= (follows_file ? IN_RENAMED_FILE : IN_OTHER_FILE) ? similarity : -1;
}

/* Whether nothing shows that the other build still has a function of this name. */
static bool name_is_lost(struct link *link, enum side side, const struct scope *scope)
{
	return scope->first_line &&
	       !outline_knows(&link->outlines[other_side(side)], scope->name_hash) &&
	       !definition_remains(link, side, scope);
}

static uint64_t lost_name_key(struct link *link, enum side side, const struct scope *scope)
{
	return name_is_lost(link, side, scope) ? (uint64_t)shared_file(link, side, scope) + 1 : 0;
}

static uint32_t scope_end(const struct link *link, enum side side, const struct scope *scope)
{
	return scope_line(&link->outlines[side], scope, scope->line_count - 1)->number;
}

enum position { POSITION_KEPT, POSITION_UNKNOWN, POSITION_ELSEWHERE };

/* Compares the shift from `a` to `b` with that of the nearest paired functions in their file. */
static enum position compare_positions(struct link *link, const struct scope *a,
				       const struct scope *b)
{
	const struct scope *above = NULL, *below = NULL;
	int64_t shift_above = 0, shift_below = 0;
	vec_for_each(scope, &link->outlines[SIDE_OLD].scopes) {
		if (scope->file != a->file || scope->partner == NO_INDEX || !scope->first_line)
			continue;
		const struct scope *partner = scope_at(link, SIDE_NEW, scope->partner);
		if (partner->file != b->file)
			continue;
		if (scope->first_line < a->first_line &&
		    (!above || scope->first_line > above->first_line)) {
			above = scope;
			shift_above = (int64_t)scope_end(link, SIDE_NEW, partner) -
				      scope_end(link, SIDE_OLD, scope);
		} else if (scope->first_line > a->first_line &&
			   (!below || scope->first_line < below->first_line)) {
			below = scope;
			shift_below = (int64_t)partner->first_line - scope->first_line;
		}
	}
	int64_t shift = (int64_t)b->first_line - a->first_line;
	if (shift == shift_above || (below && shift == shift_below))
		return POSITION_KEPT;
	return below && shift_above == shift_below ? POSITION_ELSEWHERE : POSITION_UNKNOWN;
}

/* A linkage name changes with a parameter's type, a lambda's number or the compiler. */
static uint64_t spelling_key(struct link *link, enum side side, const struct scope *scope)
{
	uint32_t file = shared_file(link, side, scope);
	if (file == NO_INDEX || !scope->first_line ||
	    outline_knows(&link->outlines[other_side(side)], scope->name_hash))
		return 0;
	const char *word = scope_word(scope, &link->arena);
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

static double merit_of_respelling(struct link *link, uint32_t old, uint32_t new, bool alone)
{
	(void)alone;
	const struct scope *a = scope_at(link, SIDE_OLD, old), *b = scope_at(link, SIDE_NEW, new);
	if (compare_positions(link, a, b) != POSITION_KEPT)
		return -1;
	double similarity = scope_similarity(link, old, new);
	return similarity >= IN_RENAMED_FILE ? similarity + name_similarity(a->name, b->name) : -1;
}

static const struct function *compiled_form(const struct link *link, enum side side, uint32_t scope)
{
	for (size_t i = 0; i < link->modules[side]->function_count; i++) {
		const struct routine *routine = &link->outlines[side].routines[i];
		if (routine->scope == scope && !function_is_cold_part(routine->function))
			return routine->function;
	}
	return NULL;
}

static bool code_is_kept(struct link *link, uint32_t old, uint32_t new)
{
	const struct function *a = compiled_form(link, SIDE_OLD, old),
			      *b = compiled_form(link, SIDE_NEW, new);
	return a && b && layout_hash(a) == layout_hash(b) && constants_are_equal(link, a, b);
}

static double merit_of_rename(struct link *link, uint32_t old, uint32_t new, bool alone)
{
	(void)alone;
	const struct scope *a = scope_at(link, SIDE_OLD, old), *b = scope_at(link, SIDE_NEW, new);
	uint32_t fewer = MIN(a->line_count, b->line_count),
		 more = MAX(a->line_count, b->line_count);
	if (2 * fewer < more)
		return -1;
	/* With source, name_is_lost() has seen both definitions go. */
	bool same_file = shared_file(link, SIDE_OLD, a) != NO_INDEX;
	bool proven = same_file && source_of(link, SIDE_OLD, a->file) &&
		      source_of(link, SIDE_NEW, b->file);
	if (!same_file && fewer < FEWEST_LINES_TO_MOVE)
		return -1;
	enum position position = same_file ? compare_positions(link, a, b) : POSITION_UNKNOWN;
	bool in_place = position == POSITION_KEPT;
	if (!in_place &&
	    (fewer < FEWEST_LINES_TO_MOVE || (position == POSITION_ELSEWHERE && !proven)))
		return -1;
	/* Otherwise it may be a sibling that has taken over the work. */
	if (!in_place && !proven && (fewer != more || !code_is_kept(link, old, new)))
		return -1;
	double similarity = scope_similarity(link, old, new);
	if (similarity < RENAMED)
		return -1;
	return similarity + (in_place ? 0.25 : 0);
}

static uint64_t lost_extent_key(struct link *link, enum side side, const struct scope *scope)
{
	if (scope->line_count < FEWEST_LINES_TO_MOVE || !name_is_lost(link, side, scope))
		return 0;
	return (uint64_t)scope->line_count << 32 |
	       (scope_end(link, side, scope) - scope->first_line);
}

/* For a function that has both another name and another file. */
static double merit_of_same_code(struct link *link, uint32_t old, uint32_t new, bool alone)
{
	(void)alone;
	bool same_file = scope_at(link, SIDE_OLD, old)->file ==
			 shared_file(link, SIDE_NEW, scope_at(link, SIDE_NEW, new));
	return !same_file && code_is_kept(link, old, new) ? scope_similarity(link, old, new) : -1;
}

void map_scopes(struct link *link)
{
	static const unsigned tails[] = {UINT32_MAX, 4, 3, 2, 1};
	for (size_t i = 0; i < (link->identical ? 1 : ARRAY_COUNT(tails)); i++)
		map_files_by_tail(link, tails[i]);
	take_step(link, (struct step){name_and_file_key, merit_in_same_file});
	if (link->identical)
		return;
	take_step(link, (struct step){name_key, merit_in_other_file});
	/* That may have shown files to be renamed. */
	take_step(link, (struct step){name_and_file_key, merit_in_same_file});
	take_step(link, (struct step){spelling_key, merit_of_respelling});
	take_step(link, (struct step){lost_name_key, merit_of_rename});
	take_step(link, (struct step){lost_extent_key, merit_of_same_code});
}
