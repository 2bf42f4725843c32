/* The basic blocks of a function that may have a hot and a cold part. */
#include "ingest/resolve/function_blocks.h"

typedef VEC(uint32_t) offset_vec;

struct code symbol_code(const struct binary *binary, const struct symbol *symbol)
{
	struct code all = binary_code(binary, symbol->address);
	uint64_t offset = symbol->address - all.address;
	if (offset >= all.size || symbol->size > all.size - offset)
		return (struct code){0};
	return (struct code){all.bytes + offset, symbol->size, symbol->address};
}

static bool jumps_into(const struct basic_block *block, const struct symbol *symbol)
{
	return (block->kind == BRANCH_COND || block->kind == BRANCH_JUMP) &&
	       block->target - symbol->address < symbol->size;
}

/* f for f.cold, and for f the first cold part that it jumps to; NULL if it has none. */
static const struct symbol *other_part(const struct binary *binary, const struct symbol *symbol,
				       const basic_block_vec *blocks)
{
	if (symbol->owner != symbol->address)
		return binary_symbol_at(binary, symbol->owner);
	vec_for_each(block, blocks) {
		if ((block->kind != BRANCH_COND && block->kind != BRANCH_JUMP) ||
		    jumps_into(block, symbol))
			continue;
		const struct symbol *target = binary_symbol_at(binary, block->target);
		if (target && target->owner == symbol->address)
			return target;
	}
	return NULL;
}

/* Moves the instructions before offset `entry` out of `*block`. False if none starts there. */
static bool split_block(struct disasm *decoder, const struct code *code, uint32_t entry,
			struct basic_block *block, struct basic_block *head)
{
	*head = (struct basic_block){.start = block->start};
	uint32_t at = block->start;
	for (struct instruction instruction; at < entry; at += instruction.size) {
		if (!disasm_decode(decoder, code, code->address + at, &instruction))
			return false;
		head->last = at;
		head->instructions++;
	}
	if (at != entry || !head->instructions || head->instructions >= block->instructions)
		return false;
	block->start = entry;
	block->instructions -= head->instructions;
	return true;
}

static void split_blocks(struct disasm *decoder, const struct code *code, const offset_vec *entries,
			 basic_block_vec *blocks)
{
	AUTO_FREE basic_block_vec whole = *blocks;
	*blocks = (basic_block_vec){0};
	size_t next = 0;
	vec_for_each(block, &whole) {
		for (; next < entries->count && entries->items[next] <= block->last; next++) {
			struct basic_block head;
			if (split_block(decoder, code, entries->items[next], block, &head))
				vec_push(blocks, head);
		}
		vec_push(blocks, *block);
	}
}

void symbol_blocks(struct disasm *decoder, const struct binary *binary, const struct symbol *symbol,
		   basic_block_vec *blocks)
{
	struct code code = symbol_code(binary, symbol);
	disasm_blocks(decoder, &code, blocks);
	const struct symbol *other = other_part(binary, symbol, blocks);
	struct code other_code = other ? symbol_code(binary, other) : (struct code){0};
	if (!other_code.size)
		return;

	AUTO_FREE basic_block_vec other_blocks = {0};
	AUTO_FREE offset_vec entries = {0};
	disasm_blocks(decoder, &other_code, &other_blocks);
	vec_for_each(block, &other_blocks)
		if (jumps_into(block, symbol))
			vec_push(&entries, (uint32_t)(block->target - symbol->address));
	vec_sort(&entries, compare_u32);
	split_blocks(decoder, &code, &entries, blocks);
}
