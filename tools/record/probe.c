/* Asks the kernel whether this machine can sample branch stacks. */
#include "tools/record/probe.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

int probe_branch_stacks(enum branch_hardware hardware)
{
	enum { AMD_TAKEN_BRANCHES = 0xc4 };
	bool on_cycles = hardware == HARDWARE_ON_CYCLES;
	struct perf_event_attr attr = {
		.type = on_cycles ? PERF_TYPE_HARDWARE : PERF_TYPE_RAW,
		.size = sizeof attr,
		.config = on_cycles ? PERF_COUNT_HW_CPU_CYCLES : AMD_TAKEN_BRANCHES,
		.sample_period = 1000003,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	CLEANUP(close_fd)
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? errno : 0;
}

const char *probe_processor_file(void)
{
	return "/proc/cpuinfo";
}
