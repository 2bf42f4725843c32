/* The events of a recording: their attrs and names, and which of them a record belongs to. */
#include "ingest/perf/perf_events.h"

#include "base/intern.h"
#include "ingest/perf/perf_event_name.h"

enum {
	NO_WORD = -1,
	/* The bits of branch_sample_type that ask for some branches and so leave out the others. */
	BRANCH_TYPE_FILTERS = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
			      PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ABORT_TX |
			      PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP |
			      PERF_SAMPLE_BRANCH_CALL,
	BRANCH_TRANSACTION_FILTERS = PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_NO_TX,
};

static int words_of(uint64_t sample_type, uint64_t fields)
{
	return __builtin_popcountll(sample_type & fields);
}

/* Where a sample has its id, in words from the start of its body. */
static int sample_id_word(uint64_t type)
{
	if (type & PERF_SAMPLE_IDENTIFIER)
		return 0;
	if (!(type & PERF_SAMPLE_ID))
		return NO_WORD;
	return words_of(type,
			PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
}

/* Where a trailer has its id. The last word is 1. */
static int trailer_id_word(uint64_t type)
{
	if (type & PERF_SAMPLE_IDENTIFIER)
		return 1;
	if (!(type & PERF_SAMPLE_ID))
		return NO_WORD;
	return 1 + words_of(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

static enum stack_mode stack_mode_of(const struct perf_event_attr *attr)
{
	uint64_t type = attr->branch_sample_type, transactions = type & BRANCH_TRANSACTION_FILTERS;
	if (!(attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
		return STACKS_NONE;
	if (type & PERF_SAMPLE_BRANCH_CALL_STACK)
		return STACKS_CALL_STACK;
	if (transactions && transactions != BRANCH_TRANSACTION_FILTERS)
		return STACKS_FILTERED;
	return type & PERF_SAMPLE_BRANCH_ANY || !(type & BRANCH_TYPE_FILTERS) ? STACKS_ALL
									      : STACKS_FILTERED;
}

/* Unless they have levels of their own, branches take the event's. */
static bool has_user_branches(const struct perf_event_attr *attr)
{
	uint64_t levels = attr->branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL;
	return levels ? !(levels & PERF_SAMPLE_BRANCH_KERNEL) : attr->exclude_kernel;
}

static enum caller_source callers_of(const struct perf_event_attr *attr)
{
	if (attr->sample_type & PERF_SAMPLE_REGS_USER && attr->sample_type & PERF_SAMPLE_STACK_USER)
		return CALLERS_UNWOUND;
	if (stack_mode_of(attr) == STACKS_CALL_STACK)
		return CALLERS_LBR;
	if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		return CALLERS_NONE;
	/* The software recorder unwinds while the thread is stopped. */
	return attr->config2 == SOFTWARE_RECORDER_MARK ? CALLERS_UNWOUND : CALLERS_FRAME_POINTERS;
}

/* The kernel refuses an attr that asks for no kind of branch: such stacks come from perf inject. */
static bool is_decoded_trace(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       !(attr->branch_sample_type & ~(uint64_t)BRANCH_SAMPLE_HW_INDEX);
}

static struct event_layout *create_layout(struct event_table *table,
					  const struct perf_event_attr *attr)
{
	uint32_t index = (uint32_t)table->events.count;
	const char *name = index < table->names.count ? table->names.items[index] : NULL;
	struct event_layout *layout = ARENA_NEW(&table->arena, struct event_layout, 1);
	layout->event = (struct recorded_event){
		.index = index,
		.name = name ? name : perf_event_name(attr, &table->arena),
		.period = attr->freq ? 0 : attr->sample_period,
		.frequency = attr->freq ? attr->sample_freq : 0,
		.stack_mode = stack_mode_of(attr),
		.callers = callers_of(attr),
		.user_branches = has_user_branches(attr),
		.prediction_invented = is_decoded_trace(attr),
	};
	layout->sample_type = attr->sample_type;
	layout->read_format = attr->read_format;
	layout->branch_sample_type = attr->branch_sample_type;
	layout->user_registers = attr->sample_regs_user;
	layout->has_trailer = attr->sample_id_all;
	layout->inherited = attr->inherit;
	return layout;
}

bool event_table_add(struct event_table *table, const void *attr, size_t attr_size,
		     struct cursor ids)
{
	if (table->events.count == LIMIT_EVENTS ||
	    ids.left / sizeof(uint64_t) > LIMIT_EVENT_IDS - table->id_count)
		return false;
	struct perf_event_attr known = {0};
	memcpy(&known, attr, MIN(attr_size, sizeof known));
	struct event_layout *layout = create_layout(table, &known);
	vec_push(&table->events, &layout->event);
	for (; ids.left >= sizeof(uint64_t); table->id_count++)
		map_put(&table->by_id, cursor_u64(&ids), layout->event.index);

	uint64_t first = event_table_at(table, 0)->sample_type;
	table->sample_id_word = sample_id_word(first);
	if (layout->event.index && (table->sample_id_word == NO_WORD ||
				    table->sample_id_word != sample_id_word(known.sample_type)))
		table->ids_unusable = true;
	table->software |= known.config2 == SOFTWARE_RECORDER_MARK;
	return true;
}

void event_table_name(struct event_table *table, uint32_t index, const char *name)
{
	if (!*name || index >= LIMIT_EVENTS)
		return;
	vec_extend_to(&table->names, index + 1);
	table->names.items[index] =
		arena_strndup(&table->arena, name, strnlen(name, LIMIT_NAME_LENGTH));
	if (index < table->events.count)
		table->events.items[index]->name = table->names.items[index];
}

void event_table_distinguish(struct event_table *table)
{
	CLEANUP(intern_free) struct intern names = {0};
	AUTO_FREE unsigned *uses = xcalloc(table->events.count, sizeof *uses);
	for (size_t i = 0; i < table->events.count; i++) {
		struct event_layout *layout = event_table_at(table, i);
		if (!layout->in_use)
			continue;
		const char *name = layout->event.name;
		uint32_t index = intern_add(&names, name, strlen(name));
		if (++uses[index] > 1)
			layout->event.name =
				arena_printf(&table->arena, "%s#%u", name, uses[index]);
	}
}

struct event_layout *event_table_find(const struct event_table *table, uint64_t id)
{
	uint32_t index = map_get(&table->by_id, id);
	return index == NO_INDEX ? NULL : event_table_at(table, index);
}

struct event_layout *event_table_of_sample(const struct event_table *table,
					   const struct perf_record *record)
{
	if (table->events.count == 1)
		return event_table_at(table, 0);
	struct cursor body = perf_record_body(record);
	cursor_take(&body, (uint64_t)table->sample_id_word, sizeof(uint64_t));
	uint64_t id = cursor_u64(&body);
	/* Records that perf made up have id 0, and the first event's layout. */
	return id ? event_table_find(table, id) : event_table_at(table, 0);
}

bool event_table_timed(const struct event_table *table)
{
	return table->events.count && event_table_at(table, 0)->has_trailer &&
	       event_table_at(table, 0)->sample_type & PERF_SAMPLE_TIME;
}

/* A word of a trailer, counted from 1 at the end, or 0 if it is not there. */
static uint64_t trailer_word(struct cursor rest, int word)
{
	if (word == NO_WORD || rest.left < (size_t)word * sizeof(uint64_t))
		return 0;
	cursor_take(&rest, rest.left - (size_t)word * sizeof(uint64_t), 1);
	return cursor_u64(&rest);
}

uint64_t event_table_trailer_time(const struct event_table *table, struct cursor rest)
{
	if (!event_table_timed(table))
		return 0;
	uint64_t type = event_table_at(table, 0)->sample_type;
	uint64_t id = trailer_word(rest, trailer_id_word(type));
	const struct event_layout *layout = id ? event_table_find(table, id) : NULL;
	if (layout)
		type = layout->sample_type;
	if (!(type & PERF_SAMPLE_TIME))
		return 0;
	return trailer_word(rest,
			    1 + words_of(type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
						       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
}

void event_table_free(struct event_table *table)
{
	vec_free(&table->events);
	vec_free(&table->names);
	map_free(&table->by_id);
	arena_free(&table->arena);
}
