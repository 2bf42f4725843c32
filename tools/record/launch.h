/* Starts a command in two steps, so that it can be traced from its first instruction. */
#pragma once

#include <sys/types.h>

#include "tools/record/relay.h"

struct launch {
	pid_t pid;
	int channel;
};

/* Forks a child that waits for launch_release(), and gives up if the channel is closed first. */
[[nodiscard]] struct error *launch_prepare(const char *const *command, struct relay *relay,
					   struct launch *ret);
void launch_release(const struct launch *launch);

/* Once the child has ended: an error if it could not run `program`. */
[[nodiscard]] struct error *launch_failure(const struct launch *launch, const char *program);

void launch_close(struct launch *launch);
