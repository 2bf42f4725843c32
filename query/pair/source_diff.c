/*
 * Lines that occur once on each side match, and their equal neighbours follow. That is done within
 * each function that keeps its name, so that a near copy of it misleads nothing; then within each
 * file; then across files. What lies between the matches is aligned in order.
 */
#include "query/pair/source_diff.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "query/pair/line_map.h"
#include "query/pair/source_function_map.h"

enum {
	/* What a stretch of equal lines needs, to be more than chance outside its function. */
	FEWEST_LINES = 3,
	FEWEST_WORD_CHARACTERS = 20, /* in a stretch of two */

	SCORE_EQUAL_TEXT = 32,
	SCORE_DEFINITIONS = 16,
	SCORE_SIMILAR_TEXT = 4, /* at most */
	SHIFT_COST = 2,
	MARGIN = 32,
};

void source_diff_free(struct source_diff *diff)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vec_free(&diff->lines[side]);
		vec_free(&diff->keys[side]);
	}
	vec_free(&diff->gaps);
	vec_free(&diff->edits);
}

static int compare_line_to_number(const void *line, const void *number)
{
	return COMPARE(((const struct diff_line *)line)->number, *(const uint32_t *)number);
}

struct diff_range source_diff_range(const struct module_pair *pair, enum side side, uint32_t file,
				    uint32_t first, uint32_t last)
{
	const struct compared_file *entry = pair_file(pair, side, file);
	if (entry->diff_start == entry->diff_end || first > last)
		return (struct diff_range){0, 0};
	const uint32_t base = entry->diff_start + 1, count = entry->diff_end - base;
	const struct diff_line *lines = diff_line_at(pair, side, base);
	const uint32_t next = MIN(last, entry->source->line_count) + 1;
	size_t begin = lower_bound(lines, count, sizeof *lines, &first, compare_line_to_number);
	size_t end = lower_bound(lines, count, sizeof *lines, &next, compare_line_to_number);
	return (struct diff_range){base + (uint32_t)begin, base + (uint32_t)end};
}

struct diff_range source_diff_function(const struct module_pair *pair, enum side side,
				       const struct source_function *function)
{
	return source_diff_range(pair, side, function->file,
				 source_function_start(&pair->indexes[side], function),
				 function->last_line);
}

struct line_fate source_diff_fate(const struct module_pair *pair, enum side side, uint32_t file,
				  uint32_t number)
{
	const struct compared_file *entry = pair_file(pair, side, file);
	if (entry->is_diffed && entry->diff_start == entry->diff_end)
		return (struct line_fate){.file = entry->partner, .number = number, .kept = true};
	struct diff_range range = source_diff_range(pair, side, file, number, number);
	if (range.begin == range.end)
		return (struct line_fate){0};
	const struct diff_line *line = diff_line_at(pair, side, range.begin);
	struct line_fate fate = {.kept = line->kept, .edited = line->edited, .moved = line->moved};
	if (line->partner != NO_INDEX) {
		const struct diff_line *other = diff_line_at(pair, other_side(side), line->partner);
		fate.file = other->file;
		fate.number = other->number;
	}
	return fate;
}

static struct compared_file *file_of_line(const struct module_pair *pair, enum side side,
					  uint32_t line)
{
	return pair_file(pair, side, diff_line_at(pair, side, line)->file);
}

bool source_diff_has_text(const struct module_pair *pair, uint32_t before, uint32_t after)
{
	return compared_file_has_text(file_of_line(pair, SIDE_OLD, before)) &&
	       compared_file_has_text(file_of_line(pair, SIDE_NEW, after));
}

const char *source_diff_text(const struct module_pair *pair, enum side side, uint32_t line)
{
	return compared_file_line(file_of_line(pair, side, line),
				  diff_line_at(pair, side, line)->number, TEXT_WITHOUT_COMMENTS);
}

/* A hash of the last `parts` components of a path. */
static uint64_t path_tail_key(const char *path, unsigned parts)
{
	const char *at = path + strlen(path);
	while (at > path && (at[-1] != '/' || --parts))
		at--;
	return hash_text(at) | 1;
}

/* Two folders may each have a value.go, and each run may have sampled only one. */
static bool are_unrelated(const struct source_file *before, const struct source_file *after)
{
	enum { FEWEST_TO_TELL = 50, ONE_SHARED_IN = 5 };
	if (!before || !after || MIN(before->line_count, after->line_count) < FEWEST_TO_TELL ||
	    source_lines_are_equal(before, after))
		return false;
	CLEANUP(map_free) struct map sides_of_line = {0};
	size_t distinct[SIDE_COUNT] = {0}, shared = 0;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct source_file *file = side == SIDE_OLD ? before : after;
		for (uint32_t i = 0; i < file->line_count; i++) {
			uint32_t sides = map_get_or_put(&sides_of_line, file->line_hashes[i], 0);
			map_put(&sides_of_line, file->line_hashes[i], sides | 1U << side);
			distinct[side] += !(sides >> side & 1);
			shared += side == SIDE_NEW && sides == 1U << SIDE_OLD;
		}
	}
	return shared * ONE_SHARED_IN < MIN(distinct[SIDE_OLD], distinct[SIDE_NEW]);
}

static void match_files_by_tail(struct module_pair *pair, unsigned parts)
{
	CLEANUP(arena_free) struct arena scratch = {0};
	struct key_lists lists;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		lists.counts[side] = (uint32_t)pair->indexes[side].files.count;
		uint64_t *keys = ARENA_NEW(&scratch, uint64_t, lists.counts[side]);
		for (uint32_t i = 0; i < lists.counts[side]; i++)
			if (pair_file(pair, side, i)->partner == NO_INDEX)
				keys[i] = path_tail_key(pair_file(pair, side, i)->path, parts);
		lists.keys[side] = keys;
	}
	AUTO_FREE uint32_t *partners = match_keys(&lists, REPEATS_SKIPPED);
	for (uint32_t i = 0; i < lists.counts[SIDE_OLD]; i++)
		if (partners[i] != NO_INDEX &&
		    (parts > 1 || !are_unrelated(pair_file(pair, SIDE_OLD, i)->source,
						 pair_file(pair, SIDE_NEW, partners[i])->source)))
			module_pair_join_files(pair, i, partners[i]);
}

static void list_line(struct source_diff *diff, enum side side, uint32_t file, uint32_t number,
		      uint64_t key)
{
	vec_push(&diff->keys[side], key);
	vec_push(&diff->lines[side],
		 (struct diff_line){
			 .file = file, .number = number, .partner = NO_INDEX, .code = NO_INDEX});
}

static void list_file(struct module_pair *pair, enum side side, uint32_t id)
{
	struct compared_file *file = pair_file(pair, side, id);
	const struct compared_file *other =
		file->partner == NO_INDEX ? NULL : pair_file(pair, other_side(side), file->partner);
	file->is_diffed = file->source && (!other || other->source);
	if (!file->is_diffed || (other && source_lines_are_equal(file->source, other->source)))
		return;
	const bool by_text =
		compared_file_has_text(file) && (!other || compared_file_has_text(other));
	file->diff_start = (uint32_t)pair->diff.lines[side].count;
	list_line(&pair->diff, side, id, 0, 0);
	for (uint32_t number = 1; number <= file->source->line_count; number++) {
		uint32_t hash = file->source->line_hashes[number - 1];
		if (hash && by_text) {
			const char *code = compared_file_line(file, number, TEXT_WITHOUT_COMMENTS);
			hash = source_line_hash(code, strlen(code));
		}
		if (hash)
			list_line(&pair->diff, side, id, number, hash);
	}
	file->diff_end = (uint32_t)pair->diff.lines[side].count;
	list_line(&pair->diff, side, id, file->source->line_count + 1, 0);
}

static struct diff_line *find_line(struct module_pair *pair, enum side side, uint32_t file,
				   uint32_t number)
{
	struct diff_range range = source_diff_range(pair, side, file, number, number);
	return range.begin < range.end ? diff_line_at(pair, side, range.begin) : NULL;
}

static void note_code(struct module_pair *pair, enum side side)
{
	struct source_index *index = &pair->indexes[side];
	vec_for_each(function, &index->functions) {
		const struct compared_file *file = pair_file(pair, side, function->file);
		if (file->diff_start == file->diff_end)
			continue;
		struct diff_line *line =
			find_line(pair, side, function->file, function->first_line);
		if (line)
			line->defines = true;
		for (uint32_t i = 0; i < function->line_count; i++) {
			struct indexed_line *code = function_line(index, function, i);
			line = find_line(pair, side, function->file, code->number);
			if (line) {
				code->next_copy = line->code;
				line->code = function->lines[i];
			}
		}
	}
}

static void join_lines(struct module_pair *pair, uint32_t before, uint32_t after)
{
	struct diff_line *a = diff_line_at(pair, SIDE_OLD, before),
			 *b = diff_line_at(pair, SIDE_NEW, after);
	a->partner = after;
	b->partner = before;
	a->kept = b->kept =
		pair->diff.keys[SIDE_OLD].items[before] == pair->diff.keys[SIDE_NEW].items[after];
}

static bool is_free(const struct module_pair *pair, enum side side, uint32_t line)
{
	return pair->diff.keys[side].items[line] &&
	       diff_line_at(pair, side, line)->partner == NO_INDEX;
}

static bool can_join(const struct module_pair *pair, uint32_t before, uint32_t after)
{
	return is_free(pair, SIDE_OLD, before) && is_free(pair, SIDE_NEW, after) &&
	       pair->diff.keys[SIDE_OLD].items[before] == pair->diff.keys[SIDE_NEW].items[after];
}

/* Whether a stretch of the old side says too much to be equal to another by chance. */
static bool is_distinctive(const struct module_pair *pair, uint32_t begin, uint32_t count)
{
	if (count >= FEWEST_LINES)
		return true;
	size_t characters = 0;
	for (uint32_t i = begin; i < begin + count; i++) {
		if (diff_line_at(pair, SIDE_OLD, i)->defines)
			return true;
		for (const char *at = source_diff_text(pair, SIDE_OLD, i); at && *at; at++)
			characters += is_identifier_byte(*at);
	}
	return count > 1 && characters >= FEWEST_WORD_CHARACTERS;
}

/* Joins the stretches of equal lines that start with a line that is once in each range. */
static void match_unique_lines(struct module_pair *pair, struct diff_range before,
			       struct diff_range after, bool in_one_function)
{
	const struct diff_range ranges[SIDE_COUNT] = {before, after};
	struct key_lists lists;
	uint64_t *keys[SIDE_COUNT];
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const uint32_t begin = ranges[side].begin;
		lists.counts[side] = ranges[side].end - begin;
		lists.keys[side] = keys[side] = xcalloc(lists.counts[side], sizeof(uint64_t));
		for (uint32_t i = 0; i < lists.counts[side]; i++)
			if (is_free(pair, side, begin + i))
				keys[side][i] = pair->diff.keys[side].items[begin + i];
	}
	AUTO_FREE uint32_t *partners = match_keys(&lists, REPEATS_SKIPPED);
	free(keys[SIDE_OLD]);
	free(keys[SIDE_NEW]);
	for (uint32_t i = 0; i < lists.counts[SIDE_OLD]; i++) {
		if (partners[i] == NO_INDEX)
			continue;
		uint32_t a = before.begin + i, b = after.begin + partners[i], count = 0, above = 0;
		while (a + count < before.end && b + count < after.end &&
		       can_join(pair, a + count, b + count))
			count++;
		while (above < FEWEST_LINES && can_join(pair, a - above - 1, b - above - 1))
			above++;
		if (in_one_function || is_distinctive(pair, a - above, above + count))
			for (uint32_t k = 0; k < count; k++)
				join_lines(pair, a + k, b + k);
	}
}

/* Downward first, so that a closing brace goes with the lines that it closes. */
static void extend_matches(struct module_pair *pair)
{
	const uint32_t count = (uint32_t)pair->diff.lines[SIDE_OLD].count;
	const struct diff_line *lines = pair->diff.lines[SIDE_OLD].items;
	for (uint32_t i = 1; i < count; i++)
		if (lines[i - 1].kept && is_free(pair, SIDE_OLD, i) &&
		    can_join(pair, i, lines[i - 1].partner + 1))
			join_lines(pair, i, lines[i - 1].partner + 1);
	for (uint32_t i = count; i-- > 1;)
		if (lines[i].kept && is_free(pair, SIDE_OLD, i - 1) &&
		    can_join(pair, i - 1, lines[i].partner - 1))
			join_lines(pair, i - 1, lines[i].partner - 1);
}

static void match_within_namesakes(struct module_pair *pair)
{
	AUTO_FREE uint32_t *namesakes = find_namesakes(pair);
	for (uint32_t i = 0; i < pair->indexes[SIDE_OLD].functions.count; i++) {
		if (namesakes[i] == NO_INDEX)
			continue;
		struct diff_range before =
			source_diff_function(pair, SIDE_OLD, pair_function(pair, SIDE_OLD, i));
		struct diff_range after = source_diff_function(
			pair, SIDE_NEW, pair_function(pair, SIDE_NEW, namesakes[i]));
		for (; before.begin < before.end && after.begin < after.end &&
		       can_join(pair, before.begin, after.begin);
		     before.begin++, after.begin++)
			join_lines(pair, before.begin, after.begin);
		/* A lambda has been matched with the function that it is in. */
		if (before.begin < before.end && after.begin < after.end &&
		    is_free(pair, SIDE_OLD, before.begin))
			match_unique_lines(pair, before, after, true);
	}
}

static struct diff_range range_of_file(const struct compared_file *file)
{
	return (struct diff_range){file->diff_start, file->diff_end};
}

static void join_ends(struct module_pair *pair, const struct compared_file *file)
{
	const struct compared_file *other = pair_file(pair, SIDE_NEW, file->partner);
	join_lines(pair, file->diff_start, other->diff_start);
	join_lines(pair, file->diff_end, other->diff_end);
}

/* A file without a namesake was renamed if most of it went to make most of another such. */
static void follow_rename(struct module_pair *pair, uint32_t id)
{
	const struct compared_file *file = pair_file(pair, SIDE_OLD, id);
	CLEANUP(map_free) struct map lines_taken = {0};
	for (uint32_t i = file->diff_start + 1; i < file->diff_end; i++) {
		uint32_t partner = diff_line_at(pair, SIDE_OLD, i)->partner;
		if (partner == NO_INDEX)
			continue;
		uint32_t other_id = diff_line_at(pair, SIDE_NEW, partner)->file;
		const struct compared_file *other = pair_file(pair, SIDE_NEW, other_id);
		uint32_t taken = map_get_or_put(&lines_taken, other_id, 0) + 1;
		map_put(&lines_taken, other_id, taken);
		if (other->partner == NO_INDEX && 2 * taken >= file->diff_end - file->diff_start &&
		    2 * taken >= other->diff_end - other->diff_start) {
			module_pair_join_files(pair, id, other_id);
			join_ends(pair, file);
			return;
		}
	}
}

struct gap_search {
	const struct module_pair *pair;
	const struct diff_gap *gap;
};

static const char *skip_indent(const char *text)
{
	return text + strspn(text, " \t");
}

/* An edited line still finds its new self, where both have code or define a function. */
static int score_lines(const void *context, uint32_t before, uint32_t after)
{
	const struct gap_search *search = context;
	const struct module_pair *pair = search->pair;
	before += search->gap->sides[SIDE_OLD].begin;
	after += search->gap->sides[SIDE_NEW].begin;
	const struct diff_line *a = diff_line_at(pair, SIDE_OLD, before),
			       *b = diff_line_at(pair, SIDE_NEW, after);
	int score = a->defines && b->defines ? SCORE_DEFINITIONS : 0;
	if (a->code != NO_INDEX && b->code != NO_INDEX)
		score += line_code_score(&pair->indexes[SIDE_OLD].lines.items[a->code],
					 &pair->indexes[SIDE_NEW].lines.items[b->code]);
	if (can_join(pair, before, after))
		return score + SCORE_EQUAL_TEXT;
	if (!score || !source_diff_has_text(pair, before, after))
		return score;
	return score + (int)(SCORE_SIMILAR_TEXT *
			     text_similarity(skip_indent(source_diff_text(pair, SIDE_OLD, before)),
					     skip_indent(source_diff_text(pair, SIDE_NEW, after))));
}

static void align_gap(struct module_pair *pair, const struct diff_gap *gap)
{
	const struct diff_range before = gap->sides[SIDE_OLD], after = gap->sides[SIDE_NEW];
	const struct alignment alignment = {
		.lists = {{pair->diff.keys[SIDE_OLD].items + before.begin,
			   pair->diff.keys[SIDE_NEW].items + after.begin},
			  {before.end - before.begin, after.end - after.begin}},
		.shift_cost = SHIFT_COST,
		.margin = MARGIN,
		.score = score_lines,
		.context = &(struct gap_search){pair, gap},
	};
	AUTO_FREE uint32_t *partners = xcalloc(before.end - before.begin, sizeof *partners);
	align(&alignment, partners);
	for (uint32_t i = 0; i < before.end - before.begin; i++)
		if (partners[i] != NO_INDEX)
			join_lines(pair, before.begin + i, after.begin + partners[i]);
}

static bool is_open(const struct module_pair *pair, enum side side, uint32_t line)
{
	return is_free(pair, side, line) && !diff_line_at(pair, side, line)->in_gap;
}

/* The open lines next to the counterpart of `neighbour`, if there is one; maybe none. */
static struct diff_range open_beside(const struct module_pair *pair, enum side side,
				     uint32_t neighbour, bool below)
{
	const uint32_t partner = diff_line_at(pair, side, neighbour)->partner;
	if (partner == NO_INDEX)
		return (struct diff_range){NO_INDEX, NO_INDEX};
	struct diff_range range = {partner + below, partner + below};
	while (below && is_open(pair, other_side(side), range.end))
		range.end++;
	while (!below && is_open(pair, other_side(side), range.begin - 1))
		range.begin--;
	return range;
}

/* From the surest to the least: what a gap's two sides have in common. */
enum gap_bond { BOND_BOTH_NEIGHBOURS, BOND_LINE_ABOVE, BOND_LINE_BELOW, BOND_NONE };

static void find_gaps(struct module_pair *pair, enum side side, enum gap_bond bond)
{
	for (uint32_t begin = 0, end; begin < pair->diff.lines[side].count; begin = end + 1) {
		for (end = begin; is_open(pair, side, end);)
			end++;
		if (begin == end)
			continue;
		const uint32_t above = diff_line_at(pair, side, begin - 1)->partner;
		const uint32_t below = diff_line_at(pair, side, end)->partner;
		if (bond == BOND_BOTH_NEIGHBOURS && (above == NO_INDEX || below == NO_INDEX))
			continue;
		struct diff_range other = bond == BOND_LINE_BELOW || above == NO_INDEX
						  ? open_beside(pair, side, end, false)
						  : open_beside(pair, side, begin - 1, true);
		if ((bond != BOND_NONE && other.begin == other.end) ||
		    (bond == BOND_BOTH_NEIGHBOURS && other.end != below))
			continue;
		struct diff_gap gap;
		gap.sides[side] = (struct diff_range){begin, end};
		gap.sides[other_side(side)] = other;
		for (enum side each = 0; each < SIDE_COUNT; each++)
			for (uint32_t i = gap.sides[each].begin; i < gap.sides[each].end; i++)
				diff_line_at(pair, each, i)->in_gap = true;
		vec_push(&pair->diff.gaps, gap);
	}
}

void source_diff_match(struct module_pair *pair)
{
	static const unsigned tails[] = {UINT32_MAX, 4, 3, 2, 1};
	for (size_t i = 0; i < (pair->identical ? 1 : ARRAY_COUNT(tails)); i++)
		match_files_by_tail(pair, tails[i]);
	if (!module_pair_may_have_edits(pair))
		return;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		for (uint32_t i = 0; i < pair->indexes[side].files.count; i++)
			list_file(pair, side, i);
		note_code(pair, side);
	}
	match_within_namesakes(pair);
	vec_for_each(file, &pair->indexes[SIDE_OLD].files) {
		if (file->diff_start == file->diff_end || file->partner == NO_INDEX)
			continue;
		join_ends(pair, file);
		match_unique_lines(pair, range_of_file(file),
				   range_of_file(pair_file(pair, SIDE_NEW, file->partner)), false);
	}
	extend_matches(pair);
	match_unique_lines(pair, (struct diff_range){0, (uint32_t)pair->diff.lines[SIDE_OLD].count},
			   (struct diff_range){0, (uint32_t)pair->diff.lines[SIDE_NEW].count},
			   false);
	extend_matches(pair);
	for (uint32_t i = 0; i < pair->indexes[SIDE_OLD].files.count; i++)
		if (pair_file(pair, SIDE_OLD, i)->partner == NO_INDEX)
			follow_rename(pair, i);
	for (enum gap_bond bond = 0; bond <= BOND_NONE; bond++)
		find_gaps(pair, SIDE_OLD, bond);
	find_gaps(pair, SIDE_NEW, BOND_NONE);
	vec_for_each(gap, &pair->diff.gaps)
		if (diff_gap_has_both_sides(gap))
			align_gap(pair, gap);
}
