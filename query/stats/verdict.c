/* Tells a change from noise: two tests of each row, and one false discovery rate over them all. */
#include "query/stats/verdict.h"

#include <float.h>
#include <math.h>

#include "query/stats/dispersion.h"
#include "query/stats/scaling.h"

#define DISCOVERY_RATE 0.05
/* A change in cycles this unlikely is trusted before the discovery rate is known. */
#define CLEAR_P 0.001

enum {
	MIN_EXPECTED = 3, /* samples that the smaller run would have, had nothing changed */
};

/* The trials of one quantity. */
struct trials {
	VEC(struct trial) list;
	uint32_t *of_row; /* indices in `list`, or NO_INDEX for a row that is not tested */
};

/* One run, as the test of events sees it. */
struct run_shape {
	const struct view *view;
	double factor;
	const double *sizes;   /* of its recordings */
	double unit, dilution; /* as `unit` and `dispersion` of a trial's estimates */
};

const char *verdict_name(enum verdict_kind kind)
{
	static const char *const names[] = {"too_few", "noise",	 "more_often", "less_often",
					    "slower",  "faster", "hotter",     "colder"};
	return names[kind];
}

const char *verdict_phrase(enum verdict_kind kind)
{
	static const char *const phrases[] = {
		"too few samples to tell",
		"within noise",
		"runs more often",
		"runs less often",
		"runs slower",
		"runs faster",
		"hotter",
		"colder",
	};
	return phrases[kind];
}

double independent_sightings(double sightings, double samples, uint32_t stack_depth)
{
	return fmin(sightings, fmax(samples, sightings / fmax(stack_depth, 1)));
}

bool cycles_change_matters(double before, double after)
{
	return fabs(after - before) >= fmax(0.05 * fmin(before, after), 0.5);
}

static struct run_shape shape_of(const struct view *view, const struct scaling *scaling,
				 double factor, const double *sizes)
{
	struct run_shape shape = {.view = view, .factor = factor, .sizes = sizes};
	double count = (double)view->recording_count;
	for (size_t i = 0; i < view->recording_count; i++) {
		double part = shape.sizes[i] / count;
		shape.unit += shape.factor * part * mean_period(view->recordings[i]) / count;
		shape.dilution += part * part;
	}
	/* The scale is a median of rows that vary as this one does. */
	if (scaling->anchors)
		shape.dilution *= 1 + M_PI_2 / (double)scaling->anchors;
	return shape;
}

static double scaled_events(const struct view *view, double factor, const struct amount *amount)
{
	return amount ? factor * amount->events / (double)view->recording_count : 0;
}

/* Estimates one side's events, and adds its repeats' scatter to the trial. */
static struct estimate measure_events(const struct run_shape *shape, const struct amount *amount,
				      struct trial *trial)
{
	const struct view *view = shape->view;
	struct estimate estimate = {scaled_events(view, shape->factor, amount), shape->unit,
				    shape->dilution};
	if (!amount || estimate.value <= 0)
		return estimate;
	double count = (double)view->recording_count;
	for (size_t i = 0; i < view->recording_count; i++) {
		double expected = shape->sizes[i] * amount->events / count;
		double miss = amount->repeats[i].events - expected;
		trial->squares += miss * miss / (expected * mean_period(view->recordings[i]));
	}
	trial->freedom += count - 1;
	trial->precision += (count - 1) * estimate.value / estimate.unit / count;
	return estimate;
}

static void add_trial(struct trials *trials, size_t row, struct trial trial)
{
	if (trial.freedom > 0)
		trial.precision /= trial.freedom;
	trials->of_row[row] = (uint32_t)trials->list.count;
	vec_push(&trials->list, trial);
}

static const struct trial *trial_of(const struct trials *trials, size_t row)
{
	return trials->of_row[row] == NO_INDEX ? NULL : &trials->list.items[trials->of_row[row]];
}

static void test_events(const struct verdict_table *table, struct trials *trials)
{
	const struct scaling *scaling = table->scaling;
	struct run_shape before = shape_of(table->before, scaling, 1, scaling->sizes_before);
	struct run_shape after =
		shape_of(table->after, scaling, scaling->factor, scaling->sizes_after);
	double smaller_part = fmin(before.unit, after.unit) / (before.unit + after.unit);
	double needed = fmax(VERDICT_MIN_SAMPLES, MIN_EXPECTED / smaller_part);
	for (size_t i = 0; i < table->count; i++) {
		struct trial trial = {.shared_error = scaling->error * scaling->error};
		trial.before = measure_events(&before, table->rows[i].before, &trial);
		trial.after = measure_events(&after, table->rows[i].after, &trial);
		trials->of_row[i] = NO_INDEX;
		if (trial.before.value / before.unit + trial.after.value / after.unit >= needed)
			add_trial(trials, i, trial);
	}
	trials_run(trials->list.items, trials->list.count);
}

static double timed_sightings(const struct view *view, const struct amount *amount)
{
	uint32_t depth = 0;
	for (size_t i = 0; i < view->recording_count; i++)
		depth = MAX(depth, view->recordings[i]->stack_depth);
	return independent_sightings((double)amount->cycles.count, amount->samples, depth);
}

/* Estimates one side's cycles per execution, and adds its repeats' scatter to the trial. */
static struct estimate measure_cycles(const struct view *view, const struct amount *amount,
				      double common_variance, struct trial *trial)
{
	double mean = timing_mean(&amount->cycles);
	double variance = fmax(timing_variance(&amount->cycles), common_variance) /
			  timed_sightings(view, amount);
	struct estimate estimate = {.value = mean, .unit = variance / mean};
	double count = 0;
	for (size_t i = 0; i < view->recording_count; i++) {
		const struct timing *timing = &amount->repeats[i].cycles;
		if (!timing->count)
			continue;
		double part = (double)timing->count / (double)amount->cycles.count;
		double miss = timing_mean(timing) - mean;
		trial->squares += miss * miss * part / variance;
		estimate.dispersion += part * part;
		count++;
	}
	if (count > 1) {
		trial->freedom += count - 1;
		trial->precision += (count - 1) * mean / estimate.unit / count;
	}
	return estimate;
}

static bool is_timed(const struct view *view, const struct amount *amount)
{
	return amount && amount->cycles.sum && !timing_is_lower_bound(&amount->cycles) &&
	       timed_sightings(view, amount) >= MIN_TIMED_SIGHTINGS;
}

static void test_cycles(const struct verdict_table *table, struct trials *trials)
{
	bool comparable = same_processor(table->before, table->after);
	for (size_t i = 0; i < table->count; i++) {
		const struct verdict_input *row = &table->rows[i];
		trials->of_row[i] = NO_INDEX;
		if (!comparable || row->recut || !is_timed(table->before, row->before) ||
		    !is_timed(table->after, row->after))
			continue;
		/* The side with fewer sightings may have missed the rare slow ones. */
		const struct amount *fuller = row->before->cycles.count > row->after->cycles.count
						      ? row->before
						      : row->after;
		double variance = fmax(timing_variance(&fuller->cycles), ROUNDING_VARIANCE);
		struct trial trial = {0};
		trial.before = measure_cycles(table->before, row->before, variance, &trial);
		trial.after = measure_cycles(table->after, row->after, variance, &trial);
		add_trial(trials, i, trial);
	}
	trials_run(trials->list.items, trials->list.count);
}

static bool cycles_differ(const struct trial *cycles, double cutoff)
{
	return cycles && cycles->p <= cutoff &&
	       cycles_change_matters(cycles->before.value, cycles->after.value);
}

static bool counts_cycles(const struct verdict_table *table)
{
	return table->before->counts_cycles && table->after->counts_cycles;
}

void verdicts_slowdowns(const struct verdict_table *table, double *slowdowns)
{
	AUTO_FREE uint32_t *of_row = xcalloc(table->count, sizeof *of_row);
	struct trials cycles = {.of_row = of_row};
	test_cycles(table, &cycles);
	for (size_t i = 0; i < table->count; i++) {
		const struct trial *trial = trial_of(&cycles, i);
		bool clear = counts_cycles(table) && cycles_differ(trial, CLEAR_P);
		slowdowns[i] = clear ? trial->after.value / trial->before.value : 1;
	}
	vec_free(&cycles.list);
}

/* Events are executions times cycles, so a change in them is put down to the larger factor. */
static enum verdict_kind explain_events(const struct verdict_table *table, size_t row,
					const struct trial *events, const struct trial *cycles)
{
	bool grew = events->after.value > events->before.value;
	enum verdict_kind unexplained = grew ? VERDICT_HOTTER : VERDICT_COLDER;
	enum verdict_kind by_count = grew ? VERDICT_MORE_OFTEN : VERDICT_LESS_OFTEN;
	const struct amount *only = grew ? table->rows[row].after : table->rows[row].before;
	if (events->before.value <= 0 || events->after.value <= 0)
		return only->cycles.count ? by_count : unexplained;
	if (!cycles)
		return unexplained;
	double whole = fabs(log(events->after.value / events->before.value));
	double part = log(cycles->after.value / cycles->before.value) * (grew ? 1 : -1);
	if (part >= whole / 2)
		return cycles->p > DISCOVERY_RATE ? unexplained
		       : grew			  ? VERDICT_SLOWER
						  : VERDICT_FASTER;
	return counts_cycles(table) && part + 2 * cycles->error < whole ? by_count : unexplained;
}

static double total_before(const struct verdict_table *table)
{
	return (double)table->before->events / (double)table->before->recording_count;
}

struct verdict verdict_of_untested(const struct verdict_table *table, struct verdict_input row)
{
	double total = total_before(table);
	double change = scaled_events(table->after, table->scaling->factor, row.after) -
			scaled_events(table->before, 1, row.before);
	return (struct verdict){
		.kind = VERDICT_TOO_FEW, .growth = total > 0 ? 100 * change / total : 0, .p = 1};
}

/* One of the trials may be NULL. */
static struct tested_row tested_row_of(const struct verdict_table *table, uint32_t row,
				       const struct trial *events, const struct trial *cycles)
{
	struct tested_row tested = {
		.row = row,
		.edited = table->rows[row].edited,
		.has_events_test = events != NULL,
		.cycles_p = NAN,
		.verdict = verdict_of_untested(table, table->rows[row]),
	};
	if (cycles) {
		/* A change too small to matter is no discovery, and must not ease others. */
		tested.cycles_p = cycles_differ(cycles, 1) ? cycles->p : INFINITY;
		tested.if_cycles_differ = cycles->after.value > cycles->before.value
						  ? VERDICT_SLOWER
						  : VERDICT_FASTER;
	}
	if (!events)
		return tested;
	tested.if_events_differ = explain_events(table, row, events, cycles);
	tested.verdict.kind = VERDICT_NOISE;
	tested.verdict.p = events->p;
	tested.verdict.freedom = events->error_freedom;
	if (total_before(table) > 0)
		tested.verdict.error = 50 * events->error *
				       (events->before.value + events->after.value) /
				       total_before(table);
	return tested;
}

void verdicts_test(const struct verdict_table *table, tested_row_vec *tested)
{
	AUTO_FREE uint32_t *of_row = xcalloc(2 * table->count, sizeof *of_row);
	struct trials events = {.of_row = of_row}, cycles = {.of_row = of_row + table->count};
	test_cycles(table, &cycles);
	test_events(table, &events);
	for (uint32_t row = 0; row < table->count; row++)
		if (trial_of(&events, row) || trial_of(&cycles, row))
			vec_push(tested, tested_row_of(table, row, trial_of(&events, row),
						       trial_of(&cycles, row)));
	vec_free(&events.list);
	vec_free(&cycles.list);
}

/*
 * The edited rows, however few, get half of the rate: weights chosen without a look at the counts
 * leave it intact.
 */
struct cutoffs verdicts_find_cutoffs(const struct tested_row *tested, size_t count)
{
	VEC(double) chances[2] = {0};
	for (size_t i = 0; i < count; i++) {
		if (tested[i].has_events_test)
			vec_push(&chances[tested[i].edited], tested[i].verdict.p);
		if (!isnan(tested[i].cycles_p))
			vec_push(&chances[tested[i].edited], tested[i].cycles_p);
	}
	double plain = (double)chances[0].count, edited = (double)chances[1].count;
	double weights[2] = {1, 1};
	if (edited > 0 && edited < plain) {
		weights[0] = (plain + edited) / (2 * plain);
		weights[1] = (plain + edited) / (2 * edited);
	}
	AUTO_FREE VEC(double) weighted = {0};
	for (size_t i = 0; i < 2; i++) {
		vec_for_each(chance, &chances[i])
			vec_push(&weighted, *chance / weights[i]);
		vec_free(&chances[i]);
	}
	double cutoff = discovery_cutoff(weighted.items, weighted.count, DISCOVERY_RATE);
	/* Rounding must not lose the last discovery, and no weight makes a likely result one. */
	struct cutoffs cutoffs;
	for (size_t i = 0; i < 2; i++)
		cutoffs.by_edited[i] =
			fmin(cutoff * weights[i] * (1 + 1e-9) + DBL_MIN, DISCOVERY_RATE);
	return cutoffs;
}

struct verdict verdict_of_tested(const struct tested_row *tested, struct cutoffs cutoffs)
{
	double cutoff = cutoffs.by_edited[tested->edited];
	struct verdict verdict = tested->verdict;
	verdict.events_differ = tested->has_events_test && verdict.p <= cutoff;
	verdict.cycles_differ = tested->cycles_p <= cutoff;
	verdict.significant = verdict.events_differ || verdict.cycles_differ;
	if (verdict.significant)
		verdict.kind =
			verdict.events_differ ? tested->if_events_differ : tested->if_cycles_differ;
	return verdict;
}

void verdicts_judge(const struct verdict_table *tables, size_t count)
{
	AUTO_FREE tested_row_vec tested = {0};
	AUTO_FREE size_t *ends = xcalloc(count, sizeof *ends);
	for (size_t i = 0; i < count; i++) {
		verdicts_test(&tables[i], &tested);
		ends[i] = tested.count;
	}
	struct cutoffs cutoffs = verdicts_find_cutoffs(tested.items, tested.count);
	for (size_t i = 0, next = 0; i < count; i++) {
		const struct verdict_table *table = &tables[i];
		for (size_t row = 0; row < table->count; row++)
			table->verdicts[row] =
				next < ends[i] && tested.items[next].row == row
					? verdict_of_tested(&tested.items[next++], cutoffs)
					: verdict_of_untested(table, table->rows[row]);
	}
}
