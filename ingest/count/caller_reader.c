/*
 * A chain of frame pointers misses frames near the sample. The other sources miss none but do not
 * reach far, so they give the inner frames, and the chain goes on from the last that it shares.
 */
#include "ingest/count/caller_reader.h"

#include <linux/perf_event.h>
#include <string.h>

enum { LONGEST_CALL_INSTRUCTION = 7 };

/* One sample while it is read. Addresses are still those of its process. */
struct caller_walk {
	struct caller_reader *reader;
	struct classifying *classifying;
	const struct sample *sample;
	struct recorded_frame *frames;
	size_t count;
	size_t user_start; /* the index of the instruction at which user code stood */
};

static bool learn_span(struct caller_walk *walk, uint64_t address, struct known_span *ret)
{
	const struct mapping *mapping = space_find(walk->sample->space, address);
	struct located located;
	if (!mapping || !classify_code_address(walk->classifying, mapping, address, &located))
		return false;
	uint64_t before = address - mapping->start, after = mapping->end - address;
	struct code code =
		located.binary ? binary_code(located.binary, located.at.address) : (struct code){0};
	if (code.size) {
		before = MIN(before, located.at.address - code.address);
		after = MIN(after, code.address + code.size - located.at.address);
	}
	*ret = (struct known_span){address - before, before + after, address - located.at.address,
				   located.at.module, located.binary};
	return true;
}

/* NULL if there is no code at `address`. */
static inline const struct known_span *span_at(struct caller_walk *walk, uint64_t address)
{
	struct caller_reader *reader = walk->reader;
	for (size_t i = 0; i < MIN(reader->span_count, ARRAY_COUNT(reader->spans)); i++)
		if (address - reader->spans[i].start < reader->spans[i].size)
			return &reader->spans[i];
	struct known_span *span = &reader->spans[reader->span_count % ARRAY_COUNT(reader->spans)];
	if (!learn_span(walk, address, span))
		return NULL;
	reader->span_count++;
	return span;
}

static void add_frame(struct caller_walk *walk, uint64_t address, bool returns_here, bool certain)
{
	if (walk->count < MOST_CALL_DEPTH)
		walk->frames[walk->count++] =
			(struct recorded_frame){.address = address - returns_here,
						.returns_here = returns_here,
						.is_certain = certain};
}

static uint64_t word_at(const unsigned char *words, size_t index)
{
	uint64_t word;
	memcpy(&word, words + index * sizeof word, sizeof word);
	return word;
}

static bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

/* A call chain that is being read. */
struct chain_cursor {
	const unsigned char *words;
	size_t next, count;
};

/* The next address of the present context, or 0. */
static uint64_t chain_next(struct chain_cursor *chain)
{
	if (chain->next == chain->count || word_at(chain->words, chain->next) >= PERF_CONTEXT_MAX)
		return 0;
	return word_at(chain->words, chain->next++);
}

/* Moves past the mark of a context. If the chain has none, it stays at the end of its part. */
static bool chain_enter(struct chain_cursor *chain, uint64_t context)
{
	for (size_t i = chain->next; i < chain->count; i++) {
		if (word_at(chain->words, i) == context) {
			chain->next = i + 1;
			return true;
		}
	}
	return false;
}

static bool read_copy(void *context, uint64_t address, size_t size, void *ret)
{
	const struct user_state *user = ((struct caller_walk *)context)->sample->callers->user;
	uint64_t offset = address - user->stack_address;
	if (offset > user->stack_size || size > user->stack_size - offset)
		return false;
	memcpy(ret, user->stack + offset, size);
	return true;
}

static const struct binary *locate_code(void *context, uint64_t address, uint64_t *ret)
{
	const struct known_span *span = span_at(context, address);
	*ret = span ? address - span->shift : 0;
	return span ? span->binary : NULL;
}

static void add_unwound(struct caller_walk *walk)
{
	const struct user_state *user = walk->sample->callers->user;
	struct unwind_target target = {user->isa, user->registers, user->register_mask,
				       read_copy, locate_code,	   walk};
	if (!walk->reader->unwinder)
		walk->reader->unwinder = unwinder_create();
	uint64_t addresses[MOST_CALL_DEPTH];
	size_t count = unwind_stack(walk->reader->unwinder, &target, addresses, MOST_CALL_DEPTH);
	if (count && walk->count == walk->user_start)
		add_frame(walk, addresses[0], false, true);
	for (size_t i = 1; i < count; i++)
		add_frame(walk, addresses[i], true, true);
}

/* Going back from the sample, a call is under way if no return came after it. */
static void add_open_calls(struct caller_walk *walk, const struct stack *stack)
{
	size_t returns = 0;
	for (size_t entry = stack->depth; entry--;) {
		const struct step_facts *facts = &stack->cache->facts[stack->entries[entry].step];
		bool calls = facts->kind == BRANCH_CALL || facts->kind == BRANCH_INDIRECT_CALL;
		if (facts->kind == BRANCH_UNKNOWN || facts->kind > BRANCH_RETURN)
			return;
		if (calls && !returns)
			add_frame(walk, facts->from, false, true);
		else
			returns = returns + (facts->kind == BRANCH_RETURN) - calls;
		if (stack_has_trait(stack, entry, STEP_BROKEN))
			return;
	}
}

static bool returns_to(const struct recorded_frame *frame, uint64_t address)
{
	return frame->returns_here ? frame->address + 1 == address
				   : address - frame->address - 1 < LONGEST_CALL_INSTRUCTION;
}

/* Adds the return addresses of the chain's context, less those that the frames from `inner` are. */
static void add_chain(struct caller_walk *walk, struct chain_cursor *chain, size_t inner)
{
	uint64_t address = chain_next(chain);
	for (size_t i = inner; address && i < walk->count; i++)
		if (returns_to(&walk->frames[i], address))
			address = chain_next(chain);
	for (; address; address = chain_next(chain))
		add_frame(walk, address, true, false);
}

static void add_user_frames(struct caller_walk *walk, struct chain_cursor *chain,
			    const struct stack *branches)
{
	const struct sample *sample = walk->sample;
	bool has_chain = chain_enter(chain, PERF_CONTEXT_USER) || !walk->user_start;
	uint64_t ip = has_chain ? chain_next(chain) : 0;
	if (ip && walk->count == walk->user_start)
		add_frame(walk, ip, false, true);
	if (sample->callers->user) {
		add_unwound(walk);
	} else if (sample->event->callers == CALLERS_UNWOUND) {
		for (uint64_t address; (address = chain_next(chain));)
			add_frame(walk, address, true, true);
	} else if (sample->event->stack_mode == STACKS_CALL_STACK) {
		for (size_t i = 0; i < sample->branch_count && sample->branches[i].from; i++)
			add_frame(walk, sample->branches[i].from, false, true);
		return;
	} else if (branches && !walk->user_start) {
		add_open_calls(walk, branches);
	}
	if (ip)
		add_chain(walk, chain, walk->user_start + 1);
}

/* Ends the stack at the first address that is in no code. A kernel that is not known is skipped. */
static void locate_frames(struct caller_walk *walk)
{
	size_t kept = 0;
	for (size_t i = 0; i < walk->count; i++) {
		struct recorded_frame frame = walk->frames[i];
		const struct known_span *span = span_at(walk, frame.address);
		if (span) {
			frame.module = span->module;
			frame.address -= span->shift;
		} else if (i == 0) {
			struct location at = classify_locate(walk->classifying, walk->sample->space,
							     frame.address)
						     .at;
			frame.module = at.module;
			frame.address = at.address;
		} else if (i < walk->user_start) {
			continue;
		} else {
			break;
		}
		walk->frames[kept++] = frame;
	}
	walk->count = kept;
}

void caller_reader_digest(struct caller_reader *reader, const struct sample *sample,
			  const struct stack *stack, const struct step_slot *probe,
			  struct batch_digest *digest)
{
	if (reader->space_id != space_id(sample->space))
		reader->span_count = 0;
	reader->space_id = space_id(sample->space);
	vec_reserve(&digest->frames, MOST_CALL_DEPTH);
	struct caller_walk walk = {reader, &stack->cache->classifying, sample,
				   .frames = digest->frames.items + digest->frames.count};
	struct chain_cursor chain = {sample->callers->chain, 0, sample->callers->chain_length};
	add_frame(&walk, sample->ip, false, false);
	/* Each part of a chain starts with an instruction, and the first with the sampled one. */
	bool in_kernel = chain_enter(&chain, PERF_CONTEXT_KERNEL);
	if (in_kernel && chain_next(&chain))
		add_chain(&walk, &chain, walk.count);
	if (in_kernel || is_kernel_address(sample->ip))
		walk.user_start = walk.count;
	add_user_frames(&walk, &chain, probe->traits & STEP_STRAIGHT ? stack : NULL);
	locate_frames(&walk);
	vec_push(&digest->calls,
		 (struct call_sample){call_stack_key(walk.frames, walk.count), sample->period,
				      (uint32_t)digest->frames.count, (uint32_t)walk.count,
				      stack->event});
	digest->frames.count += walk.count;
}

void caller_reader_free(struct caller_reader *reader)
{
	unwinder_destroy(reader->unwinder);
}
