/* Turns a recording into a profile. */
#pragma once

#include "ingest/count/options.h"

/* Reads `path`, or standard input for "-", into a run of one recording that the caller owns. */
[[nodiscard]] struct error *ingest_recording(const char *path, const struct ingest_options *options,
					     struct warnings *warnings, struct run **ret);
