/* Chains followed through any number of runs. */
#include "query/html/series.h"

#include "base/hash.h"
#include "query/html/lineage.h"

void open_run_close(struct open_run *run)
{
	view_destroy(run->view);
	run_destroy(run->owned);
	*run = (struct open_run){0};
}

static const struct event_profile *outline_recording(struct arena *arena,
						     const struct event_profile *full)
{
	struct event_profile *outline = arena_copy(arena, full, 1, sizeof *full);
	outline->name = arena_strdup(arena, full->name);
	outline->spots = NULL;
	outline->ranges = NULL;
	outline->chains = NULL;
	outline->history = NULL;
	return outline;
}

static const struct run *outline_run(struct arena *arena, const struct view *view)
{
	const struct run *full = view->run;
	struct meta *meta = ARENA_NEW(arena, struct meta, full->meta_count);
	for (size_t i = 0; i < full->meta_count; i++)
		meta[i] = (struct meta){arena_strdup(arena, full->meta[i].key),
					arena_strdup(arena, full->meta[i].value)};
	struct profile *profiles = ARENA_NEW(arena, struct profile, view->recording_count);
	for (size_t i = 0; i < view->recording_count; i++) {
		struct profile *profile = &profiles[i];
		*profile = *view->profiles[i];
		profile->path = arena_strdup(arena, profile->path);
		profile->processor = arena_strdup(arena, profile->processor);
		profile->host = arena_strdup(arena, profile->host);
		profile->command = arena_strdup(arena, profile->command);
		profile->events = outline_recording(arena, view->recordings[i]);
		profile->event_count = 1;
	}
	struct run outline = {
		.tag = arena_strdup(arena, full->tag),
		.sequence = full->sequence,
		.ingested_at = full->ingested_at,
		.meta = meta,
		.meta_count = full->meta_count,
		.profiles = profiles,
		.profile_count = view->recording_count,
	};
	return arena_copy(arena, &outline, 1, sizeof outline);
}

static const struct view *outline_view(struct arena *arena, const struct view *full)
{
	const struct run *run = outline_run(arena, full);
	const struct profile **profiles =
		ARENA_NEW(arena, const struct profile *, run->profile_count);
	const struct event_profile **recordings =
		ARENA_NEW(arena, const struct event_profile *, run->profile_count);
	for (size_t i = 0; i < run->profile_count; i++) {
		profiles[i] = &run->profiles[i];
		recordings[i] = run->profiles[i].events;
	}
	struct view outline = {
		.run = run,
		.event = arena_strdup(arena, full->event),
		.counts_cycles = full->counts_cycles,
		.profiles = profiles,
		.recordings = recordings,
		.recording_count = full->recording_count,
		.samples = full->samples,
		.events = full->events,
		.unchained = full->unchained,
		.stack_mode = full->stack_mode,
		.has_cycles = full->has_cycles,
		.taken = full->taken,
	};
	return arena_copy(arena, &outline, 1, sizeof outline);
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

/* `track_of` is for this run's chains. */
static void fill_cells(struct series *series, size_t run, const struct view *view,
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
		const struct view_chain *chain = &view->chains[members[i]];
		struct track *track = &series->tracks[track_of[members[i]]];
		struct track_cell *cell = &track->cells[run];
		amount_add(view, &series->arena, &cell->amount, &chain->amount);
		if (!cell->member_count++) {
			cell->members = &members[i];
			/* One chain's sum borrows its repeats from the view, which does not last.
			 */
			cell->amount.repeats =
				arena_copy(&series->arena, cell->amount.repeats,
					   view->recording_count, sizeof(struct repeat));
		}
		cell->ids += hash_mix(0, chain->id);
		track->selected = track->selected || selection_has_chain(selection, view, chain);
	}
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
			    struct warnings *warnings, struct series **ret)
{
	CLEANUP(series_destroyp) struct series *series = xcalloc(1, sizeof *series);
	series->run_count = source->count;
	series->outlines = ARENA_NEW(&series->arena, const struct view *, source->count);

	CLEANUP(lineage_free) struct lineage lineage = {0};
	TRY(lineage_find(source, &series->arena, warnings, &lineage));
	AUTO_FREE uint32_t *track_of = xcalloc(lineage.parent.count, sizeof *track_of);
	number_tracks(series, &lineage, track_of);
	make_tracks(series, &lineage, track_of);

	for (size_t run = 0; run < source->count; run++) {
		CLEANUP(open_run_close) struct open_run open = {0};
		TRY(source->open(source->context, run, &open));
		series->outlines[run] = outline_view(&series->arena, open.view);
		fill_cells(series, run, open.view, track_of + lineage.first_item.items[run],
			   selection);
	}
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
