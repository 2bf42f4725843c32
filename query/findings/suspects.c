/* Ranks the edits that may have changed a function's cost. docs/findings.md has the rules. */
#include "query/findings/suspects.h"

#include "base/hash.h"
#include "base/multimap.h"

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
#define LEAST_ERRORS 1.3
#define LEAST_WEIGHT 0.05

enum { MOST_CALLERS = 24, MOST_CALLEES = 2, MOST_SUSPECTS = 4 };

/* A word that so many edits share cannot choose among them, so it brings up no more. */
enum { MOST_EDITS_OF_WORD = 256 };

/* The call of an edited function, or of one that calls it. */
struct edited_call {
	uint32_t function; /* the edited one */
	double weight;
};

struct investigation {
	struct own_tree *tree;
	struct edit_index *index;
	VEC(struct edited_call) calls;
	struct multimap calls_from_line, calls_from_function;
	/* The edits in each function, and those that a word could be evidence enough for. */
	struct multimap edits_in, edits_of_word;
	/* The cost through each edit, and through each function. */
	struct sums through_edits[SIDE_COUNT], through_functions[SIDE_COUNT];
};

static void investigation_free(struct investigation *investigation)
{
	vec_free(&investigation->calls);
	multimap_free(&investigation->calls_from_line);
	multimap_free(&investigation->calls_from_function);
	multimap_free(&investigation->edits_in);
	multimap_free(&investigation->edits_of_word);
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
	struct sums words;		/* the weights of those in the lines and functions */
	struct sums fed;		/* by edited function */
};

static void evidence_free(struct evidence *evidence)
{
	sums_free(&evidence->through);
	sums_free(&evidence->lines);
	sums_free(&evidence->functions);
	vec_free(&evidence->costlier);
	sums_free(&evidence->edits);
	sums_free(&evidence->words);
	sums_free(&evidence->fed);
}

static double clamped(double share)
{
	return fmin(fmax(share, 0), 1);
}

static void index_edits(struct investigation *investigation)
{
	struct edit_index *index = investigation->index;
	CLEANUP(sums_free) struct sums uses = {0};
	for (uint32_t i = 0; i < index->edits.count; i++) {
		multimap_add(&investigation->edits_in, index->edits.items[i].function, i);
		const struct sums *dependents = edit_dependents(index, &index->edits.items[i]);
		vec_for_each(word, &dependents->list)
			if (NAMED * word->value >= LEAST_EVIDENCE)
				sums_add(&uses, word->key << 32 | i, i, word->value);
	}
	sums_sort(&uses);
	vec_for_each(use, &uses.list)
		if (multimap_count(&investigation->edits_of_word, use->key >> 32) <
		    MOST_EDITS_OF_WORD)
			multimap_add(&investigation->edits_of_word, use->key >> 32, use->example);
}

static void add_edited_call(struct investigation *investigation, struct source_position from,
			    struct edited_call call)
{
	uint32_t index = (uint32_t)investigation->calls.count;
	multimap_add(&investigation->calls_from_line, from.line, index);
	multimap_add(&investigation->calls_from_function, from.function, index);
	vec_push(&investigation->calls, call);
}

static void list_edited_calls(struct investigation *investigation)
{
	const struct own_tree *tree = investigation->tree;
	CLEANUP(map_free) struct map seen = {0};
	vec_for_each(node, &tree->nodes) {
		if (!multimap_count(&investigation->edits_in, node->at.function))
			continue;
		uint32_t caller = node->parent;
		double weight = 1;
		for (int step = 0; step < MOST_CALLEES && caller != NO_INDEX; step++) {
			struct source_position from = tree->nodes.items[caller].at;
			uint64_t key =
				hash_mix(hash_mix(0, (uint64_t)node->at.function << 32 | from.line),
					 (uint64_t)step);
			uint32_t count = (uint32_t)investigation->calls.count;
			if (map_get_or_put(&seen, key, count) == count)
				add_edited_call(investigation, from,
						(struct edited_call){node->at.function, weight});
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
			words_weigh_passage(words, (struct passage){file, frame->line, frame->line},
					    clamped(line->value), &evidence->words);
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
			words_weigh_passage(words, body, weight, &evidence->words);
	}
}

/* `callers` are lines or functions, as the keys of `calls` are. */
static void weigh_calls(const struct investigation *investigation, const struct sums *callers,
			const struct multimap *calls, double factor, struct sums *fed)
{
	vec_for_each(caller, &callers->list) {
		double weight = clamped(factor * caller->value);
		multimap_for_each(entry, calls, caller->key) {
			const struct edited_call *call = &investigation->calls.items[entry->value];
			sums_raise(fed, call->function, call->weight * weight);
		}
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
	vec_for_each(line, &evidence->lines.list)
		if (line->value >= LEAST_WEIGHT)
			vec_push(&evidence->costlier, *line);
	weigh_words(investigation, evidence);
	weigh_calls(investigation, &evidence->lines, &investigation->calls_from_line, 1,
		    &evidence->fed);
	weigh_calls(investigation, &evidence->functions, &investigation->calls_from_function,
		    OTHER_LINE, &evidence->fed);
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
	double inside = clamped(sums_get(&evidence->functions, edit->function)), named = 0;
	const struct sums *dependents = edit_dependents(investigation->index, edit);
	vec_for_each(word, &dependents->list)
		named = fmax(named, word->value * sums_get(&evidence->words, word->key));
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
		FEEDS * sums_get(&evidence->fed, edit->function) * (inside < LEAST_WEIGHT),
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

/* Adds the edits of the keys that have the least weight. */
static void nominate(const struct sums *weights, double least, const struct multimap *edits,
		     struct sums *nominees)
{
	vec_for_each(weight, &weights->list)
		if (weight->value >= least)
			multimap_for_each(edit, edits, weight->key)
				sums_at(nominees, edit->value, edit->value);
}

/* Scores the edits that the evidence points to. */
static void score_edits(struct investigation *investigation, const struct evidence *evidence,
			struct sums *scores)
{
	CLEANUP(sums_free) struct sums nominees = {0};
	vec_for_each(edit, &evidence->edits.list)
		sums_at(&nominees, edit->key, (uint32_t)edit->key);
	nominate(&evidence->functions, LEAST_WEIGHT, &investigation->edits_in, &nominees);
	nominate(&evidence->fed, LEAST_EVIDENCE / FEEDS, &investigation->edits_in, &nominees);
	nominate(&evidence->words, LEAST_EVIDENCE / NAMED, &investigation->edits_of_word,
		 &nominees);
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
	index_edits(&investigation);
	list_edited_calls(&investigation);
	sum_inclusive_costs(&investigation);
	vec_for_each(function, &costs->list)
		if (!function->is_runtime && !function->is_remainder &&
		    stands_out(function->growth, function->variance, LEAST_ERRORS))
			rank_edits(&investigation, function);
	vec_for_each(function, &costs->list)
		if (function->is_runtime &&
		    stands_out(function->growth, function->variance, LEAST_ERRORS))
			suspects_of_runtime(costs, index, function);
}
