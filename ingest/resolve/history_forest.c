/* Makes the stored forest of branch histories. */
#include "ingest/resolve/history_forest.h"

#include "base/sort.h"

enum { PREFETCH_AHEAD = 8 };

struct forest {
	const struct event_tables *tables;
	VEC(struct history_node) nodes;
	struct map by_branch; /* a hash of the parent and the branch, to the node */
	bool *has_root;	      /* by spot */
};

static struct history_node root_of(const struct event_tables *tables,
				   const struct history_tally *path)
{
	const struct spot *spot = &tables->spots[tables->spot_of_probe[path->probe]];
	return (struct history_node){.parent = NO_INDEX,
				     .from = spot->at,
				     .to = spot->at,
				     .samples = spot->samples,
				     .events = spot->events,
				     .iterations = spot->samples};
}

static struct history_node branch_of(const struct event_tables *tables, uint32_t index,
				     uint32_t parent)
{
	const struct edge *edge = &tables->code->edges.items[index];
	return (struct history_node){.parent = parent,
				     .from = event_tables_locate(tables, edge->from),
				     .to = event_tables_locate(tables, edge->to),
				     .kind = edge->kind,
				     .backward = edge->backward};
}

static uint64_t node_hash(uint64_t state, const struct history_node *node)
{
	uint64_t traits = (uint64_t)node->kind << 1 | node->backward;
	return hash_mix(location_hash(location_hash(state, node->from), node->to), traits);
}

/* Node 0 of a path is its root. */
static struct history_node node_of(const struct event_tables *tables,
				   const struct history_tally *path, size_t index, uint32_t parent)
{
	return index ? branch_of(tables, path->edges[index - 1], parent) : root_of(tables, path);
}

static bool is_discredited(const struct event_tables *tables, const struct history_tally *path)
{
	for (size_t i = 0; i < path->depth; i++)
		if (tables->numbering
			    ->discredited[tables->code->edges.items[path->edges[i]].from.module])
			return true;
	return false;
}

static void add_counts(const struct event_tables *tables, const struct history_tally *path,
		       size_t index, struct history_node *node)
{
	struct history_level level = branch_paths_level(&tables->tally->paths, path, index);
	const struct edge *edge = &tables->code->edges.items[path->edges[index]];
	node->samples += path->samples;
	node->events += path->events;
	node->timed += level.timed;
	node->cycles += level.cycles;
	node->iterations += level.iterations;
	outcomes_add(&node->outcomes,
		     &(struct outcomes){.predicted = level.predicted,
					.mispredicted = level.mispredicted,
					.aborted = level.aborted,
					.cross_2m = edge->cross_2m ? path->samples : 0,
					.cross_4k = edge->cross_4k ? path->samples : 0});
}

static bool has_room(const struct forest *forest)
{
	return forest->nodes.count + HISTORY_DEPTH < MOST_HISTORY_NODES;
}

/* A path that finds no room still counts in the nodes that it shares with hotter ones. */
static void add_path(struct forest *forest, const struct history_tally *path)
{
	bool may_grow = has_room(forest);
	bool *has_root = &forest->has_root[forest->tables->spot_of_probe[path->probe]];
	if ((!may_grow && !*has_root) || is_discredited(forest->tables, path))
		return;
	*has_root = true;
	uint32_t at = NO_INDEX;
	for (size_t i = 0; i <= path->depth; i++) {
		struct history_node node = node_of(forest->tables, path, i, at);
		uint64_t key = node_hash(hash_mix(0, at), &node);
		at = map_get(&forest->by_branch, key);
		if (at == NO_INDEX) {
			if (!may_grow)
				return;
			at = (uint32_t)forest->nodes.count;
			map_put(&forest->by_branch, key, at);
			vec_push(&forest->nodes, node);
		}
		if (i)
			add_counts(forest->tables, path, i - 1, &forest->nodes.items[at]);
	}
}

static int compare_siblings(const void *a, const void *b, void *nodes)
{
	const struct history_node *left = (struct history_node *)nodes + *(const uint32_t *)a;
	const struct history_node *right = (struct history_node *)nodes + *(const uint32_t *)b;
	int order = location_compare(&left->from, &right->from);
	order = order ? order : location_compare(&left->to, &right->to);
	return order ? order : COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Siblings go by location. Parents come before their children in `forest`, which sizes rely on. */
static const struct history_node *in_preorder(const struct forest *forest, struct arena *arena)
{
	struct history_node *nodes = forest->nodes.items;
	size_t count = forest->nodes.count;
	AUTO_FREE uint32_t *sizes = xcalloc(count, sizeof *sizes);
	AUTO_FREE uint32_t *order = xcalloc(count, sizeof *order);
	for (size_t i = count; i--;) {
		order[i] = (uint32_t)i;
		sizes[i]++;
		if (nodes[i].parent != NO_INDEX)
			sizes[nodes[i].parent] += sizes[i];
	}
	sort_array_with(order, count, sizeof *order, compare_siblings, nodes);

	/* First each node's place after its parent, then its place in all. */
	AUTO_FREE uint32_t *places = xcalloc(count, sizeof *places);
	AUTO_FREE uint32_t *used = xcalloc(count + 1, sizeof *used);
	for (size_t i = 0; i < count; i++) {
		uint32_t parent = nodes[order[i]].parent;
		uint32_t *taken = &used[parent == NO_INDEX ? count : parent];
		places[order[i]] = *taken;
		*taken += sizes[order[i]];
	}
	struct history_node *sorted = ARENA_NEW(arena, struct history_node, count);
	for (size_t i = 0; i < count; i++) {
		struct history_node node = nodes[i];
		if (node.parent != NO_INDEX) {
			node.parent = places[node.parent];
			places[i] += node.parent + 1;
		}
		sorted[places[i]] = node;
	}
	return sorted;
}

/* Only while there is room does the order matter, so only then are ties broken. */
static void add_tied_paths(struct forest *forest, const uint32_t *indices, size_t count)
{
	const struct event_tables *tables = forest->tables;
	const struct history_tally *paths = tables->tally->paths.list.items;
	if (!has_room(forest)) {
		for (size_t i = 0; i < count; i++) {
			prefetch_bytes(&paths[indices[MIN(i + PREFETCH_AHEAD, count - 1)]],
				       CACHE_LINE);
			add_path(forest, &paths[indices[i]]);
		}
		return;
	}
	AUTO_FREE uint64_t *identities = xcalloc(count, sizeof *identities);
	for (size_t i = 0; i < count; i++) {
		for (size_t level = 0; level <= paths[indices[i]].depth; level++) {
			struct history_node node =
				node_of(tables, &paths[indices[i]], level, NO_INDEX);
			identities[i] = node_hash(identities[i], &node);
		}
	}
	AUTO_FREE uint32_t *order = order_by_keys(identities, count, NULL, NULL);
	for (size_t i = 0; i < count; i++)
		add_path(forest, &paths[indices[order[i]]]);
}

void history_forest_build(struct event_tables *tables, struct arena *arena)
{
	const struct branch_paths *table = &tables->tally->paths;
	size_t count = table->list.count;
	AUTO_FREE uint64_t *coldness = xreallocarray(NULL, count, sizeof *coldness);
	for (size_t i = 0; i < count; i++)
		coldness[i] = ~table->list.items[i].events;
	AUTO_FREE uint32_t *order = order_by_keys(coldness, count, NULL, NULL);

	AUTO_FREE bool *has_root = xcalloc(tables->profile->spot_count, sizeof *has_root);
	struct forest forest = {.tables = tables, .has_root = has_root};
	for (size_t start = 0, end = 1; start < count; start = end++) {
		while (end < count && coldness[order[end]] == coldness[order[start]])
			end++;
		add_tied_paths(&forest, order + start, end - start);
	}
	tables->profile->history = in_preorder(&forest, arena);
	tables->profile->history_count = forest.nodes.count;
	vec_free(&forest.nodes);
	map_free(&forest.by_branch);
}
