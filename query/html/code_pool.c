/* The texts and listings of a page, each stored once. */
#include "query/html/code_pool.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "query/view/site.h"

enum row_kind { ROW_SOURCE, ROW_PLAIN, ROW_NOT_TAKEN, ROW_TAKEN };

void code_pool_text_json(struct code_pool *pool, struct json *json, const char *text)
{
	if (!text) {
		json_null(json, NULL);
		return;
	}
	CLEANUP(arena_free) struct arena arena = {0};
	text = page_text(&arena, text);
	json_count(json, NULL, intern_add(&pool->texts, text, strlen(text)));
}

/* Appends `text` with ".." for the displacement of an operand like "0x2ed1(%rip)". */
static void add_without_displacement(struct buffer *kept, const char *text)
{
	const char *end = strstr(text, "(%rip)"), *start = end;
	while (end && start > text && strchr("-x0123456789abcdef", start[-1]))
		start--;
	if (end)
		buffer_printf(kept, "%.*s..%s", (int)(start - text), text, end);
	else
		buffer_add_text(kept, text);
}

/* [kind, text, size], and then the distance to the target of a jump that names no symbol. */
static void instruction_json(struct code_pool *pool, struct json *json, enum row_kind kind,
			     const struct listed_instruction *instruction)
{
	CLEANUP(buffer_free) struct buffer kept = {0};
	const char *text = instruction->text ? instruction->text : "(cannot be decoded)";
	AUTO_FREE char *address = xasprintf("0x%" PRIx64, instruction->target);
	const char *target = instruction->target ? strstr(text, address) : NULL;
	if (target) {
		buffer_add(&kept, text, (size_t)(target - text));
		kept.size -= kept.size && kept.data[kept.size - 1] == '#';
		buffer_add_text(&kept, instruction->callee ? instruction->callee : "");
	} else {
		add_without_displacement(&kept, text);
	}
	json_open_array(json, NULL);
	json_count(json, NULL, kind);
	code_pool_text_json(pool, json, buffer_text(&kept));
	json_count(json, NULL, instruction->size);
	if (target && !instruction->callee)
		json_number(json, NULL,
			    (double)(int64_t)(instruction->target - instruction->address));
	json_close_array(json);
}

static void source_json(struct code_pool *pool, struct json *json, const struct module *module,
			const struct listed_instruction *instruction)
{
	const struct frame *site = instruction->site;
	json_open_array(json, NULL);
	json_count(json, NULL, ROW_SOURCE);
	code_pool_text_json(pool, json, instruction->source);
	code_pool_text_json(pool, json, site->file ? path_base_name(site->file) : "??");
	json_count(json, NULL, module_line_hash(module, site->file, site->line));
	for (; site->caller; site = site->caller)
		code_pool_text_json(pool, json, site->display);
	json_close_array(json);
}

static bool starts_line(const struct frame *site, const struct frame *last)
{
	for (; site && last; site = site->caller, last = last->caller)
		if (site->line != last->line || !text_equal(site->file, last->file) ||
		    !text_equal(site->display, last->display))
			return true;
	return site != NULL;
}

static enum row_kind kind_of_last(const struct listed_part *part, size_t block)
{
	if (block + 1 == part->block_count)
		return ROW_TAKEN;
	return part->blocks[block].kind == BRANCH_COND ? ROW_NOT_TAKEN : ROW_PLAIN;
}

/* Writes the numbers of its source rows to `lines`. */
static uint32_t add_shape(struct code_pool *pool, const struct listed_part *part,
			  struct json *lines)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	struct json json = json_piece_writer(&text);
	const struct frame *last = NULL;
	json_open_array(&json, NULL);
	for (size_t b = 0; b < part->block_count; b++) {
		const struct listed_block *block = &part->blocks[b];
		for (size_t i = 0; i < block->instruction_count; i++) {
			const struct listed_instruction *instruction = &block->instructions[i];
			if (starts_line(instruction->site, last)) {
				last = instruction->site;
				source_json(pool, &json, part->module, instruction);
				json_count(lines, NULL, last->line);
			}
			bool ends = i + 1 == block->instruction_count;
			instruction_json(pool, &json, ends ? kind_of_last(part, b) : ROW_PLAIN,
					 instruction);
		}
	}
	json_close_array(&json);
	return intern_add(&pool->shapes, text.data, text.size);
}

static uint32_t add_range(struct code_pool *pool, const struct listed_part *part)
{
	CLEANUP(arena_free) struct arena arena = {0};
	CLEANUP(buffer_free) struct buffer text = {0};
	struct json json = json_piece_writer(&text);
	const struct range *range = &part->range->range;
	struct site start = site_of_start(part->range), end = site_of_end(part->range);
	json_open_array(&json, NULL);
	json_open_array(&json, NULL);
	uint32_t shape = add_shape(pool, part, &json);
	json_close_array(&json);
	json_count(&json, NULL, shape);
	code_pool_text_json(pool, &json, part->function ? part->function->display : NULL);
	code_pool_text_json(pool, &json, part->module->name);
	code_pool_text_json(pool, &json, site_position(&arena, &start));
	code_pool_text_json(pool, &json, site_position(&arena, &end));
	code_pool_text_json(pool, &json, branch_type_name(range->kind, range->backward));
	json_count(&json, NULL, part->function ? start.address - part->function->address : 0);
	json_close_array(&json);
	return intern_add(&pool->ranges, text.data, text.size);
}

uint32_t code_pool_path(struct code_pool *pool, uint64_t id, const struct listing *listing)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	struct json json = json_piece_writer(&text);
	json_open_array(&json, NULL);
	json_id(&json, NULL, id);
	for (size_t i = 0; i < listing->count; i++)
		json_count(&json, NULL, add_range(pool, &listing->parts[i]));
	json_close_array(&json);
	return intern_add(&pool->paths, text.data, text.size);
}

static void pieces_json(struct json *json, const char *key, const struct intern *pieces)
{
	json_open_array(json, key);
	for (size_t i = 0; i < pieces->entries.count; i++)
		json_piece(json, pieces->entries.items[i].bytes, pieces->entries.items[i].size);
	json_close_array(json);
}

void code_pool_json(const struct code_pool *pool, struct json *json)
{
	json_open_array(json, "texts");
	for (size_t i = 0; i < pool->texts.entries.count; i++)
		json_printable(json, NULL, pool->texts.entries.items[i].bytes);
	json_close_array(json);
	pieces_json(json, "shapes", &pool->shapes);
	pieces_json(json, "ranges", &pool->ranges);
	pieces_json(json, "paths", &pool->paths);
}

void code_pool_free(struct code_pool *pool)
{
	intern_free(&pool->texts);
	intern_free(&pool->shapes);
	intern_free(&pool->ranges);
	intern_free(&pool->paths);
}
