/* The objects that several commands' JSON holds. */
#include "query/print/row_json.h"

#include <math.h>

#include "query/view/block_facts.h"

void chain_json(struct json *json, const char *key, const struct view *view,
		const struct members *chains, const struct edit_marks *marks)
{
	if (!chains->count) {
		json_null(json, key);
		return;
	}
	const struct view_chain *hottest = &view->chains[chains->indices[0]];
	json_open_object(json, key);
	json_id(json, "id", hottest->id);
	json_open_array(json, "ids");
	for (size_t i = 0; i < chains->count; i++)
		json_id(json, NULL, view->chains[chains->indices[i]].id);
	json_close_array(json);
	json_number(json, "hits", chains->amount.hits);
	json_number(json, "cycles", timing_mean(&chains->amount.cycles));
	json_number(json, "executions", amount_executions(view, &chains->amount));
	json_number(json, "samples", chains->amount.samples);
	json_count(json, "count", chains->amount.count);
	json_open_array(json, "sites");
	for (size_t i = 0; i < 2 * (size_t)hottest->paths[0].block_count; i++) {
		struct site site = site_of_path(view, &hottest->paths[0], i);
		site_json(json, NULL, &site, marks);
	}
	json_close_array(json);
	json_close_object(json);
}

static void count_or_null(struct json *json, const char *key, uint32_t count)
{
	if (count)
		json_count(json, key, count);
	else
		json_null(json, key);
}

const char *block_symbol(const struct view_block *block)
{
	return block->function && block->function->display ? block->function->display : "[unknown]";
}

void block_json(struct json *json, const char *key, const struct view *view,
		const struct members *blocks, const struct edit_marks *marks)
{
	if (!blocks->count) {
		json_null(json, key);
		return;
	}
	const struct view_block *block = &view->blocks[blocks->indices[0]];
	const struct timing *cycles = &blocks->amount.cycles;
	struct site start = site_of_start(block), end = site_of_end(block);
	json_open_object(json, key);
	json_string(json, "symbol", block_symbol(block));
	json_string(json, "dso", block->module->name);
	site_json(json, "start", &start, marks);
	site_json(json, "end", &end, marks);
	json_address(json, "start_address", start.address);
	json_address(json, "end_address", end.address);
	json_count(json, "count", blocks->amount.count);
	json_number(json, "hits", blocks->amount.hits);
	json_number(json, "cycles", timing_mean(cycles));
	json_number(json, "sampled_cycles",
		    cycles->count ? 100 * (double)cycles->sum / (double)view->taken.cycles : NAN);
	count_or_null(json, "instructions", block->range.instructions);
	count_or_null(json, "basic_blocks", block_basic_blocks(view, block));
	json_number(json, "ipc", block_ipc(block));
	json_string(json, "branch_type",
		    branch_type_name(block->range.kind, block->range.backward));
	json_close_object(json);
}

void scaling_json(struct json *json, const struct scaling *scaling)
{
	json_open_object(json, "scale");
	json_string(json, "mode", scale_mode_name(scaling->mode));
	json_number(json, "factor", scaling->factor);
	json_number(json, "total_change", scaling->total_change);
	json_bool(json, "has_repeats", scaling->has_repeats);
	json_open_array(json, "notes");
	for (size_t i = 0; i < scaling->note_count; i++)
		json_string(json, NULL, scaling->notes[i]);
	json_close_array(json);
	json_close_object(json);
}
