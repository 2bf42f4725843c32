/*
 * Each function is compared on its own, so that moving it or adding a near copy of it misleads
 * nothing. One alignment serves both cases: of all lines by their text, or of those that have code
 * by their calls, branches and operations.
 */
#include "query/pair/line_map.h"

#include <string.h>

#include "base/hash.h"
#include "query/pair/sources.h"

enum {
	SCORE_EQUAL_TEXT = 16,
	TEXT_SHIFT_COST = 2,
	CODE_SHIFT_COST = 5,
	TEXT_MARGIN = 32,
	CODE_MARGIN = 4,
	WINDOW_MARGIN = 4, /* lines looked at beyond an end of a function that is not certain */
};

/* One side's lines, in parallel arrays. */
struct line_list {
	struct source_index *index;
	struct source_function *function;
	struct compared_file *source; /* NULL unless both sides have one */
	uint32_t count;
	uint32_t *numbers;
	uint64_t *keys;		     /* a hash of the text, else of the callees */
	struct indexed_line **lines; /* NULL where there is no code */
};

struct line_match {
	struct module_pair *pair;
	struct line_list sides[SIDE_COUNT];
	bool by_source, by_text; /* by line hashes at least; by text without comments */
	uint32_t *partners;
	int64_t score;
	void *memory[SIDE_COUNT];
};

static void line_match_free(struct line_match *match)
{
	free(match->memory[SIDE_OLD]);
	free(match->memory[SIDE_NEW]);
	free(match->partners);
}

static int code_score(const struct indexed_line *before, const struct indexed_line *after)
{
	int score = 2;
	if (before->branches == after->branches)
		score += before->branches ? 2 : 1;
	if (before->callees & after->callees)
		score += before->callees == after->callees ? 6 : 4;
	else if (before->callees | after->callees)
		score--;
	if (before->operations & after->operations)
		score += before->operations == after->operations ? 4 : 2;
	return score;
}

static int score_by_code(const void *context, uint32_t before, uint32_t after)
{
	const struct line_list *sides = context;
	return code_score(sides[SIDE_OLD].lines[before], sides[SIDE_NEW].lines[after]);
}

/* An edited line still finds its new self, where both have code. */
static int score_by_source(const void *context, uint32_t before, uint32_t after)
{
	const struct line_list *sides = context;
	bool equal = sides[SIDE_OLD].keys[before] == sides[SIDE_NEW].keys[after];
	bool have_code = sides[SIDE_OLD].lines[before] && sides[SIDE_NEW].lines[after];
	return (equal ? SCORE_EQUAL_TEXT : 0) +
	       (have_code ? 1 + score_by_code(context, before, after) / 4 : 0);
}

static struct line_list *reserve_listing(struct line_match *match, enum side side, size_t count)
{
	struct line_list *listing = &match->sides[side];
	listing->keys = match->memory[side] = xcalloc(
		count, sizeof *listing->keys + sizeof *listing->lines + sizeof *listing->numbers);
	listing->lines = (struct indexed_line **)(listing->keys + count);
	listing->numbers = (uint32_t *)(listing->lines + count);
	return listing;
}

static void list_line(struct line_list *listing, uint32_t number, uint64_t key,
		      struct indexed_line *line)
{
	listing->numbers[listing->count] = number;
	listing->keys[listing->count] = key;
	listing->lines[listing->count++] = line;
}

static void list_code(struct line_match *match, enum side side)
{
	struct line_list *listing =
		reserve_listing(match, side, match->sides[side].function->line_count);
	for (uint32_t i = 0; i < listing->function->line_count; i++) {
		struct indexed_line *line = function_line(listing->index, listing->function, i);
		uint64_t key = hash_mix(line->callees, line->operations);
		list_line(listing, line->number, key, line);
	}
}

struct line_window {
	uint32_t first, last;
};

static struct line_window code_window(const struct line_list *listing)
{
	const struct source_function *function = listing->function;
	uint32_t first = function_line(listing->index, function, 0)->number;
	if (function->first_line)
		first = MIN(first, function->first_line);
	return (struct line_window){
		first, function_line(listing->index, function, function->line_count - 1)->number};
}

static uint32_t stored_hash(const struct line_list *listing, uint32_t number)
{
	return listing->source->file.line_hashes[number - 1];
}

/*
 * Only lines with code are known to be a function's, and two builds may have code for different
 * ones. So where the ends do not agree, both windows get room for what the other may hold.
 */
static void choose_windows(const struct line_match *match, struct line_window windows[SIDE_COUNT])
{
	const struct line_list *before = &match->sides[SIDE_OLD], *after = &match->sides[SIDE_NEW];
	const struct line_window a = code_window(before), b = code_window(after);
	uint32_t longer = MAX(a.last - a.first, b.last - b.first);
	bool starts_agree = (before->function->first_line && after->function->first_line) ||
			    stored_hash(before, a.first) == stored_hash(after, b.first);
	bool ends_agree = stored_hash(before, a.last) == stored_hash(after, b.last);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct line_window window = side == SIDE_OLD ? a : b;
		uint32_t room = longer - (window.last - window.first) + WINDOW_MARGIN;
		if (!starts_agree)
			window.first -= MIN(room, window.first - 1);
		if (!ends_agree)
			window.last +=
				MIN(room, match->sides[side].source->file.line_count - window.last);
		windows[side] = window;
	}
}

static void list_source(struct line_match *match, enum side side, struct line_window window)
{
	struct line_list *listing = reserve_listing(match, side, window.last - window.first + 1);
	uint32_t next = 0;
	for (uint32_t number = window.first; number <= window.last; number++) {
		struct indexed_line *line = NULL;
		if (next < listing->function->line_count &&
		    function_line(listing->index, listing->function, next)->number == number)
			line = function_line(listing->index, listing->function, next++);
		uint32_t hash = stored_hash(listing, number);
		if (hash && match->by_text) {
			size_t length;
			const char *code =
				source_code_line(match->pair, listing->source, number, &length);
			hash = source_line_hash(code, length);
		}
		if (hash || line)
			list_line(listing, number, hash, line);
	}
}

static bool windows_are_equal(const struct line_match *match, const struct line_window *windows)
{
	const struct line_window a = windows[SIDE_OLD], b = windows[SIDE_NEW];
	return a.last - a.first == b.last - b.first &&
	       memcmp(match->sides[SIDE_OLD].source->file.line_hashes + a.first - 1,
		      match->sides[SIDE_NEW].source->file.line_hashes + b.first - 1,
		      (a.last - a.first + 1) * sizeof(uint32_t)) == 0;
}

static void line_match_init(struct line_match *match, struct module_pair *pair,
			    uint32_t before_function, uint32_t after_function)
{
	*match = (struct line_match){.pair = pair, .by_source = !pair->identical || pair->has_tree};
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct line_list *listing = &match->sides[side];
		listing->index = &pair->indexes[side];
		listing->function =
			&listing->index->functions
				 .items[side == SIDE_OLD ? before_function : after_function];
		listing->source = source_of(pair, side, listing->function->file);
		struct line_window window = code_window(listing);
		match->by_source = match->by_source && listing->source && window.first &&
				   window.last <= listing->source->file.line_count;
	}
	if (match->by_source) {
		struct line_window windows[SIDE_COUNT];
		choose_windows(match, windows);
		match->by_text = match->sides[SIDE_OLD].source->file.text &&
				 match->sides[SIDE_NEW].source->file.text &&
				 !windows_are_equal(match, windows);
		list_source(match, SIDE_OLD, windows[SIDE_OLD]);
		list_source(match, SIDE_NEW, windows[SIDE_NEW]);
	} else {
		list_code(match, SIDE_OLD);
		list_code(match, SIDE_NEW);
	}
	match->partners = xcalloc(match->sides[SIDE_OLD].count, sizeof *match->partners);
}

static int64_t first_shift(const struct line_match *match)
{
	int64_t before = match->sides[SIDE_OLD].function->first_line;
	int64_t after = match->sides[SIDE_NEW].function->first_line;
	return before && after ? after - before : 0;
}

static int64_t perfect_code_score(const struct line_list *listing)
{
	int64_t score = 0;
	for (uint32_t i = 0; i < listing->count; i++)
		score += code_score(listing->lines[i], listing->lines[i]);
	return score;
}

/* Matches the lines as if none had shifted. Returns whether no other match can be better. */
static bool match_unshifted(struct line_match *match)
{
	const struct line_list *before = &match->sides[SIDE_OLD], *after = &match->sides[SIDE_NEW];
	if (match->by_source) {
		for (uint32_t i = 0; i < before->count; i++)
			match->partners[i] = i;
		return before->count == after->count &&
		       memcmp(before->keys, after->keys, before->count * sizeof *before->keys) == 0;
	}
	const int64_t shift = first_shift(match);
	for (uint32_t i = 0, j = 0; i < before->count; i++) {
		while (j < after->count && after->numbers[j] < before->numbers[i] + shift)
			j++;
		bool found = j < after->count && after->numbers[j] == before->numbers[i] + shift;
		match->partners[i] = found ? j : NO_INDEX;
		match->score += found ? code_score(before->lines[i], after->lines[j]) : 0;
	}
	int64_t best_before = perfect_code_score(before), best_after = perfect_code_score(after);
	return match->pair->identical ||
	       match->score + CODE_SHIFT_COST >= MIN(best_before, best_after);
}

static void match_lines(struct line_match *match)
{
	if (match_unshifted(match))
		return;
	const struct line_list *before = &match->sides[SIDE_OLD], *after = &match->sides[SIDE_NEW];
	struct alignment alignment = {
		.lists = {{before->keys, after->keys}, {before->count, after->count}},
		.shift_cost = TEXT_SHIFT_COST,
		.margin = TEXT_MARGIN,
		.score = score_by_source,
		.context = match->sides,
	};
	if (!match->by_source) {
		alignment.positions[SIDE_OLD] = before->numbers;
		alignment.positions[SIDE_NEW] = after->numbers;
		alignment.first_shift = first_shift(match);
		alignment.shift_cost = CODE_SHIFT_COST;
		alignment.margin = CODE_MARGIN;
		alignment.score = score_by_code;
	}
	match->score = align(&alignment, match->partners);
}

static bool text_is_kept(const struct line_match *match, uint32_t before)
{
	uint32_t after = match->partners[before];
	return after != NO_INDEX &&
	       match->sides[SIDE_OLD].keys[before] == match->sides[SIDE_NEW].keys[after];
}

double function_similarity(struct module_pair *pair, uint32_t before_function,
			   uint32_t after_function)
{
	CLEANUP(line_match_free) struct line_match match;
	line_match_init(&match, pair, before_function, after_function);
	match_lines(&match);
	const struct line_list *before = &match.sides[SIDE_OLD], *after = &match.sides[SIDE_NEW];
	if (!match.by_source)
		return 2 * (double)match.score /
		       (double)(perfect_code_score(before) + perfect_code_score(after));
	/* An edited line that does much the same counts for half. */
	double kept = 0;
	for (uint32_t i = 0; i < before->count; i++) {
		if (match.partners[i] == NO_INDEX)
			continue;
		const struct indexed_line *a = before->lines[i],
					  *b = after->lines[match.partners[i]];
		if (text_is_kept(&match, i))
			kept += (a != NULL) + (b != NULL);
		else
			kept += a && b && code_score(a, b) >= 7;
	}
	return kept / (before->function->line_count + after->function->line_count);
}

/* A stretch of each listing. */
struct hunk {
	uint32_t begin[SIDE_COUNT], end[SIDE_COUNT];
};

static const char *renamed_word(struct module_pair *pair, const char *word, size_t length)
{
	vec_for_each(rename, &pair->renames)
		if (strncmp(rename->words[SIDE_OLD], word, length) == 0 &&
		    !rename->words[SIDE_OLD][length])
			return rename->words[SIDE_NEW];
	return NULL;
}

static uint32_t hunk_hash(const struct line_match *match, const struct hunk *hunk, enum side side,
			  bool rename)
{
	CLEANUP(buffer_free) struct buffer joined = {0};
	const struct line_list *listing = &match->sides[side];
	for (uint32_t i = hunk->begin[side]; i < hunk->end[side]; i++) {
		size_t size;
		const char *code =
			source_code_line(match->pair, listing->source, listing->numbers[i], &size);
		for (size_t at = 0, length; at < size; at += length) {
			length = 1;
			while (is_word_character(code[at]) && at + length < size &&
			       is_word_character(code[at + length]))
				length++;
			const char *word =
				rename ? renamed_word(match->pair, code + at, length) : NULL;
			buffer_add(&joined, word ? word : code + at, word ? strlen(word) : length);
		}
	}
	return source_line_hash(buffer_text(&joined), joined.size);
}

/* Whether the two sides differ only in where lines break and in the names of renamed functions. */
static bool hunk_is_cosmetic(const struct line_match *match, const struct hunk *hunk)
{
	uint32_t after = hunk_hash(match, hunk, SIDE_NEW, false);
	return after == hunk_hash(match, hunk, SIDE_OLD, false) ||
	       (match->pair->renames.count && after == hunk_hash(match, hunk, SIDE_OLD, true));
}

/* Whether an old line and its partner, whose text differs, say the same. */
static bool line_is_cosmetic(const struct line_match *match, uint32_t before)
{
	uint32_t after = match->partners[before];
	if (match->by_text)
		return hunk_is_cosmetic(match,
					&(struct hunk){{before, after}, {before + 1, after + 1}});
	/* With hashes alone, a line that holds a renamed function's name is taken to be no more. */
	const struct indexed_line *a = match->sides[SIDE_OLD].lines[before];
	const struct indexed_line *b = match->sides[SIDE_NEW].lines[after];
	const struct source_function *function = match->sides[SIDE_OLD].function;
	vec_for_each(rename, &match->pair->renames) {
		uint64_t was = callee_bit(rename->name_hashes[SIDE_OLD]);
		uint64_t is = callee_bit(rename->name_hashes[SIDE_NEW]);
		if ((a->callees & was && b->callees & is) ||
		    (function->name_hash == rename->name_hashes[SIDE_OLD] &&
		     a->number == function->first_line))
			return true;
	}
	return false;
}

static void mark_hunk(const struct line_match *match, const struct hunk *hunk,
		      bool *const edited[SIDE_COUNT])
{
	if (match->by_text && hunk_is_cosmetic(match, hunk))
		return;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		for (uint32_t i = hunk->begin[side]; i < hunk->end[side]; i++)
			edited[side][i] = true;
	for (uint32_t i = hunk->begin[SIDE_OLD]; i < hunk->end[SIDE_OLD]; i++)
		if (match->partners[i] != NO_INDEX && line_is_cosmetic(match, i))
			edited[SIDE_OLD][i] = edited[SIDE_NEW][match->partners[i]] = false;
}

static void find_edits_in_source(const struct line_match *match, bool *const edited[SIDE_COUNT])
{
	const uint32_t before_count = match->sides[SIDE_OLD].count;
	struct hunk hunk = {0};
	for (uint32_t i = 0; i <= before_count; i++) {
		if (i < before_count && !text_is_kept(match, i))
			continue;
		hunk.end[SIDE_OLD] = i;
		hunk.end[SIDE_NEW] =
			i < before_count ? match->partners[i] : match->sides[SIDE_NEW].count;
		if (hunk.begin[SIDE_OLD] < i || hunk.begin[SIDE_NEW] < hunk.end[SIDE_NEW])
			mark_hunk(match, &hunk, edited);
		hunk.begin[SIDE_OLD] = i + 1;
		hunk.begin[SIDE_NEW] = hunk.end[SIDE_NEW] + 1;
	}
}

static void record_edits(const struct line_match *match, const struct line_list *listing,
			 const bool *edited)
{
	AUTO_FREE VEC(struct quiet_edit) quiet = {0};
	struct source_function *function = listing->function;
	for (uint32_t i = 0, with_code = 0; i < listing->count; i++) {
		with_code += listing->lines[i] != NULL;
		if (!edited[i])
			continue;
		if (listing->lines[i]) {
			listing->lines[i]->edited = function->has_edits = true;
		} else if (match->by_text && with_code && with_code < function->line_count) {
			/* Without text it could as well be a comment. */
			vec_push(&quiet, (struct quiet_edit){listing->numbers[i],
							     function->lines[with_code - 1],
							     function->lines[with_code]});
			function->has_edits = true;
		}
	}
	function->quiet_edits = ARENA_COPY_VEC(&match->pair->arena, &quiet);
	function->quiet_edit_count = (uint32_t)quiet.count;
}

void map_lines(struct module_pair *pair, enum side side, uint32_t index)
{
	const struct source_function *function = &pair->indexes[side].functions.items[index];
	if (function->lines_mapped || function->partner == NO_INDEX)
		return;
	CLEANUP(line_match_free) struct line_match match;
	line_match_init(&match, pair, side == SIDE_OLD ? index : function->partner,
			side == SIDE_OLD ? function->partner : index);
	match_lines(&match);
	const struct line_list *before = &match.sides[SIDE_OLD], *after = &match.sides[SIDE_NEW];
	before->function->lines_mapped = after->function->lines_mapped = true;
	for (uint32_t i = 0; i < before->count; i++) {
		if (match.partners[i] == NO_INDEX || !before->lines[i] ||
		    !after->lines[match.partners[i]])
			continue;
		struct indexed_line *a = before->lines[i], *b = after->lines[match.partners[i]];
		a->partner = (uint32_t)(b - after->index->lines.items);
		b->partner = (uint32_t)(a - before->index->lines.items);
	}
	if (!match.by_source)
		return;
	AUTO_FREE bool *flags = xcalloc((size_t)before->count + after->count, sizeof *flags);
	bool *const edited[SIDE_COUNT] = {flags, flags + before->count};
	find_edits_in_source(&match, edited);
	record_edits(&match, before, edited[SIDE_OLD]);
	record_edits(&match, after, edited[SIDE_NEW]);
}
