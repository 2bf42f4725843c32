/* Encodes and decodes an event's taken branches and its call stacks. */
#include "model/invariants.h"
#include "store/codec/count_columns.h"
#include "store/codec/table_codec.h"

enum {
	TAKEN_FROM,
	TAKEN_TO = LOCATION_COLUMNS,
	TAKEN_KIND = TAKEN_TO + LOCATION_COLUMNS,
	TAKEN_COUNT,
	TAKEN_MISPREDICTED,
	TAKEN_COLUMNS
};
enum { CALL_PARENT, CALL_PLACE, CALL_FLAGS, CALL_PERIODS, CALL_REMAINDER, CALL_COLUMNS };
enum { CALL_ESTIMATED = 1, CALL_LINE_UNKNOWN = 2, CALL_FLAGS_END = 4 };

void taken_branches_encode(const struct event_profile *event, struct buffer *out)
{
	CLEANUP(packed_writer_free) struct packed_writer packed = {0};
	struct location last = {0};
	for (size_t i = 0; i < event->taken_branch_count; i++) {
		const struct taken_branch *branch = &event->taken_branches[i];
		put_location(&packed, TAKEN_FROM, branch->from, last);
		put_location(&packed, TAKEN_TO, branch->to, branch->from);
		packed_put(&packed, TAKEN_KIND, branch->kind);
		packed_put(&packed, TAKEN_COUNT, branch->count - 1);
		packed_put_part(&packed, TAKEN_MISPREDICTED, branch->mispredicted, branch->count);
		last = branch->from;
	}
	packed_write(&packed, event->taken_branch_count, TAKEN_COLUMNS, 1 << TAKEN_KIND, out);
}

bool taken_branches_decode(const struct buffer *payload, size_t module_count, struct arena *arena,
			   struct event_profile *event)
{
	struct cursor cur = cursor_over(payload->data, payload->size);
	struct packed_reader packed;
	packed_open(&cur, TAKEN_COLUMNS, &packed);
	struct taken_branch *branches = ARENA_NEW(arena, struct taken_branch, packed.rows);
	struct location last = {0};
	for (struct taken_branch *branch = branches; branch < branches + packed.rows; branch++) {
		branch->from = last = get_location(&packed, TAKEN_FROM, last);
		branch->to = get_location(&packed, TAKEN_TO, last);
		branch->kind = (enum branch_kind)packed_below(
			&packed, packed_get(&packed, TAKEN_KIND), BRANCH_KIND_COUNT);
		branch->count = packed_get(&packed, TAKEN_COUNT) + 1;
		branch->mispredicted = packed_get_part(&packed, TAKEN_MISPREDICTED, branch->count);
	}
	event->taken_branches = branches;
	return !packed.failed && packed.rows == event->taken_branch_count &&
	       !taken_branches_flaw(event, module_count);
}

/* A place is written out where it first occurs, and then named by its number. */
void call_stacks_encode(const struct event_profile *event, struct buffer *out)
{
	CLEANUP(packed_writer_free) struct packed_writer packed = {0};
	CLEANUP(packed_writer_free) struct packed_writer places = {0};
	CLEANUP(map_free) struct map numbers = {0};
	uint64_t period = MAX(mean_period(event), 1);
	struct location last = {0};
	for (uint32_t i = 0; i < event->call_stack_count; i++) {
		const struct call_stack_node *node = &event->call_stacks[i];
		uint32_t known = (uint32_t)numbers.count;
		uint32_t number = map_get_or_put(&numbers, location_hash(0, node->at), known);
		if (number == known) {
			put_location(&places, 0, node->at, last);
			last = node->at;
		}
		packed_put(&packed, CALL_PARENT, node->parent == NO_INDEX ? 0 : i - node->parent);
		packed_put(&packed, CALL_PLACE, number == known ? 0 : number + 1);
		packed_put(&packed, CALL_FLAGS,
			   (node->estimated ? CALL_ESTIMATED : 0U) |
				   (node->line_unknown ? CALL_LINE_UNKNOWN : 0U));
		packed_put(&packed, CALL_PERIODS, node->events / period);
		packed_put(&packed, CALL_REMAINDER, node->events % period);
	}
	buffer_add_varint(out, period);
	packed_write(&places, numbers.count, LOCATION_COLUMNS, 0, out);
	packed_write(&packed, event->call_stack_count, CALL_COLUMNS, 1 << CALL_REMAINDER, out);
}

bool call_stacks_decode(const struct buffer *payload, size_t module_count, struct arena *arena,
			struct event_profile *event)
{
	struct cursor cur = cursor_over(payload->data, payload->size);
	uint64_t period = cursor_varint(&cur);
	struct packed_reader places, packed;
	packed_open(&cur, LOCATION_COLUMNS, &places);
	packed_open(&cur, CALL_COLUMNS, &packed);
	struct call_stack_node *nodes = ARENA_NEW(arena, struct call_stack_node, packed.rows);
	AUTO_FREE struct location *known = xcalloc(packed.rows + 1, sizeof *known);
	uint32_t known_count = 0;
	for (uint32_t i = 0; i < packed.rows; i++) {
		uint32_t back = packed_below(&packed, packed_get(&packed, CALL_PARENT), i + 1);
		uint32_t place =
			packed_below(&packed, packed_get(&packed, CALL_PLACE), known_count + 1);
		uint32_t flags =
			packed_below(&packed, packed_get(&packed, CALL_FLAGS), CALL_FLAGS_END);
		if (!place) {
			place = ++known_count;
			known[place] = get_location(&places, 0, known[place - 1]);
		}
		nodes[i] = (struct call_stack_node){
			.parent = back ? i - back : NO_INDEX,
			.estimated = flags & CALL_ESTIMATED,
			.line_unknown = flags & CALL_LINE_UNKNOWN,
			.at = known[place],
			.events = period * packed_get(&packed, CALL_PERIODS) +
				  packed_get(&packed, CALL_REMAINDER)};
	}
	event->call_stacks = nodes;
	return !packed.failed && !places.failed && places.rows == known_count &&
	       packed.rows == event->call_stack_count && !call_stacks_flaw(event, module_count);
}
