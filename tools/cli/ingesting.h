/* Ingest as the command line does it: its flags, its progress and its summary. */
#pragma once

#include "store/store.h"
#include "tools/cli/command.h"

/* How to read a recording: --binary, --symfs, --source, --comms, -j and the rest. */
extern const struct flag reading_flags[];
/* Where it goes: --tag, --append, --replace and --meta. */
extern const struct flag tagging_flags[];

/* Reads a recording by the call's reading flags. The caller owns `*ret`. */
[[nodiscard]] struct error *read_recording(struct invocation *call, const char *path,
					   struct run **ret);

/* Sets the request's meta from --meta, in the call's arena. */
[[nodiscard]] struct error *parse_meta(struct invocation *call, struct put_request *request);

/* Fails if the call's tagging flags would be refused, so that no work is done in vain. */
[[nodiscard]] struct error *check_tagging(struct invocation *call);

/* Reads the recordings, stores them as one run by the call's flags, and prints the summary. */
[[nodiscard]] struct error *ingest_and_store(struct invocation *call, const char *const *paths,
					     size_t count);
