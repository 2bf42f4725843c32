/* What can be said of a range from its function's code and the other ranges of its run. */
#pragma once

#include "query/view.h"

/* perf's word for a branch: "COND_FWD", "COND_BWD", "UNCOND", "RET" and so on; NULL if unknown. */
const char *branch_type_name(enum branch_kind kind, bool backward);

/*
 * How many basic blocks the range runs through, or 0 where the code is not known. A place at which
 * another range of the run starts is an entry too, which finds the targets of jump tables.
 */
uint32_t block_basic_blocks(const struct view *view, const struct view_block *block);

/* Instructions per cycle, or NAN. */
double block_ipc(const struct view_block *block);
