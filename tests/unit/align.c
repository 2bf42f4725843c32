/* The list matching under pairing. */
#include "tests/unit/unit.h"

#include "query/pair/align.h"

static void assert_partners(const uint32_t *have, const uint32_t *want, size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_int_equal(have[i], want[i]);
}

static void keys_match_when_unique_or_equally_repeated(void **state)
{
	(void)state;
	const uint64_t old[] = {5, 7, 7, 0, 9, 4}, new[] = {7, 0, 9, 9, 7, 5};
	const struct key_lists lists = {{old, new}, {6, 6}};
	AUTO_FREE uint32_t *unique = match_keys(&lists, REPEATS_SKIPPED);
	assert_partners(unique, (uint32_t[]){5, NO_INDEX, NO_INDEX, NO_INDEX, NO_INDEX, NO_INDEX},
			6);
	AUTO_FREE uint32_t *ordered = match_keys(&lists, REPEATS_IN_ORDER);
	assert_partners(ordered, (uint32_t[]){5, 0, 4, NO_INDEX, NO_INDEX, NO_INDEX}, 6);
}

static int score_equal_keys(const void *context, uint32_t old, uint32_t new)
{
	const struct key_lists *lists = context;
	return lists->keys[SIDE_OLD][old] == lists->keys[SIDE_NEW][new] ? 10 : 0;
}

static void a_shift_must_pay_for_itself(void **state)
{
	(void)state;
	const uint64_t old[] = {1, 2, 3}, new[] = {1, 2, 8, 3};
	struct alignment alignment = {.lists = {{old, new}, {3, 4}},
				      .shift_cost = 4,
				      .margin = 2,
				      .score = score_equal_keys,
				      .context = &alignment.lists};
	uint32_t partners[3];
	assert_int_equal(align(&alignment, partners), 3 * 10 - 4);
	assert_partners(partners, (uint32_t[]){0, 1, 3}, 3);
	alignment.shift_cost = 11;
	assert_int_equal(align(&alignment, partners), 2 * 10);
	assert_partners(partners, (uint32_t[]){0, 1, NO_INDEX}, 3);
}

static void an_empty_list_matches_nothing(void **state)
{
	(void)state;
	const uint64_t old[] = {1};
	struct alignment alignment = {.lists = {{old, NULL}, {1, 0}}, .score = score_equal_keys};
	uint32_t partner = 0;
	assert_int_equal(align(&alignment, &partner), 0);
	assert_int_equal(partner, NO_INDEX);
}

/* A long insertion and a long deletion, far outside the margin, among keys that mostly repeat. */
static void unique_keys_lead_the_search_over_long_edits(void **state)
{
	(void)state;
	enum { COUNT = 3000, INSERTED_AT = 500, DELETED_AT = 2000, LENGTH = 300 };
	static uint64_t old[COUNT], new[COUNT];
	static uint32_t want[COUNT], have[COUNT];
	uint32_t count = 0;
	for (uint32_t i = 0; i < COUNT; i++) {
		old[i] = i % 10 == 0 || i % 10 == 9 ? 100 + i : 1 + i % 3;
		for (uint32_t k = 0; i == INSERTED_AT && k < LENGTH; k++)
			new[count++] = 50;
		want[i] = i >= DELETED_AT && i < DELETED_AT + LENGTH ? NO_INDEX : count;
		if (want[i] != NO_INDEX)
			new[count++] = old[i];
	}
	struct alignment alignment = {.lists = {{old, new}, {COUNT, count}},
				      .shift_cost = 1,
				      .margin = 2,
				      .score = score_equal_keys,
				      .context = &alignment.lists};
	assert_int_equal(align(&alignment, have), (COUNT - LENGTH) * 10 - 2);
	assert_partners(have, want, COUNT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_match_when_unique_or_equally_repeated),
		cmocka_unit_test(a_shift_must_pay_for_itself),
		cmocka_unit_test(an_empty_list_matches_nothing),
		cmocka_unit_test(unique_keys_lead_the_search_over_long_edits),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
