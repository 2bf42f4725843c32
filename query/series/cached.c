/* Answers about two of a set's runs, in the database's cache. Each ends with a stamp. */
#include "query/series/cached.h"

#include "base/hash.h"
#include "store/cache.h"

/* Changes whenever an answer might. mk/method.mk makes it. */
extern const char method_version[];

/* False unless both runs are stored. */
static bool find_key(const struct cached_question *question, struct cache_key *ret)
{
	*ret = (struct cache_key){.question = hash_text(question->text)};
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		size_t run = question->runs[side];
		if (!run_set_store(question->set, run))
			return false;
		ret->headers[side] = run_set_run(question->set, run);
		ret->question =
			hash_mix(ret->question + 1, hash_text(question->set->bare[run]->event));
	}
	return true;
}

/* An answer with another stamp is made again, in the same place. Its notes may name the runs. */
static uint64_t stamp_of(const struct cache_key *key)
{
	AUTO_FREE char *text = xasprintf("%s %s %s", method_version, key->headers[SIDE_OLD]->tag,
					 key->headers[SIDE_NEW]->tag);
	return hash_text(text);
}

bool cached_read(const struct cached_question *question, struct buffer *answer)
{
	struct cache_key key;
	if (!find_key(question, &key) || !store_cache_get(question->set->store, &key, answer) ||
	    answer->size <= sizeof(uint64_t))
		return false;
	uint64_t stamp = stamp_of(&key);
	answer->size -= sizeof stamp;
	return memcmp(answer->data + answer->size, &stamp, sizeof stamp) == 0;
}

bool cached_write(const struct cached_question *question, const struct buffer *answer)
{
	struct cache_key key;
	if (!find_key(question, &key))
		return false;
	CLEANUP(buffer_free) struct buffer stamped = {0};
	buffer_add(&stamped, answer->data, answer->size);
	buffer_add_u64(&stamped, stamp_of(&key));
	return store_cache_put(question->set->store, &key, &stamped);
}
