/* Each event is a job for a thread, and so is each group of functions. */
#include "store/codec/encoded_run.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "model/invariants.h"
#include "store/codec/code_codec.h"
#include "store/codec/table_codec.h"

enum { GROUP_FUNCTIONS = 64 };

struct encoding_job {
	const struct event_profile *event; /* or else these: */
	const struct function *functions;
	size_t function_count;
	uint64_t module_key;

	const char *flaw;
	uint64_t *hashes;	      /* where the event's goes, or those of the functions */
	VEC(struct payload) payloads; /* a function's has no key */
};

struct worker {
	struct function_encoder *encoder;
	struct buffer scratch;
	struct arena arena;
};

struct run_encoder {
	const struct run *part;
	VEC(struct encoding_job) jobs;
	struct worker *workers;
};

/* Moves what is in `scratch` to the arena. */
static struct payload keep(struct key key, struct buffer *scratch, struct arena *arena)
{
	struct payload payload = {key, arena_copy(arena, scratch->data, scratch->size, 1),
				  scratch->size};
	scratch->size = 0;
	return payload;
}

static uint64_t hash_of(const struct buffer *scratch)
{
	return hash_bytes(scratch->data, scratch->size);
}

static void encode_functions(struct encoding_job *job, struct worker *worker)
{
	if (!worker->encoder)
		worker->encoder = function_encoder_create();
	for (size_t i = 0; i < job->function_count; i++) {
		job->flaw = function_flaw(&job->functions[i]);
		if (job->flaw)
			return;
		function_encode(worker->encoder, &job->functions[i], &worker->scratch);
		job->hashes[i] = hash_of(&worker->scratch);
		vec_push(&job->payloads, keep((struct key){0}, &worker->scratch, &worker->arena));
	}
}

/* Each of an event's keys holds the hash of all its payloads. */
static void encode_event(struct encoding_job *job, const struct run *part, struct worker *worker)
{
	const struct event_profile *event = job->event;
	struct buffer *scratch = &worker->scratch;
	job->flaw = event_flaw(event, part->module_count);
	job->flaw = job->flaw ? job->flaw : taken_branches_flaw(event, part->module_count);
	job->flaw = job->flaw ? job->flaw : call_stacks_flaw(event, part->module_count);
	if (job->flaw)
		return;
	if (event->taken_branch_count) {
		taken_branches_encode(event, scratch);
		vec_push(&job->payloads,
			 keep(event_key(0, PART_BRANCHES), scratch, &worker->arena));
	}
	struct id_span span = {0};
	for (size_t done = 0, taken = 0; done < event->chain_count; done += taken) {
		taken = chunk_encode(event->chains + done, event->chain_count - done, taken, &span,
				     scratch);
		vec_push(&job->payloads, keep(chunk_key(0, span.last), scratch, &worker->arena));
		span.first = span.last + 1;
	}
	AUTO_FREE function_total_vec totals = {0};
	function_totals_derive(event, part->modules, &totals);
	function_totals_encode(event, &totals, scratch);
	vec_push(&job->payloads, keep(event_key(0, PART_FUNCTIONS), scratch, &worker->arena));
	if (event->call_stack_count) {
		call_stacks_encode(event, scratch);
		vec_push(&job->payloads,
			 keep(event_key(0, PART_CALL_STACKS), scratch, &worker->arena));
	}
	tables_encode(event, scratch);
	vec_push(&job->payloads, keep(event_key(0, PART_TABLES), scratch, &worker->arena));

	uint64_t hash = 0;
	vec_for_each(payload, &job->payloads)
		hash = hash_bytes_seeded(payload->bytes, payload->size, hash);
	struct key prefix = event_key(hash, PART_TABLES);
	vec_for_each(payload, &job->payloads)
		memcpy(payload->key.bytes, prefix.bytes, KEY_PREFIX_SIZE);
	*job->hashes = hash;
}

static void do_job(void *context, size_t index, unsigned worker)
{
	struct run_encoder *encoding = context;
	struct encoding_job *job = &encoding->jobs.items[index];
	if (job->event)
		encode_event(job, encoding->part, &encoding->workers[worker]);
	else
		encode_functions(job, &encoding->workers[worker]);
}

static void plan_recording(struct run_encoder *encoding, const struct profile *profile,
			   struct encoded_run *run)
{
	uint64_t *hashes = ARENA_NEW(&run->arena, uint64_t, profile->event_count);
	for (size_t i = 0; i < profile->event_count; i++)
		vec_push(&encoding->jobs,
			 (struct encoding_job){.event = &profile->events[i], .hashes = &hashes[i]});
	vec_push(&run->recordings,
		 (struct stored_recording){*profile, encoding->part->modules,
					   encoding->part->module_count, .event_hashes = hashes});
}

/* The listing's functions are filled in by the jobs. */
static struct module_listing plan_module(struct run_encoder *encoding, const struct module *module,
					 struct encoded_run *run)
{
	uint64_t *hashes = ARENA_NEW(&run->arena, uint64_t, module->function_count);
	for (size_t i = 0; i < module->function_count; i += GROUP_FUNCTIONS)
		vec_push(&encoding->jobs,
			 (struct encoding_job){
				 .functions = &module->functions[i],
				 .function_count = MIN(module->function_count - i, GROUP_FUNCTIONS),
				 .module_key = module->key,
				 .hashes = &hashes[i]});
	CLEANUP(buffer_free) struct buffer scratch = {0};
	struct listed_source *sources =
		ARENA_NEW(&run->arena, struct listed_source, module->source_count);
	for (size_t i = 0; i < module->source_count; i++) {
		source_encode(&module->sources[i], &scratch);
		sources[i] = (struct listed_source){module->sources[i].path, hash_of(&scratch)};
		vec_push(&run->records, keep(source_key(sources[i].hash), &scratch, &run->arena));
	}
	return (struct module_listing){hashes, module->function_count, sources,
				       module->source_count};
}

static struct function_set *functions_of(struct encoded_run *run, uint64_t module_key)
{
	uint32_t fresh = (uint32_t)run->modules.count;
	uint32_t index = map_get_or_put(&run->module_indices, module_key, fresh);
	if (index == fresh)
		vec_push(&run->modules, (struct encoded_module){.key = module_key});
	return &run->modules.items[index].functions;
}

static void collect(const struct encoding_job *job, struct encoded_run *run)
{
	for (size_t i = 0; i < job->payloads.count; i++) {
		const struct payload *payload = &job->payloads.items[i];
		if (job->event)
			vec_push(&run->records, *payload);
		else
			function_set_borrow(functions_of(run, job->module_key),
					    &(struct packed_function){
						    job->hashes[i], payload->bytes, payload->size});
	}
}

/* Returns the first flaw. */
static const char *run_jobs(struct run_encoder *encoding, unsigned threads, struct encoded_run *run)
{
	AUTO_FREE struct worker *workers = xcalloc(threads, sizeof *workers);
	encoding->workers = workers;
	parallel_for(threads, encoding->jobs.count, do_job, encoding);
	for (unsigned i = 0; i < threads; i++) {
		function_encoder_destroy(workers[i].encoder);
		buffer_free(&workers[i].scratch);
		arena_adopt(&run->arena, &workers[i].arena);
	}
	const char *flaw = NULL;
	vec_for_each(job, &encoding->jobs) {
		flaw = flaw ? flaw : job->flaw;
		collect(job, run);
		vec_free(&job->payloads);
	}
	vec_free(&encoding->jobs);
	return flaw;
}

const char *encoded_run_add(struct encoded_run *run, const struct run *part, unsigned threads)
{
	const char *flaw = part->profile_count ? NULL : "it has no recording";
	for (size_t i = 0; i < part->module_count && !flaw; i++)
		flaw = module_flaw(&part->modules[i]);
	if (flaw)
		return flaw;

	struct run_encoder encoding = {.part = part};
	size_t first = run->recordings.count;
	for (size_t i = 0; i < part->profile_count; i++)
		plan_recording(&encoding, &part->profiles[i], run);
	struct module_listing *listings =
		ARENA_NEW(&run->arena, struct module_listing, part->module_count);
	for (size_t i = 0; i < part->module_count; i++)
		listings[i] = plan_module(&encoding, &part->modules[i], run);
	flaw = run_jobs(&encoding, MAX(threads, 1), run);

	CLEANUP(buffer_free) struct buffer manifest = {0};
	manifest_encode(listings, part->module_count, &manifest);
	uint64_t hash = hash_of(&manifest);
	vec_push(&run->records, keep(manifest_key(hash), &manifest, &run->arena));
	for (size_t i = first; i < run->recordings.count; i++)
		run->recordings.items[i].manifest = hash;
	return flaw;
}

void encoded_run_free(struct encoded_run *run)
{
	vec_for_each(module, &run->modules)
		function_set_free(&module->functions);
	vec_free(&run->modules);
	map_free(&run->module_indices);
	vec_free(&run->records);
	vec_free(&run->recordings);
	arena_free(&run->arena);
}
