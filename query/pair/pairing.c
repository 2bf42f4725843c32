/* Pairs chains by id, blocks by their sites and functions by name. */
#include "query/pairing.h"

#include <string.h>

#include "base/hash.h"

struct pairing {
	const struct view *views[SIDE_COUNT];
	struct pair_rows *chains, *blocks, *functions;
	struct arena arena;
};

const char *pair_status_name(enum pair_status status)
{
	static const char *const names[] = {"same", "moved", "changed", "old_only", "new_only"};
	return names[status];
}

struct error *pairing_create(const struct view *old, const struct view *new,
			     const struct pairing_options *options, struct warnings *warnings,
			     struct pairing **ret)
{
	(void)options;
	(void)warnings;
	*ret = xcalloc(1, sizeof **ret);
	(*ret)->views[SIDE_OLD] = old;
	(*ret)->views[SIDE_NEW] = new;
	return NULL;
}

void pairing_destroy(struct pairing *pairing)
{
	if (pairing)
		arena_free(&pairing->arena);
	free(pairing);
}

static struct pair_rows *pair_by_key(struct pairing *pairing, size_t old_count, size_t new_count,
				     uint64_t (*key_of)(const struct view *, size_t))
{
	struct arena *arena = &pairing->arena;
	const size_t counts[SIDE_COUNT] = {old_count, new_count};
	struct pair_rows *result = ARENA_NEW(arena, struct pair_rows, 1);
	struct pair_row *rows = ARENA_NEW(arena, struct pair_row, old_count + new_count);
	CLEANUP(map_free) struct map row_of_key = {0};
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		uint32_t *row_of = ARENA_NEW(arena, uint32_t, counts[side]);
		for (uint32_t i = 0; i < counts[side]; i++) {
			uint64_t key = key_of(pairing->views[side], i);
			uint32_t row = map_get_or_put(&row_of_key, key, (uint32_t)result->count);
			if (row == result->count || rows[row].member_count[side]) {
				row = (uint32_t)result->count++;
				rows[row].status = side == SIDE_OLD ? PAIR_OLD_ONLY : PAIR_NEW_ONLY;
			} else {
				rows[row].status = PAIR_SAME;
			}
			rows[row].members[side] = arena_copy(arena, &i, 1, sizeof i);
			rows[row].member_count[side] = 1;
			row_of[i] = row;
		}
		result->row_of[side] = row_of;
	}
	result->rows = rows;
	return result;
}

static uint64_t chain_key(const struct view *view, size_t index)
{
	return view->chains[index].id;
}

static uint64_t site_key(const struct view_block *block, const struct function *function,
			 const struct frame *frame, uint64_t address)
{
	if (!function || !function->symbol)
		return hash_mix(block->module->key, address);
	uint64_t key = hash_text(function->symbol);
	if (!frame)
		return hash_mix(key, address - function->address);
	for (; frame; frame = frame->caller)
		key = hash_mix(hash_mix(key, hash_text(frame->name)),
			       frame->line - frame->first_line);
	return key;
}

static uint64_t block_key(const struct view *view, size_t index)
{
	const struct view_block *block = &view->blocks[index];
	return hash_mix(
		site_key(block, block->function, block->start_site, block->range.start.address),
		site_key(block, block->end_function, block->end_site, block->range.end) + 1);
}

static uint64_t function_key(const struct view *view, size_t index)
{
	const struct view_function *function = &view->functions[index];
	return hash_mix(hash_text(function->dso),
			function->symbol ? hash_text(function->symbol) + 1 : 0);
}

const struct pair_rows *pairing_chains(struct pairing *pairing)
{
	if (!pairing->chains)
		pairing->chains = pair_by_key(pairing, pairing->views[SIDE_OLD]->chain_count,
					      pairing->views[SIDE_NEW]->chain_count, chain_key);
	return pairing->chains;
}

const struct pair_rows *pairing_blocks(struct pairing *pairing)
{
	if (!pairing->blocks)
		pairing->blocks = pair_by_key(pairing, pairing->views[SIDE_OLD]->block_count,
					      pairing->views[SIDE_NEW]->block_count, block_key);
	return pairing->blocks;
}

const struct pair_rows *pairing_functions(struct pairing *pairing)
{
	if (!pairing->functions)
		pairing->functions =
			pair_by_key(pairing, pairing->views[SIDE_OLD]->function_count,
				    pairing->views[SIDE_NEW]->function_count, function_key);
	return pairing->functions;
}

const struct edit_marks *pairing_marks(struct pairing *pairing, enum side side)
{
	(void)pairing;
	(void)side;
	return NULL;
}
