/* Tests the lines of edited functions, where there are no chains to test. */
#include "query/check/edited_code.h"

#include <math.h>

#include "base/hash.h"

/* Samples move between lines when code is compiled anew, so a loss needs little proof. */
#define LOSS_P 0.1
/* The function as a whole must have grown as much, within this many standard errors. */
#define AGREEMENT 3

/* A line, or all the edited lines of a source function, within one function row. */
struct edited_part {
	uint32_t row;
	bool edited;
	struct amount amounts[SIDE_COUNT];
	struct repeat *repeats[SIDE_COUNT];
};

struct gathering {
	struct line_table *lines;
	VEC(struct edited_part) parts;
	struct map index;
	struct arena *arena;
};

static uint32_t size_on(const struct ledger *ledger, enum side side, size_t row)
{
	uint32_t hottest = ledger->functions.members[side][row].indices[0];
	const struct function *function = ledger->views[side]->functions[hottest].function;
	return function ? function->size : 0;
}

/* Without source, another size is all that shows of an edit. */
static bool may_be_edited(const struct ledger *ledger, size_t row)
{
	enum pair_status status = ledger->functions.pairs->rows[row].status;
	return status == PAIR_CHANGED ||
	       (status < PAIR_CHANGED &&
		size_on(ledger, SIDE_OLD, row) != size_on(ledger, SIDE_NEW, row));
}

/* The part that a sampled instruction is in, or NULL. */
static struct edited_part *part_at(struct gathering *gathering, enum side side, struct location at)
{
	const struct ledger *ledger = gathering->lines->ledger;
	const struct view *view = ledger->views[side];
	const struct view_spot *spot = &view->spots[spots_from(view, at)];
	uint32_t row = ledger->functions.pairs->row_of[side][spot->row];
	if (!may_be_edited(ledger, row))
		return NULL;
	const struct code_line *line = line_table_find(
		gathering->lines, side, function_site_at(spot->function, at.address));
	uint32_t count = (uint32_t)gathering->parts.count;
	uint32_t index =
		map_get_or_put(&gathering->index, hash_mix(line ? line->key : 0, row), count);
	if (index == count)
		vec_push(&gathering->parts,
			 (struct edited_part){.row = row, .edited = line && line->edited});
	return &gathering->parts.items[index];
}

static void gather(struct gathering *gathering, enum side side)
{
	const struct view *view = gathering->lines->ledger->views[side];
	for (size_t i = 0; i < view->recording_count; i++) {
		const struct event_profile *recording = view->recordings[i];
		for (size_t j = 0; j < recording->spot_count; j++) {
			const struct spot *spot = &recording->spots[j];
			struct edited_part *part = part_at(gathering, side, spot->at);
			if (!part)
				continue;
			if (!part->repeats[side])
				part->amounts[side].repeats = part->repeats[side] = ARENA_NEW(
					gathering->arena, struct repeat, view->recording_count);
			part->repeats[side][i].events += (double)spot->events;
			part->amounts[side].events += (double)spot->events;
			part->amounts[side].samples += (double)spot->samples;
		}
	}
}

struct edited_code edited_code_of(struct line_table *lines, struct arena *arena)
{
	struct gathering gathering = {.lines = lines, .arena = arena};
	gather(&gathering, SIDE_OLD);
	gather(&gathering, SIDE_NEW);
	size_t count = gathering.parts.count;
	const struct edited_part *parts = ARENA_COPY_VEC(arena, &gathering.parts);
	vec_free(&gathering.parts);
	map_free(&gathering.index);
	struct verdict_input *rows = ARENA_NEW(arena, struct verdict_input, count);
	for (size_t i = 0; i < count; i++) {
		rows[i].before = parts[i].repeats[SIDE_OLD] ? &parts[i].amounts[SIDE_OLD] : NULL;
		rows[i].after = parts[i].repeats[SIDE_NEW] ? &parts[i].amounts[SIDE_NEW] : NULL;
		rows[i].edited = parts[i].edited;
	}
	struct verdict_table table = {
		.before = lines->ledger->views[SIDE_OLD],
		.after = lines->ledger->views[SIDE_NEW],
		.rows = rows,
		.count = count,
		.verdicts = ARENA_NEW(arena, struct verdict, count),
		.scaling = lines->ledger->functions.table.scaling,
	};
	return (struct edited_code){table, parts};
}

struct verdict edited_code_verdict(const struct edited_code *code, const struct ledger *ledger,
				   size_t row)
{
	struct verdict whole = ledger->functions.table.verdicts[row];
	if (whole.significant || !may_be_edited(ledger, row))
		return whole;
	struct verdict lines = {
		.kind = VERDICT_HOTTER, .significant = true, .events_differ = true, .p = 1};
	for (size_t i = 0; i < code->table.count; i++) {
		const struct verdict *part = &code->table.verdicts[i];
		bool lost = part->growth < 0 && (part->p <= LOSS_P || code->parts[i].edited ||
						 !code->table.rows[i].after);
		if (code->parts[i].row != row || !(part->significant || lost))
			continue;
		lines.growth += part->growth;
		lines.error = hypot(lines.error, part->error);
		lines.p = fmin(lines.p, part->p);
	}
	bool agrees = whole.growth + AGREEMENT * whole.error >= lines.growth;
	/* Where no edit is known, lines are matched by guess, and the function must back them. */
	if (ledger->functions.pairs->rows[row].status != PAIR_CHANGED)
		agrees = agrees && whole.growth > 0 && whole.p <= LOSS_P;
	return lines.growth > 0 && agrees ? lines : whole;
}
