/* Asks the kernel whether this machine can sample branch stacks. Tests link another answer. */
#pragma once

enum branch_hardware {
	HARDWARE_ON_CYCLES,   /* LBR and BRBE: any sample can have a stack */
	HARDWARE_ON_BRANCHES, /* Zen 3's BRS: only samples of taken branches, at a fixed period */
};

/* 0 if it can, else the errno of perf_event_open(). */
int probe_branch_stacks(enum branch_hardware hardware);

/* Where the processor's flags are listed. */
const char *probe_processor_file(void);
