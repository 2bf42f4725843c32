/* What /proc says about a process or thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

struct proc_path {
	char text[80];
};

struct proc_path proc_thread_file(pid_t tid, const char *name);

/* What follows the first `count` fields of a line, which spaces separate. */
const char *proc_skip_fields(const char *line, unsigned count);

static inline uint64_t signal_bit(int signal)
{
	return UINT64_C(1) << (signal - 1);
}

/* A number in /proc/TID/status, such as "Tgid" in base 10 or "SigPnd" in 16. 0 if it is gone. */
uint64_t proc_status(pid_t tid, const char *key, int base);

struct thread_status {
	char name[64];
	char state;				  /* 'R' if it runs or could, 'Z' if it has ended */
	uint64_t ignored_signals, caught_signals; /* sets of signal_bit(), of the first 31 */
};

[[nodiscard]] bool proc_thread_status(pid_t tid, struct thread_status *ret);
bool proc_has_ended(pid_t tid);

/* Zeros if the kernel does not keep count. */
struct cpu_use {
	uint64_t nanoseconds; /* exact only for a stopped thread */
	uint64_t turns;	      /* how often it was given a processor */
};

struct cpu_use proc_cpu_use(pid_t tid);

/* Appends the threads of a process. */
typedef VEC(pid_t) pid_vec;
void proc_threads(pid_t pid, pid_vec *threads);

/* Descriptors that are left for reading /proc and binaries, however many threads there are. */
enum { SPARE_DESCRIPTORS = 24 };

/* How many more this process may open, where `fd` is the one that it has just opened. */
uint64_t descriptors_left(int fd);
