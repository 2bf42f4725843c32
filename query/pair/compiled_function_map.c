/* A series of keys, from the most certain to the least, each with its own check. */
#include "query/pair/compiled_function_map.h"

#include "base/hash.h"
#include "base/text.h"
#include "query/pair/shapes.h"

/* The least match_blocks() for functions of one name in modules that are not related. */
static const double IN_DOUBTFUL_MODULE = 0.3;

enum { FEWEST_BYTES_TO_RENAME = 16, FEWEST_CALLEES_TO_TELL = 2 };

struct step {
	uint64_t (*key)(const struct link *link, enum side side, const struct routine *routine);
	enum repeated_keys repeats;
	bool (*confirm)(struct link *link, struct routine *const routines[SIDE_COUNT]);
};

static void take_step(struct link *link, const struct step *step)
{
	CLEANUP(arena_free) struct arena scratch = {0};
	struct key_lists lists;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		lists.counts[side] = (uint32_t)link->modules[side]->function_count;
		uint64_t *keys = ARENA_NEW(&scratch, uint64_t, lists.counts[side]);
		for (uint32_t i = 0; i < lists.counts[side]; i++)
			if (link->outlines[side].routines[i].partner == NO_INDEX)
				keys[i] = step->key(link, side, &link->outlines[side].routines[i]);
		lists.keys[side] = keys;
	}
	AUTO_FREE uint32_t *partners = match_keys(&lists, step->repeats);
	for (uint32_t i = 0; i < lists.counts[SIDE_OLD]; i++) {
		if (partners[i] == NO_INDEX)
			continue;
		struct routine *const routines[] = {
			&link->outlines[SIDE_OLD].routines[i],
			&link->outlines[SIDE_NEW].routines[partners[i]]};
		if (!step->confirm || step->confirm(link, routines)) {
			routines[SIDE_OLD]->partner = partners[i];
			routines[SIDE_NEW]->partner = i;
		}
	}
}

static uint64_t address_key(const struct link *link, enum side side, const struct routine *routine)
{
	(void)link;
	(void)side;
	return hash_mix(routine->function->address, (uint64_t)routine->function->size << 40);
}

/* Names the source function and its partner alike; 1 for code without lines, 0 with no partner. */
static uint64_t scope_key(const struct link *link, enum side side, const struct routine *routine)
{
	if (routine->scope == NO_INDEX)
		return 1;
	uint32_t partner = link->outlines[side].scopes.items[routine->scope].partner;
	return partner == NO_INDEX ? 0
				   : 2 + (uint64_t)(side == SIDE_OLD ? routine->scope : partner);
}

static uint64_t symbol_key(const struct link *link, enum side side, const struct routine *routine)
{
	uint64_t scope = scope_key(link, side, routine);
	const char *symbol = routine->function->symbol;
	return scope && symbol ? hash_mix(hash_text(symbol), scope) : 0;
}

/* Tells apart static functions of one name. */
static uint64_t symbol_and_layout_key(const struct link *link, enum side side,
				      const struct routine *routine)
{
	uint64_t key = routine->row_lines ? 0 : symbol_key(link, side, routine);
	return key ? hash_mix(key, layout_hash(routine->function)) : 0;
}

static uint64_t clone_key(const struct link *link, enum side side, const struct routine *routine)
{
	const struct function *function = routine->function;
	uint64_t key = scope_key(link, side, routine);
	if (!routine->row_lines)
		key = function->symbol && !function->is_plt ? name_hash(function->symbol) : 0;
	return key ? hash_mix(key, (uint64_t)function_is_cold_part(function) << 40) : 0;
}

static bool may_be_renamed(const struct link *link, enum side side, const struct routine *routine)
{
	const struct function *function = routine->function;
	if (routine->row_lines || function->is_plt || function->size < FEWEST_BYTES_TO_RENAME)
		return false;
	return !function->symbol ||
	       !outline_knows(&link->outlines[other_side(side)], name_hash(function->symbol));
}

/* A hash of the calls to names that both sides know, and how many there are. */
static uint64_t callees_hash(const struct link *link, enum side side,
			     const struct function *function, size_t *count)
{
	uint64_t hash = 0;
	*count = 0;
	for (size_t i = 0; i < function->block_count; i++) {
		const struct code_block *block = &function->blocks[i];
		uint64_t name =
			block->kind == BRANCH_CALL && block->callee ? name_hash(block->callee) : 0;
		if (name && outline_knows(&link->outlines[other_side(side)], name)) {
			hash += name;
			++*count;
		}
	}
	return hash;
}

static uint64_t lost_layout_key(const struct link *link, enum side side,
				const struct routine *routine)
{
	if (!may_be_renamed(link, side, routine))
		return 0;
	size_t count;
	return hash_mix(layout_hash(routine->function),
			callees_hash(link, side, routine->function, &count));
}

static uint64_t nameless_callees_key(const struct link *link, enum side side,
				     const struct routine *routine)
{
	size_t count;
	if (routine->function->symbol)
		return 0;
	uint64_t hash = callees_hash(link, side, routine->function, &count);
	return count >= FEWEST_CALLEES_TO_TELL ? hash : 0;
}

static bool looks_alike(struct link *link, struct routine *const routines[SIDE_COUNT])
{
	AUTO_FREE uint32_t *old = xcalloc(routines[SIDE_OLD]->function->block_count, sizeof *old);
	AUTO_FREE uint32_t *new = xcalloc(routines[SIDE_NEW]->function->block_count, sizeof *new);
	return match_blocks(link, routines, (uint32_t *const[]){old, new}) >= IN_DOUBTFUL_MODULE;
}

static bool name_is_proof(struct link *link, struct routine *const routines[SIDE_COUNT])
{
	const struct function *function = routines[SIDE_OLD]->function;
	return link->related || routines[SIDE_OLD]->row_lines || function->is_plt ||
	       !function->code || looks_alike(link, routines);
}

/* A sibling that differs in a constant has the same shape, so a new name needs the same bytes. */
static bool code_is_equal(struct link *link, struct routine *const routines[SIDE_COUNT])
{
	const struct function *old = routines[SIDE_OLD]->function,
			      *new = routines[SIDE_NEW]->function;
	if (old->size != new->size || old->block_count != new->block_count ||
	    !operations_are_equal(link, old, new))
		return false;
	return (link->related && !old->symbol && !new->symbol) ||
	       constants_are_equal(link, old, new);
}

/* Two unrelated programs call the same libraries through stubs of the same names. */
static void unpair_lone_stubs(struct link *link)
{
	struct outline *old = &link->outlines[SIDE_OLD];
	vec_for_each(scope, &old->scopes)
		if (scope->partner != NO_INDEX)
			return;
	for (size_t i = 0; i < old->module->function_count; i++)
		if (old->routines[i].partner != NO_INDEX && !old->routines[i].function->is_plt)
			return;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		for (size_t i = 0; i < link->modules[side]->function_count; i++)
			link->outlines[side].routines[i].partner = NO_INDEX;
}

void map_routines(struct link *link)
{
	static const struct step same_build = {address_key, REPEATS_SKIPPED, NULL};
	static const struct step steps[] = {
		{symbol_key, REPEATS_SKIPPED, name_is_proof},
		{symbol_and_layout_key, REPEATS_IN_ORDER, name_is_proof},
		{symbol_key, REPEATS_IN_ORDER, looks_alike},
		{clone_key, REPEATS_SKIPPED, name_is_proof},
		{lost_layout_key, REPEATS_IN_ORDER, code_is_equal},
		{nameless_callees_key, REPEATS_SKIPPED, looks_alike},
	};
	if (link->identical) {
		take_step(link, &same_build);
		return;
	}
	for (size_t i = 0; i < ARRAY_COUNT(steps); i++)
		take_step(link, &steps[i]);
	if (!link->related)
		unpair_lone_stubs(link);
}
