/*
 * What each process had mapped and what each thread was called, at any time. Changes are queued as
 * they are read and applied in time order. The past stays known, so samples need no sorting.
 */
#pragma once

#include "ingest/maps/space.h"

enum task_change_kind { CHANGE_MAP, CHANGE_KERNEL_MAP, CHANGE_FORK, CHANGE_COMM };

struct task_change {
	uint64_t time;		/* when it takes effect */
	uint64_t recorded_time; /* orders those that came late, and so take effect together */
	uint32_t sequence;	/* set by tasks_queue() */
	enum task_change_kind kind;
	int32_t pid, tid;
	union {
		struct logged_mapping map;
		struct {
			int32_t parent_pid, parent_tid;
			bool synthesized; /* perf found the task running: its own maps follow */
		} fork;
		struct {
			bool exec;
			bool selected; /* the name passes the filter */
		} comm;
	};
};

struct tasks;

/* `log` must outlive the result. Names are followed only if `track_names`. */
struct tasks *tasks_create(struct space_log *log, bool track_names);
void tasks_destroy(struct tasks *tasks);

enum { LIMIT_TASK_RECORDS = 1 << 24 }; /* mmaps, forks and comms together */

/* False past LIMIT_TASK_RECORDS. */
[[nodiscard]] bool tasks_queue(struct tasks *tasks, struct task_change change);

/* Applies the changes from before `time`. No earlier one may be queued afterwards. */
void tasks_advance(struct tasks *tasks, uint64_t time);

/* The id of the process's space. A change at `time` itself has happened. */
uint64_t tasks_space_id(const struct tasks *tasks, int32_t pid, uint64_t time);

enum thread_name { NAME_UNKNOWN = 0, NAME_SELECTED, NAME_REJECTED };

enum thread_name tasks_thread_name(const struct tasks *tasks, int32_t tid, uint64_t time);
