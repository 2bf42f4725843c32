/* Tests of the phrases that reports share. */
#include "query/report/wording.h"

#include <math.h>

#include "tests/unit/unit.h"

static void test_templates_fold_as_far_as_needed(void **state)
{
	(void)state;
	static const struct {
		const char *name;
		size_t room;
		const char *folded;
	} cases[] = {
		{"map<key, vector<long> >::at a.h:3", 33, "map<key, vector<long> >::at a.h:3"},
		{"map<key, vector<long> >::at a.h:3", 32, "map<key, vector<..> >::at a.h:3"},
		{"map<key, vector<long> >::at a.h:3", 20, "map<..>::at a.h:3"},
		{"std::operator<< <char, traits>", 1, "std::operator<< <..>"},
		{"box<long int>::operator-> -> f<char>", 1, "box<..>::operator-> -> f<..>"},
		{"main > less<unbalanced", 1, "main > less<unbalanced"},
	};
	CLEANUP(arena_free) struct arena arena = {0};
	for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
		assert_string_equal(fold_templates(&arena, cases[i].name, cases[i].room),
				    cases[i].folded);
	assert_null(fold_templates(&arena, NULL, 1));
}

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
		cmocka_unit_test(test_templates_fold_as_far_as_needed),
		cmocka_unit_test(test_short_counts_round_into_the_next_unit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
