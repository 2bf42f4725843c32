/* One thread's work on a batch: counts each stack entry, and digests each stack. */
#include "ingest/count/stack_reader.h"

#include <string.h>

#include "ingest/count/caller_reader.h"
#include "ingest/count/stack_place.h"

struct stack_reader {
	struct busy_chain busy[BUSY_CHAINS];
	struct step_cache cache;
	/* The first `digest_count` wait to be added, by falling number. The rest are empty. */
	struct batch_digest digests[MOST_DIGESTS];
	size_t digest_count;
	VEC(struct tally *) tallies;	     /* by event: those that this thread has met */
	VEC(struct event_counters) counters; /* by event */
	struct stack_lookup lookup;
	struct stack stack;
	struct caller_reader callers;
};

struct stack_reader *stack_reader_create(struct counts *counts, pthread_mutex_t *lock,
					 struct decoders *decoders)
{
	struct stack_reader *reader = memset(xmalloc_table(1, sizeof *reader), 0, sizeof *reader);
	for (size_t i = 0; i < MOST_DIGESTS; i++)
		reader->digests[i].busy = reader->busy;
	stack_init(&reader->stack, &reader->cache);
	reader->cache.shared = counts;
	reader->cache.classifying = (struct classifying){
		.shared = &counts->classifier, .lock = lock, .decoders = decoders};
	return reader;
}

static void digest_sample(struct stack_reader *reader, const struct sample *sample,
			  const struct found_sample *found, struct batch_digest *digest)
{
	struct stack *stack = &reader->stack;
	struct step_slot *probe = &reader->cache.slots[found->probe];
	stack->entries = &reader->lookup.entries[found->first];
	stack->depth = found->count;
	stack->event = (uint16_t)sample->event->index;
	stack_count(stack, probe, sample->period);
	if (sample->callers)
		caller_reader_digest(&reader->callers, sample, stack, probe, digest);
	if (sample->event->stack_mode != STACKS_ALL)
		return;
	stack_prefetch_chains(stack, digest);
	stack_place(stack, sample, probe, digest);
	stack_cut(stack, digest);
}

static void meet_event(struct stack_reader *reader, uint32_t event)
{
	if (event < reader->tallies.count && reader->tallies.items[event])
		return;
	vec_extend_to(&reader->tallies, (size_t)event + 1);
	vec_extend_to(&reader->counters, (size_t)event + 1);
	pthread_mutex_lock(reader->cache.classifying.lock);
	reader->tallies.items[event] = counts_tally(reader->cache.shared, event);
	pthread_mutex_unlock(reader->cache.classifying.lock);
}

static struct batch_digest *start_digest(struct stack_reader *reader, size_t number)
{
	struct batch_digest *place = &reader->digests[reader->digest_count++], empty = *place;
	for (; place > reader->digests && place[-1].number < number; place--)
		*place = place[-1];
	*place = empty;
	place->number = number;
	return place;
}

void stack_reader_digest(struct stack_reader *reader, const struct sample_batch *batch,
			 bool software)
{
	struct batch_digest *digest = start_digest(reader, batch->number);
	reader->stack.follows_ip = software;
	struct stack_lookup *lookup = &reader->lookup;
	for (size_t done = 0; done < batch->count; done += lookup->sample_count) {
		for (size_t i = done; i < MIN(done + LOOKUP_SAMPLES, batch->count); i++)
			meet_event(reader, batch->samples[i].event->index);
		stack_lookup_fill(&reader->cache, batch->samples + done, batch->count - done,
				  software, reader->counters.items, lookup);
		for (size_t i = 0; i < lookup->sample_count; i++)
			digest_sample(reader, &batch->samples[done + i], &lookup->samples[i],
				      digest);
	}
}

size_t stack_reader_digests(const struct stack_reader *reader, size_t *first)
{
	if (reader->digest_count)
		*first = reader->digests[reader->digest_count - 1].number;
	return reader->digest_count;
}

void stack_reader_add_digest(struct stack_reader *reader)
{
	tallies_add(reader->tallies.items, &reader->digests[--reader->digest_count]);
}

void stack_reader_finish(struct stack_reader *reader)
{
	tallies_settle(reader->tallies.items, reader->busy);
	for (size_t i = 0; i < MOST_DIGESTS; i++)
		batch_digest_free(&reader->digests[i]);
	step_cache_flush(&reader->cache);
	pthread_mutex_lock(reader->cache.classifying.lock);
	for (size_t event = 0; event < reader->tallies.count; event++) {
		struct tally *tally = reader->tallies.items[event];
		const struct event_counters *counters = &reader->counters.items[event];
		if (!tally)
			continue;
		tally->branches += counters->branches;
		for (size_t reason = 0; reason < DROP_REASON_COUNT; reason++)
			tally->dropped[reason] += counters->dropped[reason];
		tally->stack_depth = MAX(tally->stack_depth, counters->stack_depth);
	}
	pthread_mutex_unlock(reader->cache.classifying.lock);
	step_cache_free(&reader->cache);
	caller_reader_free(&reader->callers);
	vec_free(&reader->tallies);
	vec_free(&reader->counters);
	free(reader);
}
