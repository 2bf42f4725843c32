/* The tables of distinct branches, ranges and sampled places. */
#include "ingest/count/classify.h"

bool classify_code_address(struct classifying *thread, const struct mapping *mapping,
			   uint64_t address, struct located *ret)
{
	vec_extend_to(&thread->files, (size_t)mapping->file->index + 1);
	struct seen_file *file = &thread->files.items[mapping->file->index];
	if (file->opened)
		return place_in_file(mapping, address, file->module, file->binary, ret);
	pthread_mutex_lock(thread->lock);
	struct seen_file opened = modules_open(&thread->shared->modules, mapping->file);
	bool is_code = place_in_file(mapping, address, opened.module, opened.binary, ret);
	if (is_code) {
		/* This tells the module its bias. */
		modules_locate(&thread->shared->modules, mapping, address);
		*file = opened;
	}
	pthread_mutex_unlock(thread->lock);
	return is_code;
}

struct located classify_locate(struct classifying *thread, const struct space *space,
			       uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);
	struct located located;
	if (mapping && classify_code_address(thread, mapping, address, &located))
		return located;
	pthread_mutex_lock(thread->lock);
	located = modules_locate(&thread->shared->modules, mapping, address);
	pthread_mutex_unlock(thread->lock);
	return located;
}

uint64_t edge_key(const struct edge *edge)
{
	uint64_t traits = (uint64_t)edge->kind << 5 | (uint64_t)edge->confirmed << 4 |
			  (uint64_t)edge->contradicted << 3 | (uint64_t)edge->backward << 2 |
			  (uint64_t)edge->cross_2m << 1 | edge->cross_4k;
	return location_hash(location_hash(hash_mix(0, traits), edge->from), edge->to);
}

/* A question while it is worked on. */
struct open_question {
	struct located start, from, to;
	struct stretch stretch;
	bool has_stretch;
	uint64_t key, stretch_key;
};

__attribute__((always_inline)) static inline void prefetch_code(const struct located *place)
{
	struct code code =
		place->binary ? binary_code(place->binary, place->at.address) : (struct code){0};
	if (code.size)
		__builtin_prefetch(code.bytes + (place->at.address - code.address));
}

static void locate_all(struct classifying *thread, const struct step_question *question,
		       struct open_question *pending)
{
	pending->from = classify_locate(thread, question->space, question->raw.from);
	if (!question->is_probe)
		pending->to = classify_locate(thread, question->space, question->raw.to);
	pending->start = question->raw.start
				 ? classify_locate(thread, question->space, question->raw.start)
				 : (struct located){0};
	pending->has_stretch = false;
	prefetch_code(&pending->from);
	prefetch_code(&pending->start);
}

static void check_entry(struct decoders *decoders, const struct raw_step *raw,
			struct open_question *pending, struct step_answer *answer)
{
	branch_check_source(decoders, raw, &pending->from, &pending->to);
	answer->edge = branch_check_edge(decoders, raw, &pending->from, &pending->to);
	pending->key = edge_key(&answer->edge);
	if (!raw->start)
		return;
	struct stretch *stretch = &pending->stretch;
	*stretch = (struct stretch){pending->start.at, pending->from.at.address,
				    pending->start.offset, 0};
	answer->dropped = (uint8_t)branch_check_range(decoders, &pending->start, &pending->from,
						      &stretch->instructions);
	if (answer->dropped == NOT_DROPPED && answer->edge.kind == BRANCH_INTERRUPT)
		answer->dropped = DROP_INTERRUPTED;
	pending->has_stretch = answer->dropped == NOT_DROPPED;
	pending->stretch_key = hash_mix(location_hash(0, stretch->start), stretch->end);
}

static void check_probe(struct decoders *decoders, const struct step_question *question,
			struct open_question *pending, struct probe *probe)
{
	const struct located *ip = &pending->from, *bound = &pending->start;
	uint32_t instructions;
	*probe = (struct probe){.ip = ip->at};
	probe->straight =
		question->raw.start &&
		branch_check_range(decoders, question->follows ? ip : bound,
				   question->follows ? bound : ip, &instructions) == NOT_DROPPED;
	probe->bound = probe->straight ? bound->at.address : 0;
	pending->key =
		hash_mix(location_hash(hash_mix(0, probe->straight), probe->ip), probe->bound);
}

static void number_probe(struct event_code *code, uint64_t key, struct step_answer *answer)
{
	answer->index = map_get_or_put(&code->probe_index, key, (uint32_t)code->probes.count);
	if (answer->index == code->probes.count)
		vec_push(&code->probes, answer->probe);
}

static void number_entry(struct event_code *code, const struct open_question *pending,
			 struct step_answer *answer)
{
	answer->index =
		map_get_or_put(&code->edge_index, pending->key, (uint32_t)code->edges.count);
	if (answer->index == code->edges.count)
		vec_push(&code->edges, answer->edge);
	if (!pending->has_stretch)
		return;
	answer->stretch_index = map_get_or_put(&code->stretch_index, pending->stretch_key,
					       (uint32_t)code->stretches.count);
	if (answer->stretch_index == code->stretches.count)
		vec_push(&code->stretches, pending->stretch);
}

void classify(struct classifying *thread, const struct step_question *questions, size_t count,
	      struct step_answer *answers)
{
	struct open_question pending[MOST_QUESTIONS];
	for (size_t i = 0; i < count; i++)
		locate_all(thread, &questions[i], &pending[i]);
	for (size_t i = 0; i < count; i++) {
		answers[i].stretch_index = NO_INDEX;
		answers[i].dropped = NOT_DROPPED;
		if (questions[i].is_probe)
			check_probe(thread->decoders, &questions[i], &pending[i],
				    &answers[i].probe);
		else
			check_entry(thread->decoders, &questions[i].raw, &pending[i], &answers[i]);
	}

	struct classifier *classifier = thread->shared;
	pthread_mutex_lock(thread->lock);
	for (size_t i = 0; i < count; i++) {
		vec_extend_to(&classifier->events, (size_t)questions[i].event + 1);
		const struct event_code *code = &classifier->events.items[questions[i].event];
		map_prefetch(questions[i].is_probe ? &code->probe_index : &code->edge_index,
			     pending[i].key);
		if (pending[i].has_stretch)
			map_prefetch(&code->stretch_index, pending[i].stretch_key);
	}
	for (size_t i = 0; i < count; i++) {
		struct event_code *code = &classifier->events.items[questions[i].event];
		if (questions[i].is_probe)
			number_probe(code, pending[i].key, &answers[i]);
		else
			number_entry(code, &pending[i], &answers[i]);
	}
	pthread_mutex_unlock(thread->lock);
}

void classifying_free(struct classifying *thread)
{
	vec_free(&thread->files);
}

void classifier_close(struct classifier *classifier)
{
	vec_for_each(code, &classifier->events) {
		map_free(&code->edge_index);
		map_free(&code->stretch_index);
		map_free(&code->probe_index);
	}
}

void classifier_forget_code(struct classifier *classifier)
{
	classifier_close(classifier);
	vec_for_each(code, &classifier->events) {
		vec_free(&code->edges);
		vec_free(&code->stretches);
		vec_free(&code->probes);
	}
	vec_free(&classifier->events);
}

void classifier_free(struct classifier *classifier)
{
	classifier_forget_code(classifier);
	modules_free(&classifier->modules);
}
