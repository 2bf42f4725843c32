/* The largest weight that each key has in any of several sets, each with a factor. */
#include "query/findings/weighted_sets.h"

#include "base/hash.h"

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

static double largest_product(const struct sums *one, const struct sums *other)
{
	const struct sums *smaller = one->list.count < other->list.count ? one : other;
	const struct sums *larger = smaller == one ? other : one;
	double largest = 0;
	vec_for_each(member, &smaller->list) {
		double product = member->value * sums_get(larger, member->key);
		largest = MAX(largest, product);
	}
	return largest;
}

static double known_product(const struct sums *one, const struct sums *other, struct sums *known)
{
	size_t count = known->list.count;
	struct keyed_sum *product =
		sums_at(known, hash_mix(hash_mix(0, (uintptr_t)one), (uintptr_t)other), 0);
	if (known->list.count > count)
		product->value = largest_product(one, other);
	return product->value;
}

double weighted_sets_match(const struct weighted_sets *sets, const struct sums *other,
			   struct sums *known)
{
	double largest = largest_product(&sets->of_small, other);
	vec_for_each(large, &sets->large) {
		double product = large->factor * (other->list.count > LARGEST_COPIED
							  ? known_product(large->set, other, known)
							  : largest_product(large->set, other));
		largest = MAX(largest, product);
	}
	return largest;
}

void weighted_sets_free(struct weighted_sets *sets)
{
	vec_free(&sets->all);
	vec_free(&sets->large);
	sums_free(&sets->of_small);
}
