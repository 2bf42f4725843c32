/* The table of branch histories. */
#include "ingest/count/branch_paths.h"

#include <string.h>

#include "ingest/count/entry_flags.h"

/* Recent sums move on after this many samples, before any of them can wrap. */
enum { FEW_HISTORIES = 256, MOST_RECENT = 1 << 15 };

/* The median count of samples, or less: to 255 is enough to tell the rare from the rest. */
static uint64_t rare_limit(const struct histories *histories)
{
	size_t with_count[256] = {0}, below = 0, limit = 0;
	vec_for_each(history, &histories->paths)
		with_count[MIN(history->samples, ARRAY_COUNT(with_count) - 1)]++;
	while (below < histories->paths.count / 2)
		below += with_count[++limit];
	return limit;
}

static void shed_histories(struct histories *histories)
{
	uint64_t limit = rare_limit(histories);
	size_t kept = 0;
	map_clear(&histories->index);
	vec_for_each(history, &histories->paths) {
		if (history->samples <= limit || kept == MOST_HISTORIES / 2)
			continue;
		map_put(&histories->index, history->key, (uint32_t)kept);
		histories->paths.items[kept++] = *history;
	}
	histories->paths.count = kept;
}

static struct history_tally *add_path(struct histories *histories, uint64_t key, uint32_t probe,
				      const struct history_sample *sample)
{
	if (histories->paths.count == MOST_HISTORIES)
		shed_histories(histories);
	/* A large table gets all its room at once, which costs nothing until it is touched. */
	size_t count = histories->paths.count;
	vec_reserve(&histories->paths, count < FEW_HISTORIES ? 1 : MOST_HISTORIES - count);
	map_put(&histories->index, key, (uint32_t)count);
	struct history_tally *path = &histories->paths.items[histories->paths.count++];
	*path = (struct history_tally){.key = key, .probe = probe, .depth = sample->depth & 15};
	memcpy(path->edges, sample->edges, sizeof path->edges);
	return path;
}

struct history_level histories_level(const struct histories *histories,
				     const struct history_tally *path, size_t level)
{
	struct history_level sums = {0};
	if (path->older)
		sums = histories->older.items[path->older - 1].levels[level];
	sums.cycles += path->recent.cycles[level];
	sums.iterations += path->recent.iterations[level];
	sums.timed += path->recent.timed[level];
	sums.predicted += path->recent.predicted[level];
	sums.mispredicted += path->recent.mispredicted[level];
	sums.aborted += path->recent.aborted[level];
	return sums;
}

static void retire_recent(struct histories *histories, struct history_tally *path)
{
	if (!path->older) {
		vec_extend_to(&histories->older, histories->older.count + 1);
		path->older = histories->older.count & 0xfffffff;
	}
	for (size_t i = 0; i < HISTORY_DEPTH; i++)
		histories->older.items[path->older - 1].levels[i] =
			histories_level(histories, path, i);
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

void histories_add(struct histories *histories, uint64_t key, uint32_t probe, uint64_t events,
		   const struct history_sample *sample)
{
	uint32_t index = map_get(&histories->index, key);
	struct history_tally *path = index == NO_INDEX ? add_path(histories, key, probe, sample)
						       : &histories->paths.items[index];
	path->events += events;
	add_levels(&path->recent, sample);
	if (++path->samples % MOST_RECENT == 0)
		retire_recent(histories, path);
}

void histories_free(struct histories *histories)
{
	vec_free(&histories->paths);
	vec_free(&histories->older);
	map_free(&histories->index);
}
