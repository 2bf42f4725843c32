/* Holds back the signals that would end hsdb, so that they end the command and not the file. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

struct relay {
	int fd; /* readable when a signal, SIGCHLD included, has come */
	sigset_t old_mask;
	struct sigaction old_child_action;
};

[[nodiscard]] struct error *relay_open(struct relay *ret);

/*
 * Takes one signal, waiting for it. Returns the signal that asks for an end, or 0. `*shared` says
 * that it came from the terminal, which has sent it to the command too.
 */
int relay_take(const struct relay *relay, bool *shared);

/* Puts the mask and the actions back as they were. A child calls this before exec. */
void relay_close(struct relay *relay);
