/* The threads under trace, and the records of their births, names and ends. */
#pragma once

#include "tools/record/callers.h"
#include "tools/record/pending_sample.h"
#include "tools/record/proc.h"
#include "tools/record/restart.h"
#include "tools/record/ticker.h"

struct traced_process {
	pid_t pid;
	size_t threads;
	struct process_code code;
};

struct traced_thread {
	pid_t tid;
	struct traced_process *process;
	char name[sizeof((struct thread_status){0}.name)];
	struct ticker ticker;
	struct pending_sample sample;
	address_vec callers; /* of the sample's IP */
	struct restart restart;
	uint64_t breakpoint_deadline; /* when to give up on the breakpoint, or NEVER */
	bool interrupted;	      /* a stop was asked for, and has not come yet */
	bool suspended;		      /* by job control, until SIGCONT */
};

/* Set `writer`, `warnings` and `period`, and zero the rest. */
struct traced_threads {
	struct perf_writer *writer;
	struct warnings *warnings;
	uint64_t period; /* of new threads' tickers; 0 for none */
	VEC(struct traced_thread *) all;
};

struct traced_thread *threads_find(const struct traced_threads *threads, pid_t tid);

/* Adds a thread that is traced already, and starts its ticker. */
struct traced_thread *threads_add(struct traced_threads *threads, pid_t tid);

/* `former` has called exec, which ended its siblings and gave it the id `pid`. */
struct traced_thread *threads_exec(struct traced_threads *threads, pid_t former, pid_t pid);

/* Looks at a stopped thread for a new name, or a new handler that its ticks would disturb. */
void threads_note_status(struct traced_threads *threads, struct traced_thread *thread);

/* For a record that is written now. */
struct perf_origin origin_of(const struct traced_thread *thread);

/* For a thread that has ended. Accepts one that is not known. */
void threads_remove(struct traced_threads *threads, pid_t tid);
void threads_free(struct traced_threads *threads);
