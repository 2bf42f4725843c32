/* Sums by key, in the order in which the keys came. */
#include "query/findings/sums.h"

struct keyed_sum *sums_at(struct sums *sums, uint64_t key, uint32_t example)
{
	uint32_t index = map_get_or_put(&sums->index, key, (uint32_t)sums->list.count);
	if (index >= sums->list.count)
		vec_push(&sums->list, (struct keyed_sum){key, 0, example});
	return &sums->list.items[index];
}

void sums_raise(struct sums *sums, uint64_t key, double value)
{
	struct keyed_sum *sum = sums_at(sums, key, 0);
	if (value > sum->value)
		sum->value = value;
}

double sums_get(const struct sums *sums, uint64_t key)
{
	uint32_t index = map_get(&sums->index, key);
	return index == NO_INDEX ? 0 : sums->list.items[index].value;
}

const struct keyed_sum *sums_largest(const struct sums *sums)
{
	const struct keyed_sum *largest = NULL;
	vec_for_each(sum, &sums->list)
		if (!largest || sum->value > largest->value)
			largest = sum;
	return largest;
}

static int compare_sums(const void *left, const void *right)
{
	const struct keyed_sum *a = left, *b = right;
	if (a->value != b->value)
		return COMPARE(b->value, a->value);
	return a->example != b->example ? COMPARE(a->example, b->example) : COMPARE(a->key, b->key);
}

void sums_sort(struct sums *sums)
{
	vec_sort(&sums->list, compare_sums);
	for (size_t i = 0; i < sums->list.count; i++)
		map_put(&sums->index, sums->list.items[i].key, (uint32_t)i);
}

void sums_free(struct sums *sums)
{
	vec_free(&sums->list);
	map_free(&sums->index);
}

struct sums *sums_table_at(struct sums_table *table, uint64_t key)
{
	uint32_t index = map_get_or_put(&table->index, key, (uint32_t)table->list.count);
	if (index >= table->list.count)
		vec_push(&table->list, xcalloc(1, sizeof(struct sums)));
	return table->list.items[index];
}

const struct sums *sums_table_get(const struct sums_table *table, uint64_t key)
{
	uint32_t index = map_get(&table->index, key);
	return index == NO_INDEX ? NULL : table->list.items[index];
}

void sums_table_free(struct sums_table *table)
{
	vec_for_each(sums, &table->list) {
		sums_free(*sums);
		free(*sums);
	}
	vec_free(&table->list);
	map_free(&table->index);
}
