/* What `explain` and `check` share: their flags, and turning two operands into explanations. */
#pragma once

#include "query/print/findings.h"
#include "tools/cli/querying.h"

/* --own, --top and --format. */
extern const struct flag explaining_flags[];

struct explained_pair {
	struct loaded_runs loaded;
	struct run_pair *pair;
	struct explanation *explanation;
};

/* Starts zeroed. */
struct explained_runs {
	VEC(struct explained_pair) pairs;
	VEC(struct finding_list) lists; /* one per pair */
	const char *const *suite;	/* the operands if they are patterns, else NULL */
};

/* Adds one pair, by the call's flags. `least_growth` is as in struct explanation_options. */
[[nodiscard]] struct error *explain_two(struct invocation *call,
					const char *const names[SIDE_COUNT], double least_growth,
					struct explained_runs *runs);

/*
 * Explains the two runs that the operands name; or, where each has a "*", every two tags in which
 * it matches the same text.
 */
[[nodiscard]] struct error *explain_operands(struct invocation *call, double least_growth,
					     struct explained_runs *ret);
void explained_runs_free(struct explained_runs *runs);

/* Writes SARIF, with paths from --after or else from the current folder. */
void write_sarif(struct invocation *call, const struct finding_list *lists, size_t count,
		 const char *level);
