/* The edits behind library code that has no own caller: no stack leads from one to the other. */
#include <string.h>

#include "base/hash.h"
#include "query/findings/suspects.h"

/* With callers, such code is a runtime's own threads, and its finding stays apart. */
#define APART (CAUSE_SCORE / 2)

enum { SHORTEST_NAME = 4 };

/* The share of the change that is in library functions which the line calls by name. */
static double share_called(const char *code, const struct own_tree *tree,
			   const struct sums *symbols)
{
	double share = 0;
	struct substring name = {0};
	for (struct substring token; code && (token = next_token(&code)).size; name = token) {
		if (*token.text != '(' || name.size < SHORTEST_NAME)
			continue;
		vec_for_each(symbol, &symbols->list) {
			const char *text =
				site_function(&tree->charges.items[symbol->example].sampled->site);
			if (memmem(text, strlen(text), name.text, name.size))
				share += symbol->value;
		}
	}
	return share;
}

static struct suspect find_caller_by_name(const struct own_tree *tree, struct edit_index *index,
					  const struct function_cost *runtime)
{
	CLEANUP(sums_free) struct sums symbols = {0};
	vec_for_each(at, &runtime->charges) {
		const struct charge *charge = &tree->charges.items[*at];
		const char *name = site_function(&charge->sampled->site);
		if (name)
			sums_add(&symbols, hash_text(name), *at,
				 charge_growth(charge) / runtime->growth);
	}
	/* A call that was added explains a growth, and one that was removed a saving. */
	enum side side = runtime->growth > 0 ? SIDE_NEW : SIDE_OLD;
	struct suspect best = {0};
	for (uint32_t i = 0; i < index->edits.count; i++) {
		const struct line_span *spans = index->edits.items[i].edit->spans;
		enum side shown = spans[SIDE_NEW].source ? SIDE_NEW : SIDE_OLD;
		for (uint32_t line = spans[side].first;
		     line < spans[side].first + spans[side].count; line++) {
			double score = fmin(share_called(source_line_code(spans[side].source, line),
							 tree, &symbols),
					    1);
			if (score > best.score)
				score *= edit_potency(index, &index->edits.items[i]);
			if (score > best.score)
				best = (struct suspect){i, score, shown,
							side == shown ? line : spans[shown].first,
							0};
		}
	}
	return best;
}

/* The function with a cause whose library calls changed most in the runtime's direction. */
static const struct function_cost *find_likeliest_user(const struct function_costs *costs,
						       const struct function_cost *runtime,
						       bool has_callers)
{
	const struct function_cost *best = NULL;
	double most = 0;
	vec_for_each(function, &costs->list) {
		if (function->is_runtime || !function->verdict.significant ||
		    function_cause(function) == NO_INDEX)
			continue;
		double share = 0;
		vec_for_each(at, &function->charges) {
			const struct charge *charge = &costs->tree->charges.items[*at];
			if (charge->library || !has_callers)
				share += charge_growth(charge) / runtime->growth;
		}
		if (share > most) {
			most = share;
			best = function;
		}
	}
	return best;
}

void suspects_of_runtime(struct function_costs *costs, struct edit_index *index,
			 struct function_cost *runtime)
{
	struct own_tree *tree = costs->tree;
	bool has_callers = own_tree_callers(tree) != CALLERS_NONE;
	struct suspect suspect = find_caller_by_name(tree, index, runtime);
	if (suspect.score < CAUSE_SCORE) {
		const struct function_cost *user = find_likeliest_user(costs, runtime, has_callers);
		if (!user)
			return;
		suspect = user->suspects[0];
		suspect.growth = 0;
		suspect.score = has_callers ? APART : suspect.score;
	}
	runtime->suspects = arena_copy(&tree->arena, &suspect, 1, sizeof suspect);
	runtime->suspect_count = 1;
}
