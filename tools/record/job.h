/* What `hsdb record` was asked for, and how it went. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { MAX_FREQUENCY = 50000 };

struct record_job {
	const char *output;
	const char *const *command; /* ends with NULL; or NULL to attach to `pid` */
	pid_t pid;
	double duration;    /* in seconds, with `pid`; 0 for no limit */
	uint64_t frequency; /* samples per second of CPU time; 0 for the default */
	unsigned depth;
};

struct record_outcome {
	int status;	/* the command's, as from waitpid(); 0 if it was attached to */
	bool cut_short; /* the recorder was killed, and the file has what it wrote until then */
	/* The software recorder's totals. */
	uint64_t samples, branches;
};
