/* Writes annotated code as JSON and as CSV. */
#include <inttypes.h>
#include <math.h>

#include "query/print/objects.h"
#include "query/print/run_wording.h"
#include "query/print/table.h"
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

/* Where a CSV row stands. `block` and `instruction` are NULL where the code is not known. */
struct place {
	size_t path, range; /* from 1; 0 in a function */
	const struct listed_part *part;
	const struct listed_block *block;
	const struct listed_instruction *instruction;
};

static void add_range_cells(struct table *table, const struct place *place)
{
	const struct view_block *range = place->part->range;
	table_count(table, place->path);
	table_count(table, place->range);
	table_number(table, "%.6f", timing_mean(&range->range.cycles));
	table_number(table, "%.6f", block_ipc(range));
}

static void add_instruction_cells(struct table *table, const struct view *view,
				  const struct place *place)
{
	const struct listed_block *block = place->block;
	const struct listed_instruction *instruction = place->instruction;
	const struct frame *site = instruction->site;
	bool is_branch = instruction == &block->instructions[block->instruction_count - 1] &&
			 block->kind != BRANCH_NONE;
	table_printf(table, "0x%" PRIx64, block->instructions[0].address);
	table_printf(table, "0x%" PRIx64, instruction->address);
	table_name(table, instruction->text);
	add_file_cells(table, site);
	table_number(table, "%.0f", site ? (double)site->line : NAN);
	table_name(table, instruction->source);
	table_number(table, "%.6f", instruction->hits);
	table_number(table, "%.0f", count_of(view, block));
	table_name(table, is_branch ? branch_type_name(block->kind, block->backward) : NULL);
	table_number(table, "%.6f", is_branch ? listed_block_taken(block) : NAN);
	table_number(table, "%.6f", is_branch ? mispredicted(&block->flow.outcomes) : NAN);
}

static void add_row(struct table *table, const struct view *view, const struct place *place)
{
	const struct listed_part *part = place->part;
	if (part->range)
		add_range_cells(table, place);
	table_name(table, part->function ? part->function->display : NULL);
	table_name(table, part->module->name);
	if (place->instruction)
		add_instruction_cells(table, view, place);
	while (table->cells.count % table->columns.count)
		table_name(table, NULL);
}

static void add_part_rows(struct table *table, const struct shown *shown, struct place place)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const bool *selected = shown_blocks(shown, place.part, &arena);
	if (!place.part->block_count)
		add_row(table, shown->view, &place);
	for (size_t b = 0; b < place.part->block_count; b++) {
		place.block = &place.part->blocks[b];
		for (size_t i = 0; selected[b] && i < place.block->instruction_count; i++) {
			place.instruction = &place.block->instructions[i];
			add_row(table, shown->view, &place);
		}
	}
}

void show_csv(const struct shown *shown, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	CLEANUP(table_free) struct table table = {0};
	if (shown->chain)
		table_add_columns(&table, "variant,range,cycles,ipc");
	table_add_columns(&table,
			  "symbol,dso,basic_block,address,instruction,file,path,line,source,hits,"
			  "count,branch_type,taken_rate,mispredicted");
	for (size_t path = 0; path < shown->listing_count; path++) {
		const struct listing *listing = &shown->listings[path];
		const bool *selected = shown_parts(shown, listing, &arena);
		for (size_t i = 0; i < listing->count; i++)
			if (selected[i])
				add_part_rows(&table, shown,
					      (struct place){path + 1, i + 1,
							     .part = &listing->parts[i]});
	}
	table_print(&table, out);
}
