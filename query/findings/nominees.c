/* The edits that are worth scoring. Those of a caller are chosen once, for all that it calls. */
#include "query/findings/nominees.h"

#include "base/sort.h"

struct placed_edit {
	uint64_t place; /* its function, above its first line */
	uint32_t edit;
};

static uint64_t place_of(uint32_t function, uint32_t line)
{
	return (uint64_t)function << 32 | line;
}

/* Potency takes decoding, so it is asked for only where there is a choice. */
static void keep_strongest(struct edit_index *index, struct sums *edits, uint64_t key,
			   struct multimap *kept)
{
	if (edits->list.count > MOST_NOMINEES) {
		vec_for_each(edit, &edits->list)
			edit->value *= edit_potency(index, &index->edits.items[edit->key]);
		sums_sort(edits);
	}
	for (size_t i = 0; i < MIN(edits->list.count, MOST_NOMINEES); i++)
		multimap_add(kept, key, (uint32_t)edits->list.items[i].key);
}

static void index_places(struct nominator *nominator, enum side side)
{
	for (uint32_t i = 0; i < nominator->index->edits.count; i++) {
		const struct indexed_edit *edit = &nominator->index->edits.items[i];
		uint64_t place = place_of(edit->function, edit->edit->spans[side].first);
		if (edit->function != NO_INDEX)
			vec_push(&nominator->by_place[side], (struct placed_edit){place, i});
	}
	vec_sort_by_leading_key(&nominator->by_place[side]);
}

static void index_functions(struct nominator *nominator)
{
	const struct placed_edit *placed = nominator->by_place[SIDE_NEW].items;
	for (size_t i = 0, count = nominator->by_place[SIDE_NEW].count; i < count;) {
		CLEANUP(sums_free) struct sums edits = {0};
		uint64_t function = placed[i].place >> 32;
		for (; i < count && placed[i].place >> 32 == function; i++)
			sums_raise(&edits, placed[i].edit, 1);
		keep_strongest(nominator->index, &edits, function, &nominator->edits_in);
	}
}

static void index_words(struct nominator *nominator, double least_weight)
{
	struct edit_index *index = nominator->index;
	CLEANUP(sums_free) struct sums uses = {0};
	for (uint32_t i = 0; i < index->edits.count; i++) {
		const struct sums *dependents = edit_dependents(index, &index->edits.items[i]);
		vec_for_each(word, &dependents->list)
			if (word->value >= least_weight)
				sums_add(&uses, word->key << 32 | i, i, word->value);
	}
	sums_sort(&uses);
	vec_for_each(use, &uses.list)
		if (multimap_count(&nominator->edits_of_word, use->key >> 32) < MOST_NOMINEES)
			multimap_add(&nominator->edits_of_word, use->key >> 32, use->example);
}

void nominator_init(struct edit_index *index, double least_weight, struct nominator *ret)
{
	*ret = (struct nominator){.index = index};
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		index_places(ret, side);
	index_functions(ret);
	index_words(ret, least_weight);
}

void nominator_free(struct nominator *nominator)
{
	multimap_free(&nominator->edits_in);
	multimap_free(&nominator->edits_of_word);
	multimap_free(&nominator->edits_of_set);
	map_free(&nominator->known_sets);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		vec_free(&nominator->by_place[side]);
}

static void nominate(const struct multimap *edits, uint64_t key, struct sums *nominees)
{
	multimap_for_each(edit, edits, key)
		sums_at(nominees, edit->value, edit->value);
}

void nominate_in(const struct nominator *nominator, uint32_t function, struct sums *nominees)
{
	nominate(&nominator->edits_in, function, nominees);
}

void nominate_near(const struct nominator *nominator, uint32_t function, enum side side,
		   uint32_t line, struct sums *nominees)
{
	if (multimap_count(&nominator->edits_in, function) < MOST_NOMINEES)
		return;
	const struct placed_edit *placed = nominator->by_place[side].items;
	size_t count = nominator->by_place[side].count;
	uint64_t place = place_of(function, line);
	size_t at = lower_bound(placed, count, sizeof *placed, &place, compare_u64);
	for (size_t i = at - MIN(at, MOST_NOMINEES / 2); i < MIN(count, at + MOST_NOMINEES / 2);
	     i++)
		if (placed[i].place >> 32 == function)
			sums_at(nominees, placed[i].edit, placed[i].edit);
}

void nominate_named(struct nominator *nominator, const struct sums *words, struct sums *nominees)
{
	if (map_add_key(&nominator->known_sets, (uintptr_t)words)) {
		struct edit_index *index = nominator->index;
		CLEANUP(sums_free) struct sums edits = {0};
		vec_for_each(word, &words->list)
			multimap_for_each(edit, &nominator->edits_of_word, word->key)
				sums_raise(
					&edits, edit->value,
					sums_get(edit_dependents(index,
								 &index->edits.items[edit->value]),
						 word->key));
		keep_strongest(index, &edits, (uintptr_t)words, &nominator->edits_of_set);
	}
	nominate(&nominator->edits_of_set, (uintptr_t)words, nominees);
}

void nominate_called(struct nominator *nominator, const struct sums *functions,
		     struct sums *nominees)
{
	if (map_add_key(&nominator->known_sets, (uintptr_t)functions)) {
		CLEANUP(sums_free) struct sums edits = {0};
		vec_for_each(function, &functions->list)
			multimap_for_each(edit, &nominator->edits_in, function->key)
				sums_raise(&edits, edit->value, function->value);
		keep_strongest(nominator->index, &edits, (uintptr_t)functions,
			       &nominator->edits_of_set);
	}
	nominate(&nominator->edits_of_set, (uintptr_t)functions, nominees);
}
