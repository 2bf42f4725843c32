/* Gives each distinct branch, range and sampled place one verdict and one index, on any thread. */
#pragma once

#include <pthread.h>

#include "ingest/count/branch_check.h"

/* A range that passed validation. */
struct stretch {
	struct location start;
	uint64_t end, start_offset;
	uint32_t instructions;
};

/* A sample's IP, and the branch next to it in time. */
struct probe {
	struct location ip;
	/* With `straight`: that branch's target, or in software stacks its source. */
	uint64_t bound;
	bool straight; /* the code runs straight between the two */
};

/*
 * What one event has met. Each has its own indices, so that its tally's tables have no room for
 * another's. Indices, as those of modules, depend on the order of first sight.
 */
struct event_code {
	VEC(struct edge) edges;
	VEC(struct stretch) stretches;
	VEC(struct probe) probes;
	/* By a 64-bit hash of what they are. */
	struct map edge_index, stretch_index, probe_index;
};

struct classifier {
	struct modules modules;
	VEC(struct event_code) events;
};

/* One thread's use of a classifier. `files` starts zeroed, and the rest is borrowed. */
struct classifying {
	struct classifier *shared;
	pthread_mutex_t *lock; /* held while `shared` is used, but not while code is decoded */
	struct decoders *decoders;
	VEC(struct seen_file) files; /* borrowed; by the index of the mapped file */
};

/* A stack entry. Or a probe: `from` is the IP, and `start` the bound, 0 without a stack. */
struct step_question {
	const struct space *space;
	struct raw_step raw;
	uint16_t event;
	bool is_probe;
	bool follows; /* the bound comes after the IP in time, and not before */
};

struct step_answer {
	union {
		struct edge edge;
		struct probe probe;
	};
	uint32_t index;		/* of that */
	uint32_t stretch_index; /* of the range that led up to an entry, or NO_INDEX */
	uint8_t dropped;	/* why there is none: an enum drop_reason, or NOT_DROPPED */
};

/* Questions come in groups, so that their waits for memory overlap, and they share one lock. */
enum { MOST_QUESTIONS = 64 };

void classify(struct classifying *thread, const struct step_question *questions, size_t count,
	      struct step_answer *answers);

/* As modules_locate(), but without the lock for a file that this thread has met. */
struct located classify_locate(struct classifying *thread, const struct space *space,
			       uint64_t address);

/* The same for an address that may be junk. False if it is outside its binary's code. */
bool classify_code_address(struct classifying *thread, const struct mapping *mapping,
			   uint64_t address, struct located *ret);

/* Equal for equal edges, of any event. */
uint64_t edge_key(const struct edge *edge);

void classifying_free(struct classifying *thread);
/* Frees what only classify() needs. */
void classifier_close(struct classifier *classifier);
/* Frees all but the modules. */
void classifier_forget_code(struct classifier *classifier);
void classifier_free(struct classifier *classifier);
