/* Notices a recording that joins a run as a repeat, though it is of another build. */
#pragma once

#include "base/error.h"
#include "store/store.h"

/* Warns of each module of the request's parts that the run so far has only as other builds. */
void warn_of_mixed_builds(struct store *store, const struct put_request *request,
			  struct warnings *warnings);
