/* Writes annotated code as JSON and as CSV. */
#include <inttypes.h>
#include <math.h>

#include "query/print/row_json.h"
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

static void instructions_json(struct json *json, const struct listed_part *part,
			      const struct listed_block *block)
{
	json_open_array(json, "instructions");
	for (size_t i = 0; i < block->instruction_count; i++) {
		const struct listed_instruction *instruction = &block->instructions[i];
		struct site site = site_of(part, instruction);
		json_open_object(json, NULL);
		json_address(json, "address", instruction->address);
		json_string(json, "text", instruction->text);
		json_number(json, "hits", instruction->hits);
		site_json(json, "site", &site, NULL);
		json_string(json, "source", instruction->source);
		json_close_object(json);
	}
	json_close_array(json);
}

static void basic_blocks_json(struct json *json, const struct shown *shown,
			      const struct listed_part *part)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const bool *selected = shown_blocks(shown, part, &arena);
	json_open_array(json, "basic_blocks");
	for (size_t i = 0; i < part->block_count; i++) {
		const struct listed_block *block = &part->blocks[i];
		if (!selected[i])
			continue;
		json_open_object(json, NULL);
		json_address(json, "start_address", block->instructions[0].address);
		json_address(json, "end_address",
			     block->instructions[block->instruction_count - 1].address);
		json_number(json, "count", count_of(shown->view, block));
		json_number(json, "hits", block->hits);
		json_string(json, "branch_type", branch_type_name(block->kind, block->backward));
		if (part->range)
			json_bool(json, "taken", ends_part(part, block));
		json_number(json, "taken_rate", listed_block_taken(block));
		json_number(json, "mispredicted", mispredicted(&block->flow.outcomes));
		instructions_json(json, part, block);
		json_close_object(json);
	}
	json_close_array(json);
}

static void path_json(struct json *json, const struct shown *shown, size_t index)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct view_path *path = &shown->chain->paths[index];
	const struct listing *listing = &shown->listings[index];
	const bool *selected = shown_parts(shown, listing, &arena);
	json_open_object(json, NULL);
	json_number(json, "hits", hits_of(shown->view, path->events));
	json_count(json, "count", path->count);
	json_number(json, "instructions", path_instructions(shown->view, path));
	json_open_array(json, "ranges");
	for (size_t i = 0; i < listing->count; i++) {
		const struct view_block *range = listing->parts[i].range;
		if (!selected[i])
			continue;
		json_open_object(json, NULL);
		block_json(json, "block", shown->view,
			   &(struct members){&path->blocks[i], 1, range->amount}, NULL);
		json_number(json, "ipc", block_ipc(range));
		json_number(json, "mispredicted", mispredicted(&range->range.outcomes));
		basic_blocks_json(json, shown, &listing->parts[i]);
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}

static void shown_chain_json(struct json *json, const struct shown *shown)
{
	const struct view_chain *chain = shown->chain;
	uint32_t index = (uint32_t)(chain - shown->view->chains);
	chain_json(json, "chain", shown->view, &(struct members){&index, 1, chain->amount}, NULL);
	json_number(json, "ipc",
		    path_instructions(shown->view, &chain->paths[0]) /
			    timing_mean(&chain->amount.cycles));
	json_open_array(json, "paths");
	for (size_t i = 0; i < shown->listing_count; i++)
		path_json(json, shown, i);
	json_close_array(json);
}

static void functions_json(struct json *json, const struct shown *shown)
{
	json_open_array(json, "functions");
	for (size_t i = 0; i < shown->listings[0].count; i++) {
		const struct listed_part *part = &shown->listings[0].parts[i];
		json_open_object(json, NULL);
		json_string(json, "symbol", part->function->display);
		json_string(json, "linkage_name", part->function->symbol);
		json_string(json, "dso", part->module->name);
		json_address(json, "address", part->function->address);
		json_count(json, "size", part->function->size);
		json_number(json, "hits", part->hits);
		basic_blocks_json(json, shown, part);
		json_close_object(json);
	}
	json_close_array(json);
}

void show_json(const struct shown *shown, struct output *out)
{
	struct json json = {.text = &out->text};
	open_run_json(&json, shown->view);
	if (shown->chain)
		shown_chain_json(&json, shown);
	else
		functions_json(&json, shown);
	json_close_object(&json);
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
