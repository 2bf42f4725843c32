/* Finds the calls that are under way in a stopped thread. */
#ifdef __x86_64__

#include "tools/record/callers.h"

#include "tools/record/registers.h"

enum { MOST_CALLERS = 256 };

void callers_find(struct process_code *code, struct shadow *memory, struct perf_origin origin,
		  const struct user_regs_struct *regs, address_vec *ret)
{
	ret->count = 0;
	shadow_reset(memory, origin.tid);
	size_t word = runs_64_bit_code(regs) ? 8 : 4;
	for (uint64_t frame = regs->rbp; frame && ret->count < MOST_CALLERS;) {
		struct value caller = shadow_load(memory, KNOWN(frame + word), word);
		if (!caller.known || !process_code_announce_guess(code, origin, caller.bits))
			break;
		vec_push(ret, caller.bits);
		frame = shadow_load(memory, KNOWN(frame), word).bits;
	}
}

#endif
