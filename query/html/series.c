/* Chains followed through any number of runs. */
#include "query/html/series.h"

#include "base/hash.h"
#include "query/html/lineage.h"
#include "query/html/outline.h"

enum { STATUS_UNSET = STATUS_STOOD_IN + 1 };

void open_run_close(struct open_run *run)
{
	view_destroy(run->view);
	run_destroy(run->owned);
	*run = (struct open_run){0};
}

struct finding finding_of(enum pair_status status, const struct verdict *verdict)
{
	return (struct finding){status & 7, verdict->kind & 15, verdict->significant};
}

/* Sets the track of each item, or NO_INDEX where its set does not matter in any run. */
static void number_tracks(struct series *series, struct lineage *lineage, uint32_t *track_of)
{
	const uint32_t *first_item = lineage->first_item.items;
	AUTO_FREE float *sums = xcalloc(lineage->parent.count, sizeof *sums);
	AUTO_FREE bool *matters = xcalloc(lineage->parent.count, sizeof *matters);
	for (size_t run = 0; run < series->run_count; run++) {
		for (uint32_t item = first_item[run]; item < first_item[run + 1]; item++) {
			uint32_t root = lineage_root(lineage, item);
			sums[root] += lineage->weight.items[item];
			matters[root] |= sums[root] >= 1;
		}
		for (uint32_t item = first_item[run]; item < first_item[run + 1]; item++)
			sums[lineage_root(lineage, item)] = 0;
	}
	vec_for_each(diff, &lineage->diffs)
		for (size_t i = 0; i < diff->row_count; i++)
			matters[lineage_root(lineage, diff->rows[i].hottest)] = true;
	for (uint32_t item = 0; item < lineage->parent.count; item++) {
		uint32_t root = lineage_root(lineage, item);
		series->all_tracks += root == item;
		if (root != item)
			track_of[item] = track_of[root];
		else
			track_of[item] = matters[root] ? (uint32_t)series->track_count++ : NO_INDEX;
	}
}

static int compare_steps(const void *left_item, const void *right_item, void *context)
{
	const struct track_step *left = left_item, *right = right_item;
	const uint32_t *track_of = context;
	int order = COMPARE(track_of[left->item], track_of[right->item]);
	order = order ? order : COMPARE(left->to, right->to);
	return order ? order : COMPARE(left->item, right->item);
}

static void make_tracks(struct series *series, struct lineage *lineage, uint32_t *track_of)
{
	series->tracks = ARENA_NEW(&series->arena, struct track, series->track_count);
	for (size_t i = 0; i < series->track_count; i++)
		series->tracks[i].cells =
			ARENA_NEW(&series->arena, struct track_cell, series->run_count);
	const uint32_t *first_item = lineage->first_item.items;
	for (size_t run = 0; run < series->run_count; run++)
		for (uint32_t item = first_item[run]; item < first_item[run + 1]; item++)
			if (track_of[item] != NO_INDEX)
				series->tracks[track_of[item]].cells[run].member_count++;

	struct track_step *steps = ARENA_COPY_VEC(&series->arena, &lineage->steps);
	sort_array_with(steps, lineage->steps.count, sizeof *steps, compare_steps, track_of);
	for (size_t i = 0; i < lineage->steps.count && track_of[steps[i].item] != NO_INDEX; i++) {
		struct track *track = &series->tracks[track_of[steps[i].item]];
		if (!track->step_count++)
			track->steps = &steps[i];
	}
}

struct member_order {
	const struct view *view;
	const uint32_t *track_of;
};

static int compare_members(const void *left_item, const void *right_item, void *context)
{
	const struct member_order *order = context;
	uint32_t left = *(const uint32_t *)left_item, right = *(const uint32_t *)right_item;
	const struct view_chain *chains = order->view->chains;
	int result = COMPARE(order->track_of[left], order->track_of[right]);
	result = result ? result : COMPARE(chains[right].amount.events, chains[left].amount.events);
	return result ? result : COMPARE(left, right);
}

/* Sums the cell's members. */
static void fill_cell(struct track_cell *cell, const struct view *view, struct arena *arena)
{
	CLEANUP(arena_free) struct arena scratch = {0};
	for (size_t i = 0; i < cell->member_count; i++) {
		const struct view_chain *chain = &view->chains[cell->members[i]];
		cell->ids += hash_mix(0, chain->id);
		amount_add(view, &scratch, &cell->amount, &chain->amount);
	}
	if (cell->member_count)
		cell->amount.repeats =
			arena_copy(arena, cell->amount.repeats, view->recording_count,
				   sizeof *cell->amount.repeats);
}

/* `track_of` is for this run's chains. */
static void fill_tracks(struct series *series, size_t run, const struct view *view,
			const uint32_t *track_of, const struct selection *selection)
{
	AUTO_FREE VEC(uint32_t) kept = {0};
	for (uint32_t i = 0; i < view->chain_count; i++)
		if (track_of[i] != NO_INDEX)
			vec_push(&kept, i);
	uint32_t *members = ARENA_COPY_VEC(&series->arena, &kept);
	sort_array_with(members, kept.count, sizeof *members, compare_members,
			&(struct member_order){view, track_of});
	for (size_t i = 0; i < kept.count; i++) {
		struct track *track = &series->tracks[track_of[members[i]]];
		struct track_cell *cell = &track->cells[run];
		if (!cell->members) {
			cell->members = &members[i];
			fill_cell(cell, view, &series->arena);
		}
		track->selected = track->selected ||
				  selection_has_chain(selection, view, &view->chains[members[i]]);
	}
}

static void fill_stand_ins(struct series *series, size_t run, const struct view *view)
{
	for (size_t i = 0; i < series->direct_count; i++) {
		const struct direct_pair *pair = &series->direct[i];
		if (pair->old != run && pair->new != run)
			continue;
		enum side side = pair->old == run ? SIDE_OLD : SIDE_NEW;
		for (size_t j = 0; j < pair->stand_in_count; j++)
			fill_cell(&pair->stand_ins[j].cells[side], view, &series->arena);
	}
}

/* A direct diff, and the tracks of its two runs' chains. */
struct reconciler {
	struct series *series;
	const uint32_t *track_of[SIDE_COUNT];
	uint32_t runs[SIDE_COUNT];
};

static bool track_tells_row(const struct reconciler *reconciler, uint32_t track,
			    const struct diffed_row *row)
{
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const struct track_cell *cell =
			&reconciler->series->tracks[track].cells[reconciler->runs[side]];
		if (cell->member_count != row->member_count[side])
			return false;
		for (size_t i = 0; i < row->member_count[side]; i++)
			if (reconciler->track_of[side][row->members[side][i]] != track)
				return false;
	}
	/* The edits of the steps between are only an estimate of those from end to end. */
	return row->finding.status != PAIR_CHANGED ||
	       reconciler->runs[SIDE_OLD] + 1 == reconciler->runs[SIDE_NEW];
}

static struct stand_in stand_in_for(const struct reconciler *reconciler, uint32_t track,
				    const struct diffed_row *row, struct finding *findings)
{
	struct stand_in stand_in = {
		.track = track,
		.step = {reconciler->runs[SIDE_OLD], reconciler->runs[SIDE_NEW], row->hottest,
			 row->finding.status, row->edits, row->edit_count},
		.finding = row->finding,
	};
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		stand_in.cells[side].member_count = row->member_count[side];
		stand_in.cells[side].members =
			arena_copy(&reconciler->series->arena, row->members[side],
				   row->member_count[side], sizeof(uint32_t));
		for (size_t i = 0; i < row->member_count[side]; i++) {
			uint32_t replaced = reconciler->track_of[side][row->members[side][i]];
			if (replaced != NO_INDEX)
				findings[replaced] = (struct finding){.status = STATUS_STOOD_IN};
		}
	}
	return stand_in;
}

/* Tracks that have only rows too small to be kept are left for finish_findings(). */
static struct direct_pair reconcile(struct series *series, const struct lineage *lineage,
				    const uint32_t *track_of, const struct diffed_pair *diff)
{
	const uint32_t *first_item = lineage->first_item.items;
	struct reconciler reconciler = {
		series,
		{track_of + first_item[diff->old], track_of + first_item[diff->new]},
		{diff->old, diff->new}};
	struct finding *findings = ARENA_NEW(&series->arena, struct finding, series->track_count);
	for (size_t i = 0; i < series->track_count; i++)
		findings[i].status = STATUS_UNSET;
	AUTO_FREE VEC(struct stand_in) stand_ins = {0};
	for (size_t i = 0; i < diff->row_count; i++) {
		const struct diffed_row *row = &diff->rows[i];
		uint32_t track = track_of[row->hottest];
		if (track_tells_row(&reconciler, track, row))
			findings[track] = row->finding;
		else
			vec_push(&stand_ins, stand_in_for(&reconciler, track, row, findings));
	}
	return (struct direct_pair){diff->old,
				    diff->new,
				    diff->scaling,
				    findings,
				    ARENA_COPY_VEC(&series->arena, &stand_ins),
				    stand_ins.count};
}

static void finish_findings(const struct series *series, const struct direct_pair *pair)
{
	for (size_t i = 0; i < series->track_count; i++)
		if (pair->findings[i].status == STATUS_UNSET)
			pair->findings[i] =
				finding_of(track_status(&series->tracks[i], pair->old, pair->new),
					   &(struct verdict){.kind = VERDICT_TOO_FEW});
}

static void apply_limit(struct series *series, double percent_limit)
{
	for (size_t i = 0; i < series->track_count; i++) {
		struct track *track = &series->tracks[i];
		bool hot = false;
		for (size_t run = 0; run < series->run_count; run++)
			hot |= track->cells[run].amount.hits >= percent_limit;
		track->selected &= hot;
	}
}

struct error *series_create(const struct run_source *source, const struct selection *selection,
			    enum scale_mode scale, struct warnings *warnings, struct series **ret)
{
	CLEANUP(series_destroyp) struct series *series = xcalloc(1, sizeof *series);
	series->run_count = source->count;
	series->outlines = ARENA_NEW(&series->arena, const struct view *, source->count);

	CLEANUP(lineage_free) struct lineage lineage = {0};
	TRY(lineage_find(source, scale, &series->arena, warnings, &lineage));
	AUTO_FREE uint32_t *track_of = xcalloc(lineage.parent.count, sizeof *track_of);
	number_tracks(series, &lineage, track_of);
	make_tracks(series, &lineage, track_of);
	series->direct = ARENA_NEW(&series->arena, struct direct_pair, lineage.diffs.count);
	vec_for_each(diff, &lineage.diffs)
		series->direct[series->direct_count++] =
			reconcile(series, &lineage, track_of, diff);

	for (size_t run = 0; run < source->count; run++) {
		CLEANUP(open_run_close) struct open_run open = {0};
		TRY(source->open(source->context, run, &open));
		series->outlines[run] = outline_view(&series->arena, open.view);
		fill_tracks(series, run, open.view, track_of + lineage.first_item.items[run],
			    selection);
		fill_stand_ins(series, run, open.view);
	}
	for (size_t i = 0; i < series->direct_count; i++)
		finish_findings(series, &series->direct[i]);
	apply_limit(series, selection->percent_limit);
	*ret = STEAL(series);
	return NULL;
}

void series_destroy(struct series *series)
{
	if (series)
		arena_free(&series->arena);
	free(series);
}

/* The edits of some steps, summed so that a line that is put back cancels its removal. */
struct edit_balance {
	size_t steps;
	uint64_t sum;
	bool unknown;
};

static void balance_add(struct edit_balance *balance, const struct track_step *step)
{
	balance->steps++;
	balance->unknown |= !step->edit_count;
	for (size_t i = 0; i < step->edit_count; i++) {
		const struct track_edit *edit = &step->edits[i];
		uint64_t mixed = hash_mix(0, edit->hash);
		balance->unknown |= !edit->hash;
		balance->sum += edit->line.side == SIDE_NEW ? mixed : 0 - mixed;
	}
}

enum pair_status track_status(const struct track *track, size_t old, size_t new)
{
	const struct track_cell *before = &track->cells[old], *after = &track->cells[new];
	if (!before->member_count || !after->member_count)
		return before->member_count ? PAIR_OLD_ONLY : PAIR_NEW_ONLY;
	struct edit_balance balance = {0};
	size_t steps = 0;
	for (size_t i = 0; i < track->step_count; i++) {
		const struct track_step *step = &track->steps[i];
		if (step->from < old || step->to > new)
			continue;
		steps++;
		if (step->status == PAIR_CHANGED)
			balance_add(&balance, step);
	}
	bool undone = new - old > 1 && balance.steps > 1 && !balance.unknown && !balance.sum;
	if (balance.steps && !undone)
		return PAIR_CHANGED;
	bool moved = before->ids != after->ids || steps == 1 || (steps && new - old == 1);
	return moved ? PAIR_MOVED : PAIR_SAME;
}
