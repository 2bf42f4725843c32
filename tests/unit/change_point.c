/* Change points, in series whose steps are known. */
#include "query/stats/change_point.h"

#include "tests/support/draw.h"
#include "tests/unit/unit.h"

enum { MAX_POINTS = 1000 };

struct fixture {
	struct series_point points[MAX_POINTS];
	struct change_point changes[MAX_POINTS];
};

static struct series_point point_of(double samples, double cycles)
{
	return (struct series_point){
		.events = {.value = samples, .unit = 1, .repeats = 1},
		.cycles = {.value = cycles, .unit = 1e-3, .repeats = 1},
		.hits = 10,
		.counts_cycles = true,
	};
}

static size_t find(struct fixture *fixture, const double *samples, const double *cycles,
		   size_t count)
{
	for (size_t i = 0; i < count; i++)
		fixture->points[i] = point_of(samples[i], cycles ? cycles[i] : NAN);
	return change_points_find(fixture->points, count, fixture->changes);
}

static void steps_have_kinds_and_levels(void **state)
{
	struct fixture *fixture = *state;
	const double samples[] = {2500, 2500, 3400, 3400, 6800}, cycles[] = {25, 25, 34, 34, 34};
	assert_int_equal(find(fixture, samples, cycles, 5), 2);
	const struct change_point *changes = fixture->changes;
	assert_int_equal(changes[0].index, 2);
	assert_int_equal(changes[0].kind, VERDICT_SLOWER);
	assert_true(changes[0].cycles[0] == 25 && changes[0].cycles[1] == 34);
	assert_int_equal(changes[1].index, 4);
	assert_int_equal(changes[1].kind, VERDICT_MORE_OFTEN);
	assert_true(changes[1].events[0] == 3400 && changes[1].events[1] == 6800);
	assert_int_equal(find(fixture, samples, NULL, 3), 1);
	assert_int_equal(changes[0].kind, VERDICT_HOTTER);
	assert_int_equal(find(fixture, samples, cycles, 1), 0);
	assert_int_equal(find(fixture, samples, cycles, 0), 0);
}

static void a_gap_is_no_change_but_an_end_is(void **state)
{
	struct fixture *fixture = *state;
	assert_int_equal(find(fixture, (double[]){500, 0, NAN, 500}, NULL, 4), 0);
	assert_int_equal(find(fixture, (double[]){0, 500, 500, 0, 0}, NULL, 5), 2);
	assert_int_equal(fixture->changes[0].index, 1);
	assert_int_equal(fixture->changes[1].index, 3);
	assert_int_equal(find(fixture, (double[]){0, 2, 1, 0, 0}, NULL, 5), 0);
	assert_int_equal(find(fixture, (double[]){0, 0, 0}, NULL, 3), 0);
}

static void small_or_incomparable_steps_are_none(void **state)
{
	struct fixture *fixture = *state;
	assert_int_equal(find(fixture, (double[]){1e8, 1.01e8}, (double[]){100, 101}, 2), 0);
	assert_int_equal(find(fixture, (double[]){500, 500}, (double[]){20, 40}, 2), 1);
	fixture->points[1].basis = 1;
	assert_int_equal(change_points_find(fixture->points, 2, fixture->changes), 0);
}

static void repeats_that_disagree_hide_a_step(void **state)
{
	struct fixture *fixture = *state;
	assert_int_equal(find(fixture, (double[]){10000, 12000}, NULL, 2), 1);
	for (size_t i = 0; i < 2; i++) {
		/* Three recordings, 2,000 apart. */
		struct reading *events = &fixture->points[i].events;
		*events = (struct reading){events->value, 1.0 / 3, 0, 3, 8e6 / events->value};
	}
	assert_int_equal(change_points_find(fixture->points, 2, fixture->changes), 0);
}

/* The points from `start` up to `end` are half as large again. */
static size_t simulate(struct fixture *fixture, uint64_t *seed, size_t count, double spread,
		       size_t start, size_t end)
{
	for (size_t i = 0; i < count; i++)
		fixture->points[i] = point_of(
			draw_count(seed, i >= start && i < end ? 3000 : 2000, spread), NAN);
	return change_points_find(fixture->points, count, fixture->changes);
}

static void noise_has_no_steps(void **state)
{
	static const struct {
		size_t count, trials;
		double spread;
	} cases[] = {{3, 200, 0},    {12, 200, 0},   {6, 200, 0.1},  {8, 200, 0.1},
		     {12, 200, 0.1}, {50, 200, 0.1}, {1000, 40, 0.1}};
	uint64_t seed = 0;
	for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
		size_t alarms = 0;
		for (size_t trial = 0; trial < cases[i].trials; trial++)
			alarms +=
				simulate(*state, &seed, cases[i].count, cases[i].spread, 0, 0) > 0;
		assert_in_range(alarms, 0, cases[i].trials / 20);
	}
}

static void a_step_and_a_spike_are_found_in_noise(void **state)
{
	struct fixture *fixture = *state;
	uint64_t seed = 0;
	size_t right = 0;
	for (size_t trial = 0; trial < 100; trial++)
		right += simulate(fixture, &seed, 12, 0.04, 7, 12) == 1 &&
			 fixture->changes[0].index == 7;
	assert_in_range(right, 95, 100);
	assert_int_equal(simulate(fixture, &seed, 1000, 0.04, 600, 601), 2);
	assert_int_equal(fixture->changes[0].index, 600);
	assert_int_equal(fixture->changes[1].index, 601);
}

/* 40 runs that grow by 0.7% each from `start` on, and by a fifth at `step`. */
static size_t simulate_drift(struct fixture *fixture, uint64_t *seed, size_t start, size_t step)
{
	for (size_t i = 0; i < 40; i++) {
		double mean =
			20000 * pow(1.007, (double)(i - MIN(i, start))) * (i >= step ? 1.2 : 1);
		fixture->points[i] = point_of(draw_count(seed, mean, 0.01), NAN);
	}
	return change_points_find(fixture->points, 40, fixture->changes);
}

/* Three times the samples, which then fall by 2%: that would be 6% of the level before. */
static void a_slight_slope_after_a_step_is_no_drift(void **state)
{
	struct fixture *fixture = *state;
	for (unsigned trial = 0; trial < 50; trial++) {
		double samples[10], level = 1e6 + 1000 * trial;
		for (size_t i = 0; i < 10; i++)
			samples[i] = i < 5 ? level : level * (3 - 0.015 * (double)(i - 5));
		assert_int_equal(find(fixture, samples, NULL, 10), 1);
		assert_int_equal(fixture->changes->shape, CHANGE_STEP);
	}
}

static void a_drift_is_one_change_and_steps_stay_steps(void **state)
{
	struct fixture *fixture = *state;
	const struct change_point *changes = fixture->changes;
	uint64_t seed = 0;
	size_t whole = 0, late = 0, with_step = 0, steps = 0;
	for (size_t trial = 0; trial < 100; trial++) {
		whole += simulate_drift(fixture, &seed, 0, 40) == 1 &&
			 changes->shape == CHANGE_DRIFT && changes->from <= 5 &&
			 changes->index >= 34 && changes->kind == VERDICT_HOTTER;
		late += simulate_drift(fixture, &seed, 20, 40) == 1 &&
			changes->shape == CHANGE_DRIFT && changes->from >= 15 &&
			changes->from <= 26;
		with_step += simulate_drift(fixture, &seed, 0, 17) == 2 &&
			     changes[0].shape == CHANGE_STEP && changes[0].index == 17 &&
			     changes[1].shape == CHANGE_DRIFT;
		steps += simulate_drift(fixture, &seed, 40, 17) == 1 &&
			 changes->shape == CHANGE_STEP && changes->from == 16;
	}
	assert_in_range(whole, 95, 100);
	assert_in_range(late, 90, 100);
	assert_in_range(with_step, 90, 100);
	assert_in_range(steps, 95, 100);

	for (size_t i = 0; i < 40; i++)
		fixture->points[i] = point_of(
			draw_count(&seed, 20000 * pow(1.1, floor((double)i / 10)), 0.01), NAN);
	assert_int_equal(change_points_find(fixture->points, 40, fixture->changes), 3);
	for (size_t i = 0; i < 3; i++)
		assert_int_equal(changes[i].index, 10 * (i + 1));
}

static void flips_between_two_levels_are_no_changes(void **state)
{
	struct fixture *fixture = *state;
	uint64_t seed = 0;
	struct instability found;
	static const char levels[] = "..##...#..###...#....##..#..";
	for (size_t i = 0; levels[i]; i++)
		fixture->points[i] =
			point_of(draw_count(&seed, levels[i] == '#' ? 3000 : 2000, 0.01), NAN);
	assert_int_equal(change_points_find(fixture->points, sizeof levels - 1, fixture->changes),
			 0);
	assert_true(instability_find(fixture->points, sizeof levels - 1, &found));
	assert_int_equal(found.flips, 12);
	assert_in_range((unsigned)found.levels[1], 2900, 3100);

	size_t alarms = 0;
	for (size_t trial = 0; trial < 200; trial++) {
		simulate(fixture, &seed, 8 + trial % 30, 0.1, 0, 0);
		alarms += instability_find(fixture->points, 8 + trial % 30, &found);
	}
	assert_in_range(alarms, 0, 2);
}

static int set_up(void **state)
{
	*state = xcalloc(1, sizeof(struct fixture));
	return 0;
}

static int tear_down(void **state)
{
	free(*state);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(steps_have_kinds_and_levels),
		cmocka_unit_test(a_gap_is_no_change_but_an_end_is),
		cmocka_unit_test(small_or_incomparable_steps_are_none),
		cmocka_unit_test(repeats_that_disagree_hide_a_step),
		cmocka_unit_test(noise_has_no_steps),
		cmocka_unit_test(a_step_and_a_spike_are_found_in_noise),
		cmocka_unit_test(a_slight_slope_after_a_step_is_no_drift),
		cmocka_unit_test(a_drift_is_one_change_and_steps_stay_steps),
		cmocka_unit_test(flips_between_two_levels_are_no_changes),
	};
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
