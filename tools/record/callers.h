/* Finds the calls that are under way in a stopped thread. For x86-64 hosts. */
#pragma once

#include <sys/user.h>

#include "ingest/dwarf/unwind.h"
#include "tools/record/process.h"
#include "tools/record/shadow.h"

typedef VEC(uint64_t) address_vec;

/* The binaries of all traced processes, for their call frame information. Starts zeroed. */
struct caller_finder {
	struct binary_finder *finder;
	struct unwinder *unwinder;
	VEC(struct binary *) binaries; /* NULL for one that cannot be opened */
	struct map by_identity;
	struct shadow memory;
};

/* Replaces `*ret` by the return addresses, innermost first, and announces their mappings. */
void callers_find(struct caller_finder *finder, struct process_code *code,
		  struct perf_origin origin, const struct user_regs_struct *regs, address_vec *ret);

void caller_finder_free(struct caller_finder *finder);
