/* Blocks that are unique in both functions match first; their neighbours follow along the edges. */
#include "query/pair/shapes.h"

#include <string.h>

#include "base/hash.h"
#include "disasm/effects.h"

enum { FEWEST_INSTRUCTIONS_TO_ANCHOR = 3, JUMP_LIMIT = 4 };

/* NULL unless both modules are of one instruction set that can be decoded. */
static struct disasm *decoder_of(struct module_pair *pair)
{
	enum isa isa = pair->modules[SIDE_OLD]->isa;
	return isa == pair->modules[SIDE_NEW]->isa ? decoders_get(pair->decoders, isa) : NULL;
}

static struct code code_of(const struct function *function)
{
	return (struct code){function->code, function->size, function->address};
}

uint64_t shape_between(struct module_pair *pair, const struct function *function, uint64_t start,
		       uint64_t last)
{
	if (!function->code || !decoder_of(pair))
		return 0;
	struct code code = code_of(function);
	return disasm_shape(decoder_of(pair), &code, start, last);
}

uint64_t block_shape(struct module_pair *pair, struct compiled_function *compiled, size_t index)
{
	const struct function *function = compiled->function;
	if (!compiled->shapes)
		compiled->shapes = ARENA_NEW(&pair->arena, uint64_t, function->block_count);
	const struct code_block *block = &function->blocks[index];
	bool jumps = block->kind == BRANCH_COND || block->kind == BRANCH_JUMP;
	if (!compiled->shapes[index] && !(jumps && block->last == block->start))
		compiled->shapes[index] =
			shape_between(pair, function, function->address + block->start,
				      function->address + block->last - jumps);
	return compiled->shapes[index];
}

/* The block that a block's direct jump goes to, or NO_INDEX if there is none in the function. */
static uint32_t block_target(const struct function *function, size_t index)
{
	const struct code_block *block = &function->blocks[index];
	if (block->kind != BRANCH_COND && block->kind != BRANCH_JUMP)
		return NO_INDEX;
	size_t target = function_block_index(function, block->target);
	return target < function->block_count ? (uint32_t)target : NO_INDEX;
}

unsigned block_condition(enum isa isa, const struct function *function, size_t index)
{
	const struct code_block *block = &function->blocks[index];
	if (block->kind != BRANCH_COND || !function->code || block->last >= function->size)
		return NO_CONDITION;
	return disasm_condition(isa, function->code + block->last, function->size - block->last);
}

uint64_t layout_hash(const struct function *function)
{
	uint64_t hash = function->size;
	for (size_t i = 0; i < function->block_count; i++) {
		const struct code_block *block = &function->blocks[i];
		uint64_t target = block->target - function->address;
		hash = hash_mix(hash, (uint64_t)block->last << 32 | block->instructions << 4 |
					      block->kind);
		hash = hash_mix(hash, target < function->size ? target : UINT64_MAX);
	}
	return hash;
}

static bool block_bytes_are_equal(const struct function *before, const struct function *after,
				  size_t index)
{
	const struct code_block *block = &before->blocks[index];
	uint32_t end = index + 1 < before->block_count ? block[1].start : before->size;
	return memcmp(before->code + block->start, after->code + block->start,
		      end - block->start) == 0;
}

bool operations_are_equal(struct module_pair *pair, const struct function *before,
			  const struct function *after)
{
	if (!before->code || !after->code)
		return !before->code && !after->code;
	for (size_t i = 0; i < before->block_count; i++) {
		const struct code_block *block = &before->blocks[i];
		if (!block_bytes_are_equal(before, after, i) &&
		    shape_between(pair, before, before->address + block->start,
				  before->address + block->last) !=
			    shape_between(pair, after, after->address + block->start,
					  after->address + block->last))
			return false;
	}
	return true;
}

void decode_effects(struct module_pair *pair, struct compiled_function *compiled)
{
	if (compiled->effects || !compiled->function->code || !decoder_of(pair))
		return;
	const struct code code = code_of(compiled->function);
	AUTO_FREE instruction_effect_vec effects = {0};
	disasm_effects(decoder_of(pair), &code, &effects);
	compiled->effects = ARENA_COPY_VEC(&pair->arena, &effects);
	compiled->effect_count = (uint32_t)effects.count;
}

static uint64_t hash_effects(struct disasm *disasm, const struct function *function)
{
	const struct code code = code_of(function);
	AUTO_FREE instruction_effect_vec effects = {0};
	disasm_effects(disasm, &code, &effects);
	uint64_t hash = 0;
	vec_for_each(effect, &effects)
		hash = hash_mix(hash, effect->hash);
	return hash;
}

bool constants_are_equal(struct module_pair *pair, const struct function *before,
			 const struct function *after)
{
	struct disasm *disasm = decoder_of(pair);
	return before->code && after->code && disasm &&
	       hash_effects(disasm, before) == hash_effects(disasm, after);
}

struct block_match {
	struct module_pair *pair;
	struct compiled_function *const *compiled_functions;
	uint32_t *const *partners;
	uint32_t *predecessors[SIDE_COUNT]; /* the only one, else NO_INDEX */
	VEC(uint32_t) pending;		    /* old blocks whose neighbours are still to be tried */
};

static const struct code_block *block_at(const struct block_match *match, enum side side,
					 uint32_t index)
{
	return &match->compiled_functions[side]->function->blocks[index];
}

/* Whether a block falls into the next or jumps to it is a matter of layout. */
static enum branch_kind block_role(const struct code_block *block)
{
	return block->kind == BRANCH_JUMP ? BRANCH_NONE : block->kind;
}

static uint64_t callee_key(const struct block_match *match, enum side side, uint32_t index)
{
	const struct code_block *block = block_at(match, side, index);
	if (block->kind != BRANCH_CALL || !block->callee)
		return 0;
	uint64_t hash = name_hash(block->callee);
	return source_index_knows(&match->pair->indexes[other_side(side)], hash) ? hash : 0;
}

static uint64_t block_key(const struct block_match *match, enum side side, uint32_t index)
{
	return hash_mix(block_shape(match->pair, match->compiled_functions[side], index) +
				callee_key(match, side, index),
			block_role(block_at(match, side, index)));
}

static uint64_t anchor_key(const struct block_match *match, enum side side, uint32_t index)
{
	return block_at(match, side, index)->instructions >= FEWEST_INSTRUCTIONS_TO_ANCHOR
		       ? block_key(match, side, index)
		       : 0;
}

static void join_blocks(struct block_match *match, uint32_t before, uint32_t after)
{
	match->partners[SIDE_OLD][before] = after;
	match->partners[SIDE_NEW][after] = before;
	vec_push(&match->pending, before);
}

/* 2 for blocks of one shape, 1 for those that could be edits of each other, else 0. */
static int block_affinity(const struct block_match *match, uint32_t before, uint32_t after)
{
	if (before == NO_INDEX || after == NO_INDEX)
		return 0;
	if (match->partners[SIDE_OLD][before] != NO_INDEX ||
	    match->partners[SIDE_NEW][after] != NO_INDEX)
		return match->partners[SIDE_OLD][before] == after ? 3 : 0;
	if (block_key(match, SIDE_OLD, before) == block_key(match, SIDE_NEW, after))
		return 2;
	return block_role(block_at(match, SIDE_OLD, before)) ==
		       block_role(block_at(match, SIDE_NEW, after)) &&
	       callee_key(match, SIDE_OLD, before) == callee_key(match, SIDE_NEW, after);
}

/* Passes over blocks that only jump. */
static uint32_t skip_jumps(const struct function *function, uint32_t index)
{
	for (int i = 0; i < JUMP_LIMIT && index < function->block_count; i++) {
		const struct code_block *block = &function->blocks[index];
		if (block->kind != BRANCH_JUMP || block->last != block->start)
			break;
		index = block_target(function, index);
	}
	return index < function->block_count ? index : NO_INDEX;
}

/* The second is NO_INDEX but for a conditional branch. */
static void find_successors(const struct function *function, uint32_t index, uint32_t ret[2])
{
	enum branch_kind kind = function->blocks[index].kind;
	bool leaves =
		kind == BRANCH_RETURN || kind == BRANCH_INDIRECT_JUMP || kind == BRANCH_INTERRUPT;
	uint32_t next = kind == BRANCH_JUMP ? block_target(function, index) : index + 1;
	ret[0] = leaves ? NO_INDEX : skip_jumps(function, next);
	ret[1] = kind == BRANCH_COND ? skip_jumps(function, block_target(function, index))
				     : NO_INDEX;
}

static uint32_t *find_predecessors(const struct function *function)
{
	uint32_t *predecessors = xcalloc(function->block_count, sizeof *predecessors);
	AUTO_FREE bool *seen = xcalloc(function->block_count, sizeof *seen);
	memset(predecessors, 0xff, function->block_count * sizeof *predecessors);
	for (uint32_t i = 0; i < function->block_count; i++) {
		uint32_t successors[2];
		find_successors(function, i, successors);
		for (size_t k = 0; k < 2 && skip_jumps(function, i) == i; k++) {
			if (successors[k] == NO_INDEX)
				continue;
			predecessors[successors[k]] = seen[successors[k]] ? NO_INDEX : i;
			seen[successors[k]] = true;
		}
	}
	return predecessors;
}

static void try_blocks(struct block_match *match, uint32_t before, uint32_t after, int least)
{
	if (block_affinity(match, before, after) >= least &&
	    match->partners[SIDE_OLD][before] == NO_INDEX)
		join_blocks(match, before, after);
}

/* Above 0 if two blocks end in opposite tests, and below if in the same. */
static int inversion_evidence(const struct block_match *match, uint32_t before, uint32_t after)
{
	enum isa isa = match->pair->modules[SIDE_OLD]->isa;
	unsigned a = block_condition(isa, match->compiled_functions[SIDE_OLD]->function, before);
	unsigned b = block_condition(isa, match->compiled_functions[SIDE_NEW]->function, after);
	if (a == NO_CONDITION || (a ^ b) > 1)
		return 0;
	return a == b ? -2 : 2;
}

/* Matches the neighbours, of at least that affinity, of the pending blocks from `first` on. */
static void spread(struct block_match *match, size_t first, int least)
{
	for (size_t i = first; i < match->pending.count; i++) {
		uint32_t before = match->pending.items[i],
			 after = match->partners[SIDE_OLD][before];
		uint32_t a[2], b[2];
		find_successors(match->compiled_functions[SIDE_OLD]->function, before, a);
		find_successors(match->compiled_functions[SIDE_NEW]->function, after, b);
		int straight =
			block_affinity(match, a[0], b[0]) + block_affinity(match, a[1], b[1]);
		int crossed = block_affinity(match, a[0], b[1]) + block_affinity(match, a[1], b[0]);
		bool inverted = crossed - straight + inversion_evidence(match, before, after) > 0;
		try_blocks(match, a[0], b[inverted], least);
		try_blocks(match, a[1], b[!inverted], least);
		try_blocks(match, match->predecessors[SIDE_OLD][before],
			   match->predecessors[SIDE_NEW][after], least);
	}
}

static void match_unique(struct block_match *match,
			 uint64_t (*key_of)(const struct block_match *, enum side, uint32_t),
			 enum repeated_keys repeats)
{
	struct key_lists lists;
	uint64_t *keys[SIDE_COUNT];
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		lists.counts[side] =
			(uint32_t)match->compiled_functions[side]->function->block_count;
		lists.keys[side] = keys[side] = xcalloc(lists.counts[side], sizeof(uint64_t));
		for (uint32_t i = 0; i < lists.counts[side]; i++)
			if (match->partners[side][i] == NO_INDEX)
				keys[side][i] = key_of(match, side, i);
	}
	AUTO_FREE uint32_t *found = match_keys(&lists, repeats);
	size_t first = match->pending.count;
	for (uint32_t i = 0; i < lists.counts[SIDE_OLD]; i++)
		if (found[i] != NO_INDEX)
			join_blocks(match, i, found[i]);
	spread(match, first, 2);
	free(keys[SIDE_OLD]);
	free(keys[SIDE_NEW]);
}

static double matched_share(const struct block_match *match)
{
	double matched = 0, total = 0;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		for (uint32_t i = 0; i < match->compiled_functions[side]->function->block_count;
		     i++) {
			uint32_t partner = match->partners[side][i];
			uint32_t instructions = block_at(match, side, i)->instructions;
			total += instructions;
			if (partner != NO_INDEX &&
			    block_key(match, side, i) ==
				    block_key(match, other_side(side), partner))
				matched += instructions;
		}
	}
	return total > 0 ? matched / total : 0;
}

double match_blocks(struct module_pair *pair,
		    struct compiled_function *const compiled_functions[SIDE_COUNT],
		    uint32_t *const partners[SIDE_COUNT])
{
	struct block_match match = {
		.pair = pair, .compiled_functions = compiled_functions, .partners = partners};
	for (enum side side = 0; side < SIDE_COUNT; side++)
		memset(partners[side], 0xff,
		       compiled_functions[side]->function->block_count * sizeof(uint32_t));
	if (!compiled_functions[SIDE_OLD]->function->block_count ||
	    !compiled_functions[SIDE_NEW]->function->block_count)
		return 0;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		match.predecessors[side] = find_predecessors(compiled_functions[side]->function);
	match_unique(&match, anchor_key, REPEATS_SKIPPED);
	match_unique(&match, callee_key, REPEATS_SKIPPED);
	if (!function_is_piece(compiled_functions[SIDE_OLD]->function))
		try_blocks(&match, 0, 0, 1);
	spread(&match, 0, 2);
	match_unique(&match, anchor_key, REPEATS_SKIPPED);
	spread(&match, 0, 1);
	match_unique(&match, anchor_key, REPEATS_IN_ORDER);
	free(match.predecessors[SIDE_OLD]);
	free(match.predecessors[SIDE_NEW]);
	vec_free(&match.pending);
	return matched_share(&match);
}
