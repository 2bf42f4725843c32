/* A copy of a few chains or blocks of a view. */
#include "query/view/excerpt.h"

struct excerpter {
	const struct view *view;
	struct view *excerpt;
	struct module *modules;
	struct intern *texts;
	struct arena *arena;
};

static void mark_chosen(const struct view *view, struct excerpt_choice choice, bool *is_chosen)
{
	for (size_t i = 0; i < choice.count; i++) {
		const struct view_path block = {.blocks = &choice.indices[i], .block_count = 1};
		const struct view_path *path =
			choice.of_chains ? view->chains[choice.indices[i]].paths : &block;
		for (uint32_t step = 0; step < path->block_count; step++)
			is_chosen[path->blocks[step]] = true;
	}
}

static bool reaches(const struct range *earlier, const struct range *later)
{
	return earlier && later && earlier->start.module == later->start.module &&
	       earlier->end >= later->start.address;
}

/* The facts of a block (block_facts.h) follow from the blocks that overlap it. */
static void mark_overlapping(const struct view *view, const bool *is_chosen, bool *is_kept)
{
	const struct range *furthest = NULL, *next = NULL;
	for (size_t i = 0; i < view->block_count; i++) {
		const struct range *range = &view->blocks[i].range;
		if (is_chosen[i] && (!reaches(furthest, range) || range->end > furthest->end))
			furthest = range;
		is_kept[i] = is_chosen[i] || reaches(furthest, range);
	}
	for (size_t i = view->block_count; i--;) {
		next = is_chosen[i] ? &view->blocks[i].range : next;
		is_kept[i] |= reaches(&view->blocks[i].range, next);
	}
}

static struct function copy_function(const struct excerpter *excerpter,
				     const struct function *function)
{
	struct code_block *blocks = arena_copy(excerpter->arena, function->blocks,
					       function->block_count, sizeof *blocks);
	for (size_t i = 0; i < function->block_count; i++)
		blocks[i].callee = NULL;
	return (struct function){
		.symbol = intern_text(excerpter->texts, function->symbol),
		.display = intern_text(excerpter->texts, function->display),
		.address = function->address,
		.size = function->size,
		.is_plt = function->is_plt,
		.blocks = blocks,
		.block_count = function->block_count,
	};
}

/* Copies the module with the functions that the kept blocks lie in. */
static void copy_module(const struct excerpter *excerpter, uint32_t index, const bool *is_kept)
{
	const struct view *view = excerpter->view;
	const struct module *module = &view->run->modules[index];
	AUTO_FREE VEC(struct function) functions = {0};
	for (size_t i = view_blocks_from(view, (struct location){index, 0}), next = 0;
	     module->function_count && i < view->block_count && view->blocks[i].module == module;
	     i++) {
		if (!is_kept[i])
			continue;
		const struct range *range = &view->blocks[i].range;
		size_t first = (size_t)(module_function_from(module, range->start.address) -
					module->functions);
		for (next = MAX(next, first);
		     next < module->function_count && module->functions[next].address <= range->end;
		     next++)
			vec_push(&functions, copy_function(excerpter, &module->functions[next]));
	}
	excerpter->modules[index] = (struct module){
		.name = intern_text(excerpter->texts, module->name),
		.key = module->key,
		.functions = ARENA_COPY_VEC(excerpter->arena, &functions),
		.function_count = functions.count,
	};
}

static const struct frame *copy_site(const struct excerpter *excerpter, const struct frame *site)
{
	const struct frame *innermost = NULL;
	for (const struct frame **place = &innermost; site; site = site->caller) {
		struct frame *copy = arena_copy(excerpter->arena, site, 1, sizeof *site);
		copy->name = intern_text(excerpter->texts, site->name);
		copy->display = intern_text(excerpter->texts, site->display);
		copy->file = intern_text(excerpter->texts, site->file);
		*place = copy;
		place = &copy->caller;
	}
	return innermost;
}

/* `places` gets the excerpt's index of each kept block. */
static void copy_blocks(const struct excerpter *excerpter, const bool *is_kept, uint32_t *places)
{
	AUTO_FREE VEC(struct view_block) blocks = {0};
	for (size_t i = 0; i < excerpter->view->block_count; i++) {
		if (!is_kept[i])
			continue;
		struct view_block block = excerpter->view->blocks[i];
		block.amount.repeats = NULL;
		block.module = &excerpter->modules[block.range.start.module];
		block.function = module_function_at(block.module, block.range.start.address);
		block.end_function = module_function_at(block.module, block.range.end);
		block.start_site = copy_site(excerpter, block.start_site);
		block.end_site = copy_site(excerpter, block.end_site);
		places[i] = (uint32_t)blocks.count;
		vec_push(&blocks, block);
	}
	excerpter->excerpt->blocks = ARENA_COPY_VEC(excerpter->arena, &blocks);
	excerpter->excerpt->block_count = blocks.count;
}

static struct view_chain copy_chain(const struct excerpter *excerpter, struct view_chain chain,
				    const uint32_t *places)
{
	struct view_path *path = arena_copy(excerpter->arena, chain.paths, 1, sizeof *path);
	uint32_t *blocks = ARENA_NEW(excerpter->arena, uint32_t, path->block_count);
	for (uint32_t i = 0; i < path->block_count; i++)
		blocks[i] = places[path->blocks[i]];
	path->blocks = blocks;
	chain.amount.repeats = NULL;
	chain.paths = path;
	chain.path_count = 1;
	return chain;
}

static void copy_function_rows(const struct excerpter *excerpter)
{
	const struct view *view = excerpter->view;
	struct view_function *rows =
		ARENA_NEW(excerpter->arena, struct view_function, view->function_count);
	for (size_t i = 0; i < view->function_count; i++) {
		const struct view_function *row = &view->functions[i];
		rows[i] = (struct view_function){intern_text(excerpter->texts, row->dso),
						 intern_text(excerpter->texts, row->symbol),
						 intern_text(excerpter->texts, row->display),
						 .amount = row->amount};
		rows[i].amount.repeats = NULL;
	}
	excerpter->excerpt->functions = rows;
	excerpter->excerpt->function_count = view->function_count;
}

const struct view *view_excerpt(const struct view *view, const struct view *bare,
				struct excerpt_choice choice, struct intern *texts)
{
	struct arena *arena = &texts->arena;
	struct view *excerpt = arena_copy(arena, bare, 1, sizeof *bare);
	struct run *run = arena_copy(arena, bare->run, 1, sizeof *run);
	const struct excerpter excerpter = {
		view, excerpt, ARENA_NEW(arena, struct module, view->run->module_count), texts,
		arena};
	excerpt->run = run;
	run->modules = excerpter.modules;
	run->module_count = view->run->module_count;

	CLEANUP(arena_free) struct arena scratch = {0};
	bool *is_chosen = ARENA_NEW(&scratch, bool, view->block_count);
	bool *is_kept = ARENA_NEW(&scratch, bool, view->block_count);
	uint32_t *places = ARENA_NEW(&scratch, uint32_t, view->block_count);
	mark_chosen(view, choice, is_chosen);
	mark_overlapping(view, is_chosen, is_kept);
	for (uint32_t i = 0; i < run->module_count; i++)
		copy_module(&excerpter, i, is_kept);
	copy_blocks(&excerpter, is_kept, places);
	copy_function_rows(&excerpter);

	excerpt->chain_count = choice.of_chains ? choice.count : 0;
	struct view_chain *chains = ARENA_NEW(arena, struct view_chain, excerpt->chain_count);
	excerpt->chains = chains;
	for (uint32_t i = 0; i < choice.count; i++) {
		if (choice.of_chains)
			chains[i] = copy_chain(&excerpter, view->chains[choice.indices[i]], places);
		choice.indices[i] = choice.of_chains ? i : places[choice.indices[i]];
	}
	return excerpt;
}
