/* Shortening of C++ and Rust names. */
#include "query/print/short_name.h"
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
		{"ns::map<int, box<int> >::find a.h:1", 34, "ns::map<int, box<..> >::find a.h:1"},
		{"ns::map<int, box<int> >::find a.h:1", 33, "ns::map<..>::find a.h:1"},
		{"ns::map<int, box<int> >::find a.h:1", 22, "..map<..>::find a.h:1"},
		{"[.] ns::map<int>::insert<long>", 5, "[.] ..insert<..>"},
		{"box<int>::operator< a>b.h:1", 26, "box<..>::operator< a>b.h:1"},
		{"box<int>::operator->", 19, "box<..>::operator->"},
		{"call<fn(u8) -> u8>::run", 22, "call<..>::run"},
		{"<Vec<u16> as Drop>::drop", 23, "<Vec<..> as Drop>::drop"},
		{"box<T>", 1, "box<T>"},
		{"broken<name", 3, "broken<name"},
		{"::x", 1, "..x"},
	};
	CLEANUP(arena_free) struct arena arena = {0};
	for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
		assert_string_equal(short_name(&arena, cases[i].text, cases[i].width),
				    cases[i].expected);
}

static void templates_fold_as_far_as_needed(void **state)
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shortens_by_what_matters_least),
		cmocka_unit_test(templates_fold_as_far_as_needed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
