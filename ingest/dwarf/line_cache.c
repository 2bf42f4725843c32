/* The first thread that asks for a table decodes it, while the others that need it wait. */
#include "ingest/dwarf/line_cache.h"

#include <pthread.h>

struct cached_rows {
	pthread_mutex_t lock;
	bool decoded;
	struct line_rows rows;
};

struct line_cache {
	const struct binary *binary;
	span_vec wanted;
	pthread_mutex_t lock; /* guards the rest */
	VEC(struct cached_rows *) all;
	struct map by_offset;
};

struct line_cache *line_cache_create(const struct binary *binary, span_vec wanted)
{
	struct line_cache *cache = xcalloc(1, sizeof *cache);
	cache->binary = binary;
	cache->wanted = wanted;
	spans_sort(&cache->wanted);
	pthread_mutex_init(&cache->lock, NULL);
	return cache;
}

void line_cache_destroy(struct line_cache *cache)
{
	if (!cache)
		return;
	vec_for_each(cached, &cache->all) {
		line_rows_free(&(*cached)->rows);
		pthread_mutex_destroy(&(*cached)->lock);
		free(*cached);
	}
	vec_free(&cache->all);
	vec_free(&cache->wanted);
	map_free(&cache->by_offset);
	pthread_mutex_destroy(&cache->lock);
	free(cache);
}

static struct cached_rows *place_for(struct line_cache *cache, const struct line_table *table)
{
	pthread_mutex_lock(&cache->lock);
	uint32_t index = (uint32_t)cache->all.count;
	/* Each thread has its own list of files, so it must run a program that adds to them. */
	if (!line_table_defines_files(table))
		index = map_get_or_put(&cache->by_offset, table->offset, index);
	if (index == cache->all.count) {
		vec_push(&cache->all, xcalloc(1, sizeof(struct cached_rows)));
		pthread_mutex_init(&cache->all.items[index]->lock, NULL);
	}
	struct cached_rows *cached = cache->all.items[index];
	pthread_mutex_unlock(&cache->lock);
	return cached;
}

bool line_cache_fill(struct line_cache *cache, struct line_table *table)
{
	if (table->rows || table->damaged)
		return !table->damaged;
	struct cached_rows *cached = place_for(cache, table);
	pthread_mutex_lock(&cached->lock);
	if (!cached->decoded)
		line_table_decode(table, cache->binary, &cache->wanted, &cached->rows);
	cached->decoded = true;
	pthread_mutex_unlock(&cached->lock);
	table->rows = &cached->rows;
	table->damaged = cached->rows.damaged;
	return !table->damaged;
}
