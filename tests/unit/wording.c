/* Tests of the phrases that queries share. */
#include "query/print/wording.h"

#include <math.h>

#include "tests/unit/unit.h"

static void test_short_counts_round_into_the_next_unit(void **state)
{
	(void)state;
	CLEANUP(arena_free) struct arena arena = {0};
	assert_string_equal(short_count(&arena, 999), "999");
	assert_string_equal(short_count(&arena, 999.6), "1.0K");
	assert_string_equal(short_count(&arena, 999990), "1.0M");
	assert_string_equal(short_count(&arena, 2.84e9), "2.8G");
	assert_string_equal(short_count(&arena, NAN), "-");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_short_counts_round_into_the_next_unit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
