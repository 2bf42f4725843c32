/* Chooses a page's chains. */
#include "query/html/content.h"

#include <math.h>

#include "base/hash.h"

enum {
	/* All pairs are compared if that pairs at most so many chains: about 10 runs of CPython. */
	PAIRING_BUDGET = 500000,
	CHAINS_PER_LOAD = 1000, /* what loading a run costs at least, in the same unit */
	CELL_BYTES = 90,	/* what a chain usually takes in a page, for each run */
};

/* A chain's place in some list, and the hits or the change that earned it. */
struct standing {
	size_t place, run;
	double size;
	uint64_t id;
};

struct ranker {
	struct page_content *content;
	size_t most; /* tracks */
	VEC(struct standing) standings;
	struct map selected; /* a set of selected_key(), if the selection has names */
};

static void ranker_free(struct ranker *ranker)
{
	vec_free(&ranker->standings);
	map_free(&ranker->selected);
}

static int compare_standings(const void *left_item, const void *right_item)
{
	const struct standing *left = left_item, *right = right_item;
	int order = COMPARE(left->place, right->place);
	order = order ? order : COMPARE(right->size, left->size);
	order = order ? order : COMPARE(left->run, right->run);
	return order ? order : COMPARE(left->id, right->id);
}

/* Orders the standings from `start` on, which are one list, and keeps the best of them. */
static void award_places(struct ranker *ranker, size_t start)
{
	size_t count = ranker->standings.count - start;
	if (!count)
		return;
	struct standing *list = ranker->standings.items + start;
	sort_array(list, count, sizeof *list, compare_standings);
	for (size_t i = 0; i < count; i++)
		list[i].place = i;
	ranker->standings.count = start + MIN(count, ranker->most);
}

static uint64_t selected_key(const struct ranker *ranker, size_t run, uint64_t id)
{
	return hash_mix(hash_mix(0, ranker->content->series->runs[run].build), id);
}

static bool has_names(const struct selection *selection)
{
	return selection->dsos || selection->symbols;
}

/* Whether a verdict could rest on it. A run with very few samples still has hottest chains. */
static bool is_worth_a_place(const struct view *view, const struct amount *amount)
{
	double timed = independent_sightings((double)amount->cycles.count, amount->samples,
					     view->recordings[0]->stack_depth);
	return amount->samples >= 5 || amount->hits >= 0.1 || timed >= MIN_TIMED_SIGHTINGS;
}

static void list_hottest(struct ranker *ranker, size_t run, const struct view *view)
{
	const struct selection *selection = &ranker->content->options->selection;
	size_t start = ranker->standings.count;
	for (const struct view_chain *chain = view->chains;
	     chain < view->chains + view->chain_count; chain++) {
		if (!selection_has_chain(selection, view, chain))
			continue;
		if (has_names(selection))
			map_put(&ranker->selected, selected_key(ranker, run, chain->id), 0);
		const struct amount *amount = &chain->amount;
		if (amount->hits >= selection->percent_limit && is_worth_a_place(view, amount))
			vec_push(&ranker->standings,
				 (struct standing){0, run, amount->hits, chain->id});
	}
	award_places(ranker, start);
	ranker->content->all_chains = MAX(ranker->content->all_chains, view->chain_count);
}

static struct error *list_runs(struct ranker *ranker)
{
	struct run_set *set = ranker->content->series->set;
	for (size_t run = 0; run < run_set_count(set); run++) {
		if (!set->bare[run])
			continue;
		const struct view *view;
		TRY(has_names(&ranker->content->options->selection)
			    ? run_set_next(set, run, &view)
			    : run_set_chain_amounts(set, run, &view));
		list_hottest(ranker, run, view);
	}
	return NULL;
}

static void choose_pairs(struct page_content *content, const struct overview *overview)
{
	AUTO_FREE VEC(size_t) runs = {0};
	for (size_t run = 0; run < content->series->run_count; run++)
		if (content->series->runs[run].view)
			vec_push(&runs, run);
	size_t count = runs.count;
	bool has_all = count * (count - 1) / 2 <=
		       PAIRING_BUDGET / MAX(content->all_chains, CHAINS_PER_LOAD);
	AUTO_FREE VEC(struct question) questions = {0};
	for (size_t after = 1; after < count; after++) {
		for (size_t before = 0; before < after; before++) {
			struct question question = {{runs.items[before], runs.items[after]},
						    SUBJECT_CHAINS,
						    .is_rare = before + 1 < after};
			if (has_all || !question.is_rare || after - before + 1 == count ||
			    overview_change_between(overview, runs.items[before],
						    runs.items[after])) {
				vec_push(&questions, question);
				vec_push(&content->pairs, (struct page_pair){.question = question});
			}
		}
	}
	summaries_expect(&content->series->summaries, questions.items, questions.count);
}

static bool is_selected(const struct ranker *ranker, const size_t *runs,
			const struct summary_row *row)
{
	const struct selection *selection = &ranker->content->options->selection;
	bool named = !has_names(selection);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		for (size_t i = 0; i < row->key_count[side] && !named; i++)
			named = map_get(&ranker->selected,
					selected_key(ranker, runs[side], row->keys[side][i])) !=
				NO_INDEX;
	return named && fmaxf(row->hits[SIDE_OLD], row->hits[SIDE_NEW]) >= selection->percent_limit;
}

static struct error *list_changes(struct ranker *ranker, struct page_pair *pair)
{
	const struct pair_summary *summary;
	TRY(summaries_get(&ranker->content->series->summaries, pair->question, NULL, &summary));
	const size_t *runs = pair->question.runs;
	size_t start = ranker->standings.count;
	vec_for_each(row, &summary->rows) {
		if (!verdict_is_significant(row->verdict) || !is_selected(ranker, runs, row))
			continue;
		float change = row->hits[SIDE_NEW] - row->hits[SIDE_OLD];
		enum side side = change > 0 || !row->key_count[SIDE_OLD] ? SIDE_NEW : SIDE_OLD;
		vec_push(&ranker->standings,
			 (struct standing){0, runs[side], fabsf(change), row->keys[side][0]});
		pair->significant++;
	}
	award_places(ranker, start);
	ranker->content->all_chains = MAX(ranker->content->all_chains, summary->all_rows);
	return NULL;
}

/* Many standings turn out to be one track, so ever more are followed until there are enough. */
static struct error *rank_tracks(struct ranker *ranker)
{
	struct page_content *content = ranker->content;
	vec_sort(&ranker->standings, compare_standings);
	const struct standing *all = ranker->standings.items;
	size_t taken = 0;
	for (size_t batch = ranker->most;
	     taken < ranker->standings.count && tracks_count(content->tracks) < ranker->most;
	     batch *= 2) {
		for (size_t added = 0; taken < ranker->standings.count && added < batch; taken++) {
			added += tracks_find(content->tracks, all[taken].run, all[taken].id) ==
				 NO_INDEX;
			tracks_add(content->tracks, all[taken].run,
				   (struct track_key){.key = all[taken].id}, NULL);
		}
		TRY(tracks_follow(content->tracks));
	}
	AUTO_FREE bool *is_ranked = xcalloc(tracks_count(content->tracks), sizeof *is_ranked);
	for (size_t i = 0; i < taken && content->ranking.count < ranker->most; i++) {
		uint32_t track = tracks_find(content->tracks, all[i].run, all[i].id);
		if (!is_ranked[track])
			vec_push(&content->ranking, track);
		is_ranked[track] = true;
	}
	content->all_chains = MAX(content->all_chains, tracks_count(content->tracks));
	return NULL;
}

struct error *page_content_choose(struct run_set *runs, const struct overview *overview,
				  const struct page_options *options, struct page_content *ret)
{
	ret->options = options;
	TRY(series_create(
		runs, (struct series_options){.subject = SUBJECT_CHAINS, .scale = options->scale},
		&ret->series));
	ret->tracks = tracks_create(ret->series);
	CLEANUP(ranker_free)
	struct ranker ranker = {ret, .most = selection_cut(&options->selection, UINT32_MAX)};
	if (options->byte_limit)
		ranker.most = MIN(ranker.most,
				  options->byte_limit / CELL_BYTES / run_set_count(runs) + 1);
	TRY(list_runs(&ranker));
	choose_pairs(ret, overview);
	vec_for_each(pair, &ret->pairs)
		TRY(list_changes(&ranker, pair));
	TRY(rank_tracks(&ranker));
	return track_points_read(ret->series, ret->tracks, ret->ranking.items, ret->ranking.count,
				 &ret->arena, &ret->points);
}

void page_content_free(struct page_content *content)
{
	tracks_destroy(content->tracks);
	series_destroy(content->series);
	vec_free(&content->pairs);
	vec_free(&content->ranking);
	arena_free(&content->arena);
}
