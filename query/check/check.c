/* The gate: an explanation with a threshold. */
#include "query/check/check.h"

#include <math.h>

static bool is_accepted(const struct finding *finding, struct gate *gate)
{
	bool accepted = false;
	for (struct acceptance *acceptance = gate->acceptances;
	     acceptance < gate->acceptances + gate->acceptance_count; acceptance++) {
		bool named = finding->edit_count &&
			     name_list_has(acceptance->function, finding->edits->at.function);
		named |= name_list_has(acceptance->function, finding->function);
		acceptance->used |= named;
		accepted |= named && finding->growth.value <= acceptance->most;
	}
	return accepted;
}

struct check check_findings(const struct run_pair *pair, const struct finding_list *list,
			    struct gate *gate, struct arena *arena)
{
	const struct explanation *explanation = list->explanation;
	struct check check = {.failing = *list, .accepted = *list};
	check.samples = MIN(pair->views[SIDE_OLD]->samples, pair->views[SIDE_NEW]->samples);
	check.failing.count = check.accepted.count = 0;
	check.failing.items = arena_alloc(arena, list->count, sizeof(struct finding *));
	check.accepted.items = arena_alloc(arena, list->count, sizeof(struct finding *));
	for (size_t i = 0; i < explanation->finding_count; i++) {
		const struct finding *finding = &explanation->findings[i];
		double growth = finding->growth.value;
		if (growth <= 0 || growth < gate->threshold)
			continue;
		if (!finding->selected) {
			check.outside_growth += growth;
		} else if (is_accepted(finding, gate)) {
			check.accepted.items[check.accepted.count++] = finding;
			check.accepted_growth += growth;
		} else {
			check.failing.items[check.failing.count++] = finding;
		}
	}
	double accepted = check.accepted_growth / explanation->scaling.factor;
	check.total_fails = explanation->total.value - accepted >= gate->total_limit;
	return check;
}

size_t check_report_failures(const struct check_report *report)
{
	size_t failures = 0;
	for (size_t i = 0; i < report->count; i++)
		failures += !check_passes(&report->checks[i]);
	return failures;
}

const char *const *check_notes(const struct check *check, const struct gate *gate,
			       struct arena *arena, size_t *count)
{
	const struct explanation *explanation = check->failing.explanation;
	const char **notes = arena_alloc(arena, explanation->note_count + 1, sizeof(char *));
	for (*count = 0; *count < explanation->note_count; ++*count)
		notes[*count] = explanation->notes[*count];
	/* A pass must not be taken for more than it is. */
	double smallest = 100.0 * VERDICT_MIN_SAMPLES / fmax((double)check->samples, 1);
	if (smallest > gate->threshold && gate->threshold > 0)
		notes[(*count)++] =
			arena_printf(arena,
				     "With %ju samples, growth below %.2g%% may not show; record "
				     "longer, or more often.",
				     (uintmax_t)check->samples, fmin(smallest, 99));
	return notes;
}
