/* The orders of runs. */
#include "query/view/run_order.h"

#include "tests/unit/unit.h"

enum { RECORDED_AT = 12345 };

static const struct profile profile = {.recorded_at = RECORDED_AT};

static void assert_in_version_order(const char *const *tags)
{
	for (size_t i = 0; tags[i]; i++) {
		for (size_t j = i + 1; tags[j]; j++) {
			struct run later = {tags[j], .sequence = 1},
				   earlier = {tags[i], .sequence = 2};
			struct run *runs[] = {&later, &earlier};
			runs_sort(&(struct run_headers){{runs, 2, 2}}, ORDER_VERSION);
			assert_string_equal(runs[0]->tag, tags[i]);
		}
	}
}

static void versions(void **state)
{
	(void)state;
	assert_in_version_order((const char *[]){"v1.9", "v1.10-rc1", "1.10-RC2", "v1.10-rc10",
						 "v1.10", "v1.10-3-gabc", "v2", NULL});
	assert_in_version_order((const char *[]){"3.13.0.dev1", "3.13.0a1", "3.13.0b2", "3.13.0rc1",
						 "3.13.0", "3.13.0.post1", "3.13.1", NULL});
	assert_in_version_order((const char *[]){"1.1.1", "1.1.1a", "1.1.1b", "1.1.2", NULL});
	assert_in_version_order((const char *[]){"build-007", "build-8",
						 "build-99999999999999999999",
						 "build-100000000000000000000", "main", NULL});
}

static void ties_keep_the_order_ingested(void **state)
{
	(void)state;
	struct run a = {"v1.0", 1, .profiles = &profile}, b = {"1.00", 2, .profiles = &profile};
	for (enum run_order order = ORDER_INGEST; order <= ORDER_DATE; order++) {
		struct run *runs[] = {&b, &a};
		runs_sort(&(struct run_headers){{runs, 2, 2}}, order);
		assert_ptr_equal(runs[0], &a);
	}
}

static int64_t date_of(const char *text)
{
	return run_date(&(struct run){
		.meta = &(struct meta){"date", text}, .meta_count = 1, .profiles = &profile});
}

/* The numbers are those of `date -u -d TEXT +%s`. */
static void dates(void **state)
{
	(void)state;
	assert_int_equal(date_of("2024-02-29"), 1709164800);
	assert_int_equal(date_of("20240229"), 1709164800);
	assert_int_equal(date_of("2024-02-29T10:30"), 1709202600);
	assert_int_equal(date_of("2024-02-29T10:30:15.25Z"), 1709202615);
	assert_int_equal(date_of("2024-02-29T10:30:15-05:30"), 1709222415);
	assert_int_equal(date_of("2024-02-29 10:30:15 +0200"), 1709195415);
	const char *others[] = {"",	     "today",	    "2023-02-29",	"2024-13-01",
				"2024-0101", "2024-01-01x", "2024-01-01T25:00", "2024-01-01T10"};
	for (size_t i = 0; i < ARRAY_COUNT(others); i++)
		assert_int_equal(date_of(others[i]), RECORDED_AT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(versions),
		cmocka_unit_test(ties_keep_the_order_ingested),
		cmocka_unit_test(dates),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
