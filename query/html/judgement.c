/* The verdicts on every two runs of a series. */
#include "query/html/judgement.h"

#include <math.h>

#include "base/parallel.h"
#include "query/compare/row_sides.h"
#include "query/stats/scaling.h"

struct judge {
	const struct series *series;
	enum scale_mode mode;
	struct pair_judgement *pairs;
	struct arena *arenas; /* one per worker */
};

size_t pair_index(size_t old, size_t new)
{
	return new *(new - 1) / 2 + old;
}

static struct verdict_input input_of(const struct track *track, size_t old, size_t new,
				     enum pair_status status)
{
	const struct track_cell *before = &track->cells[old], *after = &track->cells[new];
	struct verdict_input input = verdict_input_of(
		&(struct members){before->members, before->member_count, before->amount},
		&(struct members){after->members, after->member_count, after->amount}, status);
	/* It points into the temporaries above. */
	input.before = input.before ? &before->amount : NULL;
	input.after = input.after ? &after->amount : NULL;
	return input;
}

static void judge_pair(const struct judge *judge, size_t old, size_t new, struct arena *arena)
{
	const struct series *series = judge->series;
	struct pair_judgement *pair = &judge->pairs[pair_index(old, new)];
	if (pair->direct)
		return;
	struct finding *findings = ARENA_NEW(arena, struct finding, series->track_count);
	AUTO_FREE struct verdict_input *rows = xcalloc(series->track_count, sizeof *rows);
	AUTO_FREE uint32_t *track_of_row = xcalloc(series->track_count, sizeof *track_of_row);
	size_t count = 0;
	for (uint32_t i = 0; i < series->track_count; i++) {
		const struct track *track = &series->tracks[i];
		if (!track->cells[old].member_count && !track->cells[new].member_count)
			continue;
		enum pair_status status = track_status(track, old, new);
		findings[i].status = status & 7;
		rows[count] = input_of(track, old, new, status);
		track_of_row[count++] = i;
	}

	AUTO_FREE struct verdict *verdicts = xcalloc(count, sizeof *verdicts);
	struct verdict_table table = {series->outlines[old],
				      series->outlines[new],
				      &pair->scaling,
				      rows,
				      count,
				      verdicts};
	pair->scaling = scaling_find(&table, judge->mode, arena);
	verdicts_judge(&table, 1);
	for (size_t row = 0; row < count; row++) {
		struct finding *finding = &findings[track_of_row[row]];
		*finding = finding_of(finding->status, &verdicts[row]);
	}
	pair->findings = findings;
}

static void judge_against_earlier(void *context, size_t index, unsigned worker)
{
	const struct judge *judge = context;
	size_t new = judge->series->run_count - 1 - index;
	for (size_t old = 0; old < new; old++)
		judge_pair(judge, old, new, &judge->arenas[worker]);
}

/* A track's best place in any list, and the hits or the change that earned it. */
struct standing {
	uint32_t track;
	size_t place;
	double size;
};

typedef VEC(struct standing) standing_vec;

static int compare_standings(const void *left_item, const void *right_item)
{
	const struct standing *left = left_item, *right = right_item;
	int order = COMPARE(left->place, right->place);
	order = order ? order : COMPARE(right->size, left->size);
	return order ? order : COMPARE(left->track, right->track);
}

/* Orders one list by size, keeps each track's best place, and empties the list. */
static void award_places(standing_vec *list, struct standing *best)
{
	vec_sort(list, compare_standings);
	vec_for_each(entry, list) {
		entry->place = (size_t)(entry - list->items);
		if (compare_standings(entry, &best[entry->track]) < 0)
			best[entry->track] = *entry;
	}
	list->count = 0;
}

static void list_change(const struct series *series, uint32_t track, struct finding finding,
			const struct track_cell *before, const struct track_cell *after,
			standing_vec *list)
{
	if (finding.significant && series->tracks[track].selected)
		vec_push(list, (struct standing){track, .size = fabs(after->amount.hits -
								     before->amount.hits)});
}

static void list_changes(const struct series *series, const struct pair_judgement *pair, size_t old,
			 size_t new, standing_vec *list)
{
	for (uint32_t i = 0; i < series->track_count; i++) {
		const struct track_cell *cells = series->tracks[i].cells;
		list_change(series, i, pair->findings[i], &cells[old], &cells[new], list);
	}
	for (size_t i = 0; pair->direct && i < pair->direct->stand_in_count; i++) {
		const struct stand_in *row = &pair->direct->stand_ins[i];
		list_change(series, row->track, row->finding, &row->cells[SIDE_OLD],
			    &row->cells[SIDE_NEW], list);
	}
}

/* Counts each pair's significant changes too. */
static void rank_tracks(const struct series *series, struct pair_judgement *pairs,
			struct judgement *judgement, struct arena *arena)
{
	AUTO_FREE standing_vec list = {0};
	AUTO_FREE struct standing *best = xcalloc(series->track_count, sizeof *best);
	for (uint32_t i = 0; i < series->track_count; i++) {
		best[i] = (struct standing){i, .place = SIZE_MAX};
		judgement->ranked += series->tracks[i].selected;
	}
	for (size_t run = 0; run < series->run_count; run++) {
		for (uint32_t i = 0; i < series->track_count; i++) {
			const struct track_cell *cell = &series->tracks[i].cells[run];
			if (cell->member_count && series->tracks[i].selected)
				vec_push(&list, (struct standing){i, .size = cell->amount.hits});
		}
		award_places(&list, best);
		for (size_t old = 0; old < run; old++) {
			struct pair_judgement *pair = &pairs[pair_index(old, run)];
			list_changes(series, pair, old, run, &list);
			pair->significant = list.count;
			award_places(&list, best);
		}
	}
	sort_array(best, series->track_count, sizeof *best, compare_standings);
	uint32_t *ranking = ARENA_NEW(arena, uint32_t, judgement->ranked);
	for (size_t i = 0; i < judgement->ranked; i++)
		ranking[i] = best[i].track;
	judgement->ranking = ranking;
}

struct judgement judgement_of(const struct series *series, enum scale_mode mode,
			      struct arena *arena)
{
	unsigned threads = parallel_processors();
	struct judgement judgement = {.pair_count = pair_index(0, series->run_count)};
	AUTO_FREE struct arena *arenas = xcalloc(threads, sizeof *arenas);
	struct judge judge = {series, mode,
			      ARENA_NEW(arena, struct pair_judgement, judgement.pair_count),
			      arenas};
	for (size_t i = 0; i < series->direct_count; i++) {
		const struct direct_pair *direct = &series->direct[i];
		judge.pairs[pair_index(direct->old, direct->new)] = (struct pair_judgement){
			.scaling = direct->scaling, .findings = direct->findings, .direct = direct};
	}
	parallel_for(threads, series->run_count, judge_against_earlier, &judge);
	for (unsigned i = 0; i < threads; i++)
		arena_adopt(arena, &arenas[i]);
	judgement.pairs = judge.pairs;
	rank_tracks(series, judge.pairs, &judgement, arena);
	return judgement;
}
