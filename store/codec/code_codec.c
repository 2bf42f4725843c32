/* Encodes and decodes functions. */
#include "store/codec/code_codec.h"

#include "base/hash.h"
#include "model/invariants.h"
#include "store/codec/fields.h"
#include "store/codec/packed_columns.h"

enum { FUNCTION_IS_PLT = 1, FUNCTION_HAS_CODE = 2, FUNCTION_FLAGS_END = 4 };

/* What the frames of one function in one file share. */
enum { SCOPE_NAME, SCOPE_DISPLAY, SCOPE_FILE, SCOPE_FIRST_LINE, SCOPE_COLUMNS };
enum { FRAME_SCOPE, FRAME_LINE, FRAME_CALLER, FRAME_COLUMNS };
enum { DETAIL_DISCRIMINATOR, DETAIL_LINES, DETAIL_CALLER, DETAIL_COLUMNS };
enum { ROW_OFFSET, ROW_SITE, ROW_COLUMNS };
enum {
	BLOCK_SIZE,
	BLOCK_LAST,
	BLOCK_INSTRUCTIONS,
	BLOCK_KIND,
	BLOCK_TARGET_BLOCK,
	BLOCK_TARGET_ADDRESS,
	BLOCK_CALLEE,
	BLOCK_COLUMNS
};

/* What a block's target is. It is stored with the block's kind. */
enum target_form { TARGET_NONE, TARGET_BLOCK, TARGET_ADDRESS, TARGET_FORMS };

/*
 * Numbers the distinct things of one function from 1, in the order of first use; 0 is NULL. Their
 * ids, by content, last across functions, so that each name is hashed once.
 */
struct numbering {
	struct intern contents;
	VEC(uint32_t) numbers; /* by id; 0 if this function has not used it */
	VEC(uint32_t) used;    /* the ids, by number less 1 */
};

/* As numbers in the function. */
struct frame_content {
	uint32_t scope, line, caller;
};

struct function_encoder {
	struct numbering strings, scopes;
	struct map string_ids; /* by address */
	/* This function's frames. Tables for a whole module's would not fit the cache. */
	VEC(struct frame_content) frames;
	struct map frames_by_address, frames_by_content;
	const struct frame *last_frame; /* whose scope was looked up last */
	uint32_t last_scope;
	VEC(uint32_t) last_lines; /* by scope number less 1 */
	VEC(uint32_t) block_at;	  /* by offset; right where a block starts, and stale elsewhere */
	struct packed_writer scope_table, frame_table, packed;
	struct buffer tail;
};

static uint32_t number_of(struct numbering *numbering, uint32_t id)
{
	vec_extend_to(&numbering->numbers, (size_t)id + 1);
	return numbering->numbers.items[id];
}

static uint32_t assign_number(struct numbering *numbering, uint32_t id)
{
	vec_push(&numbering->used, id);
	return numbering->numbers.items[id] = (uint32_t)numbering->used.count;
}

static void numbering_restart(struct numbering *numbering)
{
	vec_for_each(id, &numbering->used)
		numbering->numbers.items[*id] = 0;
	numbering->used.count = 0;
}

static void numbering_free(struct numbering *numbering)
{
	intern_free(&numbering->contents);
	vec_free(&numbering->numbers);
	vec_free(&numbering->used);
}

static const void *content_of(const struct numbering *numbering, uint32_t id)
{
	return numbering->contents.entries.items[id].bytes;
}

struct function_encoder *function_encoder_create(void)
{
	return xcalloc(1, sizeof(struct function_encoder));
}

void function_encoder_destroy(struct function_encoder *encoder)
{
	if (!encoder)
		return;
	numbering_free(&encoder->strings);
	numbering_free(&encoder->scopes);
	vec_free(&encoder->frames);
	map_free(&encoder->string_ids);
	map_free(&encoder->frames_by_address);
	map_free(&encoder->frames_by_content);
	vec_free(&encoder->last_lines);
	vec_free(&encoder->block_at);
	packed_writer_free(&encoder->scope_table);
	packed_writer_free(&encoder->frame_table);
	packed_writer_free(&encoder->packed);
	buffer_free(&encoder->tail);
	free(encoder);
}

static uint32_t string_id(struct function_encoder *encoder, const char *text)
{
	if (!text)
		return NO_INDEX;
	uint32_t id = map_get(&encoder->string_ids, (uintptr_t)text);
	if (id == NO_INDEX) {
		id = intern_add(&encoder->strings.contents, text, strlen(text));
		map_put(&encoder->string_ids, (uintptr_t)text, id);
	}
	return id;
}

static uint32_t scope_id(struct function_encoder *encoder, const struct frame *frame)
{
	const struct frame *last = encoder->last_frame;
	if (last && last->name == frame->name && last->display == frame->display &&
	    last->file == frame->file && last->first_line == frame->first_line)
		return encoder->last_scope;
	uint32_t scope[SCOPE_COLUMNS] = {[SCOPE_FIRST_LINE] = frame->first_line};
	scope[SCOPE_NAME] = string_id(encoder, frame->name);
	scope[SCOPE_DISPLAY] = string_id(encoder, frame->display);
	scope[SCOPE_FILE] = string_id(encoder, frame->file);
	encoder->last_frame = frame;
	return encoder->last_scope = intern_add(&encoder->scopes.contents, scope, sizeof scope);
}

static uint32_t string_number(struct function_encoder *encoder, uint32_t id)
{
	if (id == NO_INDEX)
		return 0;
	uint32_t number = number_of(&encoder->strings, id);
	return number ? number : assign_number(&encoder->strings, id);
}

static uint32_t scope_number(struct function_encoder *encoder, uint32_t id)
{
	uint32_t number = number_of(&encoder->scopes, id);
	if (number)
		return number;
	const uint32_t *scope = content_of(&encoder->scopes, id);
	for (unsigned column = 0; column < SCOPE_FIRST_LINE; column++)
		packed_put(&encoder->scope_table, column, string_number(encoder, scope[column]));
	packed_put(&encoder->scope_table, SCOPE_FIRST_LINE, scope[SCOPE_FIRST_LINE]);
	vec_push(&encoder->last_lines, scope[SCOPE_FIRST_LINE]);
	return assign_number(&encoder->scopes, id);
}

/* Returns the number of a frame with this content, and writes one if it is new. */
static uint32_t add_frame(struct function_encoder *encoder, struct frame_content frame)
{
	uint32_t fresh = (uint32_t)encoder->frames.count + 1;
	for (uint64_t key = hash_mix((uint64_t)frame.scope << 32 | frame.caller, frame.line);;
	     key++) {
		uint32_t number = map_get_or_put(&encoder->frames_by_content, key, fresh);
		if (number == fresh)
			break;
		if (memcmp(&encoder->frames.items[number - 1], &frame, sizeof frame) == 0)
			return number;
	}
	vec_push(&encoder->frames, frame);
	uint32_t *last_line = &encoder->last_lines.items[frame.scope - 1];
	packed_put(&encoder->frame_table, FRAME_SCOPE, frame.scope - 1);
	packed_put_signed(&encoder->frame_table, FRAME_LINE, (uint64_t)frame.line - *last_line);
	packed_put(&encoder->frame_table, FRAME_CALLER, frame.caller ? fresh - frame.caller : 0);
	*last_line = frame.line;
	return fresh;
}

static uint32_t frame_number(struct function_encoder *encoder, const struct frame *frame)
{
	if (!frame)
		return 0;
	uint32_t number = map_get(&encoder->frames_by_address, (uintptr_t)frame);
	if (number != NO_INDEX)
		return number;
	uint32_t caller = frame_number(encoder, frame->caller);
	uint32_t scope = scope_number(encoder, scope_id(encoder, frame));
	number = add_frame(encoder, (struct frame_content){scope, frame->line, caller});
	map_put(&encoder->frames_by_address, (uintptr_t)frame, number);
	return number;
}

static void encode_rows(struct function_encoder *encoder, const struct function *function,
			struct buffer *out)
{
	uint32_t offset = 0, site = 0;
	for (size_t i = 0; i < function->row_count; i++) {
		const struct line_row *row = &function->rows[i];
		uint32_t number = frame_number(encoder, row->site);
		packed_put(&encoder->packed, ROW_OFFSET, row->offset - offset);
		packed_put_signed(&encoder->packed, ROW_SITE, (uint64_t)number - site);
		offset = row->offset;
		site = number;
	}
	packed_write(&encoder->scope_table, encoder->scopes.used.count, SCOPE_COLUMNS, 0, out);
	packed_write(&encoder->frame_table, encoder->frames.count, FRAME_COLUMNS, 0, out);
	packed_write(&encoder->packed, function->row_count, ROW_COLUMNS, 0, out);
}

/* Equal details of one function have one address, so `numbers` goes by that. */
static uint32_t detail_number(struct packed_writer *packed, struct map *numbers,
			      const struct frame_detail *detail)
{
	uint32_t number = detail ? map_get(numbers, (uintptr_t)detail) : 0;
	if (number != NO_INDEX)
		return number;
	uint32_t caller = detail_number(packed, numbers, detail->caller);
	number = (uint32_t)numbers->count + 1;
	map_put(numbers, (uintptr_t)detail, number);
	packed_put(packed, DETAIL_DISCRIMINATOR, detail->discriminator);
	packed_put(packed, DETAIL_LINES, 2 * (uint64_t)detail->first_line + detail->lacks_line);
	packed_put(packed, DETAIL_CALLER, caller ? number - caller : 0);
	return number;
}

static void encode_details(struct function_encoder *encoder, const struct function *function,
			   struct buffer *out)
{
	if (!function->full_symbol && !function->local_number && !function->detail_count)
		return;
	buffer_add_varint(out, string_number(encoder, string_id(encoder, function->full_symbol)));
	buffer_add_varint(out, function->local_number);
	CLEANUP(map_free) struct map numbers = {0};
	uint32_t offset = 0;
	for (size_t i = 0; i < function->detail_count; i++) {
		const struct detail_row *row = &function->details[i];
		uint32_t number = detail_number(&encoder->frame_table, &numbers, row->detail);
		packed_put(&encoder->packed, ROW_OFFSET, row->offset - offset);
		packed_put(&encoder->packed, ROW_SITE, number);
		offset = row->offset;
	}
	packed_write(&encoder->frame_table, numbers.count, DETAIL_COLUMNS, 0, out);
	packed_write(&encoder->packed, function->detail_count, ROW_COLUMNS, 0, out);
}

static enum target_form encode_target(struct function_encoder *encoder,
				      const struct function *function, size_t index)
{
	const struct code_block *block = &function->blocks[index];
	if (!block->target && !block->callee)
		return TARGET_NONE;
	uint64_t offset = block->target - function->address;
	size_t target = offset < function->size ? encoder->block_at.items[offset] : SIZE_MAX;
	if (!block->callee && target < function->block_count &&
	    function->blocks[target].start == offset) {
		packed_put_signed(&encoder->packed, BLOCK_TARGET_BLOCK, (uint64_t)target - index);
		return TARGET_BLOCK;
	}
	packed_put_signed(&encoder->packed, BLOCK_TARGET_ADDRESS, offset);
	packed_put(&encoder->packed, BLOCK_CALLEE,
		   string_number(encoder, string_id(encoder, block->callee)));
	return TARGET_ADDRESS;
}

static void encode_blocks(struct function_encoder *encoder, const struct function *function,
			  struct buffer *out)
{
	struct packed_writer *packed = &encoder->packed;
	vec_extend_to(&encoder->block_at, function->block_count ? function->size : 0);
	for (uint32_t i = 0; i < function->block_count; i++)
		encoder->block_at.items[function->blocks[i].start] = i;
	for (size_t i = 0; i < function->block_count; i++) {
		const struct code_block *block = &function->blocks[i];
		uint32_t end = i + 1 < function->block_count ? block[1].start : function->size;
		packed_put(packed, BLOCK_SIZE, end - block->start);
		packed_put(packed, BLOCK_LAST, end - block->last - 1);
		packed_put(packed, BLOCK_INSTRUCTIONS, block->instructions);
		enum target_form form = encode_target(encoder, function, i);
		packed_put(packed, BLOCK_KIND, block->kind * TARGET_FORMS + form);
	}
	packed_write(packed, function->block_count, BLOCK_COLUMNS, 0, out);
}

void function_encode(struct function_encoder *encoder, const struct function *function,
		     struct buffer *out)
{
	struct buffer *tail = &encoder->tail;
	buffer_add_varint(tail, string_number(encoder, string_id(encoder, function->symbol)));
	buffer_add_varint(tail, string_number(encoder, string_id(encoder, function->display)));
	encode_rows(encoder, function, tail);
	encode_blocks(encoder, function, tail);
	encode_details(encoder, function, tail);

	buffer_add_varint(out, function->address);
	buffer_add_varint(out, function->size);
	buffer_add_varint(out, (function->is_plt ? FUNCTION_IS_PLT : 0U) |
				       (function->code ? FUNCTION_HAS_CODE : 0U));
	if (function->code)
		buffer_add(out, function->code, function->size);
	buffer_add_varint(out, encoder->strings.used.count);
	vec_for_each(id, &encoder->strings.used)
		put_string(out, content_of(&encoder->strings, *id));
	buffer_add(out, tail->data, tail->size);

	tail->size = encoder->last_lines.count = 0;
	numbering_restart(&encoder->strings);
	numbering_restart(&encoder->scopes);
	encoder->frames.count = 0;
	map_clear(&encoder->frames_by_address);
	map_clear(&encoder->frames_by_content);
}

struct function_decoder {
	struct cursor cur;
	struct arena *arena;
	VEC(const char *) strings; /* by number */
	VEC(struct frame) scopes;  /* `line` is that of the scope's latest frame */
	struct frame *frames;
	size_t frame_count;
};

static void function_decoder_free(struct function_decoder *decoder)
{
	vec_free(&decoder->strings);
	vec_free(&decoder->scopes);
}

static const char *string_in(const struct function_decoder *decoder, struct packed_reader *packed,
			     unsigned column)
{
	uint32_t number = packed_below(packed, packed_get(packed, column), decoder->strings.count);
	return decoder->strings.items[number];
}

static bool decode_scopes(struct function_decoder *decoder)
{
	struct packed_reader packed;
	packed_open(&decoder->cur, SCOPE_COLUMNS, &packed);
	vec_extend_to(&decoder->scopes, packed.rows);
	vec_for_each(scope, &decoder->scopes) {
		scope->name = string_in(decoder, &packed, SCOPE_NAME);
		scope->display = string_in(decoder, &packed, SCOPE_DISPLAY);
		scope->file = string_in(decoder, &packed, SCOPE_FILE);
		scope->first_line = packed_u32(&packed, packed_get(&packed, SCOPE_FIRST_LINE));
		scope->line = scope->first_line;
	}
	return !packed.failed;
}

static bool decode_frames(struct function_decoder *decoder)
{
	struct packed_reader packed;
	packed_open(&decoder->cur, FRAME_COLUMNS, &packed);
	decoder->frame_count = packed.rows;
	decoder->frames = ARENA_NEW(decoder->arena, struct frame, packed.rows);
	for (size_t i = 0; i < packed.rows; i++) {
		uint64_t index = packed_get(&packed, FRAME_SCOPE);
		uint64_t back = packed_get(&packed, FRAME_CALLER);
		if (index >= decoder->scopes.count || back > i)
			return false;
		struct frame *scope = &decoder->scopes.items[index];
		scope->line =
			packed_u32(&packed, scope->line + packed_get_signed(&packed, FRAME_LINE));
		decoder->frames[i] = *scope;
		decoder->frames[i].caller = back ? &decoder->frames[i - back] : NULL;
	}
	return !packed.failed;
}

static bool decode_rows(struct function_decoder *decoder, struct function *function)
{
	struct packed_reader packed;
	packed_open(&decoder->cur, ROW_COLUMNS, &packed);
	struct line_row *rows = ARENA_NEW(decoder->arena, struct line_row, packed.rows);
	uint32_t offset = 0, site = 0;
	for (size_t i = 0; i < packed.rows; i++) {
		offset = packed_u32(&packed, offset + packed_get(&packed, ROW_OFFSET));
		site = packed_below(&packed, site + packed_get_signed(&packed, ROW_SITE),
				    decoder->frame_count + 1);
		rows[i] = (struct line_row){offset, site ? &decoder->frames[site - 1] : NULL};
	}
	function->rows = rows;
	function->row_count = packed.rows;
	return !packed.failed;
}

static bool decode_blocks(struct function_decoder *decoder, struct function *function)
{
	struct packed_reader packed;
	packed_open(&decoder->cur, BLOCK_COLUMNS, &packed);
	struct code_block *blocks = ARENA_NEW(decoder->arena, struct code_block, packed.rows);
	uint32_t end = 0;
	for (size_t i = 0; i < packed.rows; i++) {
		blocks[i].start = end;
		end = packed_u32(&packed, end + packed_get(&packed, BLOCK_SIZE));
		blocks[i].last = packed_u32(&packed, end - packed_get(&packed, BLOCK_LAST) - 1);
		blocks[i].instructions =
			packed_u32(&packed, packed_get(&packed, BLOCK_INSTRUCTIONS));
	}
	for (size_t i = 0; i < packed.rows; i++) {
		uint32_t kind = packed_below(&packed, packed_get(&packed, BLOCK_KIND),
					     BRANCH_KIND_COUNT * TARGET_FORMS);
		blocks[i].kind = (enum branch_kind)(kind / TARGET_FORMS);
		if (kind % TARGET_FORMS == TARGET_BLOCK) {
			uint64_t index = i + packed_get_signed(&packed, BLOCK_TARGET_BLOCK);
			blocks[i].target = function->address +
					   blocks[packed_below(&packed, index, packed.rows)].start;
		} else if (kind % TARGET_FORMS == TARGET_ADDRESS) {
			blocks[i].target = function->address +
					   packed_get_signed(&packed, BLOCK_TARGET_ADDRESS);
			blocks[i].callee = string_in(decoder, &packed, BLOCK_CALLEE);
		}
	}
	function->blocks = blocks;
	function->block_count = packed.rows;
	return !packed.failed && (!packed.rows || end == function->size);
}

static bool decode_details(struct function_decoder *decoder, struct function *function)
{
	struct cursor *cur = &decoder->cur;
	if (!cur->left)
		return true;
	function->full_symbol = decoder->strings.items[get_below(cur, decoder->strings.count)];
	function->local_number = get_below(cur, UINT64_MAX);
	struct packed_reader table, packed;
	packed_open(cur, DETAIL_COLUMNS, &table);
	packed_open(cur, ROW_COLUMNS, &packed);
	struct frame_detail *details = ARENA_NEW(decoder->arena, struct frame_detail, table.rows);
	for (size_t i = 0; i < table.rows; i++) {
		uint32_t back = packed_below(&table, packed_get(&table, DETAIL_CALLER), i + 1);
		uint32_t lines = packed_u32(&table, packed_get(&table, DETAIL_LINES));
		details[i] = (struct frame_detail){
			back ? &details[i - back] : NULL,
			packed_u32(&table, packed_get(&table, DETAIL_DISCRIMINATOR)),
			(lines / 2) & 0x7fffffffU, lines % 2 != 0};
	}
	struct detail_row *rows = ARENA_NEW(decoder->arena, struct detail_row, packed.rows);
	uint32_t offset = 0;
	for (size_t i = 0; i < packed.rows; i++) {
		uint32_t number =
			packed_below(&packed, packed_get(&packed, ROW_SITE), table.rows + 1);
		offset = packed_u32(&packed, offset + packed_get(&packed, ROW_OFFSET));
		rows[i] = (struct detail_row){offset, number ? &details[number - 1] : NULL};
	}
	function->details = rows;
	function->detail_count = packed.rows;
	return !cur->overrun && !table.failed && !packed.failed;
}

bool function_decode(const void *payload, size_t size, struct arena *arena, struct intern *names,
		     struct function *ret)
{
	CLEANUP(function_decoder_free)
	struct function_decoder decoder = {cursor_over(payload, size), .arena = arena};
	struct cursor *cur = &decoder.cur;
	*ret = (struct function){.address = cursor_varint(cur)};
	ret->size = get_below(cur, UINT64_MAX);
	uint32_t flags = get_below(cur, FUNCTION_FLAGS_END);
	ret->is_plt = flags & FUNCTION_IS_PLT;
	const void *code = flags & FUNCTION_HAS_CODE ? cursor_take(cur, ret->size, 1) : NULL;
	if (code)
		ret->code = arena_copy(arena, code, ret->size, 1);
	vec_push(&decoder.strings, NULL);
	for (uint32_t count = get_count(cur, 1); count; count--)
		vec_push(&decoder.strings, intern_text(names, cursor_string(cur)));
	ret->symbol = decoder.strings.items[get_below(cur, decoder.strings.count)];
	ret->display = decoder.strings.items[get_below(cur, decoder.strings.count)];
	return decode_scopes(&decoder) && decode_frames(&decoder) && decode_rows(&decoder, ret) &&
	       decode_blocks(&decoder, ret) && decode_details(&decoder, ret) && !function_flaw(ret);
}
