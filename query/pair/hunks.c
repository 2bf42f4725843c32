/* Edits come from the gaps between the kept lines, and from the kept lines that are out of order.
 */
#include "query/pair/hunks.h"

#include <string.h>

#include "base/hash.h"
#include "model/own_code.h"
#include "query/pair/source_diff.h"

/* From the least to the most. */
enum hunk_difference { DIFFERS_IN_SPACING, DIFFERS_IN_NAMES, DIFFERS_IN_CODE };

/* Goes through the words and signs of some lines. */
struct word_reader {
	const struct module_pair *pair;
	enum side side;
	struct diff_range lines; /* those not yet begun */
	const char *word;
	size_t length;
};

static bool read_word(struct word_reader *reader)
{
	for (const char *at = reader->word + reader->length;;) {
		at += strspn(at, " \t\r\f\v");
		/* The backslash that continues a macro is part of the line break. */
		if (*at && (*at != '\\' || at[1])) {
			reader->word = at++;
			while (is_identifier_byte(at[-1]) && is_identifier_byte(*at))
				at++;
			reader->length = (size_t)(at - reader->word);
			return true;
		}
		if (reader->lines.begin == reader->lines.end)
			return false;
		at = source_diff_text(reader->pair, reader->side, reader->lines.begin++);
	}
}

static enum hunk_difference compare_words(const struct module_pair *pair,
					  const struct diff_gap *hunk)
{
	struct word_reader before = {pair, SIDE_OLD, hunk->sides[SIDE_OLD], "", 0};
	struct word_reader after = {pair, SIDE_NEW, hunk->sides[SIDE_NEW], "", 0};
	enum hunk_difference difference = DIFFERS_IN_SPACING;
	while (read_word(&before)) {
		if (!read_word(&after))
			return DIFFERS_IN_CODE;
		uint64_t was = hash_bytes(before.word, before.length);
		uint64_t is = hash_bytes(after.word, after.length);
		if (was == is)
			continue;
		if (map_get(&pair->renamed_words, hash_mix(hash_mix(0, was), is)) == NO_INDEX)
			return DIFFERS_IN_CODE;
		difference = DIFFERS_IN_NAMES;
	}
	return read_word(&after) ? DIFFERS_IN_CODE : difference;
}

/* With hashes alone, a line that defines or calls a renamed function is taken to be no more. */
static bool holds_renamed_function(const struct module_pair *pair, const struct diff_line *before,
				   const struct diff_line *after)
{
	if (before->defines_renamed)
		return true;
	if (before->code == NO_INDEX || after->code == NO_INDEX)
		return false;
	uint64_t was = pair->indexes[SIDE_OLD].lines.items[before->code].callees;
	uint64_t is = pair->indexes[SIDE_NEW].lines.items[after->code].callees;
	for (size_t bit = 0; bit < ARRAY_COUNT(pair->renamed_callees); bit++)
		if (was >> bit & 1 && pair->renamed_callees[bit] & is)
			return true;
	return false;
}

static enum hunk_difference compare_sides(const struct module_pair *pair,
					  const struct diff_gap *hunk)
{
	const struct diff_range before = hunk->sides[SIDE_OLD], after = hunk->sides[SIDE_NEW];
	if (!diff_gap_has_both_sides(hunk))
		return DIFFERS_IN_CODE;
	if (source_diff_has_text(pair, before.begin, after.begin))
		return compare_words(pair, hunk);
	if (before.end - before.begin != after.end - after.begin)
		return DIFFERS_IN_CODE;
	for (uint32_t i = 0; i < before.end - before.begin; i++)
		if (!holds_renamed_function(pair, diff_line_at(pair, SIDE_OLD, before.begin + i),
					    diff_line_at(pair, SIDE_NEW, after.begin + i)))
			return DIFFERS_IN_CODE;
	return DIFFERS_IN_NAMES;
}

static struct line_span span_of(const struct module_pair *pair, enum side side,
				struct diff_range range)
{
	if (range.begin == NO_INDEX)
		return (struct line_span){0};
	const struct diff_line *first = diff_line_at(pair, side, range.begin);
	struct compared_file *file = pair_file(pair, side, first->file);
	if (range.begin == range.end)
		return (struct line_span){file, file->path, first[-1].number + 1, 0};
	uint32_t last = diff_line_at(pair, side, range.end - 1)->number;
	return (struct line_span){file, file->path, first->number, last - first->number + 1};
}

static void add_edit(struct module_pair *pair, enum edit_kind kind, const struct diff_gap *hunk)
{
	vec_push(&pair->diff.edits,
		 (struct source_edit){kind,
				      {span_of(pair, SIDE_OLD, hunk->sides[SIDE_OLD]),
				       span_of(pair, SIDE_NEW, hunk->sides[SIDE_NEW])}});
}

/* Returns whether that settles it. */
static bool add_unless_code_differs(struct module_pair *pair, const struct diff_gap *hunk)
{
	enum hunk_difference difference = compare_sides(pair, hunk);
	if (difference == DIFFERS_IN_NAMES)
		add_edit(pair, EDIT_RENAME, hunk);
	return difference != DIFFERS_IN_CODE;
}

static void add_hunk(struct module_pair *pair, const struct diff_gap *hunk)
{
	const struct diff_range before = hunk->sides[SIDE_OLD], after = hunk->sides[SIDE_NEW];
	if ((before.begin == before.end && after.begin == after.end) ||
	    add_unless_code_differs(pair, hunk))
		return;
	add_edit(pair, EDIT_CHANGE, hunk);
	for (uint32_t i = after.begin; i < after.end; i++)
		diff_line_at(pair, SIDE_NEW, i)->edited = true;
	for (uint32_t i = before.begin; i < before.end; i++) {
		struct diff_line *line = diff_line_at(pair, SIDE_OLD, i);
		const struct diff_gap alone = {{{i, i + 1}, {line->partner, line->partner + 1}}};
		line->edited =
			line->partner == NO_INDEX || compare_sides(pair, &alone) == DIFFERS_IN_CODE;
		if (!line->edited)
			diff_line_at(pair, SIDE_NEW, line->partner)->edited = false;
	}
}

/* A file that one run lacks is new, or gone, only if that run would have kept it. */
static bool may_be_unsampled(const struct module_pair *pair,
			     const struct toolchain toolchains[SIDE_COUNT],
			     const struct diff_gap *gap)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const enum side other = other_side(side);
		if (gap->sides[other].begin != NO_INDEX)
			continue;
		const uint32_t file = diff_line_at(pair, side, gap->sides[side].begin)->file;
		return !pair->modules[other]->has_all_sources ||
		       source_is_system(&toolchains[side], pair_file(pair, side, file)->path);
	}
	return false;
}

static void add_gap(struct module_pair *pair, const struct diff_gap *gap)
{
	if (add_unless_code_differs(pair, gap))
		return;
	struct diff_gap hunk = *gap;
	for (uint32_t i = gap->sides[SIDE_OLD].begin; i < gap->sides[SIDE_OLD].end; i++) {
		const struct diff_line *line = diff_line_at(pair, SIDE_OLD, i);
		if (!line->kept)
			continue;
		add_hunk(pair, &(struct diff_gap){{{hunk.sides[SIDE_OLD].begin, i},
						   {hunk.sides[SIDE_NEW].begin, line->partner}}});
		hunk.sides[SIDE_OLD].begin = i + 1;
		hunk.sides[SIDE_NEW].begin = line->partner + 1;
	}
	add_hunk(pair, &hunk);
}

/*
 * Flags as moved the fewest kept lines that leave the rest in order. Within a function that is an
 * edit, and a line that goes outside `after` is left alone.
 */
static void flag_disorder(struct module_pair *pair, struct diff_range before,
			  struct diff_range after, bool in_one_function)
{
	const uint32_t count = before.end - before.begin;
	AUTO_FREE uint32_t *partners = xcalloc(count, sizeof *partners);
	for (uint32_t i = 0; i < count; i++) {
		const struct diff_line *line = diff_line_at(pair, SIDE_OLD, before.begin + i);
		bool within = line->partner >= after.begin && line->partner < after.end;
		partners[i] = line->kept && within ? line->partner : NO_INDEX;
	}
	AUTO_FREE uint32_t *in_order = longest_rising(partners, count);
	for (uint32_t i = 0; i < count; i++) {
		struct diff_line *line = diff_line_at(pair, SIDE_OLD, before.begin + i);
		if (!line->kept || in_order[i] != NO_INDEX ||
		    (in_one_function && partners[i] == NO_INDEX))
			continue;
		struct diff_line *other = diff_line_at(pair, SIDE_NEW, line->partner);
		line->moved = other->moved = true;
		line->edited = other->edited = in_one_function;
	}
}

static void flag_moves(struct module_pair *pair)
{
	for (uint32_t i = 0; i < pair->indexes[SIDE_OLD].files.count; i++) {
		const struct compared_file *file = pair_file(pair, SIDE_OLD, i);
		struct diff_range after = {0, 0};
		if (file->partner != NO_INDEX)
			after = source_diff_range(pair, SIDE_NEW, file->partner, 1, UINT32_MAX);
		flag_disorder(pair, source_diff_range(pair, SIDE_OLD, i, 1, UINT32_MAX), after,
			      false);
	}
	vec_for_each(function, &pair->indexes[SIDE_OLD].functions) {
		if (function->partner == NO_INDEX || function->is_folded)
			continue;
		const struct source_function *other =
			pair_function(pair, SIDE_NEW, function->partner);
		flag_disorder(pair, source_diff_function(pair, SIDE_OLD, function),
			      source_diff_function(pair, SIDE_NEW, other), true);
	}
}

static void add_moves(struct module_pair *pair)
{
	const struct diff_line *lines = pair->diff.lines[SIDE_OLD].items;
	for (uint32_t begin = 0, end; begin < pair->diff.lines[SIDE_OLD].count; begin = end) {
		const struct diff_line *first = &lines[begin];
		end = begin + 1;
		if (!first->moved)
			continue;
		while (lines[end].moved && lines[end].edited == first->edited &&
		       lines[end].partner == first->partner + end - begin)
			end++;
		add_edit(pair, first->edited ? EDIT_CHANGE : EDIT_MOVE,
			 &(struct diff_gap){
				 {{begin, end}, {first->partner, first->partner + end - begin}}});
	}
}

void find_hunks(struct module_pair *pair)
{
	if (!pair->diff.lines[SIDE_OLD].count && !pair->diff.lines[SIDE_NEW].count)
		return;
	const struct toolchain toolchains[] = {module_toolchain(pair->modules[SIDE_OLD]),
					       module_toolchain(pair->modules[SIDE_NEW])};
	vec_for_each(gap, &pair->diff.gaps)
		if (!may_be_unsampled(pair, toolchains, gap))
			add_gap(pair, gap);
	flag_moves(pair);
	add_moves(pair);
}
