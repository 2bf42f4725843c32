/*
 * The tolerant step. An index by token proposes a few candidates for each item, and the best pairs
 * are taken first. Where one chain of a pair goes further than the other, the chains that run just
 * before or after the shorter one may make up the difference.
 */
#include "query/pair/matcher.h"

#include <string.h>

/* Pairs that are nearly equal are all taken before any that is merely good enough. */
static const double SURE_SCORE = 0.85, LEAST_SCORE = 0.5;
/* Of two candidates that fit about equally well, the one that runs as often is the likelier. */
static const double FREQUENCY_BONUS = 0.4;
/* Below this score, one of a pair must be all but contained in the other. */
static const double OVERLAP_SCORE = 0.75, CONTAINED = 0.85;
static const double LEAST_SEED_SCORE = 0.2; /* for pieces to be sought */
static const double LEAST_PIECE_RATIO = 0.3;

enum {
	CANDIDATES = 4,
	SEARCH_BUDGET = 96, /* entries of the index that are read for one trace */
	PIECE_LIMIT = 4,
	PIECE_CANDIDATES = 4,
	LEAST_PIECE_GAIN = 4,

};

/* For each token, the sought items of one side that visit it. */
struct token_index {
	uint32_t *starts, *items;
};

struct item_candidate {
	uint32_t items[SIDE_COUNT];
	struct likeness likeness;
	double rank;
	bool as_frequent;
	bool hopeless; /* no pieces make it good enough */
};

struct vote_count {
	uint32_t item;
	float votes;
};

struct alike_search {
	struct matcher *matcher;
	bool allow_pieces;
	VEC(uint32_t) sought[SIDE_COUNT]; /* the items that take part, which all have traces */
	struct token_index indices[SIDE_COUNT];
	uint32_t *token_stamps, stamp;
	float *votes; /* by item; all 0 between uses */
	VEC(uint32_t) voted;
	VEC(uint64_t) tokens;
	VEC(struct item_candidate) candidates;
	struct map tried;
	struct trace_buffer buffers[SIDE_COUNT];
	struct arena arena;
};

static void search_free(struct alike_search *search)
{
	vec_free(&search->sought[SIDE_OLD]);
	vec_free(&search->sought[SIDE_NEW]);
	vec_free(&search->voted);
	vec_free(&search->tokens);
	vec_free(&search->candidates);
	map_free(&search->tried);
	trace_buffer_free(&search->buffers[SIDE_OLD]);
	trace_buffer_free(&search->buffers[SIDE_NEW]);
	arena_free(&search->arena);
}

/* True the first time for each token since the stamp was last raised. */
static bool first_sight(struct alike_search *search, uint32_t token)
{
	bool first = search->token_stamps[token] != search->stamp;
	search->token_stamps[token] = search->stamp;
	return first;
}

/* The tokens of the lines, basic blocks and functions that items through changed code pass. */
static void find_tokens_near_changes(struct matcher *matcher, struct map *tokens)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vec_for_each(index, &matcher->left[side]) {
			const struct item *item = &matcher->items[side][*index];
			if (item->closed || item->negligible)
				continue;
			const struct trace *trace = item_trace(matcher, side, *index);
			for (uint32_t k = 0; k < trace->visit_count; k++) {
				const struct trace_position at = trace->visits[k].at;
				map_put(tokens, at.token, 0);
				map_put(tokens, matcher->positions->places.items[at.place].function,
					0);
			}
		}
	}
}

static bool has_token(const struct map *tokens, uint32_t token)
{
	return map_get(tokens, token) != NO_INDEX;
}

/* Whether a range starts or ends on one of those lines, or without lines is in such a function. */
static bool meets_tokens(const struct matcher *matcher, enum side side,
			 const struct view_path *path, const struct map *tokens)
{
	for (uint32_t k = 0; k < path->block_count; k++) {
		const struct range_summary *range = &matcher->summaries[side][path->blocks[k]];
		if (has_token(tokens, range->start_token) || has_token(tokens, range->end_token))
			return true;
		if (range->compiled)
			continue;
		const struct view_block *block =
			&matcher->positions->views[side]->blocks[path->blocks[k]];
		struct region region = region_of(matcher->positions, side,
						 block->range.start.module, block->function);
		if (region.compiled && has_token(tokens, region.compiled->token))
			return true;
	}
	return false;
}

/* Two closed items never pair here, so one matters only where it meets one that is not. */
static void list_sought(struct alike_search *search)
{
	struct matcher *matcher = search->matcher;
	CLEANUP(map_free) struct map tokens = {0};
	find_tokens_near_changes(matcher, &tokens);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vec_for_each(index, &matcher->left[side]) {
			const struct item *item = &matcher->items[side][*index];
			if (item->negligible ||
			    (item->closed && !meets_tokens(matcher, side, item->paths, &tokens)))
				continue;
			item_trace(matcher, side, *index);
			vec_push(&search->sought[side], *index);
		}
	}
}

static void build_index(struct alike_search *search, enum side side)
{
	const struct matcher *matcher = search->matcher;
	const size_t tokens = (size_t)matcher->positions->token_count + 1;
	struct token_index *index = &search->indices[side];
	index->starts = ARENA_NEW(&search->arena, uint32_t, tokens + 1);
	for (int pass = 0; pass < 2; pass++) {
		vec_for_each(sought, &search->sought[side]) {
			const struct trace *trace = matcher->items[side][*sought].trace;
			search->stamp++;
			for (uint32_t k = 0; k < trace->visit_count; k++) {
				uint32_t token = trace->visits[k].at.token;
				if (!first_sight(search, token))
					continue;
				if (pass == 0)
					index->starts[token]++;
				else
					index->items[--index->starts[token]] = *sought;
			}
		}
		for (size_t token = 1; pass == 0 && token <= tokens; token++)
			index->starts[token] += index->starts[token - 1];
		if (pass == 0)
			index->items = ARENA_NEW(&search->arena, uint32_t, index->starts[tokens]);
	}
}

/*
 * Has the tokens of `trace`, but for the visits that `skip` flags, vote for the items of `side`
 * that visit them. The rarest tell most, and go first. Returns the votes that an item could have
 * got.
 */
static float vote(struct alike_search *search, const struct trace *trace, const bool *skip,
		  enum side side)
{
	const struct token_index *index = &search->indices[side];
	search->stamp++;
	search->tokens.count = search->voted.count = 0;
	const size_t budget = SEARCH_BUDGET;
	size_t cost = 0;
	for (uint32_t i = 0; i < trace->visit_count; i++) {
		uint32_t token = trace->visits[i].at.token;
		uint32_t length = index->starts[token + 1] - index->starts[token];
		if (length && !(skip && skip[i]) && first_sight(search, token)) {
			vec_push(&search->tokens, (uint64_t)length << 32 | token);
			cost += length;
		}
	}
	if (cost > budget)
		vec_sort(&search->tokens, compare_u64);
	size_t used = 0;
	for (cost = 0; used < search->tokens.count && cost < budget; used++) {
		uint32_t token = (uint32_t)search->tokens.items[used];
		for (uint32_t k = index->starts[token];
		     k < index->starts[token + 1] && cost < 4 * budget; k++, cost++)
			if (search->votes[index->items[k]]++ == 0)
				vec_push(&search->voted, index->items[k]);
	}
	return (float)used;
}

/* Keeps the `limit` counts with most votes, in that order. Returns the new count. */
static size_t keep_best(struct vote_count *best, size_t count, size_t limit,
			struct vote_count entry)
{
	size_t at = count;
	while (at && best[at - 1].votes < entry.votes)
		at--;
	if (at == limit)
		return count;
	count = MIN(count + 1, limit);
	memmove(best + at + 1, best + at, (count - at - 1) * sizeof *best);
	best[at] = entry;
	return count;
}

static void try_candidate(struct alike_search *search, uint32_t before, uint32_t after)
{
	if (!map_add_key(&search->tried, (uint64_t)before << 32 | after))
		return;
	struct matcher *matcher = search->matcher;
	const struct item *a = &matcher->items[SIDE_OLD][before],
			  *b = &matcher->items[SIDE_NEW][after];
	struct likeness likeness = compare_traces(&matcher->comparer, a->trace, b->trace);
	if (likeness.conflict || likeness.score < LEAST_SEED_SCORE)
		return;
	double rank =
		likeness.score + FREQUENCY_BONUS * frequency_ratio(a, b) + likeness.layout / 50;
	vec_push(&search->candidates,
		 (struct item_candidate){{before, after},
					 likeness,
					 rank,
					 frequency_ratio(a, b) >= LEAST_PIECE_RATIO,
					 false});
}

static void propose(struct alike_search *search, enum side side, uint32_t index)
{
	const struct item *item = &search->matcher->items[side][index];
	const struct item *others = search->matcher->items[other_side(side)];
	float possible = vote(search, item->trace, NULL, other_side(side));
	struct vote_count best[CANDIDATES];
	size_t count = 0;
	vec_for_each(voted, &search->voted) {
		const struct item *other = &others[*voted];
		float share = search->votes[*voted] / possible;
		search->votes[*voted] = 0;
		if (item->closed && other->closed)
			continue;
		uint32_t own = item->trace->weight, theirs = other->trace->weight;
		float size = (float)MIN(own, theirs) / (float)MAX(own, theirs);
		count = keep_best(
			best, count, CANDIDATES,
			(struct vote_count){
				*voted, share + (size + (float)frequency_ratio(item, other)) / 4});
	}
	for (size_t i = 0; i < count; i++)
		try_candidate(search, side == SIDE_OLD ? index : best[i].item,
			      side == SIDE_OLD ? best[i].item : index);
}

/* Items of each side that run one after another. */
struct piece_draft {
	uint32_t pieces[SIDE_COUNT][PIECE_LIMIT];
	uint32_t counts[SIDE_COUNT];
	struct likeness likeness;
};

static const struct trace *draft_trace(struct alike_search *search, const struct piece_draft *draft,
				       enum side side)
{
	const struct trace *parts[PIECE_LIMIT];
	for (uint32_t i = 0; i < draft->counts[side]; i++)
		parts[i] = search->matcher->items[side][draft->pieces[side][i]].trace;
	return trace_join(&search->buffers[side], parts, draft->counts[side]);
}

static void judge_draft(struct alike_search *search, struct piece_draft *draft)
{
	draft->likeness =
		compare_traces(&search->matcher->comparer, draft_trace(search, draft, SIDE_OLD),
			       draft_trace(search, draft, SIDE_NEW));
}

/* Where among one side's pieces an item could go: 0, their count, or NO_INDEX. */
static uint32_t piece_position(const struct alike_search *search, const struct piece_draft *draft,
			       enum side side, uint32_t index, bool append)
{
	const struct item *items = search->matcher->items[side], *item = &items[index];
	const uint32_t count = draft->counts[side];
	const struct item *neighbour = &items[draft->pieces[side][append ? count - 1 : 0]];
	/* A piece that runs far more often than its neighbour belongs mostly to other paths. */
	if (MIN(item->frequency, neighbour->frequency) <
	    LEAST_PIECE_RATIO * MAX(item->frequency, neighbour->frequency))
		return NO_INDEX;
	if (!(append ? trace_leads_to(&neighbour->trace->ends, &item->trace->ends)
		     : trace_leads_to(&item->trace->ends, &neighbour->trace->ends)))
		return NO_INDEX;
	for (uint32_t i = 0; i < count; i++)
		if (draft->pieces[side][i] == index ||
		    !location_compare(&items[draft->pieces[side][i]].trace->ends.start,
				      &item->trace->ends.start))
			return NO_INDEX;
	return append ? count : 0;
}

/* Replaces `*best` by the draft with one more piece, if most of that piece was lacking. */
static void try_piece(struct alike_search *search, const struct piece_draft *draft, enum side side,
		      uint32_t index, uint32_t position, struct piece_draft *best)
{
	/* Two rounds of a loop that go different ways are not one path. */
	const struct item *items = search->matcher->items[side];
	if (traces_part_at_branch(&search->matcher->comparer, draft_trace(search, draft, side),
				  items[index].trace))
		return;
	struct piece_draft longer = *draft;
	uint32_t *pieces = longer.pieces[side];
	memmove(pieces + position + 1, pieces + position,
		(longer.counts[side]++ - position) * sizeof *pieces);
	pieces[position] = index;
	judge_draft(search, &longer);
	const enum side other = other_side(side);
	int64_t gain = (int64_t)longer.likeness.shared[other] - draft->likeness.shared[other];
	if (longer.likeness.score > best->likeness.score && gain >= LEAST_PIECE_GAIN &&
	    3 * gain >= items[index].trace->weight)
		*best = longer;
}

/* Adds the best piece to one side, if there is one. */
static bool extend_side(struct alike_search *search, struct piece_draft *draft, enum side side)
{
	const enum side other = other_side(side);
	if (draft->counts[side] == PIECE_LIMIT ||
	    draft->likeness.total[other] - draft->likeness.shared[other] < LEAST_PIECE_GAIN)
		return false;
	judge_draft(search, draft);
	vote(search, draft_trace(search, draft, other),
	     search->matcher->comparer.visit_shared[other].items, side);
	const struct item *items = search->matcher->items[side];
	struct vote_count best[PIECE_CANDIDATES];
	size_t count = 0;
	vec_for_each(voted, &search->voted) {
		float votes = search->votes[*voted];
		search->votes[*voted] = 0;
		if (!item_is_free(&items[*voted]) ||
		    (piece_position(search, draft, side, *voted, true) == NO_INDEX &&
		     piece_position(search, draft, side, *voted, false) == NO_INDEX))
			continue;
		votes += (float)frequency_ratio(&items[*voted], &items[draft->pieces[side][0]]);
		count = keep_best(best, count, PIECE_CANDIDATES,
				  (struct vote_count){*voted, votes});
	}
	struct piece_draft longer = *draft;
	for (size_t i = 0; i < 2 * count; i++) {
		uint32_t position =
			piece_position(search, draft, side, best[i / 2].item, i % 2 == 0);
		if (position != NO_INDEX)
			try_piece(search, draft, side, best[i / 2].item, position, &longer);
	}
	bool grew = longer.counts[side] > draft->counts[side];
	*draft = longer;
	return grew;
}

static bool is_good_enough(const struct likeness *likeness)
{
	if (likeness->score < LEAST_SCORE)
		return false;
	return likeness->score >= OVERLAP_SCORE ||
	       likeness->shared[0] >= CONTAINED * likeness->total[0] ||
	       likeness->shared[1] >= CONTAINED * likeness->total[1];
}

static void settle(struct alike_search *search, struct item_candidate *candidate, double least)
{
	struct matcher *matcher = search->matcher;
	if (candidate->hopeless ||
	    !item_is_free(&matcher->items[SIDE_OLD][candidate->items[SIDE_OLD]]) ||
	    !item_is_free(&matcher->items[SIDE_NEW][candidate->items[SIDE_NEW]]))
		return;
	struct piece_draft draft = {{{candidate->items[SIDE_OLD]}, {candidate->items[SIDE_NEW]}},
				    {1, 1},
				    candidate->likeness};
	while (search->allow_pieces &&
	       (extend_side(search, &draft, SIDE_OLD) || extend_side(search, &draft, SIDE_NEW)))
		;
	candidate->hopeless = !is_good_enough(&draft.likeness);
	if (candidate->hopeless || draft.likeness.score < least)
		return;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		for (uint32_t i = 0; i < draft.counts[side]; i++)
			matcher->items[side][draft.pieces[side][i]].group = matcher->group_count;
	matcher->group_count++;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct item_candidate *a = left, *b = right;
	if (a->rank != b->rank)
		return COMPARE(b->rank, a->rank);
	enum side side = a->items[SIDE_OLD] != b->items[SIDE_OLD] ? SIDE_OLD : SIDE_NEW;
	return COMPARE(a->items[side], b->items[side]);
}

void match_alike(struct matcher *matcher, bool allow_pieces)
{
	CLEANUP(search_free)
	struct alike_search search = {.matcher = matcher, .allow_pieces = allow_pieces};
	list_sought(&search);
	search.token_stamps =
		ARENA_NEW(&search.arena, uint32_t, (size_t)matcher->positions->token_count + 1);
	search.votes = ARENA_NEW(&search.arena, float,
				 MAX(matcher->counts[SIDE_OLD], matcher->counts[SIDE_NEW]));
	build_index(&search, SIDE_OLD);
	build_index(&search, SIDE_NEW);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		vec_for_each(index, &search.sought[side])
			if (!matcher->items[side][*index].rare)
				propose(&search, side, *index);
	vec_sort(&search.candidates, compare_candidates);
	vec_for_each(candidate, &search.candidates)
		if (candidate->as_frequent)
			settle(&search, candidate, SURE_SCORE);
	vec_for_each(candidate, &search.candidates)
		if (candidate->as_frequent)
			settle(&search, candidate, LEAST_SCORE);
	vec_for_each(candidate, &search.candidates)
		settle(&search, candidate, LEAST_SCORE);
}
