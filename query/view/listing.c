/* Annotated code, from a run alone. */
#include "query/view/listing.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "disasm/disasm.h"
#include "query/view/hot_rows.h"
#include "query/view/source_text.h"

struct lister {
	const struct view *view;
	struct disasm *decoders[ISA_COUNT]; /* made on first use */
	struct source_text sources;
	struct arena arena;
};

struct lister *lister_create(const struct view *view)
{
	struct lister *lister = xcalloc(1, sizeof *lister);
	lister->view = view;
	return lister;
}

void lister_destroy(struct lister *lister)
{
	if (!lister)
		return;
	for (size_t isa = 0; isa < ISA_COUNT; isa++)
		disasm_destroy(lister->decoders[isa]);
	source_text_free(&lister->sources);
	arena_free(&lister->arena);
	free(lister);
}

/* The hits of the samples from `start` to `last` inclusive. */
static double hits_between(const struct view *view, struct location start, uint64_t last)
{
	struct location end = {start.module, last};
	double events = 0;
	for (size_t i = first_spot_from(view, start);
	     i < view->spot_count && location_compare(&view->spots[i].spot.at, &end) <= 0; i++)
		events += (double)view->spots[i].spot.events;
	return hits_of(view, events);
}

/* Demangled, if the callee was sampled too. */
static const char *callee_of(const struct module *module, const struct function *function,
			     uint64_t address)
{
	size_t index = function_block_index(function, address);
	bool ends_block = index < function->block_count &&
			  function->address + function->blocks[index].last == address;
	if (!ends_block || !function->blocks[index].callee)
		return NULL;
	const struct function *callee = module_function_at(module, function->blocks[index].target);
	return callee && callee->display ? callee->display : function->blocks[index].callee;
}

/* Fills in what the bytes at the instruction's address tell, and returns its kind. */
static enum branch_kind decode(struct lister *lister, const struct module *module,
			       const struct function *function, struct listed_instruction *listed)
{
	if (!function || !function->code || module->isa >= ISA_COUNT)
		return BRANCH_NONE;
	struct disasm **decoder = &lister->decoders[module->isa];
	if (!*decoder)
		*decoder = disasm_create(module->isa);
	struct code code = {function->code, function->size, function->address};
	struct instruction decoded;
	if (!*decoder || !disasm_decode(*decoder, &code, listed->address, &decoded))
		return BRANCH_NONE;

	listed->size = decoded.size;
	listed->target = decoded.target;
	listed->callee = decoded.target ? callee_of(module, function, listed->address) : NULL;
	CLEANUP(buffer_free) struct buffer text = {0};
	disasm_text(*decoder, &code, &decoded, &text);
	if (listed->callee)
		buffer_printf(&text, " <%s>", listed->callee);
	listed->text = arena_strdup(&lister->arena, buffer_text(&text));
	return decoded.kind;
}

/* The basic block of the instructions that start from `at` to `last` inclusive. */
static struct listed_block list_block(struct lister *lister, struct location at, uint64_t last)
{
	const struct module *module = &lister->view->run->modules[at.module];
	const struct function *function = module_function_at(module, at.address);
	struct listed_block block = {.hits = hits_between(lister->view, at, last)};
	AUTO_FREE VEC(struct listed_instruction) instructions = {0};
	for (;;) {
		struct listed_instruction listed = {.address = at.address,
						    .site = function_site_at(function, at.address)};
		block.kind = decode(lister, module, function, &listed);
		block.backward = block.kind == BRANCH_COND && listed.target <= at.address;
		bool is_last = !listed.size || listed.size > last - at.address;
		listed.source = source_text_line(&lister->sources, module, listed.site);
		listed.hits = hits_between(lister->view, at,
					   is_last ? last : at.address + listed.size - 1);
		vec_push(&instructions, listed);
		if (is_last)
			break;
		at.address += listed.size;
	}
	block.flow = branch_flow_at(lister->view, at);
	block.instructions = ARENA_COPY_VEC(&lister->arena, &instructions);
	block.instruction_count = instructions.count;
	return block;
}

static void list_blocks(struct lister *lister, struct location start, uint64_t last,
			struct listed_part *part)
{
	if (!part->function || !part->function->code)
		return;
	AUTO_FREE address_vec entries = {0};
	basic_block_entries(lister->view, start, last, &entries);
	struct listed_block *blocks = ARENA_NEW(&lister->arena, struct listed_block, entries.count);
	for (size_t i = 0; i < entries.count; i++)
		blocks[i] = list_block(lister, (struct location){start.module, entries.items[i]},
				       i + 1 < entries.count ? entries.items[i + 1] - 1 : last);
	part->blocks = blocks;
	part->block_count = entries.count;
}

struct listing listing_of_path(struct lister *lister, const struct view_path *path)
{
	struct listed_part *parts =
		ARENA_NEW(&lister->arena, struct listed_part, path->block_count);
	for (size_t i = 0; i < path->block_count; i++) {
		const struct view_block *range = &lister->view->blocks[path->blocks[i]];
		parts[i] = (struct listed_part){range, range->module, range->function,
						.hits = range->amount.hits};
		list_blocks(lister, range->range.start, range->range.end, &parts[i]);
	}
	return (struct listing){parts, path->block_count};
}

static bool has_copy(const struct listed_block *block, const char *name)
{
	for (size_t i = 0; i < block->instruction_count; i++)
		if (inlined_frame_called(block->instructions[i].site, name))
			return true;
	return false;
}

/* Keeps the basic blocks that hold code of an inlined function, and the hits of that code. */
static void keep_copies(struct lister *lister, const char *name, struct listed_part *part)
{
	AUTO_FREE VEC(struct listed_block) kept = {0};
	part->hits = 0;
	for (const struct listed_block *block = part->blocks;
	     block < part->blocks + part->block_count; block++) {
		if (!has_copy(block, name))
			continue;
		vec_push(&kept, *block);
		for (size_t i = 0; i < block->instruction_count; i++)
			if (inlined_frame_called(block->instructions[i].site, name))
				part->hits += block->instructions[i].hits;
	}
	part->blocks = ARENA_COPY_VEC(&lister->arena, &kept);
	part->block_count = kept.count;
}

static struct listing list_functions(struct lister *lister, const char *name, const char *dsos,
				     bool inlined)
{
	const struct run *run = lister->view->run;
	AUTO_FREE VEC(struct listed_part) parts = {0};
	for (uint32_t m = 0; m < run->module_count; m++) {
		const struct module *module = &run->modules[m];
		if (!module_is_named(module, dsos))
			continue;
		for (size_t i = 0; i < module->function_count; i++) {
			const struct function *function = &module->functions[i];
			if (!function->size || !(inlined ? function_inlines(function, name) != NULL
							 : function_is_called(function, name)))
				continue;
			struct location start = {m, function->address};
			uint64_t last = function->address + function->size - 1;
			struct listed_part part = {.module = module,
						   .function = function,
						   .hits = hits_between(lister->view, start, last)};
			list_blocks(lister, start, last, &part);
			if (inlined)
				keep_copies(lister, name, &part);
			vec_push(&parts, part);
		}
	}
	return (struct listing){ARENA_COPY_VEC(&lister->arena, &parts), parts.count};
}

struct listing listing_of_symbol(struct lister *lister, const char *name, const char *dsos)
{
	struct listing listing = list_functions(lister, name, dsos, false);
	return listing.count ? listing : list_functions(lister, name, dsos, true);
}

uint64_t listed_block_count(const struct listed_block *block)
{
	return block->flow.taken + block->flow.passed;
}

double listed_block_taken(const struct listed_block *block)
{
	uint64_t count = listed_block_count(block);
	if (block->kind == BRANCH_NONE || !count)
		return NAN;
	return 100 * (double)block->flow.taken / (double)count;
}
