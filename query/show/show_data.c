/* Writes annotated code as JSON and as CSV. */
#include <math.h>

#include "query/print/objects.h"
#include "query/print/run_wording.h"
#include "query/show/show.h"
#include "query/view/hot_rows.h"

static double count_of(const struct view *view, const struct listed_block *block)
{
	return view->stack_mode == STACKS_ALL ? (double)listed_block_count(block) : NAN;
}

static double mispredicted(const struct outcomes *outcomes)
{
	return 100 - outcomes_predicted(outcomes);
}

/* Only the last branch of a range is taken on its path. */
static bool ends_part(const struct listed_part *part, const struct listed_block *block)
{
	return block == &part->blocks[part->block_count - 1];
}

static struct site site_of(const struct listed_part *part,
			   const struct listed_instruction *instruction)
{
	return (struct site){part->module, module_function_at(part->module, instruction->address),
			     instruction->site, instruction->address};
}

static void instructions_json(struct document *doc, const struct listed_part *part,
			      const struct listed_block *block)
{
	field_list(doc, "instructions");
	for (size_t i = 0; i < block->instruction_count; i++) {
		const struct listed_instruction *instruction = &block->instructions[i];
		struct site site = site_of(part, instruction);
		field_object(doc, NULL);
		field_address(doc, "address", instruction->address);
		field_name(doc, "text", instruction->text);
		field_number(doc, "hits", instruction->hits);
		field_site(doc, "site", &site, NULL);
		field_name(doc, "source", instruction->source);
		field_end(doc);
	}
	field_end(doc);
}

static void basic_blocks_json(struct document *doc, const struct shown *shown,
			      const struct listed_part *part)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const bool *selected = shown_blocks(shown, part, &arena);
	field_list(doc, "basic_blocks");
	for (size_t i = 0; i < part->block_count; i++) {
		const struct listed_block *block = &part->blocks[i];
		if (!selected[i])
			continue;
		field_object(doc, NULL);
		field_address(doc, "start_address", block->instructions[0].address);
		field_address(doc, "end_address",
			      block->instructions[block->instruction_count - 1].address);
		field_number(doc, "count", count_of(shown->view, block));
		field_number(doc, "hits", block->hits);
		field_name(doc, "branch_type", branch_type_name(block->kind, block->backward));
		if (part->range)
			field_bool(doc, "taken", ends_part(part, block));
		field_number(doc, "taken_rate", listed_block_taken(block));
		field_number(doc, "mispredicted", mispredicted(&block->flow.outcomes));
		instructions_json(doc, part, block);
		field_end(doc);
	}
	field_end(doc);
}

static void path_json(struct document *doc, const struct shown *shown, size_t index)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct view_path *path = &shown->chain->paths[index];
	const struct listing *listing = &shown->listings[index];
	const bool *selected = shown_parts(shown, listing, &arena);
	field_object(doc, NULL);
	field_number(doc, "hits", hits_of(shown->view, path->events));
	field_count(doc, "count", path->count);
	field_number(doc, "instructions", path_instructions(shown->view, path));
	field_list(doc, "ranges");
	for (size_t i = 0; i < listing->count; i++) {
		const struct view_block *range = listing->parts[i].range;
		if (!selected[i])
			continue;
		field_object(doc, NULL);
		field_block(doc, "block", shown->view,
			    &(struct members){&path->blocks[i], 1, range->amount}, NULL);
		field_number(doc, "ipc", block_ipc(range));
		field_number(doc, "mispredicted", mispredicted(&range->range.outcomes));
		basic_blocks_json(doc, shown, &listing->parts[i]);
		field_end(doc);
	}
	field_end(doc);
	field_end(doc);
}

static void shown_chain_json(struct document *doc, const struct shown *shown)
{
	const struct view_chain *chain = shown->chain;
	uint32_t index = (uint32_t)(chain - shown->view->chains);
	field_chain(doc, "chain", shown->view, &(struct members){&index, 1, chain->amount}, NULL);
	field_number(doc, "ipc",
		     path_instructions(shown->view, &chain->paths[0]) /
			     timing_mean(&chain->amount.cycles));
	field_list(doc, "paths");
	for (size_t i = 0; i < shown->listing_count; i++)
		path_json(doc, shown, i);
	field_end(doc);
}

static void functions_json(struct document *doc, const struct shown *shown)
{
	field_list(doc, "functions");
	for (size_t i = 0; i < shown->listings[0].count; i++) {
		const struct listed_part *part = &shown->listings[0].parts[i];
		field_object(doc, NULL);
		field_name(doc, "symbol", part->function->display);
		field_name(doc, "linkage_name", part->function->symbol);
		field_name(doc, "dso", part->module->name);
		field_address(doc, "address", part->function->address);
		field_count(doc, "size", part->function->size);
		field_number(doc, "hits", part->hits);
		basic_blocks_json(doc, shown, part);
		field_end(doc);
	}
	field_end(doc);
}

void show_json(const struct shown *shown, struct output *out)
{
	CLEANUP(document_closep) struct document *doc = run_document_open(shown->view, out);
	if (shown->chain)
		shown_chain_json(doc, shown);
	else
		functions_json(doc, shown);
}

/* The fields that the rows of a part share. `variant` and `range` count from 1. */
static void open_row(struct document *doc, const struct listed_part *part, size_t variant,
		     size_t range)
{
	field_object(doc, NULL);
	if (part->range) {
		field_count(doc, "variant", variant);
		field_count(doc, "range", range);
		field_number(doc, "cycles", timing_mean(&part->range->range.cycles));
		field_number(doc, "ipc", block_ipc(part->range));
	}
	field_name(doc, "symbol", part->function ? part->function->display : NULL);
	field_name(doc, "dso", part->module->name);
}

static void instruction_fields(struct document *doc, const struct view *view,
			       const struct listed_block *block, size_t index)
{
	const struct listed_instruction *instruction = &block->instructions[index];
	field_address(doc, "basic_block", block->instructions[0].address);
	field_address(doc, "address", instruction->address);
	field_name(doc, "instruction", instruction->text);
	if (instruction->site) {
		field_source_file(doc, instruction->site->file);
		field_count(doc, "line", instruction->site->line);
	}
	field_name(doc, "source", instruction->source);
	field_number(doc, "hits", instruction->hits);
	field_whole(doc, "count", count_of(view, block));
	if (index + 1 == block->instruction_count && block->kind != BRANCH_NONE) {
		field_name(doc, "branch_type", branch_type_name(block->kind, block->backward));
		field_number(doc, "taken_rate", listed_block_taken(block));
		field_number(doc, "mispredicted", mispredicted(&block->flow.outcomes));
	}
}

/* A row for each instruction, or one for the part if its code is not known. */
static void write_part_rows(struct document *doc, const struct shown *shown, size_t path,
			    size_t index)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct listed_part *part = &shown->listings[path].parts[index];
	const bool *selected = shown_blocks(shown, part, &arena);
	if (!part->block_count) {
		open_row(doc, part, path + 1, index + 1);
		field_end(doc);
	}
	for (size_t b = 0; b < part->block_count; b++) {
		for (size_t i = 0; selected[b] && i < part->blocks[b].instruction_count; i++) {
			open_row(doc, part, path + 1, index + 1);
			instruction_fields(doc, shown->view, &part->blocks[b], i);
			field_end(doc);
		}
	}
}

#define INSTRUCTION_COLUMNS                                                                        \
	"symbol,dso,basic_block,address,instruction,file,path,line,source,hits,count,"             \
	"branch_type,taken_rate,mispredicted"

void show_csv(const struct shown *shown, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	CLEANUP(document_closep) struct document *doc = document_open(out);
	field_rows(doc, "instructions",
		   shown->chain ? "variant,range,cycles,ipc," INSTRUCTION_COLUMNS
				: INSTRUCTION_COLUMNS,
		   NULL);
	for (size_t path = 0; path < shown->listing_count; path++) {
		const bool *selected = shown_parts(shown, &shown->listings[path], &arena);
		for (size_t i = 0; i < shown->listings[path].count; i++)
			if (selected[i])
				write_part_rows(doc, shown, path, i);
	}
}
