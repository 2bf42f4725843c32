/* Matching by keys, and sparse dynamic programming in a band round the keys that are unique. */
#include "query/pair/align.h"

#include <string.h>

enum {
	FEWEST_ITEMS_TO_ANCHOR = 24,

	BAND_LIMIT = 1024,
	EDGE_MARGINS = 3, /* the width of each edge of a wide band */
};

struct key_group {
	uint32_t counts[SIDE_COUNT];
	uint32_t first_after;
};

uint32_t *match_keys(const struct key_lists *lists, enum repeated_keys repeats)
{
	const uint32_t before_count = lists->counts[SIDE_OLD],
		       after_count = lists->counts[SIDE_NEW];
	uint32_t *partners = xreallocarray(NULL, before_count, sizeof *partners);
	AUTO_FREE uint32_t *next_after = xcalloc(after_count, sizeof *next_after);
	AUTO_FREE struct key_group *groups = xcalloc(after_count, sizeof *groups);
	CLEANUP(map_free) struct map group_of = {0};
	size_t key_count = 0;
	for (uint32_t i = 0; i < after_count; i++)
		key_count += lists->keys[SIDE_NEW][i] != 0;
	map_reserve(&group_of, key_count);
	for (uint32_t i = after_count; i--;) {
		if (!lists->keys[SIDE_NEW][i])
			continue;
		struct key_group *group =
			&groups[map_get_or_put(&group_of, lists->keys[SIDE_NEW][i], i)];
		next_after[i] = group->first_after;
		group->first_after = i;
		group->counts[SIDE_NEW]++;
	}
	for (uint32_t i = 0; i < before_count; i++) {
		uint64_t key = lists->keys[SIDE_OLD][i];
		partners[i] = key ? map_get(&group_of, key) : NO_INDEX;
		if (partners[i] != NO_INDEX)
			groups[partners[i]].counts[SIDE_OLD]++;
	}
	for (uint32_t i = 0; i < before_count; i++) {
		if (partners[i] == NO_INDEX)
			continue;
		struct key_group *group = &groups[partners[i]];
		bool fits = group->counts[SIDE_OLD] == group->counts[SIDE_NEW] &&
			    (repeats == REPEATS_IN_ORDER || group->counts[SIDE_OLD] == 1);
		partners[i] = fits ? group->first_after : NO_INDEX;
		group->first_after = next_after[group->first_after];
	}
	return partners;
}

uint32_t *longest_rising(const uint32_t *values, uint32_t count)
{
	AUTO_FREE uint32_t *previous = xcalloc(count, sizeof *previous);
	/* For each length, the end of the sequence that ends lowest. */
	AUTO_FREE uint32_t *last_item = xcalloc(count, sizeof *last_item);
	AUTO_FREE uint32_t *last_value = xcalloc(count, sizeof *last_value);
	size_t length = 0;
	for (uint32_t i = 0; i < count; i++) {
		if (values[i] == NO_INDEX)
			continue;
		size_t at = lower_bound(last_value, length, sizeof *last_value, &values[i],
					compare_u32);
		previous[i] = at ? last_item[at - 1] : NO_INDEX;
		last_item[at] = i;
		last_value[at] = values[i];
		length = MAX(length, at + 1);
	}
	uint32_t *rising = xreallocarray(NULL, count, sizeof *rising);
	memset(rising, 0xff, count * sizeof *rising);
	for (uint32_t i = length ? last_item[length - 1] : NO_INDEX; i != NO_INDEX; i = previous[i])
		rising[i] = values[i];
	return rising;
}

double text_similarity(const char *a, const char *b)
{
	size_t a_length = strlen(a), b_length = strlen(b), shorter = MIN(a_length, b_length);
	size_t head = 0, tail = 0;
	while (head < shorter && a[head] == b[head])
		head++;
	while (head + tail < shorter && a[a_length - tail - 1] == b[b_length - tail - 1])
		tail++;
	return (double)(head + tail) / (double)(MAX(a_length, b_length) + 1);
}

/* The longest run of unique keys that is in the same order in both lists, in match_keys()' form. */
static uint32_t *find_anchors(const struct key_lists *lists)
{
	AUTO_FREE uint32_t *unique = match_keys(lists, REPEATS_SKIPPED);
	return longest_rising(unique, lists->counts[SIDE_OLD]);
}

/* The new items that an old one is tried with. */
struct alignment_band {
	uint32_t begin, end;
	uint32_t skip_begin, skip_end; /* those too far from the shifts at either edge */
};

static int64_t position_of(const struct alignment *alignment, enum side side, uint32_t index)
{
	return alignment->positions[side] ? alignment->positions[side][index] : index;
}

static int64_t shift_of(const struct alignment *alignment, uint32_t before, uint32_t after)
{
	return position_of(alignment, SIDE_NEW, after) - position_of(alignment, SIDE_OLD, before);
}

/* The first new item at or after `position`, sought from one near it. */
static uint32_t seek_after(const struct alignment *alignment, uint32_t near, int64_t position)
{
	while (near && position_of(alignment, SIDE_NEW, near - 1) >= position)
		near--;
	while (near < alignment->lists.counts[SIDE_NEW] &&
	       position_of(alignment, SIDE_NEW, near) < position)
		near++;
	return near;
}

/* An item may shift as the anchors on either side of it did, or as the ends of the lists did. */
static struct alignment_band *find_bands(const struct alignment *alignment)
{
	const uint32_t count = alignment->lists.counts[SIDE_OLD];
	struct alignment_band *bands = xcalloc(count, sizeof *bands), band = {0};
	AUTO_FREE uint32_t *anchors =
		count >= FEWEST_ITEMS_TO_ANCHOR ? find_anchors(&alignment->lists) : NULL;
	const int64_t last = shift_of(alignment, count - 1, alignment->lists.counts[SIDE_NEW] - 1);
	int64_t previous = alignment->first_shift;
	for (uint32_t i = 0, next = anchors ? 0 : count; i < count; i++) {
		while (next < count && (next <= i || anchors[next] == NO_INDEX))
			next++;
		int64_t following = next < count ? shift_of(alignment, next, anchors[next]) : last;
		int64_t own = anchors && anchors[i] != NO_INDEX ? shift_of(alignment, i, anchors[i])
								: previous;
		/* Between equal shifts only edits that cancel out can hide, and those are short. */
		int margin = previous == own && own == following
				     ? alignment->margin / (anchors ? 4 : 2)
				     : alignment->margin;
		int64_t low = MAX(MIN(MIN(previous, following), own), own - BAND_LIMIT) - margin;
		int64_t high = MIN(MAX(MAX(previous, following), own), own + BAND_LIMIT) + margin;
		int64_t position = position_of(alignment, SIDE_OLD, i);
		band.begin = seek_after(alignment, band.begin, position + low);
		band.end = seek_after(alignment, band.end, position + high + 1);
		int64_t reach = EDGE_MARGINS * (int64_t)alignment->margin;
		band.skip_begin = seek_after(alignment, band.skip_begin, position + low + reach);
		band.skip_end = seek_after(alignment, band.skip_end, position + high + 1 - reach);
		bands[i] = band;
		if (own >= low + reach && own <= high - reach)
			bands[i].skip_end = 0;
		previous = own;
	}
	return bands;
}

/* A matched pair, at the end of the best alignment that leads to it. Cell 0 is the start. */
struct alignment_cell {
	uint32_t before, after, previous;
	int64_t shift, total;
};

struct alignment_search {
	const struct alignment *alignment;
	VEC(struct alignment_cell) cells;
	uint32_t *best_below;	 /* a Fenwick tree over the new items, of cells */
	uint32_t *best_at_shift; /* by the shift's low bits; a collision only costs a shift */
	size_t shift_mask;
};

static uint32_t best_cell_below(const struct alignment_search *search, uint32_t after)
{
	uint32_t best = 0;
	for (uint32_t node = after; node; node &= node - 1)
		if (search->cells.items[search->best_below[node]].total >
		    search->cells.items[best].total)
			best = search->best_below[node];
	return best;
}

static void try_pair(struct alignment_search *search, uint32_t before, uint32_t after)
{
	const struct alignment *alignment = search->alignment;
	int score = alignment->score(alignment->context, before, after);
	if (score <= 0)
		return;
	int64_t shift = shift_of(alignment, before, after);
	struct alignment_cell cell = {before, after, best_cell_below(search, after), shift, score};
	cell.total += search->cells.items[cell.previous].total - alignment->shift_cost;

	uint32_t *slot = &search->best_at_shift[(uint64_t)shift & search->shift_mask];
	const struct alignment_cell *straight = &search->cells.items[*slot];
	if (straight->shift == shift && straight->total + score >= cell.total) {
		cell.previous = *slot;
		cell.total = straight->total + score;
	}
	uint32_t index = *slot = (uint32_t)search->cells.count;
	vec_push(&search->cells, cell);
	for (uint32_t node = after + 1; node <= alignment->lists.counts[SIDE_NEW];
	     node += node & -node) {
		if (search->cells.items[search->best_below[node]].total >= cell.total)
			break;
		search->best_below[node] = index;
	}
}

int64_t align(const struct alignment *alignment, uint32_t *partners)
{
	const uint32_t *counts = alignment->lists.counts;
	memset(partners, 0xff, counts[SIDE_OLD] * sizeof *partners);
	if (!counts[SIDE_OLD] || !counts[SIDE_NEW])
		return 0;
	size_t slots = 64;
	while (slots < 4 * ((size_t)counts[SIDE_OLD] + counts[SIDE_NEW]))
		slots *= 2;
	AUTO_FREE struct alignment_band *bands = find_bands(alignment);
	AUTO_FREE uint32_t *tables = xcalloc(slots + counts[SIDE_NEW] + 1, sizeof *tables);
	struct alignment_search search = {.alignment = alignment,
					  .best_at_shift = tables,
					  .best_below = tables + slots,
					  .shift_mask = slots - 1};
	vec_reserve(&search.cells, 8 * (size_t)counts[SIDE_OLD]);
	vec_push(&search.cells, (struct alignment_cell){.shift = alignment->first_shift});
	/* Backward through the new items, so that no cell builds on one of the same old item. */
	for (uint32_t before = 0; before < counts[SIDE_OLD]; before++) {
		const struct alignment_band band = bands[before];
		for (uint32_t end = band.end; end > band.begin; end--) {
			if (end == band.skip_end && band.skip_begin < end)
				end = band.skip_begin + 1;
			else
				try_pair(&search, before, end - 1);
		}
	}

	uint32_t last = best_cell_below(&search, counts[SIDE_NEW]);
	int64_t total = search.cells.items[last].total;
	for (uint32_t at = last; at; at = search.cells.items[at].previous)
		partners[search.cells.items[at].before] = search.cells.items[at].after;
	vec_free(&search.cells);
	return total;
}
