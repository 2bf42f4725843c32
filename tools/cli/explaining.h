/* What `explain` and `check` share: their flags, and turning two operands into explanations. */
#pragma once

#include "query/print/findings.h"
#include "tools/cli/querying.h"

/* --own, --top and --format. */
extern const struct flag explaining_flags[];

struct run_names {
	const char *sides[SIDE_COUNT];
};

/* What the operands stand for. It lives in the call's arena. */
struct named_pairs {
	const struct run_names *items;
	size_t count;
	const char *const *suite; /* the operands if they are patterns, else NULL */
};

/*
 * The two runs that the operands name; or, where each has a "*", every two tags in which it matches
 * the same text.
 */
[[nodiscard]] struct error *find_named_pairs(struct invocation *call, struct named_pairs *ret);

/* Starts zeroed. */
struct explained_runs {
	VEC(struct explanation *) explanations; /* these two have one per pair */
	VEC(struct finding_list) lists;
	/* Only the latest pair stays loaded. */
	struct loaded_runs loaded;
	struct run_pair *pair;
};

/* Adds one pair, by the call's flags. `least_growth` is as in struct explanation_options. */
[[nodiscard]] struct error *explain_two(struct invocation *call,
					const char *const names[SIDE_COUNT], double least_growth,
					struct explained_runs *runs);
void explained_runs_free(struct explained_runs *runs);

/* Writes SARIF, with paths from --after or else from the current folder. */
void write_sarif(struct invocation *call, const struct finding_list *lists, size_t count,
		 const char *level);
