/* A series of keys, from the most certain to the least, each with its own check. */
#include "query/pair/compiled_function_map.h"

#include "base/hash.h"
#include "base/text.h"
#include "query/pair/shapes.h"

/* The least match_blocks() for functions of one name in modules that are not related. */
static const double IN_DOUBTFUL_MODULE = 0.3;

enum { FEWEST_BYTES_TO_RENAME = 16, FEWEST_CALLEES_TO_TELL = 2 };

struct compiled_function_step {
	uint64_t (*key)(const struct module_pair *pair, enum side side,
			const struct compiled_function *compiled);
	enum repeated_keys repeats;
	bool (*confirm)(struct module_pair *pair,
			struct compiled_function *const compiled_functions[SIDE_COUNT]);
};

static void take_step(struct module_pair *pair, const struct compiled_function_step *step)
{
	CLEANUP(arena_free) struct arena scratch = {0};
	struct key_lists lists;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		lists.counts[side] = (uint32_t)pair->modules[side]->function_count;
		uint64_t *keys = ARENA_NEW(&scratch, uint64_t, lists.counts[side]);
		for (uint32_t i = 0; i < lists.counts[side]; i++)
			if (pair->indexes[side].compiled_functions[i].partner == NO_INDEX)
				keys[i] = step->key(pair, side,
						    &pair->indexes[side].compiled_functions[i]);
		lists.keys[side] = keys;
	}
	AUTO_FREE uint32_t *partners = match_keys(&lists, step->repeats);
	for (uint32_t i = 0; i < lists.counts[SIDE_OLD]; i++) {
		if (partners[i] == NO_INDEX)
			continue;
		struct compiled_function *const compiled_functions[] = {
			&pair->indexes[SIDE_OLD].compiled_functions[i],
			&pair->indexes[SIDE_NEW].compiled_functions[partners[i]]};
		if (!step->confirm || step->confirm(pair, compiled_functions)) {
			compiled_functions[SIDE_OLD]->partner = partners[i];
			compiled_functions[SIDE_NEW]->partner = i;
		}
	}
}

static uint64_t address_key(const struct module_pair *pair, enum side side,
			    const struct compiled_function *compiled)
{
	(void)pair;
	(void)side;
	return hash_mix(compiled->function->address, (uint64_t)compiled->function->size << 40);
}

/* Names a source function and its partner alike; 1 for NO_INDEX, and 0 with no partner. */
static uint64_t shared_number(const struct module_pair *pair, enum side side, uint32_t function)
{
	if (function == NO_INDEX)
		return 1;
	uint32_t partner = pair_function(pair, side, function)->partner;
	return partner == NO_INDEX ? 0 : 2 + (uint64_t)(side == SIDE_OLD ? function : partner);
}

static uint64_t source_function_key(const struct module_pair *pair, enum side side,
				    const struct compiled_function *compiled)
{
	return shared_number(pair, side, compiled->source_function);
}

static uint64_t symbol_key(const struct module_pair *pair, enum side side,
			   const struct compiled_function *compiled)
{
	uint64_t function = source_function_key(pair, side, compiled);
	const char *symbol = compiled->function->symbol;
	return function && symbol ? hash_mix(hash_text(symbol), function) : 0;
}

/* A bit for each of the source functions that it holds or calls, alike for their partners. */
static uint64_t contents_of(const struct module_pair *pair, enum side side,
			    const struct compiled_function *compiled)
{
	const struct source_index *index = &pair->indexes[side];
	const struct function *function = compiled->function;
	uint64_t bits = 0;
	for (size_t i = 0; i < function->row_count; i++)
		if (compiled->row_lines[i] != NO_INDEX)
			bits |= callee_bit(shared_number(
				pair, side, index->lines.items[compiled->row_lines[i]].function));
	for (size_t i = 0; i < function->block_count; i++) {
		const struct function *callee =
			function->blocks[i].callee
				? module_function_at(index->module, function->blocks[i].target)
				: NULL;
		if (callee)
			bits |= callee_bit(source_function_key(
				pair, side,
				&index->compiled_functions[callee - index->module->functions]));
	}
	return bits;
}

/* The instances of a template for lambdas are numbered as those are, so they go by their lambdas.
 */
static uint64_t numbered_contents_key(const struct module_pair *pair, enum side side,
				      const struct compiled_function *compiled)
{
	uint64_t key = compiled->row_lines && name_is_numbered(compiled->function->display)
			       ? source_function_key(pair, side, compiled)
			       : 0;
	return key ? hash_mix(hash_mix(0, key << 1 | function_is_piece(compiled->function)),
			      contents_of(pair, side, compiled))
		   : 0;
}

/* Without lines, a lambda is known by its code before its number is believed. */
static uint64_t numbered_layout_key(const struct module_pair *pair, enum side side,
				    const struct compiled_function *compiled)
{
	(void)pair;
	(void)side;
	const struct function *function = compiled->function;
	return !compiled->row_lines && name_is_numbered(function->display)
		       ? hash_mix(name_hash_without_numbers(function->symbol),
				  layout_hash(function))
		       : 0;
}

/* Tells apart static functions of one name. */
static uint64_t symbol_and_layout_key(const struct module_pair *pair, enum side side,
				      const struct compiled_function *compiled)
{
	uint64_t key = compiled->row_lines ? 0 : symbol_key(pair, side, compiled);
	return key ? hash_mix(key, layout_hash(compiled->function)) : 0;
}

static uint64_t clone_key(const struct module_pair *pair, enum side side,
			  const struct compiled_function *compiled)
{
	const struct function *function = compiled->function;
	uint64_t key = source_function_key(pair, side, compiled);
	if (!compiled->row_lines)
		key = function->symbol && !function->is_plt ? name_hash(function->symbol) : 0;
	return key ? hash_mix(key, (uint64_t)function_is_piece(function) << 40) : 0;
}

static bool may_be_renamed(const struct module_pair *pair, enum side side,
			   const struct compiled_function *compiled)
{
	const struct function *function = compiled->function;
	if (compiled->row_lines || function->is_plt || function->size < FEWEST_BYTES_TO_RENAME)
		return false;
	return !function->symbol ||
	       !source_index_knows(&pair->indexes[other_side(side)], name_hash(function->symbol));
}

/* A hash of the calls to names that both sides know, and how many there are. */
static uint64_t callees_hash(const struct module_pair *pair, enum side side,
			     const struct function *function, size_t *count)
{
	uint64_t hash = 0;
	*count = 0;
	for (size_t i = 0; i < function->block_count; i++) {
		const struct code_block *block = &function->blocks[i];
		uint64_t name =
			block->kind == BRANCH_CALL && block->callee ? name_hash(block->callee) : 0;
		if (name && source_index_knows(&pair->indexes[other_side(side)], name)) {
			hash += name;
			++*count;
		}
	}
	return hash;
}

static uint64_t lost_layout_key(const struct module_pair *pair, enum side side,
				const struct compiled_function *compiled)
{
	if (!may_be_renamed(pair, side, compiled))
		return 0;
	size_t count;
	return hash_mix(layout_hash(compiled->function),
			callees_hash(pair, side, compiled->function, &count));
}

static uint64_t nameless_callees_key(const struct module_pair *pair, enum side side,
				     const struct compiled_function *compiled)
{
	size_t count;
	if (compiled->function->symbol)
		return 0;
	uint64_t hash = callees_hash(pair, side, compiled->function, &count);
	return count >= FEWEST_CALLEES_TO_TELL ? hash : 0;
}

static bool looks_alike(struct module_pair *pair,
			struct compiled_function *const compiled_functions[SIDE_COUNT])
{
	AUTO_FREE uint32_t *before =
		xcalloc(compiled_functions[SIDE_OLD]->function->block_count, sizeof *before);
	AUTO_FREE uint32_t *after =
		xcalloc(compiled_functions[SIDE_NEW]->function->block_count, sizeof *after);
	return match_blocks(pair, compiled_functions, (uint32_t *const[]){before, after}) >=
	       IN_DOUBTFUL_MODULE;
}

static bool name_is_proof(struct module_pair *pair,
			  struct compiled_function *const compiled_functions[SIDE_COUNT])
{
	const struct function *function = compiled_functions[SIDE_OLD]->function;
	return pair->related || compiled_functions[SIDE_OLD]->row_lines || function->is_plt ||
	       !function->code || looks_alike(pair, compiled_functions);
}

/* A sibling that differs in a constant has the same shape, so a new name needs the same bytes. */
static bool code_is_equal(struct module_pair *pair,
			  struct compiled_function *const compiled_functions[SIDE_COUNT])
{
	const struct function *before = compiled_functions[SIDE_OLD]->function,
			      *after = compiled_functions[SIDE_NEW]->function;
	if (before->size != after->size || before->block_count != after->block_count ||
	    !operations_are_equal(pair, before, after))
		return false;
	return (pair->related && !before->symbol && !after->symbol) ||
	       constants_are_equal(pair, before, after);
}

/* Two unrelated programs call the same libraries through stubs of the same names. */
static void unpair_mere_stubs(struct module_pair *pair)
{
	struct source_index *before = &pair->indexes[SIDE_OLD];
	for (size_t i = 0; i < before->module->function_count; i++)
		if (before->compiled_functions[i].partner != NO_INDEX &&
		    !before->compiled_functions[i].function->is_plt)
			return;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		for (size_t i = 0; i < pair->modules[side]->function_count; i++)
			pair->indexes[side].compiled_functions[i].partner = NO_INDEX;
}

void map_compiled_functions(struct module_pair *pair)
{
	static const struct compiled_function_step same_build = {address_key, REPEATS_SKIPPED,
								 NULL};
	static const struct compiled_function_step steps[] = {
		{numbered_contents_key, REPEATS_SKIPPED, NULL},
		{numbered_layout_key, REPEATS_SKIPPED, code_is_equal},
		{symbol_key, REPEATS_SKIPPED, name_is_proof},
		{symbol_and_layout_key, REPEATS_IN_ORDER, name_is_proof},
		{symbol_key, REPEATS_IN_ORDER, looks_alike},
		{clone_key, REPEATS_SKIPPED, name_is_proof},
		{lost_layout_key, REPEATS_IN_ORDER, code_is_equal},
		{nameless_callees_key, REPEATS_SKIPPED, looks_alike},
	};
	if (pair->identical) {
		take_step(pair, &same_build);
		return;
	}
	for (size_t i = 0; i < ARRAY_COUNT(steps); i++)
		take_step(pair, &steps[i]);
	if (!pair->related && !pair->shares_source)
		unpair_mere_stubs(pair);
}
