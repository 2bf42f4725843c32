/* Asks the kernel whether this machine can sample branch stacks. Tests link another answer. */
#pragma once

/* 0 if it can, else the errno of perf_event_open(). */
int probe_branch_stacks(void);
