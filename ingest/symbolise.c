/* Describes the sampled functions, on several threads. */
#include "ingest/symbolise.h"

#include "base/intern.h"
#include "base/parallel.h"
#include "ingest/function_blocks.h"
#include "ingest/names.h"

/* A slice has a libdw handle of its own, which is not worth opening for less. */
enum { FEWEST_FUNCTIONS_IN_SLICE = 200, SLICES_PER_THREAD = 2 };

/* The functions of one module that were sampled. */
struct sampled {
	const struct binary *binary;
	VEC(const struct symbol *) symbols;
	struct map by_address;
	const struct symbol *last_marked;
	struct function *functions;
};

/* Neighbouring functions of one module, which one thread describes. */
struct slice {
	const struct sampled *sampled;
	size_t module, first, end;
	struct intern names;
	struct arena arena;
	struct source_claims claims;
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
		uint32_t next = (uint32_t)sampled->symbols.count;
		if (map_get_or_put(&sampled->by_address, symbol->address, next) == next)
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
}

static const char *name_in_form(struct slice *slice, const char *raw,
				void (*add_form)(struct buffer *, const char *),
				struct buffer *scratch)
{
	if (!raw)
		return NULL;
	scratch->size = 0;
	add_form(scratch, raw);
	return intern_text(&slice->names, buffer_text(scratch));
}

static void describe_code(struct slice *slice, struct disasm *decoder, struct buffer *scratch,
			  basic_block_vec *found, const struct symbol *symbol,
			  struct function *function)
{
	const struct binary *binary = slice->sampled->binary;
	struct code code = symbol_code(binary, symbol);
	if (!decoder || !code.size)
		return;
	function->code = arena_copy(&slice->arena, code.bytes, code.size, 1);

	symbol_blocks(decoder, binary, symbol, found);
	struct code_block *blocks = ARENA_NEW(&slice->arena, struct code_block, found->count);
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
			name_in_form(slice, callee ? callee->name : NULL, name_add_stable, scratch)};
	}
	function->blocks = blocks;
	function->block_count = found->count;
}

static void describe_slice(struct slice *slice)
{
	const struct sampled *sampled = slice->sampled;
	const struct binary_info *info = binary_info(sampled->binary);
	CLEANUP(disasm_destroyp) struct disasm *decoder = disasm_create(info->isa);
	CLEANUP(buffer_free) struct buffer scratch = {0};
	AUTO_FREE basic_block_vec blocks = {0};
	struct line_reader *lines = line_reader_open(sampled->binary);
	for (size_t i = slice->first; i < slice->end; i++) {
		const struct symbol *symbol = sampled->symbols.items[i];
		struct function *function = &sampled->functions[i];
		*function = (struct function){
			.symbol = name_in_form(slice, symbol->name, name_add_stable, &scratch),
			.display = name_in_form(slice, symbol->name, name_add_display, &scratch),
			.address = symbol->address,
			.size = symbol->size,
			.is_plt = symbol->is_plt,
		};
		describe_code(slice, decoder, &scratch, &blocks, symbol, function);
		if (!function->is_plt)
			line_reader_fill(lines, function);
	}
	line_reader_close(lines, &slice->arena, &slice->claims, &slice->warnings);
	arena_adopt(&slice->arena, &slice->names.arena);
	intern_free(&slice->names);
}

static int compare_symbols(const void *left, const void *right)
{
	return COMPARE((*(const struct symbol *const *)left)->address,
		       (*(const struct symbol *const *)right)->address);
}

typedef VEC(struct slice) slice_vec;

static void add_slices(struct sampled *sampled, size_t module, unsigned threads,
		       struct arena *arena, slice_vec *slices)
{
	size_t count = sampled->symbols.count;
	size_t parts = MIN(threads > 1 ? SLICES_PER_THREAD * threads : 1,
			   MAX(count / FEWEST_FUNCTIONS_IN_SLICE, count ? 1 : 0));
	vec_sort(&sampled->symbols, compare_symbols);
	sampled->functions = ARENA_NEW(arena, struct function, count);
	for (size_t i = 0; i < parts; i++)
		vec_push(slices, (struct slice){.sampled = sampled,
						.module = module,
						.first = count * i / parts,
						.end = count * (i + 1) / parts});
}

static void finish_module(const struct module_binary *target, size_t index,
			  const struct sampled *sampled, const slice_vec *slices,
			  const struct ingest_options *options, struct arena *arena,
			  struct warnings *warnings)
{
	struct source_claims claims = {0};
	vec_for_each(slice, slices) {
		if (slice->module != index)
			continue;
		arena_adopt(arena, &slice->arena);
		warnings_move(warnings, &slice->warnings);
		vec_for_each(claim, &slice->claims.files)
			vec_push(&claims.files, *claim);
		vec_free(&slice->claims.files);
	}
	target->module->functions = sampled->functions;
	target->module->function_count = sampled->symbols.count;
	if (sampled->symbols.count)
		sources_collect(&options->sources, target->binary, &claims, arena, warnings,
				target->module);
	vec_free(&claims.files);
}

struct work {
	const struct symbolise_request *request;
	struct slice *slices;
};

static void do_work(void *context, size_t index, unsigned worker)
{
	(void)worker;
	const struct work *work = context;
	if (index == 0)
		work->request->meanwhile(work->request->context);
	else
		describe_slice(&work->slices[index - 1]);
}

/* A module that is not divided may take long, to inflate its DWARF, so those are started first. */
static int undivided_first(const void *a, const void *b)
{
	const struct slice *left = a, *right = b;
	if (left->module != right->module &&
	    left->sampled->symbols.count != right->sampled->symbols.count)
		return COMPARE(left->sampled->symbols.count, right->sampled->symbols.count);
	return left->module != right->module ? COMPARE(left->module, right->module)
					     : COMPARE(left->first, right->first);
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
	for (size_t i = 0; i < request->place_count; i++)
		mark(sampled, request->places[i], request->places[i].address);

	AUTO_FREE slice_vec slices = {0};
	for (size_t i = 0; i < count; i++)
		add_slices(&sampled[i], i, options->threads, arena, &slices);
	vec_sort(&slices, undivided_first);
	parallel_for(options->threads, 1 + slices.count, do_work,
		     &(struct work){request, slices.items});
	for (size_t i = 0; i < count; i++) {
		finish_module(&request->modules[i], i, &sampled[i], &slices, options, arena,
			      warnings);
		vec_free(&sampled[i].symbols);
		map_free(&sampled[i].by_address);
	}
}
