/* Names an instruction's place. */
#include "query/view/site.h"

#include <inttypes.h>

#include "base/hash.h"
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

const struct view_block *path_block_of_site(const struct view *view, const struct view_path *path,
					    size_t index)
{
	return &view->blocks[path->blocks[path->block_count - 1 - index / 2]];
}

struct site site_of_path(const struct view *view, const struct view_path *path, size_t index)
{
	const struct view_block *block = path_block_of_site(view, path, index);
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

const char *site_label_after(struct arena *arena, const struct site *site, const struct site *first)
{
	bool stays = text_equal(site_function(first), site_function(site));
	return stays ? site_position(arena, site) : site_label(arena, site);
}

static uint64_t mark_key(const struct module *module, const char *file, uint32_t line)
{
	return hash_mix(hash_mix(hash_text(file), module->key), line);
}

void edit_marks_add(struct edit_marks *marks, const struct module *module, const char *file,
		    uint32_t line)
{
	map_put(&marks->lines, mark_key(module, file, line), 0);
}

void edit_marks_add_all(struct edit_marks *marks, const struct edit_marks *more)
{
	map_reserve(&marks->lines, more->lines.count);
	for (size_t i = 0; i < more->lines.capacity; i++)
		if (more->lines.slots[i].value != NO_INDEX)
			map_put(&marks->lines, more->lines.slots[i].key, 0);
}

void edit_marks_free(struct edit_marks *marks)
{
	map_free(&marks->lines);
}

bool frame_is_edited(const struct module *module, const struct frame *frame,
		     const struct edit_marks *marks)
{
	return marks && marks->lines.count && frame->file &&
	       map_get(&marks->lines, mark_key(module, frame->file, frame->line)) != NO_INDEX;
}

bool site_is_edited(const struct site *site, const struct edit_marks *marks)
{
	for (const struct frame *frame = site->frame; frame; frame = frame->caller)
		if (frame_is_edited(site->module, frame, marks))
			return true;
	return false;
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

const char *path_ends_label(struct arena *arena, const struct view *view,
			    const struct view_path *path)
{
	struct site start = site_of_start(&view->blocks[path->blocks[0]]);
	struct site end = site_of_end(&view->blocks[path->blocks[path->block_count - 1]]);
	return arena_printf(arena, "%s -> %s", site_label(arena, &start), site_label(arena, &end));
}
