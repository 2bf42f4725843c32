/* What /proc says about a process or thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/vec.h"

struct code_map {
	uint64_t start, end, offset;
	uint64_t inode;
	const char *path; /* as perf would record it: "//anon" if there is none */
};

/* Starts zeroed. */
struct code_maps {
	VEC(struct code_map) maps; /* by address */
	struct arena paths;
};

/* Replaces `*ret` by the executable mappings. False, with none, if the thread is gone. */
bool proc_code_maps(pid_t tid, struct code_maps *ret);
const struct code_map *code_maps_find(const struct code_maps *maps, uint64_t address);
void code_maps_free(struct code_maps *maps);

/* Sets `*ret` to a number in /proc/TID/status, such as "Tgid" in base 10 or "SigIgn" in 16. */
[[nodiscard]] bool proc_status(pid_t tid, const char *key, int base, uint64_t *ret);

struct thread_status {
	char name[64];
	char state;		  /* 'R' if it runs or could, 'Z' if it has ended */
	uint64_t ignored_signals; /* bit 0 is signal 1; only the first 31 are there */
};

[[nodiscard]] bool proc_thread_status(pid_t tid, struct thread_status *ret);

/* Zeros if the kernel does not keep count. */
struct cpu_use {
	uint64_t nanoseconds; /* exact only for a stopped thread */
	uint64_t turns;	      /* how often it was given a processor */
};

struct cpu_use proc_cpu_use(pid_t tid);

/* Appends the threads of a process. */
typedef VEC(pid_t) pid_vec;
void proc_threads(pid_t pid, pid_vec *threads);
