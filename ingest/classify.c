/* The tables of distinct branches, ranges and sampled places. */
#include "ingest/classify.h"

/* As modules_locate(), but without the lock for a file that this thread has met. */
static struct place locate(struct classifying *thread, const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);
	struct known_file *file = NULL;
	struct place place;
	if (mapping) {
		vec_extend_to(&thread->files, (size_t)mapping->file->index + 1);
		file = &thread->files.items[mapping->file->index];
		if (file->known &&
		    place_in_file(mapping, address, file->module, file->binary, &place))
			return place;
	}
	pthread_mutex_lock(thread->lock);
	place = modules_locate(&thread->shared->modules, mapping, address);
	if (file &&
	    (place.binary || !thread->shared->modules.files.items[mapping->file->index].binary))
		*file = (struct known_file){true, place.at.module, place.binary};
	pthread_mutex_unlock(thread->lock);
	return place;
}

static uint64_t edge_key(const struct edge *edge)
{
	uint64_t traits = (uint64_t)edge->kind << 5 | (uint64_t)edge->confirmed << 4 |
			  (uint64_t)edge->contradicted << 3 | (uint64_t)edge->backward << 2 |
			  (uint64_t)edge->cross_2m << 1 | edge->cross_4k;
	return location_hash(location_hash(hash_mix(0, traits), edge->from), edge->to);
}

/* `stretch` is NULL if there is none. */
static uint32_t add_step(struct classifier *classifier, const struct edge *edge,
			 const struct stretch *stretch, struct step *step)
{
	uint64_t of_edge = edge_key(edge);
	uint64_t of_stretch =
		stretch ? hash_mix(location_hash(0, stretch->start), stretch->end) : step->dropped;
	map_prefetch(&classifier->edge_index, of_edge);
	map_prefetch(&classifier->stretch_index, of_stretch);
	uint32_t index = map_get_or_put(&classifier->step_index, hash_mix(of_edge, of_stretch),
					(uint32_t)classifier->steps.count);
	if (index < classifier->steps.count) {
		*step = classifier->steps.items[index];
		return index;
	}
	step->edge =
		map_get_or_put(&classifier->edge_index, of_edge, (uint32_t)classifier->edges.count);
	if (step->edge == classifier->edges.count)
		vec_push(&classifier->edges, *edge);
	if (stretch) {
		step->stretch = map_get_or_put(&classifier->stretch_index, of_stretch,
					       (uint32_t)classifier->stretches.count);
		if (step->stretch == classifier->stretches.count)
			vec_push(&classifier->stretches, *stretch);
	}
	vec_push(&classifier->steps, *step);
	return index;
}

uint32_t classify_step(struct classifying *thread, const struct space *space,
		       const struct raw_step *raw, struct step *step, struct edge *edge)
{
	struct place from = locate(thread, space, raw->from), to = locate(thread, space, raw->to);
	*edge = judge_branch(&thread->judge, raw, &from, &to);
	*step = (struct step){.stretch = NO_INDEX, .dropped = NOT_DROPPED};
	struct stretch stretch = {0};
	if (raw->start) {
		struct place start = locate(thread, space, raw->start);
		stretch = (struct stretch){start.at, from.at.address, start.offset, 0};
		step->dropped =
			(uint8_t)judge_range(&thread->judge, &start, &from, &stretch.instructions);
		if (step->dropped == NOT_DROPPED && edge->kind == BRANCH_INTERRUPT)
			step->dropped = DROP_INTERRUPTED;
	}
	pthread_mutex_lock(thread->lock);
	uint32_t index =
		add_step(thread->shared, edge,
			 raw->start && step->dropped == NOT_DROPPED ? &stretch : NULL, step);
	pthread_mutex_unlock(thread->lock);
	return index;
}

uint32_t classify_probe(struct classifying *thread, const struct space *space, uint64_t ip,
			uint64_t bound, bool follows, bool *straight)
{
	struct place at = locate(thread, space, ip);
	struct probe probe = {.ip = at.at};
	if (bound) {
		struct place other = locate(thread, space, bound);
		uint32_t instructions;
		probe.straight = judge_range(&thread->judge, follows ? &at : &other,
					     follows ? &other : &at, &instructions) == NOT_DROPPED;
		probe.bound = probe.straight ? other.at.address : 0;
	}
	*straight = probe.straight;
	uint64_t key = hash_mix(location_hash(hash_mix(0, probe.straight), probe.ip), probe.bound);
	struct classifier *classifier = thread->shared;
	pthread_mutex_lock(thread->lock);
	uint32_t index =
		map_get_or_put(&classifier->probe_index, key, (uint32_t)classifier->probes.count);
	if (index == classifier->probes.count)
		vec_push(&classifier->probes, probe);
	pthread_mutex_unlock(thread->lock);
	return index;
}

void classifying_free(struct classifying *thread)
{
	judge_free(&thread->judge);
	vec_free(&thread->files);
}

void classifier_free(struct classifier *classifier)
{
	vec_free(&classifier->edges);
	vec_free(&classifier->stretches);
	vec_free(&classifier->steps);
	vec_free(&classifier->probes);
	map_free(&classifier->edge_index);
	map_free(&classifier->stretch_index);
	map_free(&classifier->step_index);
	map_free(&classifier->probe_index);
	modules_free(&classifier->modules);
}
