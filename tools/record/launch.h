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

/* Once the child has ended: the errno of its exec, or 0 if it ran the command. */
int launch_failure(const struct launch *launch);
