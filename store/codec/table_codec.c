/* Encodes and decodes counts. Each is stored as its difference from what the others suggest. */
#include "store/codec/table_codec.h"

#include "model/invariants.h"
#include "store/codec/count_columns.h"
#include "store/codec/packed_columns.h"

/* Groups of columns that several sheets have. */
enum {
	OUTCOME_NOT_PREDICTED,
	OUTCOME_UNKNOWN,
	OUTCOME_ABORTED,
	OUTCOME_CROSS_2M,
	OUTCOME_CROSS_4K,
	OUTCOME_COLUMNS
};
enum { LOCATION_MODULE, LOCATION_ADDRESS, LOCATION_COLUMNS };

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

_Static_assert((int)RANGE_COLUMNS <= SHEET_MAX_COLUMNS && (int)NODE_COLUMNS <= SHEET_MAX_COLUMNS,
	       "a sheet has too many columns");

static void put_outcomes(struct sheet_writer *sheet, unsigned at, const struct outcomes *outcomes,
			 uint64_t taken)
{
	uint64_t others = taken - outcomes->predicted;
	sheet_put_part(sheet, at + OUTCOME_NOT_PREDICTED, others, taken);
	sheet_put_part(sheet, at + OUTCOME_UNKNOWN, others - outcomes->mispredicted, others);
	sheet_put_part(sheet, at + OUTCOME_ABORTED, outcomes->aborted, taken);
	sheet_put_part(sheet, at + OUTCOME_CROSS_2M, outcomes->cross_2m, taken);
	sheet_put_part(sheet, at + OUTCOME_CROSS_4K, outcomes->cross_4k, taken);
}

static struct outcomes get_outcomes(struct sheet_reader *sheet, unsigned at, uint64_t taken)
{
	uint64_t others = sheet_get_part(sheet, at + OUTCOME_NOT_PREDICTED, taken);
	struct outcomes outcomes = {.predicted = taken - others};
	outcomes.mispredicted = others - sheet_get_part(sheet, at + OUTCOME_UNKNOWN, others);
	outcomes.aborted = sheet_get_part(sheet, at + OUTCOME_ABORTED, taken);
	outcomes.cross_2m = sheet_get_part(sheet, at + OUTCOME_CROSS_2M, taken);
	outcomes.cross_4k = sheet_get_part(sheet, at + OUTCOME_CROSS_4K, taken);
	return outcomes;
}

static void put_location(struct sheet_writer *sheet, unsigned at, struct location location,
			 struct location near)
{
	sheet_put_signed(sheet, at + LOCATION_MODULE, (uint64_t)location.module - near.module);
	sheet_put_signed(sheet, at + LOCATION_ADDRESS, location.address - near.address);
}

static struct location get_location(struct sheet_reader *sheet, unsigned at, struct location near)
{
	near.module = sheet_u32(sheet, near.module + sheet_get_signed(sheet, at + LOCATION_MODULE));
	near.address += sheet_get_signed(sheet, at + LOCATION_ADDRESS);
	return near;
}

static void put_kind(struct sheet_writer *sheet, unsigned column, enum branch_kind kind,
		     bool backward)
{
	sheet_put(sheet, column, 2 * kind + backward);
}

static void get_kind(struct sheet_reader *sheet, unsigned column, enum branch_kind *kind,
		     bool *backward)
{
	uint32_t code = sheet_below(sheet, sheet_get(sheet, column), 2 * BRANCH_KIND_COUNT);
	*kind = (enum branch_kind)(code / 2);
	*backward = code % 2;
}

static void encode_spots(const struct event_profile *event, struct sheet_writer *sheet,
			 struct buffer *out)
{
	struct location last = {0};
	uint64_t period = mean_period(event);
	for (size_t i = 0; i < event->spot_count; i++) {
		const struct spot *spot = &event->spots[i];
		put_location(sheet, SPOT_AT, spot->at, last);
		sheet_put(sheet, SPOT_SAMPLES, spot->samples);
		sheet_put_signed(sheet, SPOT_EVENTS, spot->events - spot->samples * period);
		sheet_put_part(sheet, SPOT_UNCHAINED, bits_of(spot->unchained),
			       bits_of((float)spot->events));
		last = spot->at;
	}
	sheet_write(sheet, event->spot_count, SPOT_COLUMNS, 1 << SPOT_EVENTS | 1 << SPOT_UNCHAINED,
		    out);
}

static bool decode_spots(struct cursor *cur, uint64_t period, struct arena *arena,
			 struct event_profile *event)
{
	struct sheet_reader sheet;
	sheet_open(cur, SPOT_COLUMNS, &sheet);
	struct spot *spots = ARENA_NEW(arena, struct spot, sheet.rows);
	struct location last = {0};
	for (struct spot *spot = spots; spot < spots + sheet.rows; spot++) {
		spot->at = last = get_location(&sheet, SPOT_AT, last);
		spot->samples = sheet_get(&sheet, SPOT_SAMPLES);
		spot->events = spot->samples * period + sheet_get_signed(&sheet, SPOT_EVENTS);
		spot->unchained = float_of(&sheet, sheet_get_part(&sheet, SPOT_UNCHAINED,
								  bits_of((float)spot->events)));
	}
	event->spots = spots;
	return !sheet.failed && sheet.rows == event->spot_count;
}

/* The bucket of the mean, rounded down, which most of a range's sightings are in. */
static unsigned usual_bucket(const struct timing *timing)
{
	uint64_t mean = timing->count ? timing->sum / timing->count : 0;
	unsigned bucket = mean > 1 ? 64 - (unsigned)__builtin_clzll(mean - 1) : 0;
	return MIN(bucket, CYCLE_BUCKETS - 1U);
}

/* Buckets are visited from the one after the usual, round to the usual, which gets the rest. */
static void put_histogram(struct sheet_writer *sheet, const struct range *range)
{
	unsigned usual = usual_bucket(&range->cycles), others = 0;
	uint64_t rest = range->cycles.count;
	for (unsigned step = 1; step < CYCLE_BUCKETS; step++) {
		uint32_t count = range->histogram[(usual + step) % CYCLE_BUCKETS];
		if (count) {
			others |= 1U << (step - 1);
			sheet_put(sheet, RANGE_BUCKET_COUNT, count - 1);
			rest -= count;
		}
	}
	sheet_put(sheet, RANGE_BUCKETS, others);
	sheet_put_signed(sheet, RANGE_BUCKET_REST, range->histogram[usual] - rest);
}

static void get_histogram(struct sheet_reader *sheet, struct range *range)
{
	unsigned usual = usual_bucket(&range->cycles);
	uint32_t others =
		sheet_below(sheet, sheet_get(sheet, RANGE_BUCKETS), 1 << (CYCLE_BUCKETS - 1));
	uint64_t rest = range->cycles.count;
	for (; others; others &= others - 1) {
		unsigned step = (unsigned)__builtin_ctz(others) + 1;
		uint32_t count = sheet_u32(sheet, sheet_get(sheet, RANGE_BUCKET_COUNT) + 1);
		range->histogram[(usual + step) % CYCLE_BUCKETS] = count;
		rest -= count;
	}
	range->histogram[usual] =
		sheet_u32(sheet, rest + sheet_get_signed(sheet, RANGE_BUCKET_REST));
}

static void encode_ranges(const struct event_profile *event, struct sheet_writer *sheet,
			  struct buffer *out)
{
	struct location last = {0};
	for (size_t i = 0; i < event->range_count; i++) {
		const struct range *range = &event->ranges[i];
		put_location(sheet, RANGE_START, range->start, last);
		sheet_put(sheet, RANGE_LENGTH, range->end - range->start.address);
		sheet_put(sheet, RANGE_INSTRUCTIONS, range->instructions);
		put_kind(sheet, RANGE_KIND, range->kind, range->backward);
		sheet_put(sheet, RANGE_COUNT, range->count);
		sheet_put(sheet, RANGE_EVENTS, bits_of(range->events));
		put_timing(sheet, RANGE_TIMING, &range->cycles, range->count);
		put_histogram(sheet, range);
		put_outcomes(sheet, RANGE_OUTCOMES, &range->outcomes, range->count);
		last = range->start;
	}
	sheet_write(sheet, event->range_count, RANGE_COLUMNS,
		    1 << RANGE_KIND | 1 << RANGE_EVENTS | 1 << RANGE_BUCKETS, out);
}

static bool decode_ranges(struct cursor *cur, struct arena *arena, struct event_profile *event)
{
	struct sheet_reader sheet;
	sheet_open(cur, RANGE_COLUMNS, &sheet);
	struct range *ranges = ARENA_NEW(arena, struct range, sheet.rows);
	struct location last = {0};
	for (struct range *range = ranges; range < ranges + sheet.rows; range++) {
		range->start = last = get_location(&sheet, RANGE_START, last);
		range->end = last.address + sheet_get(&sheet, RANGE_LENGTH);
		range->instructions = sheet_u32(&sheet, sheet_get(&sheet, RANGE_INSTRUCTIONS));
		get_kind(&sheet, RANGE_KIND, &range->kind, &range->backward);
		range->count = sheet_get(&sheet, RANGE_COUNT);
		range->events = float_of(&sheet, sheet_get(&sheet, RANGE_EVENTS));
		range->cycles = get_timing(&sheet, RANGE_TIMING, range->count);
		get_histogram(&sheet, range);
		range->outcomes = get_outcomes(&sheet, RANGE_OUTCOMES, range->count);
	}
	event->ranges = ranges;
	return !sheet.failed && sheet.rows == event->range_count;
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

static void encode_paths(const struct event_profile *event, struct sheet_writer *sheet,
			 struct buffer *out)
{
	AUTO_FREE struct successors *after = xcalloc(event->range_count, sizeof *after);
	for (size_t i = 0; i < event->chain_count; i++) {
		const struct chain *chain = &event->chains[i];
		sheet_put(sheet, PATH_LENGTH, chain->range_count - 1);
		sheet_put(sheet, PATH_FIRST, chain->ranges[0]);
		for (uint32_t step = 1; step < chain->range_count; step++) {
			uint32_t last = chain->ranges[step - 1], next = chain->ranges[step];
			enum recall recall = next == after[last].latest	   ? RECALL_LATEST
					     : next == after[last].earlier ? RECALL_EARLIER
									   : RECALL_NONE;
			sheet_put(sheet, PATH_RECALLED, recall);
			if (recall == RECALL_NONE)
				sheet_put_signed(sheet, PATH_STEP, (uint64_t)next - last);
			remember(&after[last], next);
		}
	}
	sheet_write(sheet, event->chain_count, PATH_COLUMNS, 0, out);
}

static bool decode_paths(struct cursor *cur, const chain_vec *counts, struct arena *arena,
			 struct event_profile *event)
{
	struct sheet_reader sheet;
	sheet_open(cur, PATH_COLUMNS, &sheet);
	if (sheet.rows != counts->count || sheet.rows != event->chain_count)
		return false;
	AUTO_FREE struct successors *after = xcalloc(event->range_count + 1, sizeof *after);
	struct chain *chains = ARENA_COPY_VEC(arena, counts);
	for (struct chain *chain = chains; chain < chains + sheet.rows; chain++) {
		uint32_t length =
			sheet_below(&sheet, sheet_get(&sheet, PATH_LENGTH), CHAIN_MAX_RANGES) + 1;
		uint32_t *ranges = ARENA_NEW(arena, uint32_t, length);
		ranges[0] = sheet_below(&sheet, sheet_get(&sheet, PATH_FIRST), event->range_count);
		for (uint32_t step = 1; step < length; step++) {
			uint32_t last = ranges[step - 1];
			uint32_t recall =
				sheet_below(&sheet, sheet_get(&sheet, PATH_RECALLED), RECALL_END);
			uint64_t next = recall == RECALL_LATEST ? after[last].latest
					: recall == RECALL_EARLIER
						? after[last].earlier
						: last + sheet_get_signed(&sheet, PATH_STEP);
			ranges[step] = sheet_below(&sheet, next, event->range_count);
			remember(&after[last], ranges[step]);
		}
		chain->ranges = ranges;
		chain->range_count = length;
	}
	event->chains = chains;
	return !sheet.failed;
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

static void encode_history(const struct event_profile *event, struct sheet_writer *sheet,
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
		sheet_put(sheet, NODE_PARENT, is_root ? 0 : i - node->parent);
		put_location(sheet, NODE_TO, node->to, base->from);
		struct history_node expected = expected_branch(&latest, event->history, i);
		sheet_put(sheet, NODE_RECALLED, same_branch(node, &expected));
		if (!same_branch(node, &expected)) {
			put_location(sheet, NODE_FROM, node->from, node->to);
			put_kind(sheet, NODE_KIND, node->kind, node->backward);
		}
		sheet_put_part(sheet, NODE_SAMPLES, node->samples, base->samples);
		sheet_put_signed(sheet, NODE_EVENTS, node->events - node->samples * period);
		sheet_put_part(sheet, NODE_UNTIMED, node->samples - node->timed, node->samples);
		sheet_put(sheet, NODE_MEAN, node->timed ? node->cycles / node->timed : 0);
		sheet_put(sheet, NODE_REMAINDER,
			  node->timed ? node->cycles % node->timed : node->cycles);
		sheet_put_signed(sheet, NODE_ITERATIONS, node->iterations - node->samples);
		put_outcomes(sheet, NODE_OUTCOMES, &node->outcomes, node->samples);
		if (is_root)
			last_root = *node;
	}
	sheet_write(sheet, event->history_count, NODE_COLUMNS, 1 << NODE_KIND | 1 << NODE_EVENTS,
		    out);
}

static bool decode_history(struct cursor *cur, uint64_t period, struct arena *arena,
			   struct event_profile *event)
{
	struct sheet_reader sheet;
	sheet_open(cur, NODE_COLUMNS, &sheet);
	struct history_node *nodes = ARENA_NEW(arena, struct history_node, sheet.rows);
	struct history_node last_root = {0};
	CLEANUP(map_free) struct map latest = {0};
	for (uint32_t i = 0; i < sheet.rows; i++) {
		struct history_node *node = &nodes[i];
		uint32_t back = sheet_below(&sheet, sheet_get(&sheet, NODE_PARENT), i + 1);
		const struct history_node *base = back ? node - back : &last_root;
		node->parent = back ? i - back : NO_INDEX;
		node->to = get_location(&sheet, NODE_TO, base->from);
		struct history_node expected = expected_branch(&latest, nodes, i);
		if (sheet_below(&sheet, sheet_get(&sheet, NODE_RECALLED), 2)) {
			node->from = expected.from;
			node->kind = expected.kind;
			node->backward = expected.backward;
		} else {
			node->from = get_location(&sheet, NODE_FROM, node->to);
			get_kind(&sheet, NODE_KIND, &node->kind, &node->backward);
		}
		node->samples = sheet_get_part(&sheet, NODE_SAMPLES, base->samples);
		node->events = node->samples * period + sheet_get_signed(&sheet, NODE_EVENTS);
		node->timed = node->samples - sheet_get_part(&sheet, NODE_UNTIMED, node->samples);
		node->cycles = node->timed * sheet_get(&sheet, NODE_MEAN) +
			       sheet_get(&sheet, NODE_REMAINDER);
		node->iterations = node->samples + sheet_get_signed(&sheet, NODE_ITERATIONS);
		node->outcomes = get_outcomes(&sheet, NODE_OUTCOMES, node->samples);
		if (!back)
			last_root = *node;
	}
	event->history = nodes;
	return !sheet.failed && sheet.rows == event->history_count;
}

void tables_encode(const struct event_profile *event, struct buffer *out)
{
	CLEANUP(sheet_writer_free) struct sheet_writer sheet = {0};
	buffer_add_varint(out, mean_period(event));
	encode_spots(event, &sheet, out);
	encode_ranges(event, &sheet, out);
	encode_paths(event, &sheet, out);
	encode_history(event, &sheet, out);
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
