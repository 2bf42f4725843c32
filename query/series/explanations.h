/* Gets the explanations of pairs of a set's runs: from the database's cache, else by making them.
 */
#pragma once

#include "query/findings/explanation.h"
#include "query/view/run_set.h"

struct overview_options {
	enum scale_mode scale;
	struct explanation_options explaining;
};

/* It may lack its list of functions. The caller owns `*ret`. */
[[nodiscard]] struct error *explain_runs(struct run_set *set, size_t before, size_t after,
					 const struct overview_options *options,
					 struct warnings *warnings, struct explanation **ret);
