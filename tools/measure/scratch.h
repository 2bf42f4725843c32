/* The folder under $TMPDIR in which revisions are built. */
#pragma once

#include "base/error.h"

struct scratch {
	char *path; /* absolute; NULL unless it is open */
	int lock;
};

/*
 * Makes an empty folder whose name follows from `key`. So a command that is resumed builds at the
 * same path as before, and clears what a killed one left.
 */
[[nodiscard]] struct error *scratch_open(const char *key, struct scratch *ret);
/* Removes it. */
void scratch_close(struct scratch *scratch);

/* As `rm -rf`, but for read-only folders too. It follows no link. */
void remove_tree(const char *path);
