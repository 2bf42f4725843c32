/* The call trees of two runs as one tree of own lines, with each sample charged to one of them. */
#include "query/findings/own_tree.h"

#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/intern.h"
#include "base/parallel.h"
#include "base/text.h"

/* Where a walk down a call tree has got to. */
struct descent {
	uint32_t node, host;
	const char *library;
	struct site last_own; /* zeroed before the first */
	const struct call_node *root;
	bool is_estimate;
};

struct builder {
	struct own_tree *tree;
	enum side side;
	struct map nodes;
	struct intern names;
};

static uint32_t node_for(struct builder *builder, uint32_t parent, const struct site *site,
			 bool is_runtime)
{
	struct own_tree *tree = builder->tree;
	struct source_position at = source_map_locate(tree->map, builder->side, site->module,
						      site->function, site->frame);
	uint64_t key = hash_mix(hash_mix(0, (uint64_t)is_runtime << 32 | parent),
				(uint64_t)at.function << 32 | at.line);
	uint32_t index = map_get_or_put(&builder->nodes, key, (uint32_t)tree->nodes.count);
	if (index >= tree->nodes.count)
		vec_push(&tree->nodes,
			 (struct own_node){.parent = parent, .at = at, .is_runtime = is_runtime});
	if (!tree->nodes.items[index].sites[builder->side].module)
		tree->nodes.items[index].sites[builder->side] = *site;
	return index;
}

uint32_t host_function(struct source_map *map, enum side side, struct site site)
{
	while (site.frame && site.frame->caller)
		site.frame = site.frame->caller;
	return source_map_locate(map, side, site.module, site.function, site.frame).function;
}

/* The stub that a call goes through has the name that the source has: not "__strlen_avx2". */
static const char *called_stub(const struct site *call)
{
	if (!call->function)
		return NULL;
	size_t block = function_block_index(call->function, call->address);
	const char *callee =
		block < call->function->block_count ? call->function->blocks[block].callee : NULL;
	return callee && strstr(callee, "@plt") && !strpbrk(callee, "*+") &&
			       !text_starts_with(callee, "_Z")
		       ? callee
		       : NULL;
}

static const char *library_name(struct builder *builder, const struct site *call,
				const struct site *site)
{
	const char *name = call->function != site->function ? called_stub(call) : NULL;
	if (!name)
		name = site_function(site);
	if (!name)
		return site->module->name;
	const char *stub = strstr(name, "@plt");
	if (!stub)
		return name;
	uint32_t index = intern_add(&builder->names, name, (size_t)(stub - name));
	return builder->names.entries.items[index].bytes;
}

/* Takes the site's frames from the outermost inward. */
static void descend(struct builder *builder, const struct site *site, struct descent *descent)
{
	AUTO_FREE VEC(const struct frame *) frames = {0};
	vec_push(&frames, site->frame);
	while (frames.items[frames.count - 1] && frames.items[frames.count - 1]->caller)
		vec_push(&frames, frames.items[frames.count - 1]->caller);
	for (size_t i = frames.count; i-- > 0;) {
		struct site part = *site;
		part.frame = frames.items[i];
		if (site_is_own(&builder->tree->ownership, &part)) {
			descent->node = node_for(builder, descent->node, &part, false);
			descent->host = host_function(builder->tree->map, builder->side, *site);
			descent->library = NULL;
			descent->is_estimate = false;
			descent->last_own = part;
		} else if (!descent->library) {
			descent->library = library_name(builder, &descent->last_own, &part);
		}
	}
}

static double own_events(const struct call_tree *calls, const struct call_node *node)
{
	double events = 0;
	for (size_t i = 0; i < calls->view->recording_count; i++)
		events += node->own[i];
	return events;
}

static void charge_samples(struct builder *builder, const struct call_node *sampled, double events,
			   const struct descent *descent)
{
	struct own_tree *tree = builder->tree;
	struct charge charge = {
		.side = builder->side,
		.sampled = sampled,
		.node = descent->node,
		.host = descent->host,
		.library = descent->library,
		.is_estimate = descent->is_estimate,
		.cost = events * tree->weights[builder->side],
	};
	if (charge.node == NO_INDEX) {
		const struct site module = {.module = descent->root->site.module};
		charge.node = node_for(builder, NO_INDEX, &module, true);
		charge.host = tree->nodes.items[charge.node].at.function;
	}
	vec_push(&tree->charges, charge);
}

static void add_run(struct builder *builder, const struct call_tree *calls)
{
	AUTO_FREE struct descent *descents = xcalloc(calls->node_count, sizeof *descents);
	/* Callers in one run alone would move all library time from one finding to another. */
	bool has_callers = own_tree_callers(builder->tree) != CALLERS_NONE;
	for (size_t i = 0; i < calls->node_count; i++) {
		const struct call_node *call = &calls->nodes[i];
		double events = own_events(calls, call);
		if (!has_callers && events <= 0)
			continue;
		descents[i] = call->parent == NO_INDEX || !has_callers
				      ? (struct descent){.node = NO_INDEX, .root = call}
				      : descents[call->parent];
		descents[i].is_estimate |= has_callers && call->estimated;
		descend(builder, &call->site, &descents[i]);
		if (events > 0)
			charge_samples(builder, call, events, &descents[i]);
	}
}

static bool has_own_code(struct own_tree *tree)
{
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		for (size_t i = 0; i < tree->calls[side]->node_count; i++)
			if (site_in_own_code(&tree->ownership, tree->calls[side]->nodes[i].site)
				    .module)
				return true;
	return false;
}

static void make_call_tree(void *context, size_t side, unsigned worker)
{
	(void)worker;
	struct own_tree *tree = context;
	tree->calls[side] = call_tree_create(tree->pair->views[side]);
}

void own_tree_init(const struct run_pair *pair, const char *const *globs, size_t glob_count,
		   struct own_tree *ret)
{
	const struct view *before = pair->views[SIDE_OLD], *after = pair->views[SIDE_NEW];
	double weight = 100 / fmax((double)before->events, 1);
	double recordings = (double)before->recording_count / (double)after->recording_count;
	*ret = (struct own_tree){
		.pair = pair,
		.map = pairing_source_map(pair->pairing),
		.ownership = {.globs = globs, .glob_count = glob_count},
		.weights = {weight, weight * pair->scaling.factor * recordings},
	};
	parallel_for(parallel_default_threads(), SIDE_COUNT, make_call_tree, ret);
	ret->ownership.everything = !has_own_code(ret);
	struct builder builder = {.tree = ret};
	for (builder.side = SIDE_OLD; builder.side < SIDE_COUNT; builder.side++)
		add_run(&builder, ret->calls[builder.side]);
	arena_adopt(&ret->arena, &builder.names.arena);
	intern_free(&builder.names);
	map_free(&builder.nodes);
}

void own_tree_free(struct own_tree *tree)
{
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		call_tree_destroy(tree->calls[side]);
	ownership_free(&tree->ownership);
	vec_free(&tree->nodes);
	vec_free(&tree->charges);
	arena_free(&tree->arena);
}
