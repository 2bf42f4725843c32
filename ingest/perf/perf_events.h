/* The events of a recording: their attrs and names, and which of them a record belongs to. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "ingest/perf/perf_stream.h"
#include "ingest/perf/recording.h"

struct event_layout {
	struct recorded_event event; /* first, so that one pointer serves for both */
	uint64_t sample_type, read_format, branch_sample_type, user_registers;
	bool has_trailer; /* sample_id_all */
	bool inherited;	  /* its counters count for each thread apart */
	bool in_use;	  /* a sample points to it */
};

/* Starts zeroed. */
struct event_table {
	VEC(struct recorded_event *) events;
	VEC(const char *) names; /* by index; a pipe may give them before the events */
	struct map by_id;
	size_t id_count;
	int sample_id_word; /* where samples have their id, in words */
	bool ids_unusable;  /* the events do not all have it there, so samples cannot be told apart
			     */
	bool software;
	struct arena arena;
};

static inline struct event_layout *event_table_at(const struct event_table *table, size_t index)
{
	return (struct event_layout *)table->events.items[index];
}

/* Adds an event from an attr of any size, and `ids`. False if that would pass a limit. */
[[nodiscard]] bool event_table_add(struct event_table *table, const void *attr, size_t attr_size,
				   struct cursor ids);

/* Names the event that has this index, now or later. An empty name is ignored. */
void event_table_name(struct event_table *table, uint32_t index, const char *name);

/* Of events that have samples and share a name, calls the second "NAME#2", and so on. */
void event_table_distinguish(struct event_table *table);

/* The event that has this id, or NULL. */
struct event_layout *event_table_find(const struct event_table *table, uint64_t id);

/* The event of a sample record, or NULL if its id is unknown. The table must not be empty. */
struct event_layout *event_table_of_sample(const struct event_table *table,
					   const struct perf_record *record);

/* Whether records have times to be ordered by. If not, the file's order holds. */
bool event_table_timed(const struct event_table *table);

/* The time in a kernel record's trailer, or 0 if the bytes that `rest` has left hold none. */
uint64_t event_table_trailer_time(const struct event_table *table, struct cursor rest);

void event_table_free(struct event_table *table);
