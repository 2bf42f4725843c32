/* Turns a judged group of functions into a finding. */
#include "query/findings/describe.h"

#include <string.h>

#include "base/hash.h"
#include "query/findings/groups.h"
#include "query/stats/statistics.h"

/* A function is named if it has this much of the finding's growth. */
#define NAMED_SHARE 0.1
/* An edit is listed if its score is this much of the best one's. */
#define LISTED_SCORE 0.7

/* A function with so many times the net growth got most of it from another. */
#define MOSTLY_MOVED 1.5

enum { MOST_NAMES = 4, MOST_EDITS = 3, MOST_DIFF_LINES = 8 };

/* The shares of a finding's growth. Examples are charges. */
struct landing {
	struct sums functions, hosts, entries, leaves;
	double estimated, selected;
};

static void landing_free(struct landing *landing)
{
	sums_free(&landing->functions);
	sums_free(&landing->hosts);
	sums_free(&landing->entries);
	sums_free(&landing->leaves);
}

static const struct function_version *latest_version(struct source_map *map, uint32_t function)
{
	const struct function_version *sides = source_map_function(map, function)->sides;
	return &sides[sides[SIDE_NEW].presence == PRESENCE_HELD ? SIDE_NEW : SIDE_OLD];
}

const char *source_function_name(struct source_map *map, uint32_t function)
{
	const struct function_version *version = latest_version(map, function);
	return version->display ? version->display : version->module->name;
}

struct interval verdict_interval(const struct verdict *verdict)
{
	double margin =
		verdict->error > 0 ? student_margin(verdict->freedom) * verdict->error : NAN;
	return (struct interval){verdict->growth, verdict->growth - margin,
				 verdict->growth + margin};
}

static bool selection_has_site(const struct selection *selection, const struct site *site)
{
	const struct view_block block = {
		.module = site->module, .function = site->function, .start_site = site->frame};
	return selection_has_block(selection, &block);
}

static void add_charge(const struct describer *describer, uint32_t index, double share,
		       struct landing *landing)
{
	const struct own_tree *tree = describer->costs->tree;
	const struct charge *charge = &tree->charges.items[index];
	const struct own_node *node = &tree->nodes.items[charge->node];
	const char *leaf = site_function(&charge->sampled->site);
	sums_add(&landing->functions, node->at.function, index, share);
	sums_add(&landing->hosts, charge->host, index, share);
	if (charge->library && !node->is_runtime)
		sums_add(&landing->entries, hash_text(charge->library), index, share);
	if (charge->library && leaf && !charge->sampled->site.function->is_plt)
		sums_add(&landing->leaves, hash_text(leaf), index, share);
	landing->estimated += charge->is_estimate ? share : 0;
	if (selection_has_site(describer->selection, &node->sites[charge->side]) ||
	    selection_has_site(describer->selection, &charge->sampled->site))
		landing->selected += share;
}

/* "__strlen_avx2" adds nothing to "strlen". */
static void add_name(text_vec *names, const char *name, struct arena *arena)
{
	vec_for_each(known, names)
		if (strstr(name, *known))
			return;
	if (names->count < MOST_NAMES)
		vec_push(names, arena_strdup(arena, name));
}

static void name_functions(const struct describer *describer, const struct landing *landing,
			   struct finding *finding)
{
	const struct own_tree *tree = describer->costs->tree;
	AUTO_FREE text_vec own = {0};
	AUTO_FREE text_vec through = {0};
	vec_for_each(sum, &landing->functions.list)
		if (!own.count || sum->value >= NAMED_SHARE)
			vec_push(&own,
				 arena_strdup(describer->arena,
					      source_function_name(tree->map, (uint32_t)sum->key)));
	vec_for_each(sum, &landing->entries.list)
		if (sum->value >= NAMED_SHARE)
			add_name(&through, tree->charges.items[sum->example].library,
				 describer->arena);
	finding->called_count = through.count;
	vec_for_each(sum, &landing->leaves.list)
		if (sum->value >= NAMED_SHARE)
			add_name(&through,
				 site_function(&tree->charges.items[sum->example].sampled->site),
				 describer->arena);
	finding->functions = ARENA_COPY_VEC(describer->arena, &own);
	finding->function_count = own.count;
	finding->through = ARENA_COPY_VEC(describer->arena, &through);
	finding->through_count = through.count;
}

static const char *copy_text(struct compared_file *file, uint32_t number, struct arena *arena)
{
	const char *text = source_line_text(file, number);
	return text ? arena_strdup(arena, text + strspn(text, " \t")) : NULL;
}

/* Sets all that comes from the line of `function` where most of the growth lands. */
static void place_finding(const struct describer *describer, const struct function_cost *leader,
			  uint32_t function, bool with_inlined, struct finding *finding)
{
	const struct own_tree *tree = describer->costs->tree;
	double growth = finding->growth.value;
	CLEANUP(sums_free) struct sums lines = {0}, before = {0};
	group_for_each(member, describer->costs, leader)
	{
		vec_for_each(index, &member->charges) {
			const struct charge *charge = &tree->charges.items[*index];
			uint32_t at = charge->node;
			while (at != NO_INDEX && charge->host == function && with_inlined &&
			       tree->nodes.items[at].at.function != function)
				at = tree->nodes.items[at].parent;
			if (at == NO_INDEX || tree->nodes.items[at].at.function != function)
				continue;
			const struct own_node *node = &tree->nodes.items[at];
			struct keyed_sum *line = sums_at(&lines, node->at.line, at);
			line->value += charge_growth(charge) / growth;
			line->example = own_node_side(node) == SIDE_NEW ? at : line->example;
			sums_add(&before, node->at.line, 0,
				 charge->side == SIDE_OLD ? charge->cost : 0);
		}
	}
	const struct keyed_sum *line = sums_largest(&lines);
	const struct own_node *node = &tree->nodes.items[line->example];
	const struct site *site = &node->sites[own_node_side(node)];
	finding->function = finding->functions[0];
	finding->dso = arena_strdup(describer->arena, site->module->name);
	finding->is_runtime = node->is_runtime;
	finding->sampled_in = own_node_side(node);
	finding->has_symbol = site_function(site) != NULL;
	finding->at = (struct finding_line){
		.side = own_node_side(node),
		.function = finding->function,
		.changed = map_get(&describer->index->of_line, node->at.line) != NO_INDEX,
		.growth = line->value * growth,
	};
	if (!site->frame)
		return;
	struct finding_line *at = &finding->at;
	const struct module *module = site->module;
	at->path = site->frame->file;
	at->line = site->frame->line;
	/* A line that lost all its samples may still be there. */
	const char *path;
	uint32_t number;
	if (at->side == SIDE_OLD &&
	    source_map_line_at(tree->map, node->at.line, SIDE_NEW, &path, &number)) {
		at->path = path;
		at->line = number;
		at->side = SIDE_NEW;
		module = source_map_function(tree->map, function)->sides[SIDE_NEW].module;
	}
	if (module)
		at->text = copy_text(source_map_file(tree->map, at->side, module, at->path),
				     at->line, describer->arena);
	at->path = arena_strdup(describer->arena, at->path);
	double was = sums_get(&before, line->key);
	finding->verdict = line_verdict(describer->executions, node->at, was, was + at->growth,
					finding->verdict);
}

/* Up to half of the lines are old ones. The new ones are those around `focus`. */
static void copy_diff(const struct source_edit *edit, uint32_t focus, struct arena *arena,
		      struct likely_edit *ret)
{
	struct hunk_line *lines = ARENA_NEW(arena, struct hunk_line, MOST_DIFF_LINES);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const struct line_span *span = &edit->spans[side];
		uint32_t count = MIN(span->count, MOST_DIFF_LINES / 2), first = span->first;
		if (side == ret->at.side && focus >= first + count)
			first = MIN(focus - count / 2, span->first + span->count - count);
		for (uint32_t number = first; number < first + count; number++) {
			const char *text = source_line_text(span->source, number);
			if (text)
				lines[ret->diff_count++] =
					(struct hunk_line){side, number, arena_strdup(arena, text)};
		}
		ret->lines_left_out += span->count - count;
	}
	ret->diff = lines;
}

static struct likely_edit describe_edit(const struct describer *describer,
					const struct suspect *suspect)
{
	const struct indexed_edit *indexed = &describer->index->edits.items[suspect->edit];
	const struct line_span *span = &indexed->edit->spans[suspect->side];
	struct source_map *map = describer->costs->tree->map;
	uint32_t function = source_map_locate_line(map, span->source, suspect->line).function;
	function = function == NO_INDEX ? indexed->function : function;
	struct likely_edit edit = {
		.at = {.side = suspect->side,
		       .function = function == NO_INDEX
					   ? NULL
					   : arena_strdup(describer->arena,
							  source_function_name(map, function)),
		       .path = arena_strdup(describer->arena, span->path),
		       .line = suspect->line,
		       .changed = true,
		       .growth = suspect->growth,
		       .text = copy_text(span->source, suspect->line, describer->arena)},
	};
	copy_diff(indexed->edit, suspect->line, describer->arena, &edit);
	return edit;
}

static bool is_in_selection(const struct describer *describer, const struct suspect *suspect)
{
	uint32_t function = describer->index->edits.items[suspect->edit].function;
	if (function == NO_INDEX)
		return false;
	const struct function_version *version =
		latest_version(describer->costs->tree->map, function);
	const struct frame frame = {.name = version->name, .display = version->display};
	return selection_has_site(describer->selection,
				  &(struct site){.module = version->module, .frame = &frame});
}

/* Each member's suspects count by the size of its change. */
static void list_edits(const struct describer *describer, const struct function_cost *leader,
		       struct finding *finding)
{
	AUTO_FREE VEC(struct suspect) suspects = {0};
	CLEANUP(sums_free) struct sums scores = {0};
	group_for_each(member, describer->costs, leader)
	{
		for (size_t i = 0; i < member->suspect_count; i++) {
			const struct suspect *suspect = &member->suspects[i];
			struct keyed_sum *score =
				sums_at(&scores, suspect->edit, (uint32_t)suspects.count);
			if (score->example >= suspects.count)
				vec_push(&suspects, *suspect);
			else if (suspects.items[score->example].line == suspect->line)
				suspects.items[score->example].growth += suspect->growth;
			else if (fabs(suspect->growth) >
				 fabs(suspects.items[score->example].growth))
				suspects.items[score->example] = *suspect;
			score->value += suspect->score * fabs(member->verdict.growth);
		}
	}
	sums_sort(&scores);
	struct likely_edit *edits = ARENA_NEW(describer->arena, struct likely_edit, MOST_EDITS);
	for (size_t i = 0; i < MIN(suspects.count, MOST_EDITS); i++) {
		const struct suspect *suspect = &suspects.items[scores.list.items[i].example];
		if (scores.list.items[i].value >= LISTED_SCORE * scores.list.items[0].value)
			edits[finding->edit_count++] = describe_edit(describer, suspect);
		finding->selected |= !i && is_in_selection(describer, suspect);
	}
	finding->edits = edits;
}

/*
 * An unedited inlined function may have gained far more than the net growth, by instructions that
 * were its host's. Then the growth is the host's, which is put first.
 */
static bool credit_host(const struct own_tree *tree, struct landing *landing)
{
	struct sums *functions = &landing->functions;
	struct keyed_sum *first = functions->list.items;
	uint32_t host = (uint32_t)sums_largest(&landing->hosts)->key;
	if (first->value < MOSTLY_MOVED || host == first->key || sums_get(functions, host) >= 0 ||
	    source_map_function(tree->map, (uint32_t)first->key)->edited)
		return false;
	first->value = 0;
	sums_at(functions, host, 0)->value = INFINITY;
	sums_sort(functions);
	return true;
}

static enum pair_status status_of(const struct finding *finding, bool edited)
{
	if (finding->hits[SIDE_OLD] <= 0 || finding->hits[SIDE_NEW] <= 0)
		return finding->hits[SIDE_OLD] <= 0 ? PAIR_NEW_ONLY : PAIR_OLD_ONLY;
	return edited ? PAIR_CHANGED : PAIR_SAME;
}

struct finding describe_group(const struct describer *describer, const struct function_cost *leader)
{
	const struct own_tree *tree = describer->costs->tree;
	struct finding finding = {
		.growth = verdict_interval(&leader->group_verdict),
		.verdict = leader->group_verdict.growth > 0 ? VERDICT_HOTTER : VERDICT_COLDER,
	};
	CLEANUP(landing_free) struct landing landing = {0};
	group_for_each(member, describer->costs, leader)
	{
		vec_for_each(index, &member->charges) {
			const struct charge *charge = &tree->charges.items[*index];
			const struct view *view = tree->pair->views[charge->side];
			double part =
				charge->cost / tree->weights[charge->side] / (double)view->events;
			finding.hits[charge->side] += 100 * part;
			finding.samples[charge->side] += (double)view->samples * part;
			add_charge(describer, *index, charge_growth(charge) / finding.growth.value,
				   &landing);
		}
	}
	sums_sort(&landing.functions);
	bool is_host = credit_host(tree, &landing);
	sums_sort(&landing.entries);
	sums_sort(&landing.leaves);
	uint32_t function = (uint32_t)landing.functions.list.items[0].key;
	finding.estimated = landing.estimated > 0.5;
	finding.selected = landing.selected >= NAMED_SHARE;
	finding.status = status_of(&finding, source_map_function(tree->map, function)->edited);
	name_functions(describer, &landing, &finding);
	place_finding(describer, leader, function, is_host, &finding);
	list_edits(describer, leader, &finding);
	finding.selected &= fmax(finding.hits[SIDE_OLD], finding.hits[SIDE_NEW]) >=
			    describer->selection->percent_limit;
	return finding;
}
