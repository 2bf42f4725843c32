/* Sums ranges into counts by byte, and unites the recordings' taken branches. */
#include "query/export/binary_counts.h"

static struct error *require_branches(const struct view *view, const char *format)
{
	TRY(view_require_chains(view));
	for (size_t i = 0; i < view->recording_count; i++) {
		const struct event_profile *event = view->recordings[i];
		if (event->range_count && !event->taken_branch_count)
			return error_new(
				"%s: it was stored by hsdb 0.1.0, without the branch counts "
				"and discriminators that --to %s needs; ingest %s again",
				view->run->tag, format, view->profiles[i]->path);
	}
	return NULL;
}

/* Without --dsos: the busiest program, or else the busiest library. */
static struct error *choose_module(const struct export_request *request, const char *format,
				   uint32_t *ret)
{
	const struct view *view = request->view;
	const struct module *modules = view->run->modules;
	AUTO_FREE uint64_t *sightings = xcalloc(view->run->module_count, sizeof *sightings);
	for (const struct view_block *block = view->blocks;
	     block < view->blocks + view->block_count; block++)
		if (block->function && block->function->code &&
		    selection_has_block(&request->selection, block))
			sightings[block->range.start.module] += block->range.count;
	*ret = NO_INDEX;
	for (uint32_t i = 0; i < view->run->module_count; i++) {
		if (!sightings[i])
			continue;
		if (*ret != NO_INDEX && request->selection.dsos)
			return error_new(
				"--to %s: the format holds one binary, and --dsos matches "
				"%s (build %.12s) and %s (build %.12s); name one, by its path "
				"if need be",
				format, modules[*ret].path, modules[*ret].build_id, modules[i].path,
				modules[i].build_id);
		if (*ret == NO_INDEX ||
		    (module_is_library(&modules[i]) != module_is_library(&modules[*ret])
			     ? !module_is_library(&modules[i])
			     : sightings[i] > sightings[*ret]))
			*ret = i;
	}
	if (*ret == NO_INDEX)
		return error_new("%s: no branches were recorded in %s; `hsdb report --functions` "
				 "shows the shared objects",
				 view->run->tag,
				 request->selection.dsos ? request->selection.dsos
							 : "a binary that was found");
	return NULL;
}

static void unite_branches(struct binary_counts *counts)
{
	for (size_t r = 0; r < counts->view->recording_count; r++) {
		const struct event_profile *event = counts->view->recordings[r];
		for (size_t i = 0; i < event->taken_branch_count; i++) {
			struct taken_branch branch = event->taken_branches[i];
			if (branch.from.module == counts->module_index ||
			    branch.to.module == counts->module_index)
				vec_push(&counts->branches, branch);
		}
	}
	counts->branches.count =
		taken_branches_fold(counts->branches.items, counts->branches.count);
}

/* Leaves in `runs` the difference from the byte before. */
static void add_range(struct binary_counts *counts, const struct function *function,
		      const struct range *range)
{
	struct byte_count **bytes = &counts->bytes[function - counts->module->functions];
	if (!*bytes)
		*bytes = ARENA_NEW(&counts->arena, struct byte_count, (size_t)function->size + 1);
	uint64_t start = MAX(range->start.address, function->address) - function->address;
	size_t next = function_block_index(function, range->end) + 1;
	(*bytes)[start].runs += range->count;
	(*bytes)[start].entries += range->count;
	(*bytes)[next < function->block_count ? function->blocks[next].start : function->size]
		.runs -= range->count;
}

static void count_bytes(struct binary_counts *counts)
{
	const struct view *view = counts->view;
	const struct module *module = counts->module;
	counts->bytes = ARENA_NEW(&counts->arena, struct byte_count *, module->function_count);
	for (const struct view_block *block = view->blocks;
	     block < view->blocks + view->block_count; block++) {
		if (block->module != module || !block->function || !block->end_function)
			continue;
		for (const struct function *function = block->function;
		     function <= block->end_function; function++)
			if (function->code)
				add_range(counts, function, &block->range);
	}
	for (size_t i = 0; i < module->function_count; i++)
		for (size_t at = 1; counts->bytes[i] && at < module->functions[i].size; at++)
			counts->bytes[i][at].runs += counts->bytes[i][at - 1].runs;
}

struct error *binary_counts_gather(const struct export_request *request, const char *format,
				   struct binary_counts *ret)
{
	ret->view = request->view;
	TRY(require_branches(request->view, format));
	TRY(choose_module(request, format, &ret->module_index));
	ret->module = &request->view->run->modules[ret->module_index];
	unite_branches(ret);
	count_bytes(ret);
	return NULL;
}

void binary_counts_free(struct binary_counts *counts)
{
	vec_free(&counts->branches);
	arena_free(&counts->arena);
}

const struct function *binary_counts_function(const struct binary_counts *counts,
					      struct location at)
{
	return at.module == counts->module_index ? module_function_at(counts->module, at.address)
						 : NULL;
}
