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
struct listing {
	struct outline *outline;
	struct scope *scope;
	struct source *source; /* NULL unless both sides have one */
	uint32_t count;
	uint32_t *numbers;
	uint64_t *keys;		     /* a hash of the text, else of the callees */
	struct outline_line **lines; /* NULL where there is no code */
};

struct line_match {
	struct link *link;
	struct listing sides[SIDE_COUNT];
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

static int code_score(const struct outline_line *old, const struct outline_line *new)
{
	int score = 2;
	if (old->branches == new->branches)
		score += old->branches ? 2 : 1;
	if (old->callees & new->callees)
		score += old->callees == new->callees ? 6 : 4;
	else if (old->callees | new->callees)
		score--;
	if (old->operations & new->operations)
		score += old->operations == new->operations ? 4 : 2;
	return score;
}

static int score_by_code(const void *context, uint32_t old, uint32_t new)
{
	const struct listing *sides = context;
	return code_score(sides[SIDE_OLD].lines[old], sides[SIDE_NEW].lines[new]);
}

/* An edited line still finds its new self, where both have code. */
static int score_by_source(const void *context, uint32_t old, uint32_t new)
{
	const struct listing *sides = context;
	bool equal = sides[SIDE_OLD].keys[old] == sides[SIDE_NEW].keys[new];
	bool have_code = sides[SIDE_OLD].lines[old] && sides[SIDE_NEW].lines[new];
	return (equal ? SCORE_EQUAL_TEXT : 0) +
	       (have_code ? 1 + score_by_code(context, old, new) / 4 : 0);
}

static struct listing *reserve_listing(struct line_match *match, enum side side, size_t count)
{
	struct listing *listing = &match->sides[side];
	listing->keys = match->memory[side] = xcalloc(
		count, sizeof *listing->keys + sizeof *listing->lines + sizeof *listing->numbers);
	listing->lines = (struct outline_line **)(listing->keys + count);
	listing->numbers = (uint32_t *)(listing->lines + count);
	return listing;
}

static void list_line(struct listing *listing, uint32_t number, uint64_t key,
		      struct outline_line *line)
{
	listing->numbers[listing->count] = number;
	listing->keys[listing->count] = key;
	listing->lines[listing->count++] = line;
}

static void list_code(struct line_match *match, enum side side)
{
	struct listing *listing =
		reserve_listing(match, side, match->sides[side].scope->line_count);
	for (uint32_t i = 0; i < listing->scope->line_count; i++) {
		struct outline_line *line = scope_line(listing->outline, listing->scope, i);
		uint64_t key = hash_mix(line->callees, line->operations);
		list_line(listing, line->number, key, line);
	}
}

struct window {
	uint32_t first, last;
};

static struct window code_window(const struct listing *listing)
{
	const struct scope *scope = listing->scope;
	uint32_t first = scope_line(listing->outline, scope, 0)->number;
	if (scope->first_line)
		first = MIN(first, scope->first_line);
	return (struct window){first,
			       scope_line(listing->outline, scope, scope->line_count - 1)->number};
}

static uint32_t stored_hash(const struct listing *listing, uint32_t number)
{
	return listing->source->file.line_hashes[number - 1];
}

/*
 * Only lines with code are known to be a function's, and two builds may have code for different
 * ones. So where the ends do not agree, both windows get room for what the other may hold.
 */
static void choose_windows(const struct line_match *match, struct window windows[SIDE_COUNT])
{
	const struct listing *old = &match->sides[SIDE_OLD], *new = &match->sides[SIDE_NEW];
	const struct window a = code_window(old), b = code_window(new);
	uint32_t longer = MAX(a.last - a.first, b.last - b.first);
	bool starts_agree = (old->scope->first_line && new->scope->first_line) ||
			    stored_hash(old, a.first) == stored_hash(new, b.first);
	bool ends_agree = stored_hash(old, a.last) == stored_hash(new, b.last);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct window window = side == SIDE_OLD ? a : b;
		uint32_t room = longer - (window.last - window.first) + WINDOW_MARGIN;
		if (!starts_agree)
			window.first -= MIN(room, window.first - 1);
		if (!ends_agree)
			window.last +=
				MIN(room, match->sides[side].source->file.line_count - window.last);
		windows[side] = window;
	}
}

static void list_source(struct line_match *match, enum side side, struct window window)
{
	struct listing *listing = reserve_listing(match, side, window.last - window.first + 1);
	uint32_t next = 0;
	for (uint32_t number = window.first; number <= window.last; number++) {
		struct outline_line *line = NULL;
		if (next < listing->scope->line_count &&
		    scope_line(listing->outline, listing->scope, next)->number == number)
			line = scope_line(listing->outline, listing->scope, next++);
		uint32_t hash = stored_hash(listing, number);
		if (hash && match->by_text) {
			size_t length;
			const char *code =
				source_code_line(match->link, listing->source, number, &length);
			hash = source_line_hash(code, length);
		}
		if (hash || line)
			list_line(listing, number, hash, line);
	}
}

static bool windows_are_equal(const struct line_match *match, const struct window *windows)
{
	const struct window a = windows[SIDE_OLD], b = windows[SIDE_NEW];
	return a.last - a.first == b.last - b.first &&
	       memcmp(match->sides[SIDE_OLD].source->file.line_hashes + a.first - 1,
		      match->sides[SIDE_NEW].source->file.line_hashes + b.first - 1,
		      (a.last - a.first + 1) * sizeof(uint32_t)) == 0;
}

static void line_match_init(struct line_match *match, struct link *link, uint32_t old_scope,
			    uint32_t new_scope)
{
	*match = (struct line_match){.link = link, .by_source = !link->identical || link->has_tree};
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct listing *listing = &match->sides[side];
		listing->outline = &link->outlines[side];
		listing->scope =
			&listing->outline->scopes.items[side == SIDE_OLD ? old_scope : new_scope];
		listing->source = source_of(link, side, listing->scope->file);
		struct window window = code_window(listing);
		match->by_source = match->by_source && listing->source && window.first &&
				   window.last <= listing->source->file.line_count;
	}
	if (match->by_source) {
		struct window windows[SIDE_COUNT];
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
	int64_t old = match->sides[SIDE_OLD].scope->first_line;
	int64_t new = match->sides[SIDE_NEW].scope->first_line;
	return old && new ? new - old : 0;
}

static int64_t perfect_code_score(const struct listing *listing)
{
	int64_t score = 0;
	for (uint32_t i = 0; i < listing->count; i++)
		score += code_score(listing->lines[i], listing->lines[i]);
	return score;
}

/* Matches the lines as if none had shifted. Returns whether no other match can be better. */
static bool match_unshifted(struct line_match *match)
{
	const struct listing *old = &match->sides[SIDE_OLD], *new = &match->sides[SIDE_NEW];
	if (match->by_source) {
		for (uint32_t i = 0; i < old->count; i++)
			match->partners[i] = i;
		return old->count ==
		       new->count &&memcmp(old->keys, new->keys, old->count * sizeof *old->keys) ==
		       0;
	}
	const int64_t shift = first_shift(match);
	for (uint32_t i = 0, j = 0; i < old->count; i++) {
		while (j < new->count &&new->numbers[j] < old->numbers[i] + shift)
			j++;
		bool found = j < new->count &&new->numbers[j] == old->numbers[i] + shift;
		match->partners[i] = found ? j : NO_INDEX;
		match->score += found ? code_score(old->lines[i], new->lines[j]) : 0;
	}
	int64_t best_old = perfect_code_score(old), best_new = perfect_code_score(new);
	return match->link->identical || match->score + CODE_SHIFT_COST >= MIN(best_old, best_new);
}

static void match_lines(struct line_match *match)
{
	if (match_unshifted(match))
		return;
	const struct listing *old = &match->sides[SIDE_OLD], *new = &match->sides[SIDE_NEW];
	struct alignment alignment = {
		.lists = {{old->keys, new->keys}, {old->count, new->count}},
		.shift_cost = TEXT_SHIFT_COST,
		.margin = TEXT_MARGIN,
		.score = score_by_source,
		.context = match->sides,
	};
	if (!match->by_source) {
		alignment.positions[SIDE_OLD] = old->numbers;
		alignment.positions[SIDE_NEW] = new->numbers;
		alignment.first_shift = first_shift(match);
		alignment.shift_cost = CODE_SHIFT_COST;
		alignment.margin = CODE_MARGIN;
		alignment.score = score_by_code;
	}
	match->score = align(&alignment, match->partners);
}

static bool text_is_kept(const struct line_match *match, uint32_t old)
{
	uint32_t new = match->partners[old];
	return new != NO_INDEX &&
	       match->sides[SIDE_OLD].keys[old] == match->sides[SIDE_NEW].keys[new];
}

double scope_similarity(struct link *link, uint32_t old_scope, uint32_t new_scope)
{
	CLEANUP(line_match_free) struct line_match match;
	line_match_init(&match, link, old_scope, new_scope);
	match_lines(&match);
	const struct listing *old = &match.sides[SIDE_OLD], *new = &match.sides[SIDE_NEW];
	if (!match.by_source)
		return 2 * (double)match.score /
		       (double)(perfect_code_score(old) + perfect_code_score(new));
	/* An edited line that does much the same counts for half. */
	double kept = 0;
	for (uint32_t i = 0; i < old->count; i++) {
		if (match.partners[i] == NO_INDEX)
			continue;
		const struct outline_line *a = old->lines[i], *b = new->lines[match.partners[i]];
		if (text_is_kept(&match, i))
			kept += (a != NULL) + (b != NULL);
		else
			kept += a && b && code_score(a, b) >= 7;
	}
	return kept / (old->scope->line_count + new->scope->line_count);
}

/* A stretch of each listing. */
struct hunk {
	uint32_t begin[SIDE_COUNT], end[SIDE_COUNT];
};

static const char *renamed_word(struct link *link, const char *word, size_t length)
{
	vec_for_each(rename, &link->renames)
		if (strncmp(rename->words[SIDE_OLD], word, length) == 0 &&
		    !rename->words[SIDE_OLD][length])
			return rename->words[SIDE_NEW];
	return NULL;
}

static uint32_t hunk_hash(const struct line_match *match, const struct hunk *hunk, enum side side,
			  bool rename)
{
	CLEANUP(buffer_free) struct buffer joined = {0};
	const struct listing *listing = &match->sides[side];
	for (uint32_t i = hunk->begin[side]; i < hunk->end[side]; i++) {
		size_t size;
		const char *code =
			source_code_line(match->link, listing->source, listing->numbers[i], &size);
		for (size_t at = 0, length; at < size; at += length) {
			length = 1;
			while (is_word_character(code[at]) && at + length < size &&
			       is_word_character(code[at + length]))
				length++;
			const char *word =
				rename ? renamed_word(match->link, code + at, length) : NULL;
			buffer_add(&joined, word ? word : code + at, word ? strlen(word) : length);
		}
	}
	return source_line_hash(buffer_text(&joined), joined.size);
}

/* Whether the two sides differ only in where lines break and in the names of renamed functions. */
static bool hunk_is_cosmetic(const struct line_match *match, const struct hunk *hunk)
{
	uint32_t new = hunk_hash(match, hunk, SIDE_NEW, false);
	return new == hunk_hash(match, hunk, SIDE_OLD, false) ||
	       (match->link->renames.count && new == hunk_hash(match, hunk, SIDE_OLD, true));
}

/* Whether an old line and its partner, whose text differs, say the same. */
static bool line_is_cosmetic(const struct line_match *match, uint32_t old)
{
	uint32_t new = match->partners[old];
	if (match->by_text)
		return hunk_is_cosmetic(match, &(struct hunk){{old, new}, {old + 1, new + 1}});
	/* With hashes alone, a line that holds a renamed function's name is taken to be no more. */
	const struct outline_line *a = match->sides[SIDE_OLD].lines[old];
	const struct outline_line *b = match->sides[SIDE_NEW].lines[new];
	const struct scope *scope = match->sides[SIDE_OLD].scope;
	vec_for_each(rename, &match->link->renames) {
		uint64_t was = callee_bit(rename->name_hashes[SIDE_OLD]);
		uint64_t is = callee_bit(rename->name_hashes[SIDE_NEW]);
		if ((a->callees & was && b->callees & is) ||
		    (scope->name_hash == rename->name_hashes[SIDE_OLD] &&
		     a->number == scope->first_line))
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
	const uint32_t old_count = match->sides[SIDE_OLD].count;
	struct hunk hunk = {0};
	for (uint32_t i = 0; i <= old_count; i++) {
		if (i < old_count && !text_is_kept(match, i))
			continue;
		hunk.end[SIDE_OLD] = i;
		hunk.end[SIDE_NEW] =
			i < old_count ? match->partners[i] : match->sides[SIDE_NEW].count;
		if (hunk.begin[SIDE_OLD] < i || hunk.begin[SIDE_NEW] < hunk.end[SIDE_NEW])
			mark_hunk(match, &hunk, edited);
		hunk.begin[SIDE_OLD] = i + 1;
		hunk.begin[SIDE_NEW] = hunk.end[SIDE_NEW] + 1;
	}
}

static void record_edits(const struct line_match *match, const struct listing *listing,
			 const bool *edited)
{
	AUTO_FREE VEC(struct quiet_edit) quiet = {0};
	struct scope *scope = listing->scope;
	for (uint32_t i = 0, with_code = 0; i < listing->count; i++) {
		with_code += listing->lines[i] != NULL;
		if (!edited[i])
			continue;
		if (listing->lines[i]) {
			listing->lines[i]->edited = scope->has_edits = true;
		} else if (match->by_text && with_code && with_code < scope->line_count) {
			/* Without text it could as well be a comment. */
			vec_push(&quiet, (struct quiet_edit){listing->numbers[i],
							     scope->lines[with_code - 1],
							     scope->lines[with_code]});
			scope->has_edits = true;
		}
	}
	scope->quiet_edits = ARENA_COPY_VEC(&match->link->arena, &quiet);
	scope->quiet_edit_count = (uint32_t)quiet.count;
}

void map_lines(struct link *link, enum side side, uint32_t index)
{
	const struct scope *scope = &link->outlines[side].scopes.items[index];
	if (scope->lines_mapped || scope->partner == NO_INDEX)
		return;
	CLEANUP(line_match_free) struct line_match match;
	line_match_init(&match, link, side == SIDE_OLD ? index : scope->partner,
			side == SIDE_OLD ? scope->partner : index);
	match_lines(&match);
	const struct listing *old = &match.sides[SIDE_OLD], *new = &match.sides[SIDE_NEW];
	old->scope->lines_mapped = new->scope->lines_mapped = true;
	for (uint32_t i = 0; i < old->count; i++) {
		if (match.partners[i] == NO_INDEX || !old->lines[i] ||
		    !new->lines[match.partners[i]])
			continue;
		struct outline_line *a = old->lines[i], *b = new->lines[match.partners[i]];
		a->partner = (uint32_t)(b - new->outline->lines.items);
		b->partner = (uint32_t)(a - old->outline->lines.items);
	}
	if (!match.by_source)
		return;
	AUTO_FREE bool *flags = xcalloc((size_t)old->count + new->count, sizeof *flags);
	bool *const edited[SIDE_COUNT] = {flags, flags + old->count};
	find_edits_in_source(&match, edited);
	record_edits(&match, old, edited[SIDE_OLD]);
	record_edits(&match, new, edited[SIDE_NEW]);
}
