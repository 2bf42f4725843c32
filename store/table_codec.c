/* Encodes and decodes counts. Each is stored as its difference from what the others suggest. */
#include "store/table_codec.h"

#include "base/hash.h"
#include "store/fields.h"
#include "store/invariants.h"
#include "store/sheet.h"

/* Groups of columns that several sheets have. */
enum { TIMING_UNTIMED, TIMING_MEAN, TIMING_REMAINDER, TIMING_SPREAD, TIMING_COLUMNS };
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
enum {
	CHAIN_ID,
	CHAIN_EVENTS,
	CHAIN_COUNT,
	CHAIN_TIMING,
	CHAIN_COLUMNS = CHAIN_TIMING + TIMING_COLUMNS
};
enum { TOTAL_NAME, TOTAL_MODULE, TOTAL_SAMPLES, TOTAL_EVENTS, TOTAL_COLUMNS };

_Static_assert((int)RANGE_COLUMNS <= SHEET_MAX_COLUMNS && (int)NODE_COLUMNS <= SHEET_MAX_COLUMNS,
	       "a sheet has too many columns");

enum {
	/* With its envelope, lz4's framing and LMDB's page header, this fills a 4 KiB page. */
	CHUNK_BYTES = 4020,
	CHUNK_FIRST_GUESS = 300,
};

static uint32_t bits_of(float value)
{
	uint32_t bits;
	memcpy(&bits, &value, sizeof bits);
	return bits;
}

static float float_of(struct sheet_reader *sheet, uint64_t code)
{
	uint32_t bits = sheet_u32(sheet, code);
	float value;
	memcpy(&value, &bits, sizeof value);
	return value;
}

static uint64_t mean_period(const struct event_profile *event)
{
	return event->samples ? event->events / event->samples : 0;
}

/* The least sum of squares that `count` whole numbers with this mean and remainder can have. */
static uint64_t least_squares(uint64_t count, uint64_t mean, uint64_t remainder)
{
	return count * mean * mean + remainder * (2 * mean + 1);
}

static void put_timing(struct sheet_writer *sheet, unsigned at, const struct timing *timing,
		       uint64_t sightings)
{
	uint64_t mean = timing->count ? timing->sum / timing->count : 0;
	uint64_t remainder = timing->sum - mean * timing->count;
	sheet_put_part(sheet, at + TIMING_UNTIMED, sightings - timing->count, sightings);
	sheet_put(sheet, at + TIMING_MEAN, mean);
	sheet_put(sheet, at + TIMING_REMAINDER, remainder);
	sheet_put(sheet, at + TIMING_SPREAD,
		  timing->sum_of_squares - least_squares(timing->count, mean, remainder));
}

static struct timing get_timing(struct sheet_reader *sheet, unsigned at, uint64_t sightings)
{
	uint64_t count = sightings - sheet_get_part(sheet, at + TIMING_UNTIMED, sightings);
	uint64_t mean = sheet_get(sheet, at + TIMING_MEAN);
	uint64_t remainder = sheet_get(sheet, at + TIMING_REMAINDER);
	uint64_t spread = sheet_get(sheet, at + TIMING_SPREAD);
	return (struct timing){count, count * mean + remainder,
			       least_squares(count, mean, remainder) + spread};
}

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

/* The branch that a node is expected to be: a root's own instruction, else the last to its target.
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

static void encode_chains(const struct chain *chains, size_t count, uint64_t id,
			  struct sheet_writer *sheet, struct buffer *out)
{
	buffer_add_u64(out, id);
	for (const struct chain *chain = chains; chain < chains + count; chain++) {
		sheet_put(sheet, CHAIN_ID, chain->id - id);
		sheet_put(sheet, CHAIN_EVENTS, bits_of(chain->events));
		sheet_put(sheet, CHAIN_COUNT, chain->count);
		put_timing(sheet, CHAIN_TIMING, &chain->cycles, chain->count);
		id = chain->id;
	}
	sheet_write(sheet, count, CHAIN_COLUMNS, 1 << CHAIN_EVENTS, out);
}

/* Where to end a chunk of about `wanted` chains so that those with one id stay together. */
static size_t chunk_end(const struct chain *chains, size_t count, size_t wanted)
{
	if (wanted >= count)
		return count;
	size_t end = wanted;
	while (end && chains[end].id == chains[end - 1].id)
		end--;
	while (end < count && chains[end].id == chains[0].id)
		end++;
	return end;
}

size_t chunk_encode(const struct chain *chains, size_t count, size_t guess, struct id_span *span,
		    struct buffer *out)
{
	CLEANUP(sheet_writer_free) struct sheet_writer sheet = {0};
	size_t start = out->size;
	size_t taken = chunk_end(chains, count, guess ? guess : CHUNK_FIRST_GUESS);
	for (bool may_grow = true;; may_grow = false) {
		out->size = start;
		encode_chains(chains, taken, span->first, &sheet, out);
		size_t size = out->size - start;
		size_t better = chunk_end(chains, count, taken * CHUNK_BYTES / size);
		if (better == taken || (size <= CHUNK_BYTES && !may_grow))
			break;
		taken = better;
	}
	span->last = taken == count ? UINT64_MAX : chains[taken - 1].id;
	return taken;
}

bool chunk_decode(const struct buffer *payload, uint64_t wanted, struct id_span *span,
		  chain_vec *chains)
{
	struct cursor cur = cursor_over(payload->data, payload->size);
	uint64_t id = span->first = cursor_u64(&cur);
	struct sheet_reader sheet;
	sheet_open(&cur, CHAIN_COLUMNS, &sheet);
	if (id > span->last)
		return false;
	for (size_t i = 0; i < sheet.rows; i++) {
		uint64_t step = sheet_get(&sheet, CHAIN_ID);
		if (step > span->last - id)
			return false;
		struct chain chain = {.id = id += step};
		if (id > wanted)
			break;
		chain.events = float_of(&sheet, sheet_get(&sheet, CHAIN_EVENTS));
		chain.count = sheet_get(&sheet, CHAIN_COUNT);
		chain.cycles = get_timing(&sheet, CHAIN_TIMING, chain.count);
		if (!__builtin_isfinite(chain.events))
			return false;
		vec_push(chains, chain);
	}
	return !sheet.failed;
}

static int total_order(const void *left, const void *right)
{
	const struct function_total *a = left, *b = right;
	return a->name_hash != b->name_hash ? COMPARE(a->name_hash, b->name_hash)
					    : COMPARE(a->module, b->module);
}

void function_totals_fold(function_total_vec *totals)
{
	vec_sort(totals, total_order);
	size_t kept = 0;
	vec_for_each(total, totals) {
		if (kept && total_order(&totals->items[kept - 1], total) == 0) {
			totals->items[kept - 1].samples += total->samples;
			totals->items[kept - 1].events += total->events;
		} else {
			totals->items[kept++] = *total;
		}
	}
	totals->count = kept;
}

void function_totals_derive(const struct event_profile *event, const struct module *modules,
			    function_total_vec *totals)
{
	totals->count = 0;
	const struct function *last = NULL;
	for (size_t i = 0; i < event->spot_count; i++) {
		const struct spot *spot = &event->spots[i];
		const struct function *function =
			module_function_at(&modules[spot->at.module], spot->at.address);
		if (!function || function != last) {
			bool named = function && function->display;
			vec_push(totals,
				 (struct function_total){named ? hash_text(function->display) : 0,
							 .module = spot->at.module});
		}
		totals->items[totals->count - 1].samples += spot->samples;
		totals->items[totals->count - 1].events += spot->events;
		last = function;
	}
	function_totals_fold(totals);
}

void function_totals_encode(const struct event_profile *event, const function_total_vec *totals,
			    struct buffer *out)
{
	CLEANUP(sheet_writer_free) struct sheet_writer sheet = {0};
	uint64_t name = 0, period = mean_period(event);
	buffer_add_varint(out, period);
	for (size_t i = 0; i < totals->count; i++) {
		const struct function_total *total = &totals->items[i];
		sheet_put(&sheet, TOTAL_NAME, total->name_hash - name);
		sheet_put(&sheet, TOTAL_MODULE, total->module);
		sheet_put(&sheet, TOTAL_SAMPLES, total->samples);
		sheet_put_signed(&sheet, TOTAL_EVENTS, total->events - total->samples * period);
		name = total->name_hash;
	}
	sheet_write(&sheet, totals->count, TOTAL_COLUMNS, 0, out);
}

bool function_totals_decode(const struct buffer *payload, size_t module_count,
			    function_total_vec *totals)
{
	struct cursor cur = cursor_over(payload->data, payload->size);
	uint64_t name = 0, period = cursor_varint(&cur);
	struct sheet_reader sheet;
	sheet_open(&cur, TOTAL_COLUMNS, &sheet);
	totals->count = 0;
	for (size_t i = 0; i < sheet.rows; i++) {
		struct function_total total = {.name_hash = name += sheet_get(&sheet, TOTAL_NAME)};
		total.module = sheet_below(&sheet, sheet_get(&sheet, TOTAL_MODULE), module_count);
		total.samples = sheet_get(&sheet, TOTAL_SAMPLES);
		total.events = total.samples * period + sheet_get_signed(&sheet, TOTAL_EVENTS);
		if (i && total_order(&totals->items[i - 1], &total) >= 0)
			return false;
		vec_push(totals, total);
	}
	return !sheet.failed;
}
