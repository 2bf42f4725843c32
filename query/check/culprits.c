/*
 * Picks the few source lines that best explain why a function or chain grew. Samples skid past the
 * slow instruction, so an edited line is judged by the growth of its whole basic block.
 */
#include "query/check/culprits.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

enum { MAX_LINES = 5, MAX_EDITED_FIRST = 3 };

/* A line must account for this part of the growth. */
#define NOTABLE_PART 0.1

enum suspicion { EDITED_AND_GREW, EDITED_CALLER, GREW, EDITED_NEARBY, INNOCENT };

struct suspect {
	const struct code_line *line;
	double own, block; /* the growth of its samples here, and of its basic blocks' */
	bool calls_it;
	enum suspicion suspicion;
};

struct inquiry {
	struct line_table *table;
	const struct view *view;
	VEC(struct suspect) suspects;
	struct map index; /* by the address of the line */
};

static struct suspect *suspect_of(struct inquiry *inquiry, const struct code_line *line)
{
	uint32_t at =
		map_get_or_put(&inquiry->index, (uintptr_t)line, (uint32_t)inquiry->suspects.count);
	if (at == inquiry->suspects.count)
		vec_push(&inquiry->suspects, (struct suspect){.line = line});
	return &inquiry->suspects.items[at];
}

/* Charges the lines of the samples from `start` to `last`, and returns their growth. */
static double charge_spots(struct inquiry *inquiry, struct location start, uint64_t last)
{
	const struct view *view = inquiry->view;
	double sum = 0;
	for (size_t i = spots_from(view, start); i < view->spot_count; i++) {
		const struct view_spot *spot = &view->spots[i];
		if (spot->spot.at.module != start.module || spot->spot.at.address > last)
			break;
		const struct code_line *line =
			line_table_find(inquiry->table, SIDE_NEW,
					function_site_at(spot->function, spot->spot.at.address));
		if (!line || line->cost <= 0)
			continue;
		double cost = inquiry->table->ledger->weights[SIDE_NEW] * (double)spot->spot.events;
		suspect_of(inquiry, line)->own += line->growth * cost / line->cost;
		sum += line->growth * cost / line->cost;
	}
	return sum;
}

static void examine_code(struct inquiry *inquiry, const struct function *function,
			 struct location start, uint64_t last)
{
	double growth = charge_spots(inquiry, start, last);
	size_t row = function_row_index(function, start.address);
	for (row = row < function->row_count ? row : 0;
	     row < function->row_count && function->address + function->rows[row].offset <= last;
	     row++) {
		for (const struct frame *frame = function->rows[row].site; frame;
		     frame = frame->caller) {
			const struct code_line *line =
				line_table_find(inquiry->table, SIDE_NEW, frame);
			if (line && line->edited) {
				struct suspect *suspect = suspect_of(inquiry, line);
				suspect->block = fmax(suspect->block, growth);
			}
		}
	}
}

/* Examines the basic blocks from `start` to `last`, one by one. */
static void examine_blocks(struct inquiry *inquiry, const struct function *function,
			   struct location start, uint64_t last)
{
	for (size_t i = function_block_index(function, start.address); start.address <= last; i++) {
		uint64_t end = i + 1 < function->block_count
				       ? function->address + function->blocks[i + 1].start - 1
				       : last;
		examine_code(inquiry, function, start, MIN(end, last));
		if (end >= last)
			break;
		start.address = end + 1;
	}
}

static void examine_function(struct inquiry *inquiry, uint32_t index)
{
	const struct view *view = inquiry->view;
	const struct function *done = NULL;
	for (size_t i = 0; i < view->spot_count; i++) {
		const struct view_spot *spot = &view->spots[i];
		if (spot->row != index || spot->function == done || !spot->function)
			continue;
		done = spot->function;
		examine_blocks(inquiry, done,
			       (struct location){spot->spot.at.module, done->address},
			       done->address + done->size - 1);
	}
}

static void examine_chain(struct inquiry *inquiry, uint32_t index)
{
	const struct view_path *path = inquiry->view->chains[index].paths;
	for (size_t i = 0; i < path->block_count; i++) {
		const struct view_block *block = &inquiry->view->blocks[path->blocks[i]];
		if (block->function)
			examine_blocks(inquiry, block->function, block->range.start,
				       block->range.end);
	}
}

static bool names_function(const char *callee, const char *symbol)
{
	size_t length = strlen(symbol);
	return callee && !strncmp(callee, symbol, length) &&
	       (!callee[length] || text_equal(callee + length, "@plt"));
}

/* What runs more often was not edited itself, but a call of it may have been. */
static void examine_callers(struct inquiry *inquiry, const char *symbol)
{
	for (size_t i = 0; symbol && i < inquiry->view->function_count; i++) {
		const struct function *caller = inquiry->view->functions[i].function;
		for (size_t j = 0; caller && j < caller->block_count; j++) {
			if (!names_function(caller->blocks[j].callee, symbol))
				continue;
			const struct code_line *line = line_table_find(
				inquiry->table, SIDE_NEW,
				function_site_at(caller, caller->address + caller->blocks[j].last));
			if (line && line->edited)
				suspect_of(inquiry, line)->calls_it = true;
		}
	}
}

static enum suspicion suspicion_of(const struct suspect *suspect, double notable)
{
	if (suspect->line->edited && fmax(suspect->own, suspect->block) >= notable)
		return EDITED_AND_GREW;
	if (suspect->calls_it)
		return EDITED_CALLER;
	if (suspect->own >= notable)
		return GREW;
	return suspect->line->edited ? EDITED_NEARBY : INNOCENT;
}

static int compare_suspects(const void *left, const void *right)
{
	const struct suspect *a = left, *b = right;
	if (a->suspicion != b->suspicion)
		return COMPARE(a->suspicion, b->suspicion);
	if (a->own + a->block != b->own + b->block)
		return COMPARE(b->own + b->block, a->own + a->block);
	return COMPARE(a->line, b->line);
}

static struct check_line describe_line(const struct code_line *line, struct source_text *text,
				       struct arena *arena)
{
	return (struct check_line){
		.frame = line->frame,
		.text = arena_strdup(arena, source_text_line(text, line->module, line->frame)),
		.edited = line->edited,
		.growth = line->growth,
	};
}

void culprits_find(struct line_table *table, struct finding *finding, struct arena *arena)
{
	struct inquiry inquiry = {.table = table, .view = table->ledger->views[SIDE_NEW]};
	const struct members *members = &finding->members[SIDE_NEW];
	for (size_t i = 0; i < members->count; i++) {
		if (finding->subject == SUBJECT_CHAINS)
			examine_chain(&inquiry, members->indices[i]);
		else
			examine_function(&inquiry, members->indices[i]);
	}
	if (finding->function && finding->verdict.kind != VERDICT_SLOWER)
		examine_callers(&inquiry, finding->function->symbol);
	vec_for_each(suspect, &inquiry.suspects)
		suspect->suspicion = suspicion_of(suspect, NOTABLE_PART * finding->verdict.growth);
	vec_sort(&inquiry.suspects, compare_suspects);

	struct check_line *lines = ARENA_NEW(arena, struct check_line, MAX_LINES);
	vec_for_each(suspect, &inquiry.suspects) {
		/* Growth that is spread thinly is still best shown by its largest part. */
		size_t room = suspect->suspicion == INNOCENT ? suspect->own > 0
			      : suspect->suspicion < GREW    ? MAX_EDITED_FIRST
							     : MAX_LINES;
		if (finding->line_count < room)
			lines[finding->line_count++] =
				describe_line(suspect->line, &table->text, arena);
	}
	finding->lines = lines;
	vec_free(&inquiry.suspects);
	map_free(&inquiry.index);
}
