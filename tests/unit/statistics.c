/* The arithmetic of significance, against printed tables and worked examples. */
#include "query/stats/statistics.h"

#include <math.h>

#include "tests/unit/unit.h"

static void student_matches_the_tables(void **state)
{
	(void)state;
	static const struct {
		double t, freedom, tail;
	} table[] = {
		{12.706, 1, 0.05},    {2.776, 4, 0.05},	   {0.741, 4, 0.5},
		{8.610, 4, 0.001},    {3.169, 10, 0.01},   {3.551, 40, 0.001},
		{4.025, 120, 0.0001}, {2.581, 1000, 0.01}, {1.960, INFINITY, 0.05},
	};
	for (size_t i = 0; i < ARRAY_COUNT(table); i++)
		assert_true(fabs(student_tail(table[i].t, table[i].freedom) / table[i].tail - 1) <
			    0.005);
	assert_true(student_tail(0, 3) == 1);
	assert_true(student_tail(1e6, 8) < 1e-30);
}

static void deviance_is_the_g_test_for_counts(void **state)
{
	(void)state;
	double expected = 2 * (90 * log(90 / 153.0) + 216 * log(216 / 153.0));
	struct estimate few = {900, 10, 0}, many = {2160, 10, 0};
	assert_true(fabs(estimates_deviance(few, many) - expected) < 1e-3);
	assert_true(
		fabs(estimates_deviance((struct estimate){0, 1, 0}, (struct estimate){10, 1, 0}) -
		     20 * M_LN2) < 1e-3);
	assert_true(estimates_deviance(few, few) == 0);
}

static void dispersion_stays_however_many_the_samples(void **state)
{
	(void)state;
	/* They are 2% apart, each to within 1%: two variances. */
	struct estimate left = {0.99e12, 1, 1e-4}, right = {1.01e12, 1, 1e-4};
	assert_true(fabs(estimates_deviance(left, right) - 2) < 0.01);
}

static void discoveries_step_up(void **state)
{
	(void)state;
	/* The limits are 0.01 to 0.05. The third passes its own, and carries the second. */
	double chances[] = {0.9, 0.029, 0.001, 0.041, 0.025};
	assert_true(discovery_cutoff(chances, 5, 0.05) == 0.029);
	assert_true(discovery_cutoff((double[]){0.03, 0.6}, 2, 0.05) < 0);
	assert_true(discovery_cutoff(NULL, 0, 0.05) < 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(student_matches_the_tables),
		cmocka_unit_test(deviance_is_the_g_test_for_counts),
		cmocka_unit_test(dispersion_stays_however_many_the_samples),
		cmocka_unit_test(discoveries_step_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
