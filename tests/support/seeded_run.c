/* Makes and describes runs without a recording. */
#include "tests/support/seeded_run.h"

#include <inttypes.h>
#include <string.h>

#include "base/vec.h"
#include "model/invariants.h"
#include "store/codec/encoded_run.h"

enum { MODULES = 3, SOURCES = 4, FUNCTION_SPACING = 512, PERIOD = 100003 };

uint64_t seeded_next(uint64_t *state)
{
	uint64_t mixed = *state += 0x9e3779b97f4a7c15U;
	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9U;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebU;
	return mixed ^ mixed >> 31;
}

static uint32_t below(uint64_t *state, size_t limit)
{
	return (uint32_t)(seeded_next(state) % limit);
}

struct maker {
	struct run_recipe recipe;
	struct run *run;
	uint64_t state;
};

/* About `usual`, or with `wild` a number of any width. */
static uint64_t amount(struct maker *maker, uint64_t usual)
{
	if (!maker->recipe.wild || !below(&maker->state, 3))
		return usual;
	uint64_t bits = seeded_next(&maker->state);
	return bits >> below(&maker->state, 64);
}

static const struct frame *make_site(struct arena *arena, uint64_t *state, const char *name)
{
	const struct frame *site = NULL;
	for (uint32_t depth = below(state, 4); depth; depth--) {
		struct frame *frame = ARENA_NEW(arena, struct frame, 1);
		frame->name = site ? arena_printf(arena, "_Z6inline%u", below(state, 3)) : name;
		frame->display = site ? frame->name + strlen("_Z6") : name;
		frame->file = arena_printf(arena, "src/file%u.c", below(state, 2));
		frame->first_line = 100 * below(state, 2);
		frame->line = 90 + below(state, 30);
		frame->caller = site;
		site = frame;
	}
	return site;
}

static struct function make_function(struct arena *arena, uint64_t key, size_t index)
{
	enum { STEP = 16 };
	uint64_t state = key + index;
	size_t steps = 1 + below(&state, FUNCTION_SPACING / STEP);
	struct function function = {.address = 0x1000 + index * FUNCTION_SPACING,
				    .size = (uint32_t)steps * STEP};
	if (index % 11 != 10) {
		function.symbol = arena_printf(arena, "_Z%zu", index);
		function.display = arena_printf(arena, "f%zu", index / 2);
		function.is_plt = index % 13 == 12;
	}
	if (index % 7 == 6)
		return function;
	unsigned char *code = arena_alloc(arena, function.size, 1);
	for (size_t i = 0; i < function.size; i++)
		code[i] = (unsigned char)below(&state, 16);
	struct code_block *blocks = ARENA_NEW(arena, struct code_block, steps);
	struct line_row *rows = ARENA_NEW(arena, struct line_row, steps);
	for (uint32_t i = 0; i < steps; i++) {
		blocks[i] = (struct code_block){.start = i * STEP, .last = i * STEP + 11};
		blocks[i].instructions = below(&state, 5);
		blocks[i].kind = (enum branch_kind)below(&state, BRANCH_KIND_COUNT);
		if (i % 3)
			blocks[i].target = function.address + 8 * below(&state, 2 * steps + 4) - 16;
		blocks[i].callee = i % 6 == 5 ? "callee" : NULL;
		rows[i].offset = i * STEP + below(&state, STEP);
		rows[i].site = make_site(arena, &state, function.display ? function.display : "f");
	}
	struct frame_detail *details = ARENA_NEW(arena, struct frame_detail, steps);
	struct detail_row *detail_rows = ARENA_NEW(arena, struct detail_row, steps);
	for (uint32_t i = 0; i < steps; i++) {
		details[i] =
			(struct frame_detail){i % 3 ? &details[i - 1] : NULL, i * i, i % 4, i % 2};
		detail_rows[i] =
			(struct detail_row){rows[i].offset, i % 4 == 1 ? NULL : &details[i]};
	}
	function.details = detail_rows;
	function.detail_count = index % 3 == 2 ? 0 : steps;
	function.full_symbol = index % 4 ? NULL : "_Z17h0123456789abcdefE";
	function.local_number = index % 2;
	function.code = code;
	function.blocks = blocks;
	function.rows = rows;
	function.block_count = function.row_count = steps;
	return function;
}

static struct module make_module(struct maker *maker, uint32_t number)
{
	struct arena *arena = &maker->run->arena;
	uint64_t seed = maker->recipe.build * MODULES + number;
	struct module module = {.name = arena_printf(arena, "lib%u.so", number),
				.path = arena_printf(arena, "/lib/lib%u.so", number),
				.build_id = number ? "" : "00ff",
				.key = seeded_next(&seed),
				.isa = ISA_X86_64,
				.decoder = 400,
				.resolved = number != 1};
	if (!module.resolved)
		return module;
	struct function *functions = ARENA_NEW(arena, struct function, maker->recipe.functions);
	for (size_t i = 0; i < maker->recipe.functions; i++)
		if (below(&maker->state, 5))
			functions[module.function_count++] = make_function(arena, module.key, i);
	struct source_file *sources = ARENA_NEW(arena, struct source_file, SOURCES);
	for (unsigned i = 0; i < SOURCES; i++) {
		const char *text =
			i ? arena_printf(arena, "int x%u;\n\n/* %" PRIu64 " */", i, seed) : "";
		if (below(&maker->state, 3))
			source_file_init(arena, arena_printf(arena, "src/file%u.c", i), text,
					 strlen(text), i != 2, &sources[module.source_count++]);
	}
	module.functions = functions;
	module.sources = sources;
	return module;
}

static struct timing make_timing(struct maker *maker, uint64_t count)
{
	uint64_t cycles = below(&maker->state, 40), extra = below(&maker->state, 3);
	struct timing timing = {.count = amount(maker, cycles ? count : 0)};
	timing.sum = amount(maker, cycles ? count * cycles + extra : 0);
	timing.sum_of_squares = amount(maker, timing.sum * (cycles + extra));
	return timing;
}

static struct outcomes make_outcomes(struct maker *maker, uint64_t count)
{
	uint64_t missed = below(&maker->state, 4) ? 0 : count / 2;
	struct outcomes outcomes = {.predicted = amount(maker, count - missed)};
	outcomes.mispredicted = amount(maker, missed);
	outcomes.aborted = amount(maker, 0);
	outcomes.cross_2m = amount(maker, 0);
	outcomes.cross_4k = amount(maker, missed ? count : 0);
	return outcomes;
}

static float make_share(struct maker *maker)
{
	uint32_t parts = 1 + below(&maker->state, 7);
	return (float)amount(maker, (uint64_t)below(&maker->state, 3) * PERIOD) / (float)parts;
}

/* The nth of `count` locations, which rise through all modules. */
static struct location place(const struct maker *maker, size_t nth, size_t count)
{
	size_t each = count / MODULES + 1;
	return (struct location){(uint32_t)(nth / each), 0x1000 + nth % each *
									  maker->recipe.functions *
									  FUNCTION_SPACING / each};
}

static void make_spots(struct maker *maker, struct event_profile *event, size_t count)
{
	struct spot *spots = ARENA_NEW(&maker->run->arena, struct spot, count);
	for (size_t i = 0; i < count; i++) {
		spots[i].at = place(maker, i, count);
		spots[i].samples = amount(maker, 1 + below(&maker->state, 9));
		spots[i].events = amount(maker, spots[i].samples * PERIOD);
		spots[i].unchained = i % 5 ? make_share(maker) : (float)spots[i].events;
		event->samples += spots[i].samples;
		event->events += spots[i].events;
	}
	event->spots = spots;
	event->spot_count = count;
}

static void make_ranges(struct maker *maker, struct event_profile *event, size_t count)
{
	struct range *ranges = ARENA_NEW(&maker->run->arena, struct range, count);
	for (size_t i = 0; i < count; i++) {
		struct range *range = &ranges[i];
		range->start = place(maker, i, count);
		range->end = range->start.address + amount(maker, below(&maker->state, 60)) / 2;
		range->instructions = (uint32_t)amount(maker, below(&maker->state, 12));
		range->kind = (enum branch_kind)below(&maker->state, BRANCH_KIND_COUNT);
		range->backward = !below(&maker->state, 4);
		range->count = amount(maker, 1 + below(&maker->state, 100));
		range->events = make_share(maker);
		range->cycles = make_timing(maker, range->count);
		for (size_t bucket = 0; bucket < CYCLE_BUCKETS; bucket++)
			range->histogram[bucket] = (uint32_t)amount(
				maker, bucket == i % CYCLE_BUCKETS ? range->cycles.count : 0);
		range->outcomes = make_outcomes(maker, range->count);
	}
	event->ranges = ranges;
	event->range_count = count;
}

static void make_chains(struct maker *maker, struct event_profile *event, size_t count)
{
	struct arena *arena = &maker->run->arena;
	struct chain *chains = ARENA_NEW(arena, struct chain, count);
	for (size_t i = 0; i < count; i++) {
		struct chain *chain = &chains[i];
		uint64_t seed = below(&maker->state, 2 * count);
		chain->id = i == 0 ? 0 : i == 1 ? UINT64_MAX : seeded_next(&seed);
		chain->range_count = 1 + below(&maker->state, CHAIN_MAX_RANGES);
		uint32_t *ranges = ARENA_NEW(arena, uint32_t, chain->range_count);
		for (uint32_t step = 0; step < chain->range_count; step++)
			ranges[step] = step ? (ranges[step - 1] + 1 + below(&maker->state, 3)) %
						       (uint32_t)event->range_count
					    : below(&maker->state, event->range_count);
		chain->ranges = ranges;
		chain->events = make_share(maker);
		chain->count = amount(maker, 1 + below(&maker->state, 20));
		chain->cycles = make_timing(maker, chain->count);
	}
	sort_array(chains, count, sizeof *chains, chain_order);
	event->chains = chains;
	event->chain_count = count;
}

static void make_history(struct maker *maker, struct event_profile *event, size_t count)
{
	struct history_node *nodes = ARENA_NEW(&maker->run->arena, struct history_node, count);
	for (uint32_t i = 0; i < count; i++) {
		struct history_node *node = &nodes[i];
		node->parent = i ? i - 1 : NO_INDEX;
		while (node->parent != NO_INDEX && below(&maker->state, 2))
			node->parent = nodes[node->parent].parent;
		node->from = node->to = place(maker, below(&maker->state, count), count);
		if (node->parent != NO_INDEX) {
			node->to.address = amount(maker, node->to.address + 8);
			node->kind = (enum branch_kind)below(&maker->state, BRANCH_KIND_COUNT);
			node->backward = i % 2;
		}
		node->samples = amount(maker, 1 + below(&maker->state, 9));
		node->events = amount(maker, node->samples * PERIOD);
		node->timed = amount(maker, node->samples);
		node->cycles = amount(maker, 7 * node->samples);
		node->iterations = amount(maker, node->samples);
		node->outcomes = make_outcomes(maker, node->samples);
	}
	event->history = nodes;
	event->history_count = count;
}

static void make_calls(struct maker *maker, struct event_profile *event, size_t count)
{
	struct taken_branch *branches = ARENA_NEW(&maker->run->arena, struct taken_branch, count);
	struct call_stack_node *nodes =
		ARENA_NEW(&maker->run->arena, struct call_stack_node, count);
	uint64_t left = event->events;
	for (uint32_t i = 0; i < count; i++) {
		branches[i].from = place(maker, i, count);
		branches[i].to = place(maker, below(&maker->state, count), count);
		branches[i].kind = (enum branch_kind)below(&maker->state, BRANCH_KIND_COUNT);
		branches[i].count = amount(maker, below(&maker->state, 100)) | 1;
		branches[i].mispredicted = amount(maker, i % 3);
		uint32_t back = below(&maker->state, i + 1);
		uint64_t events = amount(maker, (uint64_t)(i % 4) * PERIOD);
		nodes[i] = (struct call_stack_node){back ? i - back : NO_INDEX, i % 3 == 1,
						    i % 5 == 2, branches[i].to,
						    i + 1 < count ? MIN(events, left) : left};
		left -= nodes[i].events;
	}
	event->taken_branches = branches;
	event->call_stacks = nodes;
	event->taken_branch_count = event->call_stack_count = count;
	event->callers = CALLERS_UNWOUND;
}

static void make_events(struct maker *maker, struct event_profile events[static 2])
{
	size_t rows = 20 * maker->recipe.functions;
	struct event_profile *event = &events[0];
	*event = (struct event_profile){"cycles:u", PERIOD, .stack_mode = STACKS_ALL,
					.stack_depth = 32};
	make_spots(maker, event, rows);
	make_ranges(maker, event, rows);
	make_chains(maker, event, rows);
	make_history(maker, event, rows / 4);
	make_calls(maker, event, rows / 4);
	event->branches = amount(maker, 32 * event->samples);
	event->unchained = (double)make_share(maker) / 3;
	for (size_t i = 0; i < DROP_REASON_COUNT; i++)
		event->dropped[i] = amount(maker, i + 1);
	for (size_t i = 0; i < BRANCH_KIND_COUNT; i++)
		event->taken.by_kind[i] = amount(maker, 10 * i);
	event->taken.cond_backward = amount(maker, 5);
	event->taken.cycles = amount(maker, 77);
	event->taken.outcomes = make_outcomes(maker, event->branches);

	events[1] = (struct event_profile){"cpu-clock", .frequency = 999};
	make_spots(maker, &events[1], rows ? 5 : 1);
}

struct run *seeded_run(struct run_recipe recipe)
{
	struct run *run = run_create();
	struct maker maker = {recipe, run, recipe.recording * 1000003 + recipe.build};
	struct module *modules = ARENA_NEW(&run->arena, struct module, MODULES);
	for (uint32_t i = 0; i < MODULES; i++)
		modules[recipe.reversed ? MODULES - 1 - i : i] = make_module(&maker, i);
	struct event_profile *events = ARENA_NEW(&run->arena, struct event_profile, 2);
	make_events(&maker, events);
	struct profile *profile = ARENA_NEW(&run->arena, struct profile, 1);
	*profile = (struct profile){
		.path = arena_printf(&run->arena, "%" PRIu64 ".data", recipe.recording),
		.fingerprint = seeded_next(&maker.state),
		.recorded_at = 1700000000 + (int64_t)recipe.recording,
		.processor = "a processor",
		.host = "a host",
		.command = "./a.out 1",
		.software = recipe.wild,
		.lost = 3,
		.throttled = 4,
		.events = events,
		.event_count = 2,
	};
	run->tag = profile->path;
	run->profiles = profile;
	run->profile_count = 1;
	run->modules = modules;
	run->module_count = MODULES;
	return run;
}

static void add_numbers(struct buffer *out, const uint64_t *numbers, size_t count)
{
	char *text = buffer_reserve(out, 17 * count);
	for (size_t i = 0; i < count; i++) {
		*text++ = ' ';
		for (int shift = numbers[i] ? (63 - __builtin_clzll(numbers[i])) & ~3 : 0;
		     shift >= 0; shift -= 4)
			*text++ = "0123456789abcdef"[numbers[i] >> shift & 15];
	}
	out->size = (size_t)(text - out->data);
}

#define NUMBERS(out, ...)                                                                          \
	add_numbers(out, (uint64_t[]){__VA_ARGS__}, ARRAY_COUNT(((uint64_t[]){__VA_ARGS__})))
#define TIMING(timing) (timing).count, (timing).sum, (timing).sum_of_squares
#define OUTCOMES(of) (of).predicted, (of).mispredicted, (of).aborted, (of).cross_2m, (of).cross_4k

static void add_text(struct buffer *out, const char *text)
{
	buffer_add_char(out, ' ');
	buffer_add_text(out, text ? text : "(null)");
}

static uint64_t bits_of(double value)
{
	uint64_t bits;
	memcpy(&bits, &value, sizeof bits);
	return bits;
}

void describe_function(const struct function *function, struct buffer *out)
{
	buffer_add_text(out, "\nfunction");
	add_text(out, function->symbol);
	add_text(out, function->display);
	NUMBERS(out, function->address, function->size, function->is_plt);
	for (size_t i = 0; function->code && i < function->size; i++)
		NUMBERS(out, function->code[i]);
	for (size_t i = 0; i < function->block_count; i++) {
		const struct code_block *block = &function->blocks[i];
		buffer_add_text(out, "\nblock");
		NUMBERS(out, block->start, block->last, block->instructions, block->kind,
			block->target);
		add_text(out, block->callee);
	}
	for (size_t i = 0; i < function->row_count; i++) {
		buffer_add_text(out, "\nrow");
		NUMBERS(out, function->rows[i].offset);
		for (const struct frame *at = function->rows[i].site; at; at = at->caller) {
			add_text(out, at->name);
			add_text(out, at->display);
			add_text(out, at->file);
			NUMBERS(out, at->line, at->first_line);
		}
	}
	add_text(out, function->full_symbol);
	NUMBERS(out, function->local_number);
	for (size_t i = 0; i < function->detail_count; i++) {
		buffer_add_text(out, "\ndetail");
		NUMBERS(out, function->details[i].offset);
		for (const struct frame_detail *at = function->details[i].detail; at;
		     at = at->caller)
			NUMBERS(out, at->discriminator, at->first_line, at->lacks_line);
	}
}

void describe_modules(const struct run *run, struct buffer *out)
{
	for (size_t m = 0; m < run->module_count; m++) {
		const struct module *module = &run->modules[m];
		buffer_printf(out, "\nmodule %s %s %s", module->name, module->path,
			      module->build_id);
		NUMBERS(out, module->key, module->isa, module->decoder, module->resolved);
		for (size_t i = 0; i < module->function_count; i++)
			describe_function(&module->functions[i], out);
		for (size_t i = 0; i < module->source_count; i++) {
			const struct source_file *source = &module->sources[i];
			buffer_printf(out, "\nsource %s %zu", source->path, source->text_size);
			add_text(out, source->text);
			for (size_t line = 0; line < source->line_count; line++)
				NUMBERS(out, source->line_hashes[line]);
		}
	}
}

static void describe_counts(const struct module *modules, const struct event_profile *event,
			    struct buffer *out)
{
	for (size_t i = 0; i < event->spot_count; i++) {
		const struct spot *spot = &event->spots[i];
		buffer_add_text(out, "\nspot");
		NUMBERS(out, modules[spot->at.module].key, spot->at.address, spot->samples,
			spot->events, bits_of(spot->unchained));
	}
	for (size_t i = 0; i < event->range_count; i++) {
		const struct range *range = &event->ranges[i];
		buffer_add_text(out, "\nrange");
		NUMBERS(out, modules[range->start.module].key, range->start.address, range->end,
			range->instructions, range->kind, range->backward, range->count,
			bits_of(range->events), TIMING(range->cycles), OUTCOMES(range->outcomes));
		for (size_t bucket = 0; bucket < CYCLE_BUCKETS; bucket++)
			NUMBERS(out, range->histogram[bucket]);
	}
}

static void describe_paths(const struct module *modules, const struct event_profile *event,
			   struct buffer *out)
{
	for (size_t i = 0; i < event->chain_count; i++) {
		const struct chain *chain = &event->chains[i];
		buffer_add_text(out, "\nchain");
		NUMBERS(out, chain->id, bits_of(chain->events), chain->count,
			TIMING(chain->cycles));
		for (uint32_t step = 0; step < chain->range_count; step++) {
			const struct range *range = &event->ranges[chain->ranges[step]];
			NUMBERS(out, modules[range->start.module].key, range->start.address,
				range->end);
		}
	}
	for (size_t i = 0; i < event->history_count; i++) {
		const struct history_node *node = &event->history[i];
		buffer_add_text(out, "\nnode");
		NUMBERS(out, i, node->parent, modules[node->from.module].key, node->from.address,
			modules[node->to.module].key, node->to.address, node->kind, node->backward,
			node->samples, node->events, node->timed, node->cycles, node->iterations,
			OUTCOMES(node->outcomes));
	}
}

static void describe_calls(const struct module *modules, const struct event_profile *event,
			   struct buffer *out)
{
	buffer_add_text(out, "\ncallers");
	NUMBERS(out, event->callers);
	for (size_t i = 0; i < event->taken_branch_count; i++) {
		const struct taken_branch *branch = &event->taken_branches[i];
		buffer_add_text(out, "\ntaken");
		NUMBERS(out, modules[branch->from.module].key, branch->from.address,
			modules[branch->to.module].key, branch->to.address, branch->kind,
			branch->count, branch->mispredicted);
	}
	for (size_t i = 0; i < event->call_stack_count; i++) {
		const struct call_stack_node *node = &event->call_stacks[i];
		buffer_add_text(out, "\ncall");
		NUMBERS(out, i, node->parent, node->estimated, node->line_unknown,
			modules[node->at.module].key, node->at.address, node->events);
	}
}

void describe_profile(const struct run *run, size_t index, struct buffer *out)
{
	const struct profile *profile = &run->profiles[index];
	buffer_printf(out, "\nprofile %s|%s|%s|%s", profile->path, profile->processor,
		      profile->host, profile->command);
	NUMBERS(out, profile->fingerprint, (uint64_t)profile->recorded_at, profile->software,
		profile->lost, profile->throttled);
	for (size_t e = 0; e < profile->event_count; e++) {
		const struct event_profile *event = &profile->events[e];
		buffer_printf(out, "\nevent %s", event->name);
		NUMBERS(out, event->period, event->frequency, event->samples, event->events,
			event->branches, event->stack_mode, event->stack_depth,
			bits_of(event->unchained), event->taken.cond_backward, event->taken.cycles,
			OUTCOMES(event->taken.outcomes));
		add_numbers(out, event->dropped, DROP_REASON_COUNT);
		add_numbers(out, event->taken.by_kind, BRANCH_KIND_COUNT);
		describe_counts(run->modules, event, out);
		describe_paths(run->modules, event, out);
		describe_calls(run->modules, event, out);
	}
}

const char *run_flaw(const struct run *run)
{
	CLEANUP(encoded_run_free) struct encoded_run encoded = {0};
	return encoded_run_add(&encoded, run, 1);
}
