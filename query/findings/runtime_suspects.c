/* The edits behind library code that has no own caller: no stack leads from one to the other. */
#include "base/hash.h"
#include "base/multimap.h"
#include "query/findings/suspects.h"

/* With callers, such code is a runtime's own threads, and its finding stays apart. */
#define APART (CAUSE_SCORE / 2)

enum { SHORTEST_NAME = 4 };

/* The calls in one side's edited lines. Added ones explain a growth, and removed ones a saving. */
struct edited_calls {
	VEC(struct suspect) lines;
	/* A number for each start of a called name, by that of the start before it and a byte. */
	struct map name_starts;
	struct multimap callers; /* the lines, by the number of a whole name */
};

static void edited_calls_free(struct edited_calls *calls)
{
	vec_free(&calls->lines);
	map_free(&calls->name_starts);
	multimap_free(&calls->callers);
}

static uint64_t longer_start(uint32_t start, char byte)
{
	return (uint64_t)start << 8 | (unsigned char)byte;
}

static void index_calls(struct edited_calls *calls, const char *code, struct suspect line)
{
	struct substring name = {0};
	for (struct substring token; code && (token = next_token(&code)).size; name = token) {
		if (*token.text != '(' || name.size < SHORTEST_NAME)
			continue;
		uint32_t start = 0;
		for (size_t i = 0; i < name.size; i++)
			start = map_get_or_put(&calls->name_starts,
					       longer_start(start, name.text[i]),
					       (uint32_t)calls->name_starts.count + 1);
		multimap_add(&calls->callers, start, (uint32_t)calls->lines.count);
	}
	vec_push(&calls->lines, line);
}

static void index_edited_lines(const struct edit_index *index, enum side side,
			       struct edited_calls *calls)
{
	for (uint32_t i = 0; i < index->edits.count; i++) {
		const struct line_span *spans = index->edits.items[i].edit->spans;
		enum side shown = spans[SIDE_NEW].source ? SIDE_NEW : SIDE_OLD;
		for (uint32_t line = spans[side].first;
		     line < spans[side].first + spans[side].count; line++)
			index_calls(calls, source_line_code(spans[side].source, line),
				    (struct suspect){i, .side = shown,
						     .line = side == shown ? line
									   : spans[shown].first});
	}
}

/* Adds the share to each called name that stands anywhere in the symbol's, once. */
static void share_among_names(const struct edited_calls *calls, const char *symbol, double share,
			      struct sums *names)
{
	CLEANUP(sums_free) struct sums found = {0};
	for (; *symbol; symbol++) {
		uint32_t start = 0;
		for (const char *end = symbol; *end && start != NO_INDEX; end++) {
			start = map_get(&calls->name_starts, longer_start(start, *end));
			if (multimap_count(&calls->callers, start))
				sums_at(&found, start, 0);
		}
	}
	vec_for_each(name, &found.list)
		sums_add(names, name->key, 0, share);
}

/* A line scores the share of the change that is in library functions which it calls by name. */
static struct suspect find_caller_by_name(const struct edited_calls *calls,
					  struct edit_index *index,
					  const struct function_cost *runtime)
{
	const struct charge *charges = index->tree->charges.items;
	CLEANUP(sums_free) struct sums symbols = {0}, names = {0}, lines = {0};
	vec_for_each(at, &runtime->charges) {
		const char *name = site_function(&charges[*at].sampled->site);
		if (name)
			sums_add(&symbols, hash_text(name), *at,
				 charge_growth(&charges[*at]) / runtime->growth);
	}
	vec_for_each(symbol, &symbols.list)
		share_among_names(calls, site_function(&charges[symbol->example].sampled->site),
				  symbol->value, &names);
	vec_for_each(name, &names.list)
		multimap_for_each(call, &calls->callers, name->key)
			sums_add(&lines, call->value, call->value, name->value);
	vec_for_each(line, &lines.list) {
		struct indexed_edit *edit = &index->edits.items[calls->lines.items[line->key].edit];
		line->value = line->value < CAUSE_SCORE
				      ? 0
				      : fmin(line->value, 1) * edit_potency(index, edit);
	}
	if (!lines.list.count)
		return (struct suspect){0};
	sums_sort(&lines);
	struct suspect best = calls->lines.items[lines.list.items->key];
	best.score = lines.list.items->value;
	return best;
}

/* The function with a cause whose library calls grew most, or for SIDE_OLD fell most. */
static const struct function_cost *find_likeliest_user(const struct function_costs *costs,
						       enum side side, bool has_callers)
{
	const struct function_cost *best = NULL;
	double most = 0;
	vec_for_each(function, &costs->list) {
		if (function->is_runtime || !function->verdict.significant ||
		    function_cause(function) == NO_INDEX)
			continue;
		double change = 0;
		vec_for_each(at, &function->charges) {
			const struct charge *charge = &costs->tree->charges.items[*at];
			if (charge->library || !has_callers)
				change += charge->side == side ? charge->cost : -charge->cost;
		}
		if (change > most) {
			most = change;
			best = function;
		}
	}
	return best;
}

/* For the runtimes that cost more on `side`. */
static void find_suspects(struct function_costs *costs, struct edit_index *index, enum side side)
{
	bool has_callers = own_tree_callers(costs->tree) != CALLERS_NONE;
	const struct function_cost *user = find_likeliest_user(costs, side, has_callers);
	CLEANUP(edited_calls_free) struct edited_calls calls = {0};
	bool is_indexed = false;
	vec_for_each(runtime, &costs->list) {
		if (!runtime->is_runtime || !may_have_changed(runtime) ||
		    (runtime->growth > 0) != (side == SIDE_NEW))
			continue;
		if (!is_indexed)
			index_edited_lines(index, side, &calls);
		is_indexed = true;
		struct suspect suspect = find_caller_by_name(&calls, index, runtime);
		if (suspect.score < CAUSE_SCORE) {
			if (!user)
				continue;
			suspect = user->suspects[0];
			suspect.growth = 0;
			suspect.score = has_callers ? APART : suspect.score;
		}
		runtime->suspects = arena_copy(&costs->tree->arena, &suspect, 1, sizeof suspect);
		runtime->suspect_count = 1;
	}
}

void suspects_of_runtimes(struct function_costs *costs, struct edit_index *index)
{
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		find_suspects(costs, index, side);
}
