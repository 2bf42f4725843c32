/* The objects that several verbs write. */
#include "query/print/objects.h"

#include <math.h>

#include "base/text.h"
#include "query/view/block_facts.h"

void field_source_file(struct document *doc, const char *path)
{
	field_name(doc, "file", path ? path_base_name(path) : NULL);
	field_name(doc, "path", path);
}

static void frame_fields(struct document *doc, const struct frame *frame, bool changed)
{
	field_name(doc, "function", frame->display);
	field_source_file(doc, frame->file);
	field_count(doc, "line", frame->line);
	field_bool(doc, "changed", changed);
}

static void lineless_fields(struct document *doc, const struct site *site)
{
	field_name(doc, "function", site_function(site));
	field_source_file(doc, NULL);
	field_absent(doc, "line");
	field_bool(doc, "changed", false);
}

void field_site(struct document *doc, const char *key, const struct site *site,
		const struct edit_marks *marks)
{
	field_object(doc, key);
	if (document_is_table(doc)) {
		CLEANUP(arena_free) struct arena arena = {0};
		if (document_wants(doc, "position"))
			field_name(doc, "position", site_position(&arena, site));
		if (document_wants(doc, "label"))
			field_name(doc, "label", site_label(&arena, site));
		field_end(doc);
		return;
	}
	if (site->frame)
		frame_fields(doc, site->frame, site_is_edited(site, marks));
	else
		lineless_fields(doc, site);
	field_name(doc, "dso", site->module->name);
	field_address(doc, "address", site->address);
	if (site->function && site->function->symbol)
		field_count(doc, "offset", site->address - site->function->address);
	else
		field_absent(doc, "offset");
	field_list(doc, "inlined_in");
	for (const struct frame *frame = site->frame ? site->frame->caller : NULL; frame;
	     frame = frame->caller) {
		field_object(doc, NULL);
		frame_fields(doc, frame, frame_is_edited(site->module, frame, marks));
		field_list(doc, "inlined_in");
		field_end(doc);
		field_end(doc);
	}
	field_end(doc);
	field_end(doc);
}

void field_edits(struct document *doc, const struct edited_line *edits, size_t count)
{
	field_list(doc, "edits");
	for (size_t i = 0; i < count; i++) {
		field_object(doc, NULL);
		field_name(doc, "side", edits[i].side == SIDE_OLD ? "old" : "new");
		field_name(doc, "function", edits[i].function);
		field_source_file(doc, edits[i].file);
		field_count(doc, "line", edits[i].line);
		field_name(doc, "text", edits[i].text);
		field_end(doc);
	}
	field_end(doc);
}

static void field_path_sites(struct document *doc, const struct view *view,
			     const struct view_path *path, const struct edit_marks *marks)
{
	if (document_is_table(doc)) {
		CLEANUP(arena_free) struct arena arena = {0};
		field_name(doc, "sites", path_labels(&arena, view, path, marks));
		return;
	}
	field_list(doc, "sites");
	for (size_t i = 0; i < 2 * (size_t)path->block_count; i++) {
		struct site site = site_of_path(view, path, i);
		field_site(doc, NULL, &site, marks);
	}
	field_end(doc);
}

void field_chain(struct document *doc, const char *key, const struct view *view,
		 const struct members *chains, const struct edit_marks *marks)
{
	if (!chains->count) {
		field_absent(doc, key);
		return;
	}
	const struct view_chain *hottest = &view->chains[chains->indices[0]];
	field_object(doc, key);
	field_id(doc, "id", hottest->id);
	field_list(doc, "ids");
	for (size_t i = 0; i < chains->count; i++)
		field_id(doc, NULL, view->chains[chains->indices[i]].id);
	field_end(doc);
	field_number(doc, "hits", chains->amount.hits);
	field_number(doc, "cycles", timing_mean(&chains->amount.cycles));
	field_whole(doc, "executions", amount_executions(view, &chains->amount));
	field_number(doc, "samples", chains->amount.samples);
	field_count(doc, "count", chains->amount.count);
	field_path_sites(doc, view, hottest->paths, marks);
	field_end(doc);
}

void block_fields(struct document *doc, const struct view *view, const struct members *blocks,
		  const struct edit_marks *marks)
{
	const struct view_block *block = &view->blocks[blocks->indices[0]];
	const struct timing *cycles = &blocks->amount.cycles;
	struct site start = site_of_start(block), end = site_of_end(block);
	field_name(doc, "symbol",
		   block->function && block->function->display ? block->function->display
							       : "[unknown]");
	field_name(doc, "dso", block->module->name);
	field_site(doc, "start", &start, marks);
	field_site(doc, "end", &end, marks);
	field_address(doc, "start_address", start.address);
	field_address(doc, "end_address", end.address);
	field_count(doc, "count", blocks->amount.count);
	field_number(doc, "hits", blocks->amount.hits);
	field_number(doc, "cycles", timing_mean(cycles));
	field_number(doc, "sampled_cycles",
		     cycles->count ? 100 * (double)cycles->sum / (double)view->taken.cycles : NAN);
	field_known(doc, "instructions", block->range.instructions);
	if (document_wants(doc, "basic_blocks"))
		field_known(doc, "basic_blocks", block_basic_blocks(view, block));
	field_number(doc, "ipc", block_ipc(block));
	field_name(doc, "branch_type", branch_type_name(block->range.kind, block->range.backward));
}

void field_block(struct document *doc, const char *key, const struct view *view,
		 const struct members *blocks, const struct edit_marks *marks)
{
	if (!blocks->count) {
		field_absent(doc, key);
		return;
	}
	field_object(doc, key);
	block_fields(doc, view, blocks, marks);
	field_end(doc);
}

void field_scale(struct document *doc, const struct scaling *scaling)
{
	field_object(doc, "scale");
	field_name(doc, "mode", scale_mode_name(scaling->mode));
	field_number(doc, "factor", scaling->factor);
	field_number(doc, "total_change", scaling->total_change);
	field_bool(doc, "has_repeats", scaling->has_repeats);
	field_names(doc, "notes", scaling->notes, scaling->note_count);
	field_end(doc);
}
