/*
 * Prints a stored run's call tree: a line for each node with events of its own.
 *
 * usage: calltree DATABASE TAG
 *
 * A line is the frames, outermost first, and then the events. A frame is MODULE:ADDRESS, after "~"
 * if the link to it is an estimate and before "?" if its line is unknown.
 */
#include <inttypes.h>
#include <stdio.h>

#include "query/view/call_tree.h"
#include "store/store.h"

static void print_frames(const struct call_tree *tree, uint32_t index)
{
	const struct call_node *node = &tree->nodes[index];
	if (node->parent != NO_INDEX)
		print_frames(tree, node->parent);
	printf("%s%s:%" PRIx64 "%s ", node->estimated ? "~" : "", node->site.module->name,
	       node->site.address, node->line_unknown ? "?" : "");
}

static struct error *print_tree(const char *dir, const char *tag)
{
	CLEANUP(warnings_free) struct warnings warnings = {0};
	CLEANUP(store_closep) struct store *store = NULL;
	CLEANUP(run_destroyp) struct run *run = NULL;
	CLEANUP(view_destroyp) struct view *view = NULL;
	TRY(store_open(dir, STORE_READ, &warnings, &store));
	TRY(store_load(store, tag, &run));
	TRY(view_create(run, NULL, &view));
	CLEANUP(call_tree_destroyp) struct call_tree *tree = call_tree_create(view);
	for (uint32_t i = 0; i < tree->node_count; i++) {
		double events = 0;
		for (size_t recording = 0; recording < view->recording_count; recording++)
			events += tree->nodes[i].own[recording];
		if (events == 0)
			continue;
		print_frames(tree, i);
		printf("%.0f\n", events);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	CLEANUP(error_destroyp)
	struct error *error = argc == 3 ? print_tree(argv[1], argv[2])
					: error_new("usage: calltree DATABASE TAG");
	if (error)
		fprintf(stderr, "calltree: %s\n", error->message);
	return error ? 2 : 0;
}
