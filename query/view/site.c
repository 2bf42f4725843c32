/* Names an instruction's place. */
#include "query/view/site.h"

#include <inttypes.h>

#include "base/text.h"

struct site site_at(const struct run *run, struct location at)
{
	const struct module *module = &run->modules[at.module];
	const struct function *function = module_function_at(module, at.address);
	return (struct site){module, function, function_site_at(function, at.address), at.address};
}

struct site site_of_start(const struct view_block *block)
{
	return (struct site){block->module, block->function, block->start_site,
			     block->range.start.address};
}

struct site site_of_end(const struct view_block *block)
{
	return (struct site){block->module, block->end_function, block->end_site, block->range.end};
}

struct site site_of_path(const struct view *view, const struct view_path *path, size_t index)
{
	const struct view_block *block =
		&view->blocks[path->blocks[path->block_count - 1 - index / 2]];
	return index % 2 ? site_of_start(block) : site_of_end(block);
}

const char *site_function(const struct site *site)
{
	return site->frame ? site->frame->display : site->function ? site->function->display : NULL;
}

const char *site_position(struct arena *arena, const struct site *site)
{
	const struct function *function = site->function;
	if (site->frame)
		return arena_printf(arena, "%s:%" PRIu32, path_base_name(site->frame->file),
				    site->frame->line);
	if (!function || !function->display)
		return arena_printf(arena, "%s+0x%" PRIx64, site->module->name, site->address);
	if (function->is_plt)
		return function->display;
	return arena_printf(arena, "%s+%" PRIu64, function->display,
			    site->address - function->address);
}

const char *site_label(struct arena *arena, const struct site *site)
{
	if (!site->frame)
		return site_position(arena, site);
	return arena_printf(arena, "%s %s:%" PRIu32, site->frame->display,
			    path_base_name(site->frame->file), site->frame->line);
}

static bool frame_is_edited(const struct module *module, const struct frame *frame,
			    const struct edit_marks *marks)
{
	return marks && marks->is_edited(marks->context, module, frame->file, frame->line);
}

bool site_is_edited(const struct site *site, const struct edit_marks *marks)
{
	for (const struct frame *frame = site->frame; frame; frame = frame->caller)
		if (frame_is_edited(site->module, frame, marks))
			return true;
	return false;
}

void source_file_json(struct json *json, const char *path)
{
	json_string(json, "file", path ? path_base_name(path) : NULL);
	json_string(json, "path", path);
}

static void frame_members(struct json *json, const struct frame *frame, bool changed)
{
	json_string(json, "function", frame->display);
	source_file_json(json, frame->file);
	json_count(json, "line", frame->line);
	json_bool(json, "changed", changed);
}

static void lineless_members(struct json *json, const struct site *site)
{
	json_string(json, "function", site_function(site));
	source_file_json(json, NULL);
	json_null(json, "line");
	json_bool(json, "changed", false);
}

void site_json(struct json *json, const char *key, const struct site *site,
	       const struct edit_marks *marks)
{
	json_open_object(json, key);
	if (site->frame)
		frame_members(json, site->frame, site_is_edited(site, marks));
	else
		lineless_members(json, site);
	json_string(json, "dso", site->module->name);
	json_address(json, "address", site->address);
	if (site->function && site->function->symbol)
		json_count(json, "offset", site->address - site->function->address);
	else
		json_null(json, "offset");
	json_open_array(json, "inlined_in");
	for (const struct frame *frame = site->frame ? site->frame->caller : NULL; frame;
	     frame = frame->caller) {
		json_open_object(json, NULL);
		frame_members(json, frame, frame_is_edited(site->module, frame, marks));
		json_open_array(json, "inlined_in");
		json_close_array(json);
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}

const char *path_labels(struct arena *arena, const struct view *view, const struct view_path *path,
			const struct edit_marks *marks)
{
	CLEANUP(buffer_free) struct buffer labels = {0};
	for (size_t i = 0; i < 2 * (size_t)path->block_count; i++) {
		struct site site = site_of_path(view, path, i);
		buffer_printf(&labels, "%s%s%s", i ? ";" : "", site_label(arena, &site),
			      site_is_edited(&site, marks) ? "*" : "");
	}
	return arena_strdup(arena, buffer_text(&labels));
}
