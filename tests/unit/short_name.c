/* Shortening of C++ and Rust names. */
#include "query/short_name.h"
#include "tests/unit/unit.h"

static void shortens_by_what_matters_least(void **state)
{
	(void)state;
	static const struct {
		const char *text;
		size_t width;
		const char *expected;
	} cases[] = {
		{"ns::map<int, box<int> >::find a.h:1", 35, "ns::map<int, box<int> >::find a.h:1"},
		{"ns::map<int, box<int> >::find a.h:1", 34, "ns::map<>::find a.h:1"},
		{"ns::map<int, box<int> >::find a.h:1", 20, "..map<>::find a.h:1"},
		{"[.] ns::map<int>::insert<long>", 5, "[.] ..insert<>"},
		{"box<int>::operator< a>b.h:1", 26, "box<>::operator< a>b.h:1"},
		{"box<int>::operator->", 19, "box<>::operator->"},
		{"call<fn(u8) -> u8>::run", 22, "call<>::run"},
		{"<Vec<u8> as Drop>::drop", 22, "<Vec<> as Drop>::drop"},
		{"broken<name", 3, "broken<name"},
		{"::x", 1, "..x"},
	};
	CLEANUP(arena_free) struct arena arena = {0};
	for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
		assert_string_equal(short_name(&arena, cases[i].text, cases[i].width),
				    cases[i].expected);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(shortens_by_what_matters_least)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
