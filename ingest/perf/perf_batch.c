/* The memory behind a batch of samples, and a pool that uses it again. */
#include "ingest/perf/perf_batch.h"

enum { BLOCK_SIZE = 512 * 1024 };

/* Trees are shared between batches, so the spaces are left for the reader's thread to release. */
void sample_batch_release(struct sample_batch *batch)
{
	if (!batch)
		return;
	struct batch *whole = (struct batch *)batch;
	struct batch_pool *pool = whole->pool;
	struct batch *head = atomic_load(&pool->released);
	do
		whole->next = head;
	while (!atomic_compare_exchange_weak(&pool->released, &head, whole));
}

static void batch_destroy(struct batch *batch)
{
	record_block_free(&batch->block);
	vec_free(&batch->samples);
	vec_free(&batch->origins);
	vec_free(&batch->spaces);
	free(batch);
}

static void collect_released(struct batch_pool *pool)
{
	for (struct batch *batch = atomic_exchange(&pool->released, NULL), *next; batch;
	     batch = next) {
		next = batch->next;
		vec_for_each(space, &batch->spaces)
			space_release(space);
		arena_free(&batch->callers);
		struct spare_batches *spare = &pool->spare.items[batch->thread];
		if (spare->count == MOST_SPARE_BATCHES) {
			batch_destroy(batch);
			continue;
		}
		batch->samples.count = batch->origins.count = batch->spaces.count = 0;
		batch->latest = 0;
		batch->next = NULL;
		spare->items[spare->count++] = batch;
	}
}

struct batch *batch_pool_take(struct batch_pool *pool, unsigned thread)
{
	collect_released(pool);
	vec_extend_to(&pool->spare, (size_t)thread + 1);
	struct spare_batches *spare = &pool->spare.items[thread];
	if (spare->count)
		return spare->items[--spare->count];
	struct batch *batch = xcalloc(1, sizeof *batch);
	batch->pool = pool;
	batch->thread = thread;
	batch->block.size = BLOCK_SIZE;
	return batch;
}

void batch_pool_trim(struct batch_pool *pool)
{
	collect_released(pool);
	vec_for_each(spare, &pool->spare)
		while (spare->count)
			batch_destroy(spare->items[--spare->count]);
}

void batch_pool_free(struct batch_pool *pool)
{
	batch_pool_trim(pool);
	vec_free(&pool->spare);
	map_free(&pool->space_indices);
}

size_t batch_size(const struct batch *batch)
{
	return batch->block.used +
	       batch->samples.count * (sizeof(struct sample) + sizeof(struct sample_origin));
}

static size_t drop_by_name(struct batch *batch, const struct tasks *tasks,
			   const struct filter *filter)
{
	size_t count = batch->samples.count, kept = 0;
	for (size_t i = 0; i < count; i++) {
		struct sample_origin origin = batch->origins.items[i];
		enum thread_name name = tasks_thread_name(tasks, origin.tid, origin.time);
		if (name == NAME_SELECTED ||
		    (name == NAME_UNKNOWN && filter_selects_unnamed(filter, origin.tid))) {
			batch->samples.items[kept] = batch->samples.items[i];
			batch->origins.items[kept++] = origin;
		}
	}
	batch->samples.count = batch->origins.count = kept;
	return count - kept;
}

static int compare_spaces(const void *left, const void *right)
{
	return COMPARE(((const struct space *)left)->id, ((const struct space *)right)->id);
}

/* Lists the distinct spaces by rising id, and maps each id to its place in the list. */
static void list_spaces(struct batch *batch, const struct tasks *tasks, struct map *indices)
{
	uint64_t last = 0;
	map_clear(indices);
	vec_for_each(origin, &batch->origins) {
		uint64_t id = origin->space_id ? origin->space_id
					       : tasks_space_id(tasks, origin->pid, origin->time);
		uint32_t count = (uint32_t)batch->spaces.count;
		if (id != last && map_get_or_put(indices, id, count) == count)
			vec_push(&batch->spaces, (struct space){.id = id});
		origin->space_id = last = id;
	}
	vec_sort(&batch->spaces, compare_spaces);
	for (uint32_t i = 0; i < batch->spaces.count; i++)
		map_put(indices, batch->spaces.items[i].id, i);
}

size_t batch_finish(struct batch *batch, const struct tasks *tasks, const struct filter *filter,
		    struct space_log *log)
{
	size_t dropped = filter_has_comms(filter) ? drop_by_name(batch, tasks, filter) : 0;
	struct map *indices = &batch->pool->space_indices;
	list_spaces(batch, tasks, indices);
	space_log_build(log, batch->spaces.items, batch->spaces.count);
	const struct space *space = batch->spaces.items;
	for (size_t i = 0; i < batch->samples.count; i++) {
		uint64_t id = batch->origins.items[i].space_id;
		if (space->id != id)
			space = &batch->spaces.items[map_get(indices, id)];
		batch->samples.items[i].space = space;
	}
	batch->view = (struct sample_batch){.samples = batch->samples.items,
					    .count = batch->samples.count};
	return dropped;
}
