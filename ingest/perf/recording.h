/* Reads the samples of a perf.data file, directory or stream, each with its address space. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "ingest/maps/survey.h"
#include "model/profile.h"

/* Which samples to keep, in the syntax of perf's options of the same names. NULL keeps all. */
struct sample_filter {
	const char *comms, *pids, *tids, *cpus, *time;
};

/* It lives as long as the recording. Only `name` may change once a sample has pointed to it. */
struct recorded_event {
	uint32_t index;	  /* dense, from 0 */
	const char *name; /* as perf prints it; made from the attr if the file gives none */
	uint64_t period, frequency;
	enum stack_mode stack_mode;
	enum caller_source callers; /* never CALLERS_BRANCHES */
	bool user_branches;	    /* the kernel's were not asked for */
	bool prediction_invented;   /* the flags come from a trace decoder, not from a predictor */
};

/* A branch stack entry, as in the file. It may be unaligned. */
struct branch_entry {
	uint64_t from, to, flags;
} __attribute__((packed, may_alias));

/* No sample record can hold more. */
enum { STACK_MAX_DEPTH = 65536 / sizeof(struct branch_entry) };

/* User code's registers, with a copy of the top of its stack. */
struct user_state {
	enum isa isa;
	const unsigned char *registers; /* a word for each PERF_REG_* bit of the mask */
	uint64_t register_mask;
	const unsigned char *stack;
	uint64_t stack_address, stack_size;
};

struct sample_callers {
	const unsigned char *chain; /* words: addresses, and PERF_CONTEXT_* marks */
	uint32_t chain_length;
	const struct user_state *user; /* or NULL */
};

struct sample {
	uint64_t ip, period;
	const struct recorded_event *event;
	const struct space *space;	     /* as of the sample's time; never NULL */
	const struct branch_entry *branches; /* newest first, untouched */
	uint32_t branch_count;
	const struct sample_callers *callers; /* NULL if the event has CALLERS_NONE */
};

/*
 * About half a MiB of samples that passed the filter, in no particular order. All that they point
 * to lives until the batch is released. How a file falls into batches depends on nothing but the
 * file.
 */
struct sample_batch {
	const struct sample *samples;
	size_t count;
	size_t number; /* dense, from 0, in the order of the file */
};

/* Strings that are not known are "". */
struct recording_info {
	const char *name; /* for messages: the path, or "standard input" */
	const char *processor, *host, *command, *kernel_release;
	enum isa isa;
	int64_t recorded_at;
	/*
	 * Made by hsdb's software recorder, so each stack follows its IP. Known before any sample.
	 */
	bool software;
	bool rereadable;		  /* recording_rewind() works */
	uint64_t bytes_read, bytes_total; /* the total is 0 if it is not known */
	uint64_t lost, throttled;
	uint64_t samples, filtered_out; /* all that were read, and those that the filter removed */
	uint64_t fingerprint;		/* see struct profile */
	const struct recorded_event *const *events;
	size_t event_count;
};

/* An open recording. Use it from one thread at a time, sample_batch_release() aside. */
struct recording;

/*
 * Opens `path`, or standard input for "-", and validates its header and the filter. `warnings`
 * must outlive the recording; it is written only during calls on it. The caller owns `*ret`.
 */
[[nodiscard]] struct error *recording_open(const char *path, const struct sample_filter *filter,
					   struct warnings *warnings, struct recording **ret);

/*
 * Sets `*ret` to one of the next few batches, which is not empty, or to NULL at the end. Threads
 * are numbered from 0. Each gets the oldest batch that it has read itself, since that is in its
 * processor's cache, or else the oldest of all. An error comes after the batches before it.
 */
[[nodiscard]] struct error *recording_next(struct recording *rec, unsigned thread,
					   struct sample_batch **ret);

/* Any thread may release a batch, in any order, but before the recording is closed or rewound. */
void sample_batch_release(struct sample_batch *batch);

/* What is known so far: all of it after the last batch. Borrowed until the next call. */
const struct recording_info *recording_info(const struct recording *rec);

/* It is whole after the last batch, and outlasts recording_rewind(). */
struct mapping_survey *recording_survey(struct recording *rec);

/* Starts again, as if just opened: earlier files, events and spaces are gone. */
[[nodiscard]] struct error *recording_rewind(struct recording *rec);

void recording_close(struct recording *rec);
DEFINE_CLEANUP(struct recording *, recording_close)
