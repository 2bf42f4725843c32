/* Tables, JSON, and the names of events. */
#include "tests/unit/unit.h"

#include <math.h>

#include "query/print/document.h"
#include "query/print/json.h"
#include "query/print/table.h"
#include "query/view/event.h"

static void assert_table(enum format format, size_t width, const char *name, const char *expected)
{
	CLEANUP(table_free) struct table table = {0};
	table_add_column(&table, (struct column){.title = "Avg Cycles", .align = ALIGN_RIGHT});
	table_add_column(&table, (struct column){.title = "IPC", .align = ALIGN_RIGHT});
	table_add_column(&table,
			 (struct column){.title = "Name", .min_width = 10, .may_wrap = true});
	table_number(&table, "%+.1f", -2.5);
	table_number(&table, "%.1f", NAN);
	table_name(&table, name);
	struct output out = {.format = format, .width = width};
	table_print(&table, &out);
	assert_string_equal(buffer_text(&out.text), expected);
	buffer_free(&out.text);
}

static void a_table_gives_way_step_by_step(void **state)
{
	(void)state;
	const char *name = "abcdefghijklmnop";
	assert_table(FORMAT_TEXT, 0, name,
		     "Avg Cycles  IPC  Name\n      -2.5    -  abcdefghijklmnop\n");
	assert_table(FORMAT_TEXT, 29, name,
		     "   Avg\nCycles  IPC  Name\n  -2.5    -  abcdefghijklmnop\n");
	assert_table(FORMAT_TEXT, 25, name,
		     "   Avg\nCycles  IPC  Name\n  -2.5    -  abcd..klmnop\n");
	assert_table(FORMAT_TEXT, 20, name,
		     "Avg Cycles  IPC\n    Name\n      -2.5    -\n    abcdefghijklmnop\n");
}

static void csv_quotes_names_and_defuses_formulas(void **state)
{
	(void)state;
	assert_table(FORMAT_CSV, 0, "f<a, \"b\">",
		     "Avg Cycles,IPC,Name\n-2.5,,\"f<a, \"\"b\"\">\"\n");
	assert_table(FORMAT_CSV, 0, "@SUM(1)", "Avg Cycles,IPC,Name\n-2.5,,\"'@SUM(1)\"\n");
}

static void json_is_valid_for_anything(void **state)
{
	(void)state;
	CLEANUP(buffer_free) struct buffer text = {0};
	struct json json = {.text = &text};
	json_open_array(&json, NULL);
	json_string(&json, NULL, "\"\\\n\xff</a>");
	json_number(&json, NULL, INFINITY);
	json_number(&json, NULL, 100);
	json_number(&json, NULL, -1e-9);
	json_close_array(&json);
	assert_string_equal(buffer_text(&text),
			    "[\n \"\\\"\\\\\\u000a\\ufffd\\u003c/a>\",\n null,\n 100,\n 0\n]\n");
}

static void assert_document(enum format format, const char *expected)
{
	static const struct text_column columns[] = {
		{.path = "old.hits", .title = "Hits", .format = "%.1f%%"},
		{.path = "ids", .title = "Ids", .hidden = true},
		{.path = "name", .title = "Name"},
		{0},
	};
	struct output out = {.format = format};
	struct document *doc = document_open(&out);
	field_count(doc, "name", 7);
	field_rows(doc, "rows", "name,old_hits=old.hits,ids,second=runs.1", columns);
	field_object(doc, NULL);
	field_name(doc, "name", "=f");
	field_object(doc, "old");
	field_number(doc, "hits", 2.5);
	field_name(doc, "name", "inner");
	field_end(doc);
	field_names(doc, "ids", (const char *[]){"a", "b"}, 2);
	field_names(doc, "runs", (const char *[]){NULL, "y"}, 2);
	field_end(doc);
	field_object(doc, NULL);
	field_absent(doc, "old");
	document_close(doc);
	assert_string_equal(buffer_text(&out.text), expected);
	buffer_free(&out.text);
}

static void columns_pick_from_the_fields_that_json_holds(void **state)
{
	(void)state;
	assert_document(FORMAT_JSON,
			"{\n \"name\":7,\n \"rows\":[\n"
			"  {\"name\":\"=f\",\"old\":{\"hits\":2.5,\"name\":\"inner\"},"
			"\"ids\":[\"a\",\"b\"],\"runs\":[null,\"y\"]},\n  {\"old\":null}]\n}\n");
	assert_document(FORMAT_CSV, "name,old_hits,ids,second\n\"'=f\",2.500000,a b,y\n,,,\n");
	assert_document(FORMAT_TEXT, "Hits  Name\n2.5%  =f\n   -  -\n");
	assert_document(FORMAT_MARKDOWN,
			"| Hits | Name |\n| ---: | --- |\n| 2.5% | =f |\n| - | - |\n");
}

static void spellings_of_one_event_compare(void **state)
{
	(void)state;
	static const char *const cycles[] = {"cycles:u",	  "cycles:P",
					     "cpu-cycles",	  "cpu_core/cycles/",
					     "cpu_atom/cycles/P", "cpu_core/cycles:ppp/",
					     "cycles/period=5/u"};
	for (size_t i = 0; i < ARRAY_COUNT(cycles); i++)
		assert_true(events_compare("cycles", cycles[i]) && event_counts_cycles(cycles[i]));
	assert_false(events_compare("cycles", "ref-cycles"));
	assert_false(events_compare("sched:sched_switch", "sched:sched_wakeup"));
	assert_false(events_compare("cpu/event=0xc4/", "cpu/event=0xc5/"));
}

static void a_hybrid_event_is_the_sum_of_its_halves(void **state)
{
	(void)state;
	CLEANUP(arena_free) struct arena arena = {0};
	struct event_profile events[] = {{.name = "cpu_atom/cycles/P", .samples = 500},
					 {.name = "cpu_core/cycles/P", .samples = 900},
					 {.name = "cpu_core/cycles/u", .samples = 1000},
					 {.name = "armv8_cortex_a53/event=0x8/", .samples = 1},
					 {.name = "armv8_cortex_a72/event=0x8/", .samples = 2},
					 {.name = "uncore_imc/event=0x8/", .samples = 4}};
	for (size_t i = 0; i < ARRAY_COUNT(events); i++)
		events[i].whole_name = event_whole_name(events[i].name, &arena);
	const struct profile profile = {.events = events, .event_count = ARRAY_COUNT(events)};
	assert_string_equal(event_sum(&profile, "cycles", &arena)->name, "cycles:P");
	assert_int_equal(event_sum(&profile, "cycles", &arena)->samples, 1400);
	assert_int_equal(event_sum(&profile, "cycles:u", &arena)->samples, 1000);
	assert_int_equal(event_sum(&profile, "cpu_atom/cycles/", &arena)->samples, 500);
	assert_int_equal(event_sum(&profile, "cpu/event=0x8/", &arena)->samples, 3);
	assert_null(event_sum(&profile, "cpu_lowpower/cycles/", &arena));
	assert_null(event_sum(&profile, "branches", &arena));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_gives_way_step_by_step),
		cmocka_unit_test(csv_quotes_names_and_defuses_formulas),
		cmocka_unit_test(json_is_valid_for_anything),
		cmocka_unit_test(columns_pick_from_the_fields_that_json_holds),
		cmocka_unit_test(spellings_of_one_event_compare),
		cmocka_unit_test(a_hybrid_event_is_the_sum_of_its_halves),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
