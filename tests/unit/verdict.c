/* Scaling and verdicts, on tables whose truth is known. */
#include "query/stats/verdict.h"

#include <string.h>

#include "query/pair/pairing.h"
#include "query/stats/scaling.h"
#include "tests/support/draw.h"
#include "tests/unit/unit.h"

enum { MAX_ROWS = 200, MAX_REPEATS = 3, PERIOD = 1000, DEPTH = 32 };

struct fake_run {
	struct run run;
	struct view view;
	struct profile profile;
	struct event_profile recordings[MAX_REPEATS];
	const struct profile *profile_of[MAX_REPEATS];
	const struct event_profile *recording_of[MAX_REPEATS];
	struct repeat repeats[MAX_ROWS][MAX_REPEATS];
	struct amount amounts[MAX_ROWS];
};

struct fixture {
	struct fake_run runs[SIDE_COUNT];
	struct verdict_input rows[MAX_ROWS];
	struct verdict verdicts[MAX_ROWS];
	size_t count;
	struct scaling scaling;
	struct arena arena;
};

static struct fixture *begin(void **state, size_t repeats)
{
	struct fixture *fixture = *state;
	arena_free(&fixture->arena);
	memset(fixture, 0, sizeof *fixture);
	for (struct fake_run *run = fixture->runs; run < fixture->runs + SIDE_COUNT; run++) {
		run->run.tag = "run";
		run->profile.processor = "one";
		run->view = (struct view){.run = &run->run,
					  .event = "cycles",
					  .counts_cycles = true,
					  .profiles = run->profile_of,
					  .recordings = run->recording_of,
					  .recording_count = repeats};
		for (size_t i = 0; i < repeats; i++) {
			run->recordings[i] =
				(struct event_profile){.period = PERIOD, .stack_depth = DEPTH};
			run->profile_of[i] = &run->profile;
			run->recording_of[i] = &run->recordings[i];
		}
	}
	return fixture;
}

/* Each sample sees the row DEPTH times, at `cycles` give or take `jitter`; 0 cycles are absent. */
static void put(struct fixture *fixture, enum side side, size_t row, size_t repeat, double samples,
		double cycles, double jitter)
{
	struct fake_run *run = &fixture->runs[side];
	double sightings = cycles > 0 ? samples * DEPTH : 0;
	struct repeat *part = &run->repeats[row][repeat];
	*part = (struct repeat){samples * PERIOD,
				{(uint64_t)sightings, (uint64_t)(sightings * cycles),
				 (uint64_t)(sightings * (cycles * cycles + jitter * jitter))}};
	run->amounts[row].repeats = run->repeats[row];
	run->amounts[row].events += part->events;
	run->amounts[row].samples += samples;
	timing_add(&run->amounts[row].cycles, &part->cycles);
	run->recordings[repeat].samples += (uint64_t)samples;
	run->recordings[repeat].events += (uint64_t)part->events;
	run->view.events += (uint64_t)part->events;
	*(side == SIDE_OLD ? &fixture->rows[row].before : &fixture->rows[row].after) =
		&run->amounts[row];
	fixture->count = MAX(fixture->count, row + 1);
}

/* A row of one recording a side. A side without samples does not have it. */
static void add_row(struct fixture *fixture, double before, double after, double old_cycles,
		    double new_cycles)
{
	size_t row = fixture->count;
	if (before > 0)
		put(fixture, SIDE_OLD, row, 0, before, old_cycles, 1);
	if (after > 0)
		put(fixture, SIDE_NEW, row, 0, after, new_cycles, 1);
}

static void add_steady_rows(struct fixture *fixture, double before, double after)
{
	for (size_t i = 0; i < 9; i++)
		add_row(fixture, before, after, 10, 10);
}

static void judge(struct fixture *fixture, enum scale_mode mode)
{
	for (struct fake_run *run = fixture->runs; run < fixture->runs + SIDE_COUNT; run++)
		for (size_t row = 0; row < fixture->count; row++)
			run->amounts[row].hits =
				100 * run->amounts[row].events / (double)run->view.events;
	struct verdict_table table = {
		.before = &fixture->runs[SIDE_OLD].view,
		.after = &fixture->runs[SIDE_NEW].view,
		.scaling = &fixture->scaling,
		.rows = fixture->rows,
		.count = fixture->count,
		.verdicts = fixture->verdicts,
	};
	fixture->scaling = scaling_find(&table, mode, &fixture->arena);
	verdicts_judge(&table, 1);
}

static bool has_note(const struct fixture *fixture, const char *part)
{
	for (size_t i = 0; i < fixture->scaling.note_count; i++)
		if (strstr(fixture->scaling.notes[i], part))
			return true;
	return false;
}

#define assert_near(value, expected) assert_true(fabs((value) - (expected)) < 1e-6)

static void each_scale_has_its_factor(void **state)
{
	struct fixture *fixture = begin(state, 1);
	add_row(fixture, 1000, 6000, 10, 10);
	add_steady_rows(fixture, 1000, 2000);
	judge(fixture, SCALE_MEDIAN);
	assert_near(fixture->scaling.factor, 0.5);
	assert_near(fixture->scaling.total_change, 140);
	assert_near(fixture->verdicts[0].growth, 20);
	assert_int_equal(fixture->verdicts[0].kind, VERDICT_MORE_OFTEN);
	assert_int_equal(fixture->verdicts[1].kind, VERDICT_NOISE);
	assert_true(has_note(fixture, "sampling noise alone"));
	judge(fixture, SCALE_TOTAL);
	assert_near(fixture->scaling.factor, 10.0 / 24);
	assert_int_equal(fixture->verdicts[1].kind, VERDICT_LESS_OFTEN);
	judge(fixture, SCALE_NONE);
	assert_near(fixture->verdicts[1].growth, 10);
}

static void sparse_runs_go_by_totals(void **state)
{
	struct fixture *fixture = begin(state, 1);
	add_row(fixture, 5, 0, 10, 10);
	add_steady_rows(fixture, 15, 20);
	judge(fixture, SCALE_MEDIAN);
	assert_int_equal(fixture->scaling.mode, SCALE_TOTAL);
	assert_int_equal(fixture->verdicts[0].kind, VERDICT_TOO_FEW);
	assert_false(fixture->verdicts[0].significant);
}

static void cycles_tell_slower_from_more_often(void **state)
{
	struct fixture *fixture = begin(state, 1);
	add_row(fixture, 1000, 1500, 20, 30);
	add_row(fixture, 1500, 1000, 30, 20);
	add_row(fixture, 1000, 1500, 0, 0);
	add_row(fixture, 1000, 1000, 20, 30);
	add_row(fixture, 1000, 1000, 100, 102);
	add_row(fixture, 1000, 1000, 20, 40);
	fixture->rows[5].recut = true;
	add_steady_rows(fixture, 1000, 1000);
	judge(fixture, SCALE_MEDIAN);
	const enum verdict_kind kinds[] = {VERDICT_SLOWER, VERDICT_FASTER, VERDICT_HOTTER,
					   VERDICT_SLOWER, VERDICT_NOISE,  VERDICT_NOISE};
	for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
		assert_int_equal(fixture->verdicts[i].kind, kinds[i]);
	assert_false(fixture->verdicts[3].events_differ);

	fixture->runs[SIDE_NEW].profile.processor = "another";
	judge(fixture, SCALE_MEDIAN);
	assert_int_equal(fixture->verdicts[0].kind, VERDICT_HOTTER);
	assert_int_equal(fixture->verdicts[3].kind, VERDICT_NOISE);
	assert_true(has_note(fixture, "processors differ"));
}

static void sightings_in_one_stack_count_once(void **state)
{
	/* 20 stacks put this within one standard error; 640 sightings would make it 5. */
	struct fixture *fixture = begin(state, 1);
	put(fixture, SIDE_OLD, 0, 0, 20, 20, 10);
	put(fixture, SIDE_NEW, 0, 0, 20, 23, 10);
	judge(fixture, SCALE_MEDIAN);
	assert_false(fixture->verdicts[0].significant);
}

static void other_events_are_always_scaled(void **state)
{
	struct fixture *fixture = begin(state, 1);
	add_steady_rows(fixture, 1000, 4000);
	fixture->runs[SIDE_NEW].view.event = "cpu-clock";
	judge(fixture, SCALE_NONE);
	assert_near(fixture->scaling.factor, 0.25);
	assert_true(isnan(fixture->scaling.total_change));
	assert_true(has_note(fixture, "events differ"));
}

static void a_small_program_keeps_its_regression(void **state)
{
	struct fixture *fixture = begin(state, 1);
	add_row(fixture, 8000, 24000, 0, 0);
	add_row(fixture, 2000, 2000, 0, 0);
	judge(fixture, SCALE_MEDIAN);
	assert_near(fixture->verdicts[0].growth, 160);
	assert_false(fixture->verdicts[1].significant);

	/* Most rows are slower, in a run of twice the work. */
	begin(state, 1);
	for (size_t i = 0; i < 6; i++)
		add_row(fixture, 1500, 6000, 10, 20);
	add_row(fixture, 1000, 2000, 10, 10);
	judge(fixture, SCALE_MEDIAN);
	assert_near(fixture->verdicts[0].growth, 15);
	assert_false(fixture->verdicts[6].significant);

	begin(state, 1);
	add_row(fixture, 1000, 3000, 10, 30);
	judge(fixture, SCALE_MEDIAN);
	assert_near(fixture->verdicts[0].growth, 200);

	/* Most rows were edited to be faster, and there are no cycles to show it. */
	begin(state, 1);
	add_row(fixture, 1000, 1000, 0, 0);
	for (size_t i = 1; i < 4; i++) {
		add_row(fixture, 3000, 1000, 0, 0);
		fixture->rows[i].edited = true;
	}
	judge(fixture, SCALE_MEDIAN);
	assert_false(fixture->verdicts[0].significant);
}

/* Row n has 1/n of the samples, and its own spread, typically `spread`. Row 9 grows. */
static void draw_runs(struct fixture *fixture, uint64_t *seed, size_t rows, double spread,
		      double growth)
{
	for (size_t row = 0; row < rows; row++) {
		double own = spread * exp(0.4 * draw_normal(seed));
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
			for (size_t repeat = 0; repeat < MAX_REPEATS; repeat++) {
				double mean = 3000 / (double)(row + 1) * (1 + 0.2 * (double)repeat);
				mean *= side == SIDE_NEW && row == 9 ? growth : 1;
				put(fixture, side, row, repeat, draw_count(seed, mean, own), 0, 0);
			}
		}
	}
}

static void false_alarms_are_rare(void **state)
{
	static const size_t sizes[] = {4, 12, MAX_ROWS};
	static const double spreads[] = {0, 0.03, 0.2};
	uint64_t seed = 0;
	for (size_t i = 0; i < ARRAY_COUNT(sizes) * ARRAY_COUNT(spreads); i++) {
		size_t alarms = 0;
		for (size_t trial = 0; trial < 200; trial++) {
			struct fixture *fixture = begin(state, MAX_REPEATS);
			draw_runs(fixture, &seed, sizes[i / 3], spreads[i % 3], 1);
			judge(fixture, SCALE_MEDIAN);
			bool alarm = false;
			for (size_t row = 0; row < fixture->count; row++)
				alarm |= fixture->verdicts[row].significant;
			alarms += alarm;
		}
		/* A rate of 5% gives 10, and more than 18 once in 170 times. */
		assert_in_range(alarms, 0, 18);
	}
}

static void a_real_change_is_found_among_noisy_rows(void **state)
{
	uint64_t seed = 0;
	size_t found = 0;
	for (size_t trial = 0; trial < 100; trial++) {
		struct fixture *fixture = begin(state, MAX_REPEATS);
		draw_runs(fixture, &seed, MAX_ROWS, 0.03, 1.5);
		judge(fixture, SCALE_MEDIAN);
		found += fixture->verdicts[9].kind == VERDICT_HOTTER;
	}
	assert_in_range(found, 95, 100);
}

/* The recordings are equally long. The first runs row 3 in place of the five that follow. */
static void rows_of_some_inputs_set_no_length(void **state)
{
	struct fixture *fixture = begin(state, 3);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		for (size_t repeat = 0; repeat < 3; repeat++) {
			for (size_t row = 0; row < 3; row++)
				put(fixture, side, row, repeat, 1000, 0, 0);
			put(fixture, side, 3, repeat, repeat ? 0 : 735, 0, 0);
			for (size_t row = 4; row < 9; row++)
				put(fixture, side, row, repeat, repeat ? 150 : 3, 0, 0);
		}
	judge(fixture, SCALE_MEDIAN);
	for (size_t repeat = 0; repeat < 3; repeat++) {
		assert_near(fixture->scaling.sizes_before[repeat], 1);
		assert_near(fixture->scaling.sizes_after[repeat], 1);
	}
}

/* Somewhere in this range the p-value is too small for a double to hold all its digits. */
static void a_certain_change_is_found_at_any_size(void **state)
{
	for (unsigned after = 4000; after < 6000; after++) {
		struct fixture *fixture = begin(state, 1);
		add_row(fixture, 1700, after, 0, 0);
		fixture->rows[0].edited = true;
		add_steady_rows(fixture, 1000, 1000);
		judge(fixture, SCALE_NONE);
		assert_true(fixture->verdicts[0].significant);
	}
}

static int set_up(void **state)
{
	*state = xcalloc(1, sizeof(struct fixture));
	return 0;
}

static int tear_down(void **state)
{
	arena_free(&((struct fixture *)*state)->arena);
	free(*state);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_scale_has_its_factor),
		cmocka_unit_test(sparse_runs_go_by_totals),
		cmocka_unit_test(cycles_tell_slower_from_more_often),
		cmocka_unit_test(sightings_in_one_stack_count_once),
		cmocka_unit_test(other_events_are_always_scaled),
		cmocka_unit_test(a_small_program_keeps_its_regression),
		cmocka_unit_test(rows_of_some_inputs_set_no_length),
		cmocka_unit_test(a_certain_change_is_found_at_any_size),
		cmocka_unit_test(false_alarms_are_rare),
		cmocka_unit_test(a_real_change_is_found_among_noisy_rows),
	};
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
