/* Encodes and decodes source files and manifests. */
#include <string.h>

#include "store/codec/code_codec.h"
#include "store/codec/fields.h"

enum { SOURCE_HASHES = 0, SOURCE_TEXT = 1, SOURCE_FORMS };

void source_encode(const struct source_file *source, struct buffer *out)
{
	buffer_add_varint(out, source->text ? SOURCE_TEXT : SOURCE_HASHES);
	if (source->text) {
		buffer_add_varint(out, source->text_size);
		buffer_add(out, source->text, source->text_size);
	} else {
		buffer_add_varint(out, source->line_count);
		buffer_add(out, source->line_hashes, source->line_count * sizeof(uint32_t));
	}
}

bool source_decode(const struct buffer *payload, struct arena *arena, struct source_file *ret)
{
	struct cursor cur = cursor_over(payload->data, payload->size);
	bool has_text = get_below(&cur, SOURCE_FORMS) == SOURCE_TEXT;
	uint32_t count = get_count(&cur, 1);
	const void *items = cursor_take(&cur, count, has_text ? 1 : sizeof(uint32_t));
	if (!items)
		return false;
	if (has_text)
		source_file_init(arena, NULL, items, count, true, ret);
	else
		*ret = (struct source_file){
			.line_hashes = arena_copy(arena, items, count, sizeof(uint32_t)),
			.line_count = count,
		};
	return true;
}

void manifest_encode(const struct module_listing *listings, size_t count, struct buffer *out)
{
	CLEANUP(buffer_free) struct buffer body = {0};
	buffer_add_varint(out, count);
	for (size_t m = 0; m < count; m++) {
		const struct module_listing *listing = &listings[m];
		buffer_add_varint(&body, listing->function_count);
		buffer_add(&body, listing->functions, listing->function_count * sizeof(uint64_t));
		buffer_add_varint(&body, listing->source_count);
		for (size_t i = 0; i < listing->source_count; i++) {
			put_string(&body, listing->sources[i].path);
			buffer_add_u64(&body, listing->sources[i].hash);
		}
		put_section(out, &body);
	}
}

static bool decode_listing(struct cursor cur, struct arena *arena, struct module_listing *ret)
{
	ret->function_count = get_count(&cur, sizeof(uint64_t));
	const void *hashes = cursor_take(&cur, ret->function_count, sizeof(uint64_t));
	if (!hashes)
		return false;
	ret->functions = arena_copy(arena, hashes, ret->function_count, sizeof(uint64_t));
	ret->source_count = get_count(&cur, 1 + sizeof(uint64_t));
	struct listed_source *sources = ARENA_NEW(arena, struct listed_source, ret->source_count);
	for (size_t i = 0; i < ret->source_count; i++) {
		sources[i].path = arena_strdup(arena, cursor_string(&cur));
		sources[i].hash = cursor_u64(&cur);
	}
	ret->sources = sources;
	return !cur.overrun;
}

bool manifest_decode(const struct buffer *payload, size_t count, struct arena *arena,
		     const struct module_listing **ret)
{
	struct cursor cur = cursor_over(payload->data, payload->size);
	if (get_count(&cur, 1) != count || cur.overrun)
		return false;
	struct module_listing *listings = ARENA_NEW(arena, struct module_listing, count);
	for (size_t m = 0; m < count; m++)
		if (!decode_listing(get_section(&cur), arena, &listings[m]))
			return false;
	*ret = listings;
	return true;
}
