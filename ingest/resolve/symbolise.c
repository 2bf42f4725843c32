/* Describes the sampled functions, on several threads. */
#include "ingest/resolve/symbolise.h"

#include <stdatomic.h>

#include "base/intern.h"
#include "base/parallel.h"
#include "base/text.h"
#include "ingest/dwarf/lines.h"
#include "ingest/elf/names.h"
#include "ingest/resolve/function_blocks.h"
#include "ingest/resolve/local_numbers.h"

enum {
	/* A share has a libdw handle of its own, which is not worth opening for less. */
	FEWEST_FUNCTIONS_IN_SHARE = 200,
	MOST_FUNCTIONS_IN_GROUP = 128,
};

/* The functions of one module that were sampled. */
struct sampled {
	const struct binary *binary;
	VEC(const struct symbol *) symbols;
	struct map addresses;
	const struct symbol *last_marked;
	struct function *functions;
	atomic_size_t next_group; /* that no thread has taken */
	atomic_bool all_taken;
	struct line_cache *line_cache;
	atomic_size_t shares_left; /* the last one frees that */
};

/* One thread's part in describing a module. */
struct module_part {
	struct sampled *sampled;
	size_t module;
	struct intern names;
	struct map stable_names; /* by the address of the raw name: the index in `names` */
	struct arena arena;
	struct warnings warnings;
};

/* Marks the functions from `start` to `end`. */
static void mark(struct sampled *modules, struct location start, uint64_t end)
{
	struct sampled *sampled = &modules[start.module];
	const struct symbol *last = sampled->last_marked;
	if (last && start.address >= last->address && end - last->address < last->size)
		return;
	for (uint64_t address = start.address; sampled->binary;) {
		const struct symbol *symbol = binary_symbol_at(sampled->binary, address);
		if (!symbol)
			return;
		sampled->last_marked = symbol;
		if (map_add_key(&sampled->addresses, symbol->address))
			vec_push(&sampled->symbols, symbol);
		if (end - symbol->address < symbol->size)
			return;
		address = symbol->address + symbol->size;
	}
}

static void mark_event(struct sampled *modules, const struct event_profile *event)
{
	for (const struct spot *spot = event->spots; spot < event->spots + event->spot_count;
	     spot++)
		mark(modules, spot->at, spot->at.address);
	for (size_t i = 0; i < event->range_count; i++) {
		const struct range *range = &event->ranges[i];
		mark(modules, range->start, range->end);
		/* Symbols without code may have gaps between them. */
		if (!range->instructions)
			mark(modules, (struct location){range->start.module, range->end},
			     range->end);
	}
	/* Some branches, as a stack's oldest, have ends in no range. */
	for (size_t i = 0; i < event->taken_branch_count; i++) {
		const struct taken_branch *branch = &event->taken_branches[i];
		mark(modules, branch->from, branch->from.address);
		mark(modules, branch->to, branch->to.address);
	}
	for (size_t i = 0; i < event->call_stack_count; i++)
		mark(modules, event->call_stacks[i].at, event->call_stacks[i].at.address);
}

static const char *display_name(struct module_part *share, const char *raw, struct buffer *scratch)
{
	if (!raw)
		return NULL;
	scratch->size = 0;
	name_add_display(scratch, raw);
	return intern_text(&share->names, buffer_text(scratch));
}

static const char *stable_name(struct module_part *share, const char *raw, struct buffer *scratch)
{
	if (!raw)
		return NULL;
	uint32_t index = map_get(&share->stable_names, (uintptr_t)raw);
	if (index == NO_INDEX) {
		scratch->size = 0;
		name_add_stable(scratch, raw);
		index = intern_add(&share->names, buffer_text(scratch), scratch->size);
		map_put(&share->stable_names, (uintptr_t)raw, index);
	}
	return share->names.entries.items[index].bytes;
}

static void describe_code(struct module_part *share, struct disasm *decoder, struct buffer *scratch,
			  basic_block_vec *found, const struct symbol *symbol,
			  struct function *function)
{
	const struct binary *binary = share->sampled->binary;
	struct code code = symbol_code(binary, symbol);
	if (!decoder || !code.size)
		return;
	function->code = arena_copy(&share->arena, code.bytes, code.size, 1);

	symbol_blocks(decoder, binary, symbol, found);
	struct code_block *blocks = ARENA_NEW(&share->arena, struct code_block, found->count);
	for (size_t i = 0; i < found->count; i++) {
		const struct basic_block *block = &found->items[i];
		bool leaves = block->target && block->target - function->address >= function->size;
		const struct symbol *callee =
			leaves ? binary_symbol_at(binary, block->target) : NULL;
		blocks[i] = (struct code_block){
			block->start,
			block->last,
			block->instructions,
			block->kind,
			block->target,
			stable_name(share, callee ? callee->name : NULL, scratch)};
	}
	function->blocks = blocks;
	function->block_count = found->count;
}

/* Keys of the functions, with the unit above the index, in order. */
static uint64_t *order_by_unit(const struct sampled *sampled, struct line_reader *lines)
{
	uint64_t *keys = xcalloc(sampled->symbols.count, sizeof *keys);
	for (size_t i = 0; i < sampled->symbols.count; i++)
		keys[i] = (uint64_t)line_reader_unit(lines, sampled->symbols.items[i]->address)
				  << 32 |
			  i;
	sort_array(keys, sampled->symbols.count, sizeof *keys, compare_u64);
	return keys;
}

/* Every thread sees the same groups, each a unit's functions, and takes those that are left. */
static void describe_share(struct module_part *share, struct decoders *decoders)
{
	struct sampled *sampled = share->sampled;
	if (sampled->all_taken)
		return;
	struct disasm *decoder = decoders_get(decoders, binary_info(sampled->binary)->isa);
	CLEANUP(buffer_free) struct buffer scratch = {0};
	AUTO_FREE basic_block_vec blocks = {0};
	struct line_reader *lines = line_reader_open(sampled->binary, sampled->line_cache);
	AUTO_FREE uint64_t *keys = order_by_unit(sampled, lines);
	size_t group = 0, group_start = 0, mine = sampled->next_group++;
	for (size_t i = 0; i < sampled->symbols.count; i++) {
		if (keys[i] >> 32 != keys[group_start] >> 32 ||
		    i - group_start == MOST_FUNCTIONS_IN_GROUP) {
			group_start = i;
			if (group++ == mine)
				mine = sampled->next_group++;
		}
		if (group != mine)
			continue;
		const struct symbol *symbol = sampled->symbols.items[(uint32_t)keys[i]];
		struct function *function = &sampled->functions[(uint32_t)keys[i]];
		*function = (struct function){
			.symbol = stable_name(share, symbol->name, &scratch),
			.display = display_name(share, symbol->name, &scratch),
			.address = symbol->address,
			.size = symbol->size,
			.is_plt = symbol->is_plt,
		};
		if (!text_equal(function->symbol, symbol->name))
			function->full_symbol = intern_text(&share->names, symbol->name);
		describe_code(share, decoder, &scratch, &blocks, symbol, function);
		if (!function->is_plt)
			line_reader_fill(lines, function);
	}
	sampled->all_taken = true;
	line_reader_close(lines, &share->arena, &share->warnings);
	arena_adopt(&share->arena, &share->names.arena);
	intern_free(&share->names);
	map_free(&share->stable_names);
}

static int compare_symbols(const void *left, const void *right)
{
	return COMPARE((*(const struct symbol *const *)left)->address,
		       (*(const struct symbol *const *)right)->address);
}

typedef VEC(struct module_part) share_vec;

static span_vec spans_of(const struct sampled *sampled)
{
	span_vec spans = {0};
	vec_for_each(symbol, &sampled->symbols)
		vec_push(&spans, (struct span){.start = (*symbol)->address,
					       .end = (*symbol)->address + (*symbol)->size});
	return spans;
}

static void add_shares(struct sampled *sampled, size_t module, unsigned threads,
		       struct arena *arena, share_vec *shares)
{
	size_t count = sampled->symbols.count;
	size_t parts = MIN(threads, MAX(count / FEWEST_FUNCTIONS_IN_SHARE, count ? 1 : 0));
	vec_sort(&sampled->symbols, compare_symbols);
	sampled->functions = ARENA_NEW(arena, struct function, count);
	sampled->line_cache = parts ? line_cache_create(sampled->binary, spans_of(sampled)) : NULL;
	sampled->shares_left = parts;
	for (size_t i = 0; i < parts; i++)
		vec_push(shares, (struct module_part){.sampled = sampled, .module = module});
}

struct work {
	const struct symbolise_request *request;
	const struct source_search *sources;
	share_vec shares;
	struct arena *arena;
	struct warnings *warnings;
};

static void describe_job(void *context, size_t index, unsigned worker)
{
	const struct work *work = context;
	if (index == 0) {
		work->request->meanwhile(work->request->context);
		return;
	}
	struct module_part *share = &work->shares.items[index - 1];
	describe_share(share, &work->request->decoders[worker]);
	if (--share->sampled->shares_left == 0)
		line_cache_destroy(share->sampled->line_cache);
}

static void finish_module(const struct work *work, size_t index)
{
	const struct module_binary *target = &work->request->modules[index];
	struct function *functions = NULL;
	vec_for_each(share, &work->shares) {
		if (share->module != index)
			continue;
		functions = share->sampled->functions;
		arena_adopt(work->arena, &share->arena);
		warnings_move(work->warnings, &share->warnings);
	}
	if (!functions)
		return;
	local_numbers_assign(target->binary, functions, target->module->function_count);
	sources_collect(work->sources, target->binary, work->arena, work->warnings, target->module);
}

static void finish_job(void *context, size_t index, unsigned worker)
{
	(void)worker;
	const struct work *work = context;
	if (index == 0)
		work->request->once_described(work->request->context);
	else
		for (size_t i = 0; i < work->request->module_count; i++)
			finish_module(work, i);
}

/* A module that is not divided may take long, to inflate its DWARF, so those are started first. */
static int undivided_first(const void *a, const void *b)
{
	const struct module_part *left = a, *right = b;
	int order = COMPARE(left->sampled->symbols.count, right->sampled->symbols.count);
	return order ? order : COMPARE(left->module, right->module);
}

void symbolise(const struct symbolise_request *request, const struct ingest_options *options,
	       struct arena *arena, struct warnings *warnings)
{
	size_t count = request->module_count;
	AUTO_FREE struct sampled *sampled = xcalloc(count, sizeof *sampled);
	for (size_t i = 0; i < count; i++)
		sampled[i].binary = request->modules[i].binary;
	for (size_t i = 0; i < request->profile->event_count; i++)
		mark_event(sampled, &request->profile->events[i]);

	struct work work = {request, &options->sources, .arena = arena, .warnings = warnings};
	for (size_t i = 0; i < count; i++) {
		add_shares(&sampled[i], i, options->threads, arena, &work.shares);
		request->modules[i].module->functions = sampled[i].functions;
		request->modules[i].module->function_count = sampled[i].symbols.count;
	}
	vec_sort(&work.shares, undivided_first);
	parallel_for(options->threads, 1 + work.shares.count, describe_job, &work);
	parallel_for(options->threads, 2, finish_job, &work);
	vec_free(&work.shares);
	for (size_t i = 0; i < count; i++) {
		vec_free(&sampled[i].symbols);
		map_free(&sampled[i].addresses);
	}
}
