/* A history's findings in words. */
#include <math.h>

#include "base/text.h"
#include "query/history/render.h"

enum { NAMED_EDITS = 3 };

const char *history_status_name(const struct history_row *row)
{
	return row->point ? pair_status_name(row->point->status) : "absent";
}

/* Returns whether that side has any. */
static bool add_edits(struct buffer *text, const struct history_row *row, enum side side)
{
	size_t count = 0;
	for (size_t i = 0; i < row->point->edit_count; i++) {
		const struct edited_line *edit = &row->point->edits[i];
		if (edit->side == side && count++ < NAMED_EDITS)
			buffer_printf(text, ", %s:%u", path_base_name(edit->file), edit->line);
	}
	if (count > NAMED_EDITS)
		buffer_printf(text, " and %zu more", count - NAMED_EDITS);
	if (count)
		buffer_add_text(text, side == SIDE_NEW ? " changed" : " removed");
	return count > 0;
}

static void add_cause(struct buffer *text, const struct history_row *row)
{
	if (!row->point || add_edits(text, row, SIDE_NEW) || add_edits(text, row, SIDE_OLD))
		return;
	if (row->point->status == PAIR_CHANGED)
		buffer_add_text(text, ", its code changed");
}

static const char *change_word(const struct change_point *change)
{
	static const char *const words[] = {
		[VERDICT_MORE_OFTEN] = "runs more often",
		[VERDICT_LESS_OFTEN] = "runs less often",
		[VERDICT_SLOWER] = "slower",
		[VERDICT_FASTER] = "faster",
		[VERDICT_HOTTER] = "hotter",
		[VERDICT_COLDER] = "colder",
	};
	return change->events[0] == 0	? "new"
	       : change->events[1] == 0 ? "gone"
					: words[change->kind];
}

const char *history_describe_change(const struct history *history,
				    const struct change_point *change, struct arena *arena)
{
	const struct history_row *row = &history->rows[change->index];
	CLEANUP(buffer_free) struct buffer text = {0};
	if (change->shape == CHANGE_DRIFT)
		buffer_printf(&text, "%s by a drift from %s to %s: ", change_word(change),
			      history->rows[change->from].tag, row->tag);
	else
		buffer_printf(&text, "%s since %s: ", change_word(change), row->tag);
	const double *cycles = change->cycles;
	if (change->kind == VERDICT_SLOWER || change->kind == VERDICT_FASTER) {
		int decimals = fabs(cycles[1] - cycles[0]) < 3;
		buffer_printf(&text, "%.*f -> %.*f cycles", decimals, cycles[0], decimals,
			      cycles[1]);
	} else {
		buffer_printf(&text, "%.2f%% -> %.2f%% scaled", change->events[0],
			      change->events[1]);
	}
	if (change->shape == CHANGE_STEP)
		add_cause(&text, row);
	return arena_strdup(arena, buffer_text(&text));
}

const char *describe_instability(const struct instability *instability, const char *first,
				 const char *last, struct arena *arena)
{
	return arena_printf(
		arena, "flips between %.2f%% and %.2f%% scaled, %zu times from %s to %s",
		instability->levels[0], instability->levels[1], instability->flips, first, last);
}

const char *history_summary(const struct history *history, struct arena *arena)
{
	const struct instability *flips = &history->instability;
	if (history->is_unstable)
		return arena_printf(arena, "unstable: %s",
				    describe_instability(flips, history->rows[flips->first].tag,
							 history->rows[flips->last].tag, arena));
	if (history->change_count)
		return history_describe_change(history,
					       &history->changes[history->change_count - 1], arena);
	size_t present = 0;
	double samples = 0;
	for (size_t i = 0; i < history->row_count; i++) {
		const struct track_point *point = history->rows[i].point;
		present += point != NULL;
		samples += point ? point->amount.samples : 0;
	}
	if (!present)
		return arena_printf(arena, "absent from these runs; %s has it", history->origin);
	if (history->row_count == 1)
		return "one run only: nothing to compare it with";
	if (samples < VERDICT_MIN_SAMPLES)
		return verdict_phrase(VERDICT_TOO_FEW);
	if (present < history->row_count)
		return arena_printf(arena, "no change beyond noise; found in %zu of %zu runs",
				    present, history->row_count);
	return arena_printf(arena, "no change beyond noise in %zu runs", present);
}
