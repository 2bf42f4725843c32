/* The table of branch histories. */
#include "ingest/count/branch_paths.h"

#include <string.h>

#include "ingest/count/entry_flags.h"

/* Recent sums move on after this many samples, before any of them can wrap. */
enum { FEW_PATHS = 256, MOST_RECENT = 1 << 15 };

/* The median count of samples, or less: to 255 is enough to tell the rare from the rest. */
static uint64_t rare_limit(const struct branch_paths *table)
{
	size_t with_count[256] = {0}, below = 0, limit = 0;
	vec_for_each(history, &table->list)
		with_count[MIN(history->samples, ARRAY_COUNT(with_count) - 1)]++;
	while (below < table->list.count / 2)
		below += with_count[++limit];
	return limit;
}

static void shed_paths(struct branch_paths *table)
{
	uint64_t limit = rare_limit(table);
	size_t kept = 0;
	map_clear(&table->index);
	vec_for_each(history, &table->list) {
		if (history->samples <= limit || kept == MOST_BRANCH_PATHS / 2)
			continue;
		map_put(&table->index, history->key, (uint32_t)kept);
		table->list.items[kept++] = *history;
	}
	table->list.count = kept;
}

static struct history_tally *add_path(struct branch_paths *table, uint64_t key, uint32_t probe,
				      const struct history_sample *sample)
{
	if (table->list.count == MOST_BRANCH_PATHS)
		shed_paths(table);
	/* A large table gets all its room at once, which costs nothing until it is touched. */
	size_t count = table->list.count;
	vec_reserve(&table->list, count < FEW_PATHS ? 1 : MOST_BRANCH_PATHS - count);
	map_put(&table->index, key, (uint32_t)count);
	struct history_tally *path = &table->list.items[table->list.count++];
	*path = (struct history_tally){.key = key, .probe = probe, .depth = sample->depth & 15};
	memcpy(path->edges, sample->edges, sizeof path->edges);
	return path;
}

struct history_level branch_paths_level(const struct branch_paths *table,
					const struct history_tally *path, size_t level)
{
	struct history_level sums = {0};
	if (path->older)
		sums = table->older.items[path->older - 1].levels[level];
	sums.cycles += path->recent.cycles[level];
	sums.iterations += path->recent.iterations[level];
	sums.timed += path->recent.timed[level];
	sums.predicted += path->recent.predicted[level];
	sums.mispredicted += path->recent.mispredicted[level];
	sums.aborted += path->recent.aborted[level];
	return sums;
}

static void retire_recent(struct branch_paths *table, struct history_tally *path)
{
	if (!path->older) {
		vec_extend_to(&table->older, table->older.count + 1);
		path->older = table->older.count & 0xfffffff;
	}
	for (size_t i = 0; i < HISTORY_DEPTH; i++)
		table->older.items[path->older - 1].levels[i] = branch_paths_level(table, path, i);
	path->recent = (struct recent_levels){0};
}

static void add_levels(struct recent_levels *restrict recent,
		       const struct history_sample *restrict sample)
{
	for (size_t i = 0; i < HISTORY_DEPTH; i++) {
		uint32_t flags = sample->flags[i], cycles = entry_cycles(flags);
		recent->cycles[i] += cycles;
		recent->iterations[i] += sample->iterations[i];
		uint16_t low = (uint16_t)flags, timed = (uint16_t)cycles != 0;
		uint16_t predicted = (low & ENTRY_PREDICTION) == ENTRY_PREDICTED;
		uint16_t mispredicted = low & ENTRY_MISPREDICTED,
			 aborted = (low & ENTRY_ABORTED) != 0;
		recent->timed[i] += timed;
		recent->predicted[i] += predicted;
		recent->mispredicted[i] += mispredicted;
		recent->aborted[i] += aborted;
	}
}

void branch_paths_add(struct branch_paths *table, uint64_t key, uint32_t probe, uint64_t events,
		      const struct history_sample *sample)
{
	uint32_t index = map_get(&table->index, key);
	struct history_tally *path =
		index == NO_INDEX ? add_path(table, key, probe, sample) : &table->list.items[index];
	path->events += events;
	add_levels(&path->recent, sample);
	if (++path->samples % MOST_RECENT == 0)
		retire_recent(table, path);
}

void branch_paths_free(struct branch_paths *table)
{
	vec_free(&table->list);
	vec_free(&table->older);
	map_free(&table->index);
}
