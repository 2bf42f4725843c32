/* Reads a sample's callers from its call chain, its copy of the stack and its branch stack. */
#pragma once

#include "ingest/count/stack.h"
#include "ingest/dwarf/unwind.h"

/* Addresses of one process that are located by a subtraction. */
struct known_span {
	uint64_t start, size, shift;
	uint32_t module;
	const struct binary *binary;
};

/* One thread's state. Starts zeroed. */
struct caller_reader {
	struct unwinder *unwinder;
	uint64_t space_id;
	struct known_span spans[8];
	size_t span_count; /* those past the array's size have replaced earlier ones */
};

/* Adds the sample's call stack to the digest. `stack` is its branch stack, which may be empty. */
void caller_reader_digest(struct caller_reader *reader, const struct sample *sample,
			  const struct stack *stack, const struct step_slot *probe,
			  struct batch_digest *digest);
void caller_reader_free(struct caller_reader *reader);
