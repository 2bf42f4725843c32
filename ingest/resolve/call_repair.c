/* Makes the stored call stacks. */
#include "ingest/resolve/call_repair.h"

#include "model/call_stacks.h"

void call_repair_build(struct event_tables *tables, struct arena *arena)
{
	const struct caller_tally *tally = &tables->tally->callers;
	CLEANUP(call_stacks_free) struct call_stacks stacks = {0};
	AUTO_FREE uint32_t *places = xcalloc(tally->nodes.count, sizeof *places);
	for (size_t i = 0; i < tally->nodes.count; i++) {
		const struct caller_node *node = &tally->nodes.items[i];
		struct location at = {node->frame.module, node->frame.address};
		places[i] = call_stacks_add(
			&stacks,
			(struct call_stack_node){
				node->parent == NO_INDEX ? NO_INDEX : places[node->parent],
				.at = event_tables_locate(tables, at), .events = node->events});
	}
	tables->profile->call_stacks = ARENA_COPY_VEC(arena, &stacks.nodes);
	tables->profile->call_stack_count = stacks.nodes.count;
}
