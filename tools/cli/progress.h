/* A progress bar on standard error, for a terminal only, and only once work has taken a while. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct progress {
	const char *name;
	size_t columns;	       /* 0 if nothing is to be drawn */
	double started, drawn; /* seconds; `drawn` is 0 until the first drawing */
};

struct progress progress_begin(const char *name);

/* `context` is the progress. `total` is 0 if it is not known. */
void progress_update(void *context, uint64_t done, uint64_t total);

/* Wipes the bar. */
void progress_end(struct progress *progress);
