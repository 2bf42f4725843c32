/*
 * The series of the hottest functions, and that of the total, say where something changed. The
 * explanation of the two runs there says what. A change needs both, so that neither the noise of
 * two runs nor cost that only moved between functions makes one. docs/noise.md has the method.
 */
#include "query/series/overview.h"

#include <math.h>

#include "base/text.h"
#include "query/stats/statistics.h"

enum {
	MOST_FUNCTIONS = 200,
	LASTING_RUNS = 3, /* a level that holds for fewer may be an accident of the machine */
	LARGE_GROWTH = 5, /* percent of the total */
};
/* A function that never has this percentage of a run is left to the series of the total. */
#define FEWEST_HITS 0.5

/* Where some series changed. */
struct suspect_span {
	enum change_shape shape;
	size_t from, to;
	double least[2]; /* the smallest fall and rise, in percent of the total; or INFINITY */
	double most;	 /* the largest of either */
	bool lasts;
};

struct overview_maker {
	struct overview *overview;
	const struct overview_options *options;
	struct series *series;
	struct tracks *tracks;
	struct warnings *warnings;
	struct series_point *points, *totals; /* one per run; the totals are scaled */
	struct change_point *changes;
	VEC(struct suspect_span) spans;
	struct arena arena;
};

static void overview_maker_free(struct overview_maker *maker)
{
	tracks_destroy(maker->tracks);
	series_destroy(maker->series);
	vec_free(&maker->spans);
	arena_free(&maker->arena);
}

static struct series_point total_point(const struct view *view, const struct scaling *scaling)
{
	AUTO_FREE struct repeat *repeats =
		xcalloc(view ? view->recording_count : 0, sizeof *repeats);
	for (size_t i = 0; view && i < view->recording_count; i++)
		repeats[i].events = (double)view->recordings[i]->events;
	return series_point_of(view, scaling, repeats, 1);
}

/* Repeats vary alike in all runs, so their variance is pooled. It is never below sampling noise. */
static void measure_totals(struct overview_maker *maker)
{
	struct overview *overview = maker->overview;
	double squares = 0, freedom = 0;
	for (size_t i = 0; i < overview->run_count; i++) {
		const struct series_run *run = &maker->series->runs[i];
		maker->totals[i] = total_point(run->view, &run->scaling);
		maker->points[i] =
			total_point(run->view, &(struct scaling){SCALE_NONE, .factor = 1});
		const struct reading *total = &maker->points[i].events;
		if (total->value > 0) {
			squares += total->squares * total->unit * total->repeats / total->value;
			freedom += total->repeats - 1;
		}
	}
	for (size_t i = 0; i < overview->run_count; i++) {
		const struct reading *total = &maker->points[i].events;
		double reach = student_margin(INFINITY) * sqrt(total->unit * total->value);
		if (freedom > 0)
			reach = fmax(reach, student_margin(freedom) * total->value *
						    sqrt(squares / freedom / total->repeats));
		overview->runs[i] = (struct overview_run){
			run_set_run(maker->series->set, i),
			{total->value, total->value - fmin(reach, total->value),
			 total->value + reach},
		};
	}
}

/* Drifts that overlap or nearly meet are one. `may_widen` is false for the less exact total. */
static void add_span(struct overview_maker *maker, struct suspect_span span, bool may_widen)
{
	vec_for_each(known, &maker->spans) {
		bool meets = span.shape == CHANGE_STEP
				     ? known->to == span.to
				     : known->from <= span.to + 2 && span.from <= known->to + 2;
		if (known->shape != span.shape || !meets)
			continue;
		known->from = may_widen ? MIN(known->from, span.from) : known->from;
		known->to = may_widen ? MAX(known->to, span.to) : known->to;
		known->least[0] = fmin(known->least[0], span.least[0]);
		known->least[1] = fmin(known->least[1], span.least[1]);
		known->most = fmax(known->most, span.most);
		known->lasts |= span.lasts;
		return;
	}
	vec_push(&maker->spans, span);
}

static void add_spans(struct overview_maker *maker, const struct series_point *points,
		      size_t series_count)
{
	size_t runs = maker->series->run_count;
	const struct change_point *changes = maker->changes;
	size_t count = change_points_among(points, runs, series_count, maker->changes);
	for (size_t i = 0; i < count; i++) {
		const struct change_point *change = &changes[i];
		double growth = 100 * (change->events[1] - change->events[0]) /
				maker->totals[change->from].events.value;
		if (!(fabs(growth) >= LEAST_GROWTH))
			continue;
		size_t before = change->index - (i ? changes[i - 1].index : 0);
		size_t after = (i + 1 < count ? changes[i + 1].index : runs) - change->index;
		struct suspect_span span = {
			change->shape,
			change->from,
			change->index,
			{INFINITY, INFINITY},
			.lasts =
				change->shape == CHANGE_DRIFT || MIN(before, after) >= LASTING_RUNS,
		};
		span.least[growth > 0] = span.most = fabs(growth);
		add_span(maker, span, points != maker->totals);
	}
}

struct function_peak {
	uint64_t key;
	size_t run;
	double hits;
};

static int compare_peaks(const void *left, const void *right)
{
	const struct function_peak *a = left, *b = right;
	return a->hits != b->hits ? COMPARE(b->hits, a->hits) : COMPARE(a->key, b->key);
}

typedef VEC(struct function_peak) peak_vec;

/* The hottest functions, each where it was hottest. */
static struct error *find_peaks(const struct series *series, peak_vec *peaks)
{
	CLEANUP(map_free) struct map by_key = {0};
	for (size_t run = 0; run < series->run_count; run++) {
		CLEANUP(run_totals_free) struct run_totals totals = {0};
		if (series->runs[run].view)
			TRY(run_totals_read(run_set_store(series->set, run), series->runs[run].view,
					    &totals));
		vec_for_each(function, &totals.functions) {
			if (function->amount.hits < FEWEST_HITS)
				continue;
			uint32_t at =
				map_get_or_put(&by_key, function->key, (uint32_t)peaks->count);
			vec_extend_to(peaks, (size_t)at + 1);
			if (function->amount.hits > peaks->items[at].hits)
				peaks->items[at] = (struct function_peak){function->key, run,
									  function->amount.hits};
		}
	}
	vec_sort(peaks, compare_peaks);
	peaks->count = MIN(peaks->count, MOST_FUNCTIONS);
	return NULL;
}

static struct error *add_unstable(struct overview_maker *maker, const struct function_peak *peak,
				  struct instability instability)
{
	const struct view *view;
	TRY(run_set_load(maker->series->set, &peak->run, 1, &view));
	const struct view_function *function = view->functions;
	while (function + 1 < view->functions + view->function_count &&
	       function_key(function) != peak->key)
		function++;
	const struct series_point *first = maker->totals;
	while (isnan(first->events.value))
		first++;
	instability.levels[0] *= 100 / first->events.value;
	instability.levels[1] *= 100 / first->events.value;
	struct overview *overview = maker->overview;
	vec_push(&overview->unstable,
		 (struct unstable_function){arena_strdup(&overview->arena, function->display),
					    instability});
	return NULL;
}

static struct error *search_functions(struct overview_maker *maker)
{
	const struct series *series = maker->series;
	AUTO_FREE peak_vec peaks = {0};
	TRY(find_peaks(series, &peaks));
	vec_for_each(peak, &peaks)
		tracks_add(maker->tracks, peak->run, (struct track_key){.key = peak->key}, NULL);
	TRY(tracks_follow(maker->tracks));
	/* Tracks are numbered in the order in which they were added. */
	AUTO_FREE VEC(uint32_t) wanted = {0};
	vec_for_each(peak, &peaks) {
		if (tracks_find(maker->tracks, peak->run, peak->key) == wanted.count) {
			peaks.items[wanted.count] = *peak;
			vec_push(&wanted, (uint32_t)wanted.count);
		}
	}
	struct track_point *points;
	TRY(track_points_read(series, maker->tracks, wanted.items, wanted.count, &maker->arena,
			      &points));
	for (size_t i = 0; i < wanted.count; i++) {
		track_readings(series, &points[i * series->run_count], 0, series->run_count,
			       maker->points);
		add_spans(maker, maker->points, wanted.count);
		struct instability instability;
		if (instability_find(maker->points, series->run_count, &instability))
			TRY(add_unstable(maker, &peaks.items[i], instability));
	}
	add_spans(maker, maker->totals, 1);
	return NULL;
}

/* The growth of the function in the changes of that shape which overlap the span. */
static double growth_elsewhere(const struct overview *overview, enum change_shape shape,
			       size_t from, size_t to, const char *function)
{
	double growth = 0;
	vec_for_each(change, &overview->changes) {
		if (change->shape != shape || change->from >= to || change->to <= from)
			continue;
		double part = shape == CHANGE_DRIFT
				      ? (double)(to - from) / (double)(change->to - change->from)
				      : 1;
		for (size_t i = 0; i < change->finding_count; i++)
			if (text_equal(change->findings[i]->function, function))
				growth += part * change->findings[i]->growth.value;
	}
	return growth;
}

/* Whether a finding of the span's two runs is what its series showed, and is not just their noise.
 */
static bool is_shown_by(const struct overview_maker *maker, const struct suspect_span *span,
			const struct finding *finding)
{
	double growth = finding->growth.value;
	if (!finding->selected || 3 * fabs(growth) < span->least[growth > 0])
		return false;
	vec_for_each(unstable, &maker->overview->unstable)
		if (text_equal(unstable->name, finding->function) &&
		    span->to >= unstable->instability.first &&
		    span->to <= unstable->instability.last)
			return false;
	if (span->shape == CHANGE_DRIFT)
		return growth_elsewhere(maker->overview, CHANGE_STEP, span->from, span->to,
					finding->function) /
			       growth <
		       0.75;
	const struct series *series = maker->series;
	if (span->lasts || series->run_count < RUNS_FOR_SCATTER)
		return true;
	/* The latest runs have had no time to last, and repeats tell a bad day from a bad build. */
	const struct series_run *before = &series->runs[span->from],
				*after = &series->runs[span->to];
	bool is_credible =
		span->to + LASTING_RUNS > series->run_count || after->view->recording_count > 1;
	return (finding->edit_count && 2 * fabs(growth) >= span->most) ||
	       (is_credible && fabs(growth) >= LARGE_GROWTH && before->build != after->build);
}

static struct error *explain_span(struct overview_maker *maker, const struct suspect_span *span)
{
	struct overview *overview = maker->overview;
	struct overview_change change = {.shape = span->shape, .from = span->from, .to = span->to};
	TRY(explain_runs(maker->series->set, span->from, span->to, maker->options, maker->warnings,
			 &change.explanation));
	const struct explanation *explanation = change.explanation;
	change.findings =
		ARENA_NEW(&overview->arena, const struct finding *, explanation->finding_count);
	for (size_t i = 0; i < explanation->finding_count; i++)
		if (is_shown_by(maker, span, &explanation->findings[i]))
			change.findings[change.finding_count++] = &explanation->findings[i];
	vec_push(&overview->changes, change);
	return NULL;
}

static int compare_spans(const void *left, const void *right)
{
	const struct suspect_span *a = left, *b = right;
	return a->shape != b->shape ? COMPARE(a->shape, b->shape) : COMPARE(a->to, b->to);
}

static int compare_changes(const void *left, const void *right)
{
	const struct overview_change *a = left, *b = right;
	return a->to != b->to ? COMPARE(a->to, b->to) : COMPARE(a->from, b->from);
}

/* Takes from the steps what is only their part in a drift, and drops all that is left empty. */
static void prune_changes(struct overview *overview)
{
	vec_for_each(change, &overview->changes) {
		size_t kept = 0;
		for (size_t i = 0; i < change->finding_count; i++) {
			const struct finding *finding = change->findings[i];
			if (change->shape == CHANGE_DRIFT ||
			    3 *
					    growth_elsewhere(overview, CHANGE_DRIFT, change->from,
							     change->to, finding->function) /
					    finding->growth.value <
				    1)
				change->findings[kept++] = finding;
		}
		change->finding_count = kept;
	}
	size_t kept = 0;
	vec_for_each(change, &overview->changes) {
		if (change->finding_count)
			overview->changes.items[kept++] = *change;
		else
			explanation_destroy(change->explanation);
	}
	overview->changes.count = kept;
	vec_sort(&overview->changes, compare_changes);
}

struct error *overview_create(struct run_set *set, const struct overview_options *options,
			      struct warnings *warnings, struct overview **ret)
{
	CLEANUP(overview_destroyp) struct overview *overview = xcalloc(1, sizeof *overview);
	size_t count = run_set_count(set), usual = count - 1;
	while (!set->bare[usual])
		usual--;
	*overview = (struct overview){
		.event = set->bare[usual]->event, .scale = options->scale, .run_count = count};
	overview->runs = ARENA_NEW(&overview->arena, struct overview_run, count);
	CLEANUP(overview_maker_free)
	struct overview_maker maker = {overview, options, .warnings = warnings};
	TRY(series_create(
		set, (struct series_options){.subject = SUBJECT_FUNCTIONS, .scale = options->scale},
		&maker.series));
	maker.tracks = tracks_create(maker.series);
	maker.points = ARENA_NEW(&maker.arena, struct series_point, count);
	maker.totals = ARENA_NEW(&maker.arena, struct series_point, count);
	maker.changes = ARENA_NEW(&maker.arena, struct change_point, count);
	measure_totals(&maker);
	TRY(search_functions(&maker));
	vec_sort(&maker.spans, compare_spans);
	vec_for_each(span, &maker.spans)
		TRY(explain_span(&maker, span));
	prune_changes(overview);
	series_notes(maker.series, 0, count - 1, usual, &overview->arena, &overview->notes);
	*ret = STEAL(overview);
	return NULL;
}

double overview_change_growth(const struct overview_change *change)
{
	double growth = 0;
	for (size_t i = 0; i < change->finding_count; i++)
		growth += change->findings[i]->growth.value;
	return growth;
}

const struct overview_change *overview_change_between(const struct overview *overview, size_t from,
						      size_t to)
{
	vec_for_each(change, &overview->changes)
		if (change->from == from && change->to == to)
			return change;
	return NULL;
}

void overview_destroy(struct overview *overview)
{
	if (!overview)
		return;
	vec_for_each(change, &overview->changes)
		explanation_destroy(change->explanation);
	vec_free(&overview->changes);
	vec_free(&overview->unstable);
	vec_free(&overview->notes);
	arena_free(&overview->arena);
	free(overview);
}
