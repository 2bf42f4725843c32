/* Runs work on several threads. */
#pragma once

#include <stddef.h>

/* The processors that this process may use; at least 1. */
unsigned parallel_processors(void);

/* Those, but at most four: reading is serial, so more threads gain little and cost memory. */
unsigned parallel_default_threads(void);

/*
 * Calls `work` once for each index below `count`, starting them in rising order, on at most
 * `threads` threads, of which the caller's is one. `worker` is below `threads`, and no two calls
 * at one time share it. Threads that cannot be started are done without. 0 threads are 1.
 */
void parallel_for(unsigned threads, size_t count,
		  void (*work)(void *context, size_t index, unsigned worker), void *context);
