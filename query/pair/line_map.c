/* Without source each function is aligned on its own, with a cost for each change in the shift. */
#include "query/pair/line_map.h"

#include "base/hash.h"
#include "query/pair/source_diff.h"

/* A long function whose versions are less alike than this is taken to be rewritten. */
static const double REWRITTEN = 0.3;
static const double SIMILAR_TEXT = 0.4;

enum { FEWEST_LINES_REWRITTEN = 100, SHIFT_COST = 5, MARGIN = 4, SCORE_MUCH_THE_SAME = 7 };

int line_code_score(const struct indexed_line *before, const struct indexed_line *after)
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

/* Two versions of a function. Lines are counted among those of their function. */
struct line_match {
	const struct module_pair *pair;
	struct source_function *functions[SIDE_COUNT];
};

static struct line_match match_of(const struct module_pair *pair, uint32_t before, uint32_t after)
{
	return (struct line_match){
		pair,
		{pair_function(pair, SIDE_OLD, before), pair_function(pair, SIDE_NEW, after)}};
}

static struct indexed_line *line_at(const struct line_match *match, enum side side, uint32_t line)
{
	return function_line(&match->pair->indexes[side], match->functions[side], line);
}

static int score_by_code(const void *match, uint32_t before, uint32_t after)
{
	return line_code_score(line_at(match, SIDE_OLD, before), line_at(match, SIDE_NEW, after));
}

static int64_t first_shift(const struct line_match *match)
{
	int64_t before = match->functions[SIDE_OLD]->first_line;
	int64_t after = match->functions[SIDE_NEW]->first_line;
	return before && after ? after - before : 0;
}

static int64_t perfect_score(const struct line_match *match, enum side side)
{
	int64_t score = 0;
	for (uint32_t i = 0; i < match->functions[side]->line_count; i++)
		score += line_code_score(line_at(match, side, i), line_at(match, side, i));
	return score;
}

static int64_t match_unshifted(const struct line_match *match, uint32_t *partners)
{
	const int64_t shift = first_shift(match);
	const uint32_t count = match->functions[SIDE_NEW]->line_count;
	int64_t score = 0;
	for (uint32_t i = 0, j = 0; i < match->functions[SIDE_OLD]->line_count; i++) {
		const int64_t wanted = line_at(match, SIDE_OLD, i)->number + shift;
		while (j < count && line_at(match, SIDE_NEW, j)->number < wanted)
			j++;
		bool found = j < count && line_at(match, SIDE_NEW, j)->number == wanted;
		partners[i] = found ? j : NO_INDEX;
		score += found ? score_by_code(match, i, j) : 0;
	}
	return score;
}

/* Fills in the new line for each old one, and returns how alike the functions are. */
static double match_by_code(const struct line_match *match, uint32_t *partners)
{
	const int64_t best[] = {perfect_score(match, SIDE_OLD), perfect_score(match, SIDE_NEW)};
	int64_t score = match_unshifted(match, partners);
	if (!match->pair->identical && score + SHIFT_COST < MIN(best[SIDE_OLD], best[SIDE_NEW])) {
		struct alignment alignment = {.first_shift = first_shift(match),
					      .shift_cost = SHIFT_COST,
					      .margin = MARGIN,
					      .score = score_by_code,
					      .context = match};
		uint64_t *keys[SIDE_COUNT];
		for (enum side side = 0; side < SIDE_COUNT; side++) {
			const uint32_t count = match->functions[side]->line_count;
			keys[side] = xcalloc(count, sizeof(uint64_t) + sizeof(uint32_t));
			uint32_t *numbers = (uint32_t *)(keys[side] + count);
			for (uint32_t i = 0; i < count; i++) {
				const struct indexed_line *line = line_at(match, side, i);
				keys[side][i] = hash_mix(line->callees, line->operations);
				numbers[i] = line->number;
			}
			alignment.lists.counts[side] = count;
			alignment.lists.keys[side] = keys[side];
			alignment.positions[side] = numbers;
		}
		score = align(&alignment, partners);
		free(keys[SIDE_OLD]);
		free(keys[SIDE_NEW]);
	}
	return 2 * (double)score / (double)(best[SIDE_OLD] + best[SIDE_NEW]);
}

static bool is_diffed(const struct module_pair *pair, enum side side,
		      const struct source_function *function)
{
	const struct compared_file *file = pair_file(pair, side, function->file);
	return file->is_diffed && source_function_start(&pair->indexes[side], function) &&
	       function->last_line <= file->source->line_count;
}

static bool both_are_diffed(const struct line_match *match)
{
	return is_diffed(match->pair, SIDE_OLD, match->functions[SIDE_OLD]) &&
	       is_diffed(match->pair, SIDE_NEW, match->functions[SIDE_NEW]);
}

static struct line_fate fate_of(const struct line_match *match, enum side side, uint32_t line)
{
	return source_diff_fate(match->pair, side, match->functions[side]->file,
				line_at(match, side, line)->number);
}

/* The line of one side's function that a line of the other came to, or NO_INDEX. */
static uint32_t find_fate(const struct line_match *match, enum side side, struct line_fate fate)
{
	const struct source_function *function = match->functions[side];
	if (!fate.number || fate.file != function->file)
		return NO_INDEX;
	uint32_t line =
		source_function_lines_from(&match->pair->indexes[side], function, fate.number);
	return line < function->line_count && line_at(match, side, line)->number == fate.number
		       ? line
		       : NO_INDEX;
}

/* In modules that are not related, two lines that do alike may be so by chance. */
static bool is_much_the_same(const struct line_match *match, uint32_t before, uint32_t after)
{
	const char *texts[SIDE_COUNT];
	for (enum side side = 0; side < SIDE_COUNT; side++)
		texts[side] = compared_file_line(
			pair_file(match->pair, side, match->functions[side]->file),
			line_at(match, side, side == SIDE_OLD ? before : after)->number,
			TEXT_WITHOUT_COMMENTS);
	return score_by_code(match, before, after) >= SCORE_MUCH_THE_SAME &&
	       (match->pair->related || !texts[SIDE_OLD] || !texts[SIDE_NEW] ||
		text_similarity(texts[SIDE_OLD], texts[SIDE_NEW]) >= SIMILAR_TEXT);
}

/* The share of the lines that stay in the function. One that does much the same counts half. */
static double share_kept(const struct line_match *match)
{
	enum { LINES_PAST_CODE = 4 }; /* two builds need not have code for the same last lines */
	double kept = 0;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct source_function *other = match->functions[other_side(side)];
		const uint32_t start =
			source_function_start(&match->pair->indexes[other_side(side)], other);
		for (uint32_t i = 0; i < match->functions[side]->line_count; i++) {
			struct line_fate fate = fate_of(match, side, i);
			if (fate.kept) {
				kept += fate.file == other->file && fate.number >= start &&
					fate.number <= other->last_line + LINES_PAST_CODE;
				continue;
			}
			uint32_t partner =
				side == SIDE_OLD ? find_fate(match, SIDE_NEW, fate) : NO_INDEX;
			/* The definition holds the name, which is what may have changed. */
			if (partner != NO_INDEX && is_much_the_same(match, i, partner))
				kept += fate.number == start ? 2 : 1;
		}
	}
	return kept /
	       (match->functions[SIDE_OLD]->line_count + match->functions[SIDE_NEW]->line_count);
}

double function_similarity(struct module_pair *pair, uint32_t before, uint32_t after)
{
	const struct line_match match = match_of(pair, before, after);
	if (both_are_diffed(&match))
		return share_kept(&match);
	AUTO_FREE uint32_t *partners =
		xcalloc(match.functions[SIDE_OLD]->line_count, sizeof *partners);
	return match_by_code(&match, partners);
}

static void join_lines(struct module_pair *pair, uint32_t before, uint32_t after)
{
	pair->indexes[SIDE_OLD].lines.items[before].partner = after;
	pair->indexes[SIDE_NEW].lines.items[after].partner = before;
}

/* The same bytes are on the same line, however the two functions are written. */
static void map_folded_lines(struct module_pair *pair, const struct function *before,
			     const struct function *after)
{
	const struct source_index *indexes = pair->indexes;
	for (size_t i = 0; i < before->row_count; i++) {
		const struct frame *a = before->rows[i].site;
		const struct frame *b =
			function_site_at(after, after->address + before->rows[i].offset);
		if (!a || !b)
			continue;
		while (a->caller)
			a = a->caller;
		while (b->caller)
			b = b->caller;
		const uint32_t from = source_index_line_of(&indexes[SIDE_OLD], a),
			       to = source_index_line_of(&indexes[SIDE_NEW], b);
		if (indexes[SIDE_OLD].lines.items[from].partner == NO_INDEX &&
		    indexes[SIDE_NEW].lines.items[to].partner == NO_INDEX)
			join_lines(pair, from, to);
	}
}

void map_lines(struct module_pair *pair, enum side side, uint32_t function)
{
	const struct source_function *own = pair_function(pair, side, function);
	if (own->lines_mapped || own->partner == NO_INDEX)
		return;
	const struct line_match match = side == SIDE_OLD ? match_of(pair, function, own->partner)
							 : match_of(pair, own->partner, function);
	struct source_function *before = match.functions[SIDE_OLD],
			       *after = match.functions[SIDE_NEW];
	before->lines_mapped = after->lines_mapped = true;
	if (before->is_folded) {
		map_folded_lines(pair, before->compiled_form, after->compiled_form);
		return;
	}
	AUTO_FREE uint32_t *partners = xcalloc(before->line_count, sizeof *partners);
	if (both_are_diffed(&match)) {
		for (uint32_t i = 0; i < before->line_count; i++)
			partners[i] = find_fate(&match, SIDE_NEW, fate_of(&match, SIDE_OLD, i));
	} else if (match_by_code(&match, partners) < REWRITTEN &&
		   MIN(before->line_count, after->line_count) >= FEWEST_LINES_REWRITTEN) {
		before->is_rewritten = after->is_rewritten = true;
		return;
	}
	for (uint32_t i = 0; i < before->line_count; i++)
		if (partners[i] != NO_INDEX)
			join_lines(pair, before->lines[i], after->lines[partners[i]]);
}

void flag_rewritten_functions(struct module_pair *pair)
{
	CLEANUP(map_free) struct map rewritten = {0};
	for (uint32_t i = 0; i < pair->indexes[SIDE_OLD].functions.count; i++) {
		const struct source_function *function = pair_function(pair, SIDE_OLD, i);
		if (function->line_count >= FEWEST_LINES_REWRITTEN)
			map_lines(pair, SIDE_OLD, i);
		if (function->is_rewritten)
			map_put(&rewritten, function->name_hash, 0);
	}
	/* The cases may have gone from one included file to another. */
	for (enum side side = 0; side < SIDE_COUNT && rewritten.count; side++)
		vec_for_each(function, &pair->indexes[side].functions)
			if (function->partner == NO_INDEX &&
			    map_get(&rewritten, function->name_hash) != NO_INDEX)
				function->is_rewritten = true;
}

static void record_edits(struct module_pair *pair, enum side side, struct source_function *function)
{
	const struct source_index *index = &pair->indexes[side];
	const bool has_text = compared_file_has_text(pair_file(pair, side, function->file));
	const struct diff_range range = source_diff_function(pair, side, function);
	AUTO_FREE VEC(struct quiet_edit) quiet = {0};
	for (uint32_t i = range.begin; i < range.end; i++) {
		const struct diff_line *line = diff_line_at(pair, side, i);
		if (!line->edited)
			continue;
		uint32_t next = source_function_lines_from(index, function, line->number);
		struct indexed_line *code = function_line(index, function, next);
		if (code->number == line->number) {
			code->edited = function->has_edits = true;
		} else if (has_text && next && line->code == NO_INDEX) {
			/* Without text it could as well be a comment. */
			vec_push(&quiet,
				 (struct quiet_edit){line->number, function->lines[next - 1],
						     function->lines[next]});
			function->has_edits = true;
		}
	}
	function->quiet_edits = ARENA_COPY_VEC(&pair->arena, &quiet);
	function->quiet_edit_count = (uint32_t)quiet.count;
}

/* Whether a line's neighbour has the same text too. A brace alone may be another function's. */
static bool is_in_kept_stretch(const struct module_pair *pair, const struct diff_line *line)
{
	const struct diff_line *other = diff_line_at(pair, SIDE_NEW, line->partner);
	return line->moved || (!line->in_gap && line[-1].kept && other[-1].kept);
}

static bool is_same_definition(const struct module_pair *pair, const struct indexed_line *before,
			       const struct indexed_line *after)
{
	const struct source_function *a = pair_function(pair, SIDE_OLD, before->function),
				     *b = pair_function(pair, SIDE_NEW, after->function);
	struct line_fate fate = source_diff_fate(
		pair, SIDE_OLD, a->file, source_function_start(&pair->indexes[SIDE_OLD], a));
	return fate.file == b->file &&
	       fate.number == source_function_start(&pair->indexes[SIDE_NEW], b);
}

/* Joins the copies of a line that went to another function, in their order. */
static void follow_moved_line(struct module_pair *pair, const struct diff_line *line)
{
	struct indexed_line *before = pair->indexes[SIDE_OLD].lines.items,
			    *after = pair->indexes[SIDE_NEW].lines.items;
	uint32_t b = diff_line_at(pair, SIDE_NEW, line->partner)->code;
	for (uint32_t a = line->code; a != NO_INDEX; a = before[a].next_copy) {
		while (b != NO_INDEX && after[b].partner != NO_INDEX)
			b = after[b].next_copy;
		if (b == NO_INDEX || before[a].partner != NO_INDEX ||
		    is_same_definition(pair, &before[a], &after[b]))
			continue;
		join_lines(pair, a, b);
		before[a].changed_function = after[b].changed_function = true;
	}
}

void map_diffed_lines(struct module_pair *pair)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		for (uint32_t i = 0; i < pair->indexes[side].functions.count; i++) {
			struct source_function *function = pair_function(pair, side, i);
			const struct compared_file *file = pair_file(pair, side, function->file);
			if (file->diff_start == file->diff_end)
				continue;
			map_lines(pair, side, i);
			/* A function that is new or gone has no version to differ from. */
			if (function->partner != NO_INDEX && !function->is_folded &&
			    is_diffed(pair, side, function))
				record_edits(pair, side, function);
		}
	}
	vec_for_each(line, &pair->diff.lines[SIDE_OLD])
		if (line->code != NO_INDEX && line->kept && is_in_kept_stretch(pair, line))
			follow_moved_line(pair, line);
}
