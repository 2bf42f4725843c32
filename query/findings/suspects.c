/* Ranks the edits that may have changed a function's cost. docs/findings.md has the rules. */
#include "query/findings/suspects.h"

#include "query/findings/nominees.h"
#include "query/findings/weighted_sets.h"

/* The weight of each kind of evidence. That of lying on the costlier stacks is 1. */
#define IN_FUNCTION 0.7 /* it is elsewhere in a function on those stacks */
#define NAMED 0.8	/* the costlier code names what it declares */
#define FEEDS 0.7	/* the costlier code calls its function */
#define FURTHER 0.25	/* of any but the strongest kind */
#define OTHER_LINE 0.5	/* of a function's other lines, beside those whose cost changed */
/* What is left of a weight one caller further out: on the stacks' own lines, and beside them. */
#define LINE_DECAY 0.9
#define FUNCTION_DECAY 0.55
/* In place of LINE_DECAY, for a call of the function that both runs make from that line. */
#define OLD_CALL 0.65

#define FAR 0.5
#define NEAR_LINES 8.0

#define LEAST_SCORE 0.16
/* Two kinds of evidence that are each weaker than this add up to less than LEAST_SCORE. */
#define LEAST_EVIDENCE (LEAST_SCORE * (1 - FURTHER))
#define LEAST_WEIGHT 0.05

enum { MOST_CALLERS = 24, MOST_CALLEES = 2, MOST_SUSPECTS = 4 };

/* Only where gains and losses cancel can so many lines each have LEAST_WEIGHT of a change. */
enum { MOST_COSTLIER_LINES = 256 };

struct investigation {
	struct own_tree *tree;
	struct edit_index *index;
	struct nominator nominator;
	/* The edited functions that each calls, with less weight if that is through another. */
	struct sums_table called_by_line, called_by_function;
	struct sums matches; /* for weighted_sets_match() */
	/* The cost through each edit, and through each function. */
	struct sums through_edits[SIDE_COUNT], through_functions[SIDE_COUNT];
};

static void investigation_free(struct investigation *investigation)
{
	nominator_free(&investigation->nominator);
	sums_table_free(&investigation->called_by_line);
	sums_table_free(&investigation->called_by_function);
	sums_free(&investigation->matches);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		sums_free(&investigation->through_edits[side]);
		sums_free(&investigation->through_functions[side]);
	}
}

/* The shares of one function's change that went through each thing. Examples are nodes. */
struct evidence {
	uint32_t function;
	double proportion;		/* the change, as a part of the larger cost */
	struct sums through;		/* by line */
	struct sums lines, functions;	/* less for each caller further out */
	VEC(struct keyed_sum) costlier; /* the `lines` that have LEAST_WEIGHT */
	struct sums edits;		/* the same, by edit */
	struct weighted_sets words;	/* the weights of those in the lines and functions */
	struct weighted_sets fed;	/* by edited function */
};

static void evidence_free(struct evidence *evidence)
{
	sums_free(&evidence->through);
	sums_free(&evidence->lines);
	sums_free(&evidence->functions);
	vec_free(&evidence->costlier);
	sums_free(&evidence->edits);
	weighted_sets_free(&evidence->words);
	weighted_sets_free(&evidence->fed);
}

static double clamped(double share)
{
	return fmin(fmax(share, 0), 1);
}

static void list_edited_calls(struct investigation *investigation)
{
	const struct own_tree *tree = investigation->tree;
	vec_for_each(node, &tree->nodes) {
		if (!nominator_has_edits_in(&investigation->nominator, node->at.function))
			continue;
		uint32_t caller = node->parent;
		double weight = 1;
		for (int step = 0; step < MOST_CALLEES && caller != NO_INDEX; step++) {
			struct source_position from = tree->nodes.items[caller].at;
			sums_raise(sums_table_at(&investigation->called_by_line, from.line),
				   node->at.function, weight);
			sums_raise(sums_table_at(&investigation->called_by_function, from.function),
				   node->at.function, weight);
			caller = tree->nodes.items[caller].parent;
			weight *= FUNCTION_DECAY;
		}
	}
}

static void sum_inclusive_costs(struct investigation *investigation)
{
	const struct own_tree *tree = investigation->tree;
	AUTO_FREE double(*below)[SIDE_COUNT] = xcalloc(tree->nodes.count, sizeof *below);
	vec_for_each(charge, &tree->charges)
		below[charge->node][charge->side] += charge->cost;
	for (size_t i = tree->nodes.count; i-- > 0;) {
		const struct own_node *node = &tree->nodes.items[i];
		uint32_t edit = map_get(&investigation->index->of_line, node->at.line);
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
			sums_add(&investigation->through_edits[side], edit, 0, below[i][side]);
			sums_add(&investigation->through_functions[side], node->at.function, 0,
				 below[i][side]);
			if (node->parent != NO_INDEX)
				below[node->parent][side] += below[i][side];
		}
	}
}

static double proportion_of(double before, double after)
{
	return before == after ? 0 : (after - before) / fmax(before, after);
}

/* Whether `value` is new to the list, which then gets it. Recursion must not count twice. */
static bool is_first(uint64_t value, uint64_t *list, size_t *count)
{
	for (size_t i = 0; i < *count; i++)
		if (list[i] == value)
			return false;
	list[(*count)++] = value;
	return true;
}

static void add_stack(const struct investigation *investigation, uint32_t payer, uint32_t node,
		      double share, struct evidence *evidence)
{
	enum { FUNCTION = 1, EDIT };
	uint64_t seen[3 * MOST_CALLERS];
	size_t seen_count = 0;
	double on_line = share, in_function = share;
	bool in_callers = false;
	for (size_t step = 0; step < MOST_CALLERS && node != NO_INDEX; step++) {
		struct source_position at = investigation->tree->nodes.items[node].at;
		uint32_t edit = map_get(&investigation->index->of_line, at.line);
		if (is_first(at.line, seen, &seen_count)) {
			sums_add(&evidence->through, at.line, node, share);
			sums_add(&evidence->lines, at.line, node, in_function);
		}
		if (is_first((uint64_t)FUNCTION << 32 | at.function, seen, &seen_count))
			sums_add(&evidence->functions, at.function, node, in_function);
		if (edit != NO_INDEX && is_first((uint64_t)EDIT << 32 | edit, seen, &seen_count))
			sums_add(&evidence->edits, edit, node, on_line);
		in_callers |= at.function == payer;
		const struct site *sites = investigation->tree->nodes.items[node].sites;
		bool is_new_call = !sites[SIDE_OLD].module || !sites[SIDE_NEW].module;
		on_line *= !in_callers			     ? 1
			   : is_new_call || on_line != share ? LINE_DECAY
							     : OLD_CALL;
		in_function *= in_callers ? FUNCTION_DECAY : 1;
		node = investigation->tree->nodes.items[node].parent;
	}
}

static void weigh_words(struct investigation *investigation, struct evidence *evidence)
{
	struct source_map *map = investigation->tree->map;
	struct words *words = &investigation->index->words;
	vec_for_each(line, &evidence->costlier) {
		const struct own_node *node = &investigation->tree->nodes.items[line->example];
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
			const struct frame *frame = node->sites[side].frame;
			if (!frame)
				continue;
			struct compared_file *file =
				source_map_file(map, side, node->sites[side].module, frame->file);
			const struct passage passage = {file, frame->line, frame->line};
			weighted_sets_add(&evidence->words, words_in(words, passage),
					  clamped(line->value));
		}
	}
	vec_for_each(sum, &evidence->functions.list) {
		const struct own_node *node = &investigation->tree->nodes.items[sum->example];
		const struct function_version *version =
			&source_map_function(map, node->at.function)->sides[own_node_side(node)];
		double weight = OTHER_LINE * clamped(sum->value);
		const struct passage body = {version->source, version->first_line,
					     version->last_line};
		if (weight >= LEAST_WEIGHT)
			weighted_sets_add(&evidence->words, words_in(words, body), weight);
	}
}

/* `callers` are lines or functions, as the keys of `calls` are. */
static void weigh_calls(const struct sums *callers, const struct sums_table *calls, double factor,
			struct weighted_sets *fed)
{
	vec_for_each(caller, &callers->list) {
		const struct sums *called = sums_table_get(calls, caller->key);
		if (called && caller->value > 0)
			weighted_sets_add(fed, called, clamped(factor * caller->value));
	}
}

static void gather(struct investigation *investigation, const struct function_cost *function,
		   struct evidence *evidence)
{
	evidence->function = function->function;
	evidence->proportion = proportion_of(function->costs[SIDE_OLD], function->costs[SIDE_NEW]);
	CLEANUP(sums_free) struct sums nodes = {0};
	vec_for_each(index, &function->charges) {
		const struct charge *charge = &investigation->tree->charges.items[*index];
		sums_add(&nodes, charge->node, 0, charge_growth(charge) / function->verdict.growth);
	}
	vec_for_each(node, &nodes.list)
		add_stack(investigation, function->function, (uint32_t)node->key, node->value,
			  evidence);
	sums_sort(&evidence->lines);
	vec_for_each(line, &evidence->lines.list)
		if (line->value >= LEAST_WEIGHT && evidence->costlier.count < MOST_COSTLIER_LINES)
			vec_push(&evidence->costlier, *line);
	weigh_words(investigation, evidence);
	weigh_calls(&evidence->lines, &investigation->called_by_line, 1, &evidence->fed);
	weigh_calls(&evidence->functions, &investigation->called_by_function, OTHER_LINE,
		    &evidence->fed);
}

/* That a change went through an outer call says little, unless all that went through it changed. */
static double agreement(const struct evidence *evidence, const struct sums *inclusive, uint32_t key)
{
	double proportion = proportion_of(sums_get(&inclusive[SIDE_OLD], key),
					  sums_get(&inclusive[SIDE_NEW], key));
	return sqrt(clamped(proportion / evidence->proportion));
}

/* From 1 beside the function's costlier lines down to FAR. What comes after them is further. */
static double nearness(const struct investigation *investigation, const struct evidence *evidence,
		       const struct indexed_edit *edit)
{
	double nearest = 0;
	vec_for_each(line, &evidence->costlier) {
		const struct own_node *node = &investigation->tree->nodes.items[line->example];
		const struct frame *frame = node->sites[own_node_side(node)].frame;
		if (node->at.function != edit->function || !frame)
			continue;
		const struct line_span *span = &edit->edit->spans[own_node_side(node)];
		double before = (double)frame->line - span->first - span->count;
		double after = (double)span->first - frame->line;
		double distance = fmax(fmax(before, 2 * after), 0);
		double share =
			clamped(line->value / sums_get(&evidence->functions, edit->function));
		nearest = fmax(nearest, sqrt(share) * NEAR_LINES / (NEAR_LINES + distance));
	}
	return FAR + (1 - FAR) * nearest;
}

static double score_edit(struct investigation *investigation, const struct evidence *evidence,
			 uint32_t index)
{
	struct indexed_edit *edit = &investigation->index->edits.items[index];
	double inside = clamped(sums_get(&evidence->functions, edit->function));
	double named =
		weighted_sets_match(&evidence->words, edit_dependents(investigation->index, edit),
				    &investigation->matches);
	double beside =
		inside < LEAST_WEIGHT ? 0 : inside * nearness(investigation, evidence, edit);
	double on_stacks = clamped(sums_get(&evidence->edits, index));
	if (edit->function != evidence->function) {
		on_stacks *= agreement(evidence, investigation->through_edits, index);
		beside *= FAR + (1 - FAR) * agreement(evidence, investigation->through_functions,
						      edit->function);
	}
	const double kinds[] = {
		on_stacks,
		IN_FUNCTION * beside,
		/* A function's callers name it, whatever was edited. */
		NAMED * named * (edit->is_heading ? 1 - inside : 1),
		/* That a function is called says nothing more of one that is on the stacks. */
		FEEDS * weighted_sets_get(&evidence->fed, edit->function) * (inside < LEAST_WEIGHT),
	};
	double strongest = 0, all = 0;
	for (size_t i = 0; i < ARRAY_COUNT(kinds); i++) {
		strongest = fmax(strongest, kinds[i]);
		all += kinds[i];
	}
	double score = strongest + FURTHER * (all - strongest);
	return score < LEAST_SCORE ? 0 : score * edit_potency(investigation->index, edit);
}

/* The new line that most of the change went through; else the first, or the one after the gap. */
static struct suspect place_suspect(struct investigation *investigation,
				    const struct evidence *evidence, uint32_t index, double growth)
{
	const struct source_edit *edit = investigation->index->edits.items[index].edit;
	enum side side = edit->spans[SIDE_NEW].source ? SIDE_NEW : SIDE_OLD;
	const struct line_span *span = &edit->spans[side];
	struct suspect suspect = {.edit = index, .side = side, .line = span->first};
	double most = LEAST_WEIGHT;
	struct source_map *map = investigation->tree->map;
	vec_for_each(line, &evidence->through.list) {
		const char *path;
		uint32_t number;
		if (line->value < most ||
		    !source_map_line_at(map, (uint32_t)line->key, side, &path, &number) ||
		    number - span->first >= span->count ||
		    (line->value == most && number > suspect.line) ||
		    source_map_locate_line(map, span->source, number).line != line->key)
			continue;
		most = line->value;
		suspect.line = number;
		suspect.growth = most * growth;
	}
	return suspect;
}

/* The edits that the evidence points to. */
static void nominate_edits(struct investigation *investigation, const struct evidence *evidence,
			   struct sums *nominees)
{
	struct nominator *nominator = &investigation->nominator;
	vec_for_each(edit, &evidence->edits.list)
		sums_at(nominees, edit->key, (uint32_t)edit->key);
	vec_for_each(function, &evidence->functions.list)
		if (function->value >= LEAST_WEIGHT)
			nominate_in(nominator, (uint32_t)function->key, nominees);
	vec_for_each(line, &evidence->costlier) {
		const struct own_node *node = &investigation->tree->nodes.items[line->example];
		enum side side = own_node_side(node);
		if (node->sites[side].frame)
			nominate_near(nominator, node->at.function, side,
				      node->sites[side].frame->line, nominees);
	}
	vec_for_each(called, &evidence->fed.all)
		if (called->factor >= LEAST_EVIDENCE / FEEDS)
			nominate_called(nominator, called->set, nominees);
	vec_for_each(words, &evidence->words.all)
		if (words->factor >= LEAST_EVIDENCE / NAMED)
			nominate_named(nominator, words->set, nominees);
}

static void score_edits(struct investigation *investigation, const struct evidence *evidence,
			struct sums *scores)
{
	CLEANUP(sums_free) struct sums nominees = {0};
	nominate_edits(investigation, evidence, &nominees);
	vec_for_each(edit, &nominees.list) {
		double score = score_edit(investigation, evidence, edit->example);
		if (score >= LEAST_SCORE)
			sums_add(scores, edit->key, edit->example, score);
	}
}

static void rank_edits(struct investigation *investigation, struct function_cost *function)
{
	CLEANUP(evidence_free) struct evidence evidence = {0};
	CLEANUP(sums_free) struct sums scores = {0};
	gather(investigation, function, &evidence);
	score_edits(investigation, &evidence, &scores);
	sums_sort(&scores);
	size_t count = MIN(scores.list.count, MOST_SUSPECTS);
	struct suspect *suspects = ARENA_NEW(&investigation->tree->arena, struct suspect, count);
	for (size_t i = 0; i < count; i++) {
		suspects[i] = place_suspect(investigation, &evidence, scores.list.items[i].example,
					    function->verdict.growth);
		suspects[i].score = scores.list.items[i].value;
	}
	function->suspects = suspects;
	function->suspect_count = count;
}

void suspects_find(struct function_costs *costs, struct edit_index *index)
{
	if (!index->edits.count)
		return;
	CLEANUP(investigation_free)
	struct investigation investigation = {.tree = costs->tree, .index = index};
	nominator_init(index, LEAST_EVIDENCE / NAMED, &investigation.nominator);
	list_edited_calls(&investigation);
	sum_inclusive_costs(&investigation);
	vec_for_each(function, &costs->list)
		if (!function->is_runtime && !function->is_remainder && may_have_changed(function))
			rank_edits(&investigation, function);
	suspects_of_runtimes(costs, index);
}
