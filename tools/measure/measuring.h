/* Builds revisions, records them in turns and stores their runs: what measure and bisect share. */
#pragma once

#include "store/store.h"
#include "tools/cli/command.h"
#include "tools/measure/git.h"
#include "tools/measure/scratch.h"

enum { MOST_REPEATS = 1000 };

/* --build, --repeats, --workload, --recorder and the rest. */
extern const struct flag measuring_flags[];

/* A revision, and how far its run has got. */
struct revision_run {
	struct revision revision;
	const char *tag;
	size_t recordings;   /* in the database */
	size_t added;	     /* of those, by this command */
	bool built;	     /* its tree is in the scratch folder */
	const char *failure; /* as in "did not build"; it is then passed over */
};

typedef VEC(struct revision_run *) revision_run_vec;

struct measuring {
	struct invocation *call;
	struct repository repository;
	size_t repeats;
	bool keeps_trees; /* of finished runs, for more repeats; starts false */

	struct supervisor supervisor;
	struct scratch scratch;
	struct put_request request;  /* with the meta that all the runs share */
	struct run_headers stored;   /* as it was at the start */
	const char *const *recorder; /* the whole command line that makes `recording` */
	const char *tree, *recording;
};

/*
 * Prepares by the call's flags and the command after its "--", and calls `work`. However that ends,
 * it then puts the runs in the order of their commits and removes the scratch folder. After Ctrl-C
 * it does not return, but ends hsdb by that signal.
 */
[[nodiscard]] struct error *measuring_do(struct invocation *call,
					 struct error *(*work)(struct measuring *measuring));

/* Finds the revision's run, or a tag for a new one. `*ret` lives in the call's arena. */
[[nodiscard]] struct error *measuring_plan(struct measuring *measuring,
					   const struct revision *revision,
					   struct revision_run **ret);

/*
 * Records each run in turn, until it has `repeats` recordings or a failure, which is reported and
 * is no error. Each recording is stored at once.
 */
[[nodiscard]] struct error *measuring_record(struct measuring *measuring,
					     struct revision_run *const *runs, size_t count,
					     size_t repeats);
