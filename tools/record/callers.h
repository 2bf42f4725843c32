/* Finds the calls that are under way in a stopped thread. For x86-64 hosts. */
#pragma once

#include <sys/user.h>

#include "tools/record/process.h"
#include "tools/record/shadow.h"

typedef VEC(uint64_t) address_vec;

/* Replaces `*ret` by the return addresses, innermost first, and announces their mappings. */
void callers_find(struct process_code *code, struct shadow *memory, struct perf_origin origin,
		  const struct user_regs_struct *regs, address_vec *ret);
