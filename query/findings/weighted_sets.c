/* The largest weight that each key has in any of several sets, each with a factor. */
#include "query/findings/weighted_sets.h"

enum { LARGEST_COPIED = 256 };

void weighted_sets_add(struct weighted_sets *sets, const struct sums *set, double factor)
{
	vec_push(&sets->all, (struct weighted_set){set, factor});
	if (set->list.count > LARGEST_COPIED) {
		vec_push(&sets->large, (struct weighted_set){set, factor});
		return;
	}
	vec_for_each(member, &set->list)
		sums_raise(&sets->of_small, member->key, member->value * factor);
}

double weighted_sets_get(const struct weighted_sets *sets, uint64_t key)
{
	double largest = sums_get(&sets->of_small, key);
	vec_for_each(large, &sets->large) {
		double weight = sums_get(large->set, key) * large->factor;
		largest = MAX(largest, weight);
	}
	return largest;
}

void weighted_sets_free(struct weighted_sets *sets)
{
	vec_free(&sets->all);
	vec_free(&sets->large);
	sums_free(&sets->of_small);
}
