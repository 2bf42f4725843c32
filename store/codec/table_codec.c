/* Encodes and decodes counts. Each is stored as its difference from what the others suggest. */
#include "store/codec/table_codec.h"

#include "model/invariants.h"
#include "store/codec/count_columns.h"
#include "store/codec/packed_columns.h"

/* Groups of columns that several packed tables have. */
enum {
	OUTCOME_NOT_PREDICTED,
	OUTCOME_UNKNOWN,
	OUTCOME_ABORTED,
	OUTCOME_CROSS_2M,
	OUTCOME_CROSS_4K,
	OUTCOME_COLUMNS
};

enum { SPOT_AT, SPOT_SAMPLES = LOCATION_COLUMNS, SPOT_EVENTS, SPOT_UNCHAINED, SPOT_COLUMNS };
enum {
	RANGE_START,
	RANGE_LENGTH = LOCATION_COLUMNS,
	RANGE_INSTRUCTIONS,
	RANGE_KIND,
	RANGE_COUNT,
	RANGE_EVENTS,
	RANGE_TIMING,
	RANGE_BUCKETS = RANGE_TIMING + TIMING_COLUMNS,
	RANGE_BUCKET_COUNT,
	RANGE_BUCKET_REST,
	RANGE_OUTCOMES,
	RANGE_COLUMNS = RANGE_OUTCOMES + OUTCOME_COLUMNS
};
enum { PATH_LENGTH, PATH_FIRST, PATH_RECALLED, PATH_STEP, PATH_COLUMNS };
enum {
	NODE_PARENT,
	NODE_TO,
	NODE_RECALLED = NODE_TO + LOCATION_COLUMNS,
	NODE_FROM,
	NODE_KIND = NODE_FROM + LOCATION_COLUMNS,
	NODE_SAMPLES,
	NODE_EVENTS,
	NODE_UNTIMED,
	NODE_MEAN,
	NODE_REMAINDER,
	NODE_ITERATIONS,
	NODE_OUTCOMES,
	NODE_COLUMNS = NODE_OUTCOMES + OUTCOME_COLUMNS
};

_Static_assert((int)RANGE_COLUMNS <= PACKED_MAX_COLUMNS && (int)NODE_COLUMNS <= PACKED_MAX_COLUMNS,
	       "a table has too many columns");

static void put_outcomes(struct packed_writer *packed, unsigned at, const struct outcomes *outcomes,
			 uint64_t taken)
{
	uint64_t others = taken - outcomes->predicted;
	packed_put_part(packed, at + OUTCOME_NOT_PREDICTED, others, taken);
	packed_put_part(packed, at + OUTCOME_UNKNOWN, others - outcomes->mispredicted, others);
	packed_put_part(packed, at + OUTCOME_ABORTED, outcomes->aborted, taken);
	packed_put_part(packed, at + OUTCOME_CROSS_2M, outcomes->cross_2m, taken);
	packed_put_part(packed, at + OUTCOME_CROSS_4K, outcomes->cross_4k, taken);
}

static struct outcomes get_outcomes(struct packed_reader *packed, unsigned at, uint64_t taken)
{
	uint64_t others = packed_get_part(packed, at + OUTCOME_NOT_PREDICTED, taken);
	struct outcomes outcomes = {.predicted = taken - others};
	outcomes.mispredicted = others - packed_get_part(packed, at + OUTCOME_UNKNOWN, others);
	outcomes.aborted = packed_get_part(packed, at + OUTCOME_ABORTED, taken);
	outcomes.cross_2m = packed_get_part(packed, at + OUTCOME_CROSS_2M, taken);
	outcomes.cross_4k = packed_get_part(packed, at + OUTCOME_CROSS_4K, taken);
	return outcomes;
}

static void put_kind(struct packed_writer *packed, unsigned column, enum branch_kind kind,
		     bool backward)
{
	packed_put(packed, column, 2 * kind + backward);
}

static void get_kind(struct packed_reader *packed, unsigned column, enum branch_kind *kind,
		     bool *backward)
{
	uint32_t code = packed_below(packed, packed_get(packed, column), 2 * BRANCH_KIND_COUNT);
	*kind = (enum branch_kind)(code / 2);
	*backward = code % 2;
}

static void encode_spots(const struct event_profile *event, struct packed_writer *packed,
			 struct buffer *out)
{
	struct location last = {0};
	uint64_t period = mean_period(event);
	for (size_t i = 0; i < event->spot_count; i++) {
		const struct spot *spot = &event->spots[i];
		put_location(packed, SPOT_AT, spot->at, last);
		packed_put(packed, SPOT_SAMPLES, spot->samples);
		packed_put_signed(packed, SPOT_EVENTS, spot->events - spot->samples * period);
		packed_put_part(packed, SPOT_UNCHAINED, bits_of(spot->unchained),
				bits_of((float)spot->events));
		last = spot->at;
	}
	packed_write(packed, event->spot_count, SPOT_COLUMNS,
		     1 << SPOT_EVENTS | 1 << SPOT_UNCHAINED, out);
}

static bool decode_spots(struct cursor *cur, uint64_t period, struct arena *arena,
			 struct event_profile *event)
{
	struct packed_reader packed;
	packed_open(cur, SPOT_COLUMNS, &packed);
	struct spot *spots = ARENA_NEW(arena, struct spot, packed.rows);
	struct location last = {0};
	for (struct spot *spot = spots; spot < spots + packed.rows; spot++) {
		spot->at = last = get_location(&packed, SPOT_AT, last);
		spot->samples = packed_get(&packed, SPOT_SAMPLES);
		spot->events = spot->samples * period + packed_get_signed(&packed, SPOT_EVENTS);
		spot->unchained = float_of(&packed, packed_get_part(&packed, SPOT_UNCHAINED,
								    bits_of((float)spot->events)));
	}
	event->spots = spots;
	return !packed.failed && packed.rows == event->spot_count;
}

/* The bucket of the mean, rounded down, which most of a range's sightings are in. */
static unsigned usual_bucket(const struct timing *timing)
{
	uint64_t mean = timing->count ? timing->sum / timing->count : 0;
	unsigned bucket = mean > 1 ? 64 - (unsigned)__builtin_clzll(mean - 1) : 0;
	return MIN(bucket, CYCLE_BUCKETS - 1U);
}

/* Buckets are visited from the one after the usual, round to the usual, which gets the rest. */
static void put_histogram(struct packed_writer *packed, const struct range *range)
{
	unsigned usual = usual_bucket(&range->cycles), others = 0;
	uint64_t rest = range->cycles.count;
	for (unsigned step = 1; step < CYCLE_BUCKETS; step++) {
		uint32_t count = range->histogram[(usual + step) % CYCLE_BUCKETS];
		if (count) {
			others |= 1U << (step - 1);
			packed_put(packed, RANGE_BUCKET_COUNT, count - 1);
			rest -= count;
		}
	}
	packed_put(packed, RANGE_BUCKETS, others);
	packed_put_signed(packed, RANGE_BUCKET_REST, range->histogram[usual] - rest);
}

static void get_histogram(struct packed_reader *packed, struct range *range)
{
	unsigned usual = usual_bucket(&range->cycles);
	uint32_t others =
		packed_below(packed, packed_get(packed, RANGE_BUCKETS), 1 << (CYCLE_BUCKETS - 1));
	uint64_t rest = range->cycles.count;
	for (; others; others &= others - 1) {
		unsigned step = (unsigned)__builtin_ctz(others) + 1;
		uint32_t count = packed_u32(packed, packed_get(packed, RANGE_BUCKET_COUNT) + 1);
		range->histogram[(usual + step) % CYCLE_BUCKETS] = count;
		rest -= count;
	}
	range->histogram[usual] =
		packed_u32(packed, rest + packed_get_signed(packed, RANGE_BUCKET_REST));
}

static void encode_ranges(const struct event_profile *event, struct packed_writer *packed,
			  struct buffer *out)
{
	struct location last = {0};
	for (size_t i = 0; i < event->range_count; i++) {
		const struct range *range = &event->ranges[i];
		put_location(packed, RANGE_START, range->start, last);
		packed_put(packed, RANGE_LENGTH, range->end - range->start.address);
		packed_put(packed, RANGE_INSTRUCTIONS, range->instructions);
		put_kind(packed, RANGE_KIND, range->kind, range->backward);
		packed_put(packed, RANGE_COUNT, range->count);
		packed_put(packed, RANGE_EVENTS, bits_of(range->events));
		put_timing(packed, RANGE_TIMING, &range->cycles, range->count);
		put_histogram(packed, range);
		put_outcomes(packed, RANGE_OUTCOMES, &range->outcomes, range->count);
		last = range->start;
	}
	packed_write(packed, event->range_count, RANGE_COLUMNS,
		     1 << RANGE_KIND | 1 << RANGE_EVENTS | 1 << RANGE_BUCKETS, out);
}

static bool decode_ranges(struct cursor *cur, struct arena *arena, struct event_profile *event)
{
	struct packed_reader packed;
	packed_open(cur, RANGE_COLUMNS, &packed);
	struct range *ranges = ARENA_NEW(arena, struct range, packed.rows);
	struct location last = {0};
	for (struct range *range = ranges; range < ranges + packed.rows; range++) {
		range->start = last = get_location(&packed, RANGE_START, last);
		range->end = last.address + packed_get(&packed, RANGE_LENGTH);
		range->instructions = packed_u32(&packed, packed_get(&packed, RANGE_INSTRUCTIONS));
		get_kind(&packed, RANGE_KIND, &range->kind, &range->backward);
		range->count = packed_get(&packed, RANGE_COUNT);
		range->events = float_of(&packed, packed_get(&packed, RANGE_EVENTS));
		range->cycles = get_timing(&packed, RANGE_TIMING, range->count);
		get_histogram(&packed, range);
		range->outcomes = get_outcomes(&packed, RANGE_OUTCOMES, range->count);
	}
	event->ranges = ranges;
	return !packed.failed && packed.rows == event->range_count;
}

/* The two ranges that last came after a range, the latest first. Both start as range 0. */
struct successors {
	uint32_t latest, earlier;
};

enum recall { RECALL_LATEST, RECALL_NONE, RECALL_EARLIER, RECALL_END };

static void remember(struct successors *known, uint32_t next)
{
	if (next != known->latest)
		*known = (struct successors){next, known->latest};
}

static void encode_paths(const struct event_profile *event, struct packed_writer *packed,
			 struct buffer *out)
{
	AUTO_FREE struct successors *after = xcalloc(event->range_count, sizeof *after);
	for (size_t i = 0; i < event->chain_count; i++) {
		const struct chain *chain = &event->chains[i];
		packed_put(packed, PATH_LENGTH, chain->range_count - 1);
		packed_put(packed, PATH_FIRST, chain->ranges[0]);
		for (uint32_t step = 1; step < chain->range_count; step++) {
			uint32_t last = chain->ranges[step - 1], next = chain->ranges[step];
			enum recall recall = next == after[last].latest	   ? RECALL_LATEST
					     : next == after[last].earlier ? RECALL_EARLIER
									   : RECALL_NONE;
			packed_put(packed, PATH_RECALLED, recall);
			if (recall == RECALL_NONE)
				packed_put_signed(packed, PATH_STEP, (uint64_t)next - last);
			remember(&after[last], next);
		}
	}
	packed_write(packed, event->chain_count, PATH_COLUMNS, 0, out);
}

static bool decode_paths(struct cursor *cur, const chain_vec *counts, struct arena *arena,
			 struct event_profile *event)
{
	struct packed_reader packed;
	packed_open(cur, PATH_COLUMNS, &packed);
	if (packed.rows != counts->count || packed.rows != event->chain_count)
		return false;
	AUTO_FREE struct successors *after = xcalloc(event->range_count + 1, sizeof *after);
	struct chain *chains = ARENA_COPY_VEC(arena, counts);
	for (struct chain *chain = chains; chain < chains + packed.rows; chain++) {
		uint32_t length =
			packed_below(&packed, packed_get(&packed, PATH_LENGTH), CHAIN_MAX_RANGES) +
			1;
		uint32_t *ranges = ARENA_NEW(arena, uint32_t, length);
		ranges[0] =
			packed_below(&packed, packed_get(&packed, PATH_FIRST), event->range_count);
		for (uint32_t step = 1; step < length; step++) {
			uint32_t last = ranges[step - 1];
			uint32_t recall = packed_below(&packed, packed_get(&packed, PATH_RECALLED),
						       RECALL_END);
			uint64_t next = recall == RECALL_LATEST ? after[last].latest
					: recall == RECALL_EARLIER
						? after[last].earlier
						: last + packed_get_signed(&packed, PATH_STEP);
			ranges[step] = packed_below(&packed, next, event->range_count);
			remember(&after[last], ranges[step]);
		}
		chain->ranges = ranges;
		chain->range_count = length;
	}
	event->chains = chains;
	return !packed.failed;
}

/* Most targets are reached by one branch, which is then stored only once. */
static uint64_t target_key(const struct history_node *node)
{
	return node->to.address ^ (uint64_t)node->to.module << 48;
}

static bool same_branch(const struct history_node *left, const struct history_node *right)
{
	return location_compare(&left->from, &right->from) == 0 && left->kind == right->kind &&
	       left->backward == right->backward;
}

/*
 * The branch that a node is expected to be: a root's own instruction, else the last to its target.
 */
static struct history_node expected_branch(struct map *latest, const struct history_node *nodes,
					   uint32_t index)
{
	const struct history_node *node = &nodes[index];
	uint32_t earlier = NO_INDEX;
	if (node->parent != NO_INDEX) {
		earlier = map_get(latest, target_key(node));
		map_put(latest, target_key(node), index);
	}
	return earlier == NO_INDEX ? (struct history_node){.from = node->to} : nodes[earlier];
}

static void encode_history(const struct event_profile *event, struct packed_writer *packed,
			   struct buffer *out)
{
	struct history_node last_root = {0};
	CLEANUP(map_free) struct map latest = {0};
	uint64_t period = mean_period(event);
	for (uint32_t i = 0; i < event->history_count; i++) {
		const struct history_node *node = &event->history[i];
		bool is_root = node->parent == NO_INDEX;
		const struct history_node *base =
			is_root ? &last_root : &event->history[node->parent];
		packed_put(packed, NODE_PARENT, is_root ? 0 : i - node->parent);
		put_location(packed, NODE_TO, node->to, base->from);
		struct history_node expected = expected_branch(&latest, event->history, i);
		packed_put(packed, NODE_RECALLED, same_branch(node, &expected));
		if (!same_branch(node, &expected)) {
			put_location(packed, NODE_FROM, node->from, node->to);
			put_kind(packed, NODE_KIND, node->kind, node->backward);
		}
		packed_put_part(packed, NODE_SAMPLES, node->samples, base->samples);
		packed_put_signed(packed, NODE_EVENTS, node->events - node->samples * period);
		packed_put_part(packed, NODE_UNTIMED, node->samples - node->timed, node->samples);
		packed_put(packed, NODE_MEAN, node->timed ? node->cycles / node->timed : 0);
		packed_put(packed, NODE_REMAINDER,
			   node->timed ? node->cycles % node->timed : node->cycles);
		packed_put_signed(packed, NODE_ITERATIONS, node->iterations - node->samples);
		put_outcomes(packed, NODE_OUTCOMES, &node->outcomes, node->samples);
		if (is_root)
			last_root = *node;
	}
	packed_write(packed, event->history_count, NODE_COLUMNS, 1 << NODE_KIND | 1 << NODE_EVENTS,
		     out);
}

static bool decode_history(struct cursor *cur, uint64_t period, struct arena *arena,
			   struct event_profile *event)
{
	struct packed_reader packed;
	packed_open(cur, NODE_COLUMNS, &packed);
	struct history_node *nodes = ARENA_NEW(arena, struct history_node, packed.rows);
	struct history_node last_root = {0};
	CLEANUP(map_free) struct map latest = {0};
	for (uint32_t i = 0; i < packed.rows; i++) {
		struct history_node *node = &nodes[i];
		uint32_t back = packed_below(&packed, packed_get(&packed, NODE_PARENT), i + 1);
		const struct history_node *base = back ? node - back : &last_root;
		node->parent = back ? i - back : NO_INDEX;
		node->to = get_location(&packed, NODE_TO, base->from);
		struct history_node expected = expected_branch(&latest, nodes, i);
		if (packed_below(&packed, packed_get(&packed, NODE_RECALLED), 2)) {
			node->from = expected.from;
			node->kind = expected.kind;
			node->backward = expected.backward;
		} else {
			node->from = get_location(&packed, NODE_FROM, node->to);
			get_kind(&packed, NODE_KIND, &node->kind, &node->backward);
		}
		node->samples = packed_get_part(&packed, NODE_SAMPLES, base->samples);
		node->events = node->samples * period + packed_get_signed(&packed, NODE_EVENTS);
		node->timed = node->samples - packed_get_part(&packed, NODE_UNTIMED, node->samples);
		node->cycles = node->timed * packed_get(&packed, NODE_MEAN) +
			       packed_get(&packed, NODE_REMAINDER);
		node->iterations = node->samples + packed_get_signed(&packed, NODE_ITERATIONS);
		node->outcomes = get_outcomes(&packed, NODE_OUTCOMES, node->samples);
		if (!back)
			last_root = *node;
	}
	event->history = nodes;
	return !packed.failed && packed.rows == event->history_count;
}

void tables_encode(const struct event_profile *event, struct buffer *out)
{
	CLEANUP(packed_writer_free) struct packed_writer packed = {0};
	buffer_add_varint(out, mean_period(event));
	encode_spots(event, &packed, out);
	encode_ranges(event, &packed, out);
	encode_paths(event, &packed, out);
	encode_history(event, &packed, out);
}

bool tables_decode(const struct buffer *payload, const chain_vec *chains, size_t module_count,
		   struct arena *arena, struct event_profile *event)
{
	struct cursor cur = cursor_over(payload->data, payload->size);
	uint64_t period = cursor_varint(&cur);
	return decode_spots(&cur, period, arena, event) && decode_ranges(&cur, arena, event) &&
	       decode_paths(&cur, chains, arena, event) &&
	       decode_history(&cur, period, arena, event) && !event_flaw(event, module_count);
}
