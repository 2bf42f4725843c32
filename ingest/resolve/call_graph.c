/* Decodes functions for their calls, and follows those through PLTs and GOTs. */
#include "ingest/resolve/call_graph.h"

#include "ingest/resolve/function_blocks.h"

typedef VEC(struct graph_symbol *) target_vec;

uint32_t call_graph_index(struct call_graph *graph, struct location at)
{
	const struct binary *binary = graph->modules[at.module].binary;
	const struct symbol *symbol = binary ? binary_symbol_at(binary, at.address) : NULL;
	if (!symbol)
		return NO_INDEX;
	uint32_t index = map_get_or_put(&graph->by_symbol, (uintptr_t)symbol,
					(uint32_t)graph->functions.count);
	if (index == graph->functions.count) {
		struct graph_symbol function = {.symbol = symbol, .module = at.module};
		vec_push(&graph->functions,
			 arena_copy(&graph->arena, &function, 1, sizeof function));
	}
	return index;
}

struct graph_symbol *call_graph_function(struct call_graph *graph, struct location at)
{
	uint32_t index = call_graph_index(graph, at);
	return index == NO_INDEX ? NULL : graph->functions.items[index];
}

static const struct linkage *linkage_of(struct call_graph *graph, uint32_t module)
{
	if (!graph->linkages) {
		graph->linkages = ARENA_NEW(&graph->arena, struct linkage, graph->module_count);
		for (size_t i = 0; i < graph->module_count; i++)
			if (graph->modules[i].binary)
				linkage_read(graph->modules[i].binary, &graph->linkages[i]);
	}
	return &graph->linkages[module];
}

static void add_target(struct call_graph *graph, struct location at, target_vec *targets)
{
	struct graph_symbol *target = call_graph_function(graph, at);
	vec_for_each(known, targets)
		if (*known == target)
			return;
	if (target)
		vec_push(targets, target);
}

/* Which module the dynamic linker chose is not recorded, so any that has the name counts. */
static void add_named_targets(struct call_graph *graph, const char *name, target_vec *targets)
{
	AUTO_FREE address_vec addresses = {0};
	for (uint32_t module = 0; module < graph->module_count; module++) {
		addresses.count = 0;
		linkage_find(linkage_of(graph, module), graph->modules[module].binary, name,
			     &addresses);
		vec_for_each(address, &addresses)
			add_target(graph, (struct location){module, *address}, targets);
	}
}

static void find_targets(struct call_graph *graph, const struct graph_exit *exit, uint64_t direct,
			 target_vec *targets)
{
	uint32_t module = exit->function->module;
	if (exit->function->symbol->is_plt) {
		add_named_targets(graph, exit->function->symbol->name, targets);
		return;
	}
	const struct slot_value *slot =
		direct ? NULL
		       : linkage_slot_used(linkage_of(graph, module), graph->modules[module].binary,
					   exit->address, exit->size);
	if (slot && slot->name)
		add_named_targets(graph, slot->name, targets);
	else if (slot || direct)
		add_target(graph, (struct location){module, slot ? slot->address : direct},
			   targets);
	struct graph_symbol *stub = targets->count ? targets->items[0] : NULL;
	if (!stub || !stub->symbol->is_plt)
		return;
	call_graph_read(graph, stub);
	for (size_t i = 0; stub->exit_count && i < stub->exits->target_count; i++)
		vec_push(targets, stub->exits->targets[i]);
}

static bool is_call(enum branch_kind kind)
{
	return kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL;
}

/* A cold part's way back is no exit, and neither is a stub's way to lazy binding. */
static bool is_exit(const struct symbol *symbol, const struct basic_block *block,
		    const struct binary *binary)
{
	if (is_call(block->kind) || block->kind == BRANCH_INDIRECT_JUMP)
		return true;
	if (!block->target || symbol->is_plt || block->target - symbol->address < symbol->size)
		return false;
	const struct symbol *target = binary_symbol_at(binary, block->target);
	return target && target->address != symbol->owner;
}

void call_graph_read(struct call_graph *graph, struct graph_symbol *function)
{
	if (function->is_read)
		return;
	const struct binary *binary = graph->modules[function->module].binary;
	enum isa isa = binary_info(binary)->isa;
	struct code code = symbol_code(binary, function->symbol);
	function->is_read = true;
	function->is_opaque = isa == ISA_UNKNOWN || !code.size || binary_info(binary)->patched;
	if (function->is_opaque)
		return;
	AUTO_FREE basic_block_vec blocks = {0};
	AUTO_FREE VEC(struct graph_exit) exits = {0};
	AUTO_FREE target_vec targets = {0};
	disasm_blocks(decoders_get(&graph->decoders, isa), &code, &blocks);
	for (size_t i = 0; i < blocks.count; i++) {
		const struct basic_block *block = &blocks.items[i];
		size_t end = i + 1 < blocks.count ? block[1].start : code.size;
		function->is_opaque |= !block->instructions;
		if (!is_exit(function->symbol, block, binary))
			continue;
		struct graph_exit exit = {function, code.address + block->last,
					  (uint8_t)(end - block->last),
					  .is_call = is_call(block->kind)};
		targets.count = 0;
		find_targets(graph, &exit, block->target, &targets);
		exit.targets = ARENA_COPY_VEC(&graph->arena, &targets);
		exit.target_count = (uint32_t)targets.count;
		vec_push(&exits, exit);
	}
	function->exits = ARENA_COPY_VEC(&graph->arena, &exits);
	function->exit_count = (uint32_t)exits.count;
}

static int compare_ends(const void *item, const void *address)
{
	const struct graph_exit *exit = item;
	return COMPARE(exit->address + exit->size - 1, *(const uint64_t *)address);
}

size_t call_graph_exit_from(struct call_graph *graph, struct graph_symbol *function,
			    uint64_t address)
{
	call_graph_read(graph, function);
	return lower_bound(function->exits, function->exit_count, sizeof *function->exits, &address,
			   compare_ends);
}

struct graph_exit *call_graph_exit_at(struct call_graph *graph, struct location at)
{
	struct graph_symbol *function = call_graph_function(graph, at);
	if (!function)
		return NULL;
	size_t index = call_graph_exit_from(graph, function, at.address);
	return index < function->exit_count && function->exits[index].address <= at.address
		       ? &function->exits[index]
		       : NULL;
}

enum frame_pointer call_graph_frame_pointer(struct call_graph *graph, struct location at)
{
	const struct binary *binary = graph->modules[at.module].binary;
	if (!graph->unwinder)
		graph->unwinder = unwinder_create();
	return binary ? unwind_frame_pointer(graph->unwinder, binary, at.address)
		      : FRAME_POINTER_UNKNOWN;
}

void call_graph_free(struct call_graph *graph)
{
	for (size_t i = 0; graph->linkages && i < graph->module_count; i++)
		linkage_free(&graph->linkages[i]);
	decoders_free(&graph->decoders);
	unwinder_destroy(graph->unwinder);
	vec_free(&graph->functions);
	map_free(&graph->by_symbol);
	arena_free(&graph->arena);
}
