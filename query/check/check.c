/* The gate: judges functions and chains as one report, and keeps the rows that grew. */
#include "query/check/check.h"

#include <math.h>

#include "query/check/culprits.h"
#include "query/check/edited_code.h"

typedef VEC(struct finding) finding_vec;

static void judge_rows(struct check *check, struct ledger *ledger)
{
	struct verdict_table tables[2];
	size_t count = 0;
	if (check->has_chains) {
		ledger->chains = row_sides_of(check->pair, SUBJECT_CHAINS, &check->arena);
		tables[count++] = ledger->chains.table;
	}
	ledger->functions = row_sides_of(check->pair, SUBJECT_FUNCTIONS, &check->arena);
	tables[count++] = ledger->functions.table;
	verdicts_judge(tables, count);
	check->scaling = *ledger->functions.table.scaling;
	ledger_balance(ledger, &check->arena);
}

/* Lines are matched on the scale that the functions gave, and then all is judged as one report. */
static void judge_edited_code(struct check *check, struct line_table *lines)
{
	const struct ledger *ledger = lines->ledger;
	struct edited_code code = edited_code_of(lines, &check->arena);
	const struct verdict_table tables[] = {ledger->functions.table, code.table};
	verdicts_judge(tables, ARRAY_COUNT(tables));
	for (size_t row = 0; row < ledger->functions.table.count; row++)
		ledger->functions.table.verdicts[row] = edited_code_verdict(&code, ledger, row);
}

static const struct view_function *most_grown_function(const struct ledger *ledger, uint32_t chain)
{
	const struct view *view = ledger->views[SIDE_NEW];
	const struct view_path *path = view->chains[chain].paths;
	const struct view_function *found = NULL;
	double most = -INFINITY;
	for (size_t i = 0; i < path->block_count; i++) {
		uint32_t row = ledger_row_of_block(ledger, SIDE_NEW, path->blocks[i]);
		if (row != NO_INDEX && ledger->functions.table.verdicts[row].growth > most) {
			most = ledger->functions.table.verdicts[row].growth;
			found = &view->functions[ledger->functions.members[SIDE_NEW][row]
							 .indices[0]];
		}
	}
	return found;
}

static bool is_selected(const struct selection *selection, const struct view *view,
			const struct finding *finding)
{
	const struct members *members = &finding->members[SIDE_NEW];
	bool named = false;
	for (size_t i = 0; i < members->count && !named; i++)
		named = finding->subject == SUBJECT_CHAINS
				? selection_has_chain(selection, view,
						      &view->chains[members->indices[i]])
				: selection_has_function(selection,
							 &view->functions[members->indices[i]]);
	return named && fmax(members->amount.hits, finding->members[SIDE_OLD].amount.hits) >=
				selection->percent_limit;
}

static void collect(const struct ledger *ledger, enum subject subject,
		    const struct check_options *options, finding_vec *findings)
{
	bool chains = subject == SUBJECT_CHAINS;
	const struct row_sides *sides = chains ? &ledger->chains : &ledger->functions;
	for (size_t row = 0; row < sides->pairs->count; row++) {
		const struct verdict *verdict = &sides->table.verdicts[row];
		if (!verdict_is_growth(verdict->kind) || verdict->growth <= 0 ||
		    verdict->growth < options->threshold)
			continue;
		struct finding finding = {
			.subject = subject,
			.status = sides->pairs->rows[row].status,
			.verdict = *verdict,
			.members = {sides->members[SIDE_OLD][row], sides->members[SIDE_NEW][row]},
		};
		if (!is_selected(&options->selection, ledger->views[SIDE_NEW], &finding))
			continue;
		uint32_t hottest = finding.members[SIDE_NEW].indices[0];
		finding.function = chains ? most_grown_function(ledger, hottest)
					  : &ledger->views[SIDE_NEW]->functions[hottest];
		finding.excuse = chains ? excuse_chain(ledger, row, options->threshold)
					: excuse_function(ledger, row, options->threshold);
		vec_push(findings, finding);
	}
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	int order = COMPARE(a->excuse != EXCUSE_NONE, b->excuse != EXCUSE_NONE);
	if (!order)
		order = COMPARE(b->verdict.growth, a->verdict.growth);
	if (!order)
		order = COMPARE(a->subject, b->subject);
	return order ? order
		     : COMPARE(a->members[SIDE_NEW].indices[0], b->members[SIDE_NEW].indices[0]);
}

static void write_notes(struct check *check)
{
	AUTO_FREE VEC(const char *) notes = {0};
	for (size_t i = 0; i < check->scaling.note_count; i++)
		vec_push(&notes, check->scaling.notes[i]);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const struct view *view = check->views[side], *other = check->views[!side];
		if (!view->chain_count && other->chain_count)
			vec_push(&notes,
				 arena_printf(&check->arena,
					      "%s has no chains, so only functions are checked.",
					      view->run->tag));
	}
	/* A pass must not be taken for more than it is. */
	uint64_t samples = MIN(check->views[SIDE_OLD]->samples, check->views[SIDE_NEW]->samples);
	double smallest = 100.0 * VERDICT_MIN_SAMPLES / fmax((double)samples, 1);
	if (smallest > check->threshold && check->threshold > 0)
		vec_push(&notes,
			 arena_printf(&check->arena,
				      "With %ju samples, growth below %.2g%% may not show; record "
				      "longer, or more often.",
				      (uintmax_t)samples, fmin(smallest, 99)));
	check->notes = ARENA_COPY_VEC(&check->arena, &notes);
	check->note_count = notes.count;
}

struct error *check_create(const struct view *old, const struct view *new,
			   const struct check_options *options, struct warnings *warnings,
			   struct check **ret)
{
	CLEANUP(check_destroyp) struct check *check = xcalloc(1, sizeof *check);
	*check = (struct check){
		.views = {old, new},
		.threshold = options->threshold,
		.has_chains = old->chain_count && new->chain_count,
	};
	TRY(run_pair_create(old, new, &options->pairing, options->scale, warnings, &check->pair));
	check->pairing = check->pair->pairing;
	struct ledger ledger = {.views = {old, new}};
	CLEANUP(line_table_free)
	struct line_table lines = {.ledger = &ledger, .pairing = check->pairing};
	judge_rows(check, &ledger);
	if (!check->has_chains)
		judge_edited_code(check, &lines);

	AUTO_FREE finding_vec findings = {0};
	collect(&ledger, SUBJECT_FUNCTIONS, options, &findings);
	if (check->has_chains)
		collect(&ledger, SUBJECT_CHAINS, options, &findings);
	vec_sort(&findings, compare_findings);
	vec_for_each(finding, &findings) {
		culprits_find(&lines, finding, &check->arena);
		check->regression_count += finding->excuse == EXCUSE_NONE;
	}
	check->findings = ARENA_COPY_VEC(&check->arena, &findings);
	check->finding_count = findings.count;
	write_notes(check);
	*ret = STEAL(check);
	return NULL;
}

void check_destroy(struct check *check)
{
	if (!check)
		return;
	run_pair_destroy(check->pair);
	arena_free(&check->arena);
	free(check);
}
