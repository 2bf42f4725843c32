/* Sets of encoded functions, and their packs. */
#include "store/codec/pack.h"

#include "base/hash.h"
#include "store/codec/fields.h"

/* Large beside a page and lz4's window, and small enough for freed pages to hold one. */
enum { PACK_BYTES = 256 * 1024 };

bool function_set_borrow(struct function_set *set, const struct packed_function *function)
{
	uint32_t fresh = (uint32_t)set->functions.count;
	if (map_get_or_put(&set->indices, function->hash, fresh) != fresh)
		return false;
	vec_push(&set->functions, *function);
	return true;
}

void function_set_add(struct function_set *set, const struct packed_function *function)
{
	if (function_set_borrow(set, function))
		set->functions.items[set->functions.count - 1].payload =
			arena_copy(&set->arena, function->payload, function->size, 1);
}

const struct packed_function *function_set_find(const struct function_set *set, uint64_t hash)
{
	uint32_t index = map_get(&set->indices, hash);
	return index == NO_INDEX ? NULL : &set->functions.items[index];
}

void function_set_free(struct function_set *set)
{
	vec_free(&set->functions);
	map_free(&set->indices);
	arena_free(&set->arena);
}

void pack_encode(const struct function_set *set, size_t *next, struct buffer *payload)
{
	for (payload->size = 0; *next < set->functions.count && payload->size < PACK_BYTES;) {
		const struct packed_function *function = &set->functions.items[(*next)++];
		buffer_add_varint(payload, function->size);
		buffer_add(payload, function->payload, function->size);
	}
}

bool pack_decode(const struct buffer *payload, struct function_set *set)
{
	for (struct cursor cur = cursor_over(payload->data, payload->size); cur.left;) {
		struct cursor body = get_section(&cur);
		if (body.overrun)
			return false;
		function_set_add(set, &(struct packed_function){hash_bytes(body.pos, body.left),
								(const char *)body.pos, body.left});
	}
	return true;
}
