/* The edits that are worth scoring, by the code that brings them up. */
#pragma once

#include "base/multimap.h"
#include "query/findings/edit_index.h"

/* Code that so many edits share cannot choose among them, so it brings up no more. */
enum { MOST_NOMINEES = 256 };

struct nominator {
	struct edit_index *index;
	struct multimap edits_in, edits_of_word;
	struct multimap edits_of_set; /* by a set's address; made on first use */
	struct map known_sets;
	VEC(struct placed_edit) by_place[SIDE_COUNT];
};

/* It borrows the index. A word brings up no edit that depends on it by less than `least_weight`. */
void nominator_init(struct edit_index *index, double least_weight, struct nominator *ret);
void nominator_free(struct nominator *nominator);

static inline bool nominator_has_edits_in(const struct nominator *nominator, uint32_t function)
{
	return multimap_count(&nominator->edits_in, function) > 0;
}

/* Each of these adds up to MOST_NOMINEES edits to `nominees`, as keys and examples. */

/* The most potent edits of a function. */
void nominate_in(const struct nominator *nominator, uint32_t function, struct sums *nominees);

/* Of a function that has more edits than that, those around one of its lines. */
void nominate_near(const struct nominator *nominator, uint32_t function, enum side side,
		   uint32_t line, struct sums *nominees);

/* The strongest edits of a set's words, or of its functions. The set must not move or change. */
void nominate_named(struct nominator *nominator, const struct sums *words, struct sums *nominees);
void nominate_called(struct nominator *nominator, const struct sums *functions,
		     struct sums *nominees);
