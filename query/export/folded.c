/* Folded stacks, which flame graphs are drawn from: "main;parse;strlen 1200". */
#include <assert.h>
#include <string.h>

#include "base/intern.h"
#include "base/text.h"
#include "query/export/stacks.h"
#include "query/print/run_wording.h"

/* The format has no quoting: ";" ends a frame, and digits after the last space are a count. */
static uint32_t add_name(struct intern *names, const struct cost_function *function)
{
	CLEANUP(arena_free) struct arena arena = {0};
	CLEANUP(buffer_free) struct buffer name = {0};
	buffer_add_printable(&name, stack_frame_name(&arena, function));
	buffer_text(&name);
	for (char *at = name.data; (at = strchr(at, ';'));)
		*at = ':';
	char *space = strrchr(name.data, ' ');
	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	return intern_add(names, name.data, name.size);
}

static void fold(const struct cost_tree *tree, struct intern *names, folded_stack_vec *stacks)
{
	AUTO_FREE uint32_t *name_of = xcalloc(tree->functions.count, sizeof *name_of);
	for (size_t i = 0; i < tree->functions.count; i++)
		name_of[i] = add_name(names, &tree->functions.items[i]);
	cost_tree_fold(tree, name_of, RECURSION_KEPT, stacks);
}

struct error *export_folded(const struct export_request *request, struct output *out)
{
	CLEANUP(cost_tree_free) struct cost_tree tree = {0};
	CLEANUP(intern_free) struct intern names = {0};
	AUTO_FREE folded_stack_vec stacks = {0};
	AUTO_FREE VEC(const char *) frames = {0};
	export_stacks(request, &tree);
	fold(&tree, &names, &stacks);
	assert(names.entries.items || !stacks.count);
	for (uint32_t i = 0; i < stacks.count; i++) {
		const double *events = stacks.items[i].events;
		if (events[SIDE_OLD] + events[SIDE_NEW] <= 0)
			continue;
		for (uint32_t at = i; at != NO_INDEX; at = stacks.items[at].parent)
			vec_push(&frames, names.entries.items[stacks.items[at].name].bytes);
		while (frames.count) {
			buffer_add_text(&out->text, frames.items[--frames.count]);
			buffer_add_char(&out->text, frames.count ? ';' : ' ');
		}
		if (request->pair)
			buffer_printf(&out->text, "%.0f ", events[SIDE_OLD]);
		buffer_printf(&out->text, "%.0f", events[SIDE_NEW]);
		output_end_line(out);
	}
	return NULL;
}
