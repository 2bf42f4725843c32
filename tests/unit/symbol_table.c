/* The alias rule, and how symbols become pieces. */
#include "tests/unit/unit.h"

#include <inttypes.h>

#include "ingest/elf/symbol_table.h"

/* `expected` has NAME:START-END for each piece, with ">OWNER" for one that is no entry. */
static void check(struct symbol_facts *facts, uint64_t end, const char *expected)
{
	CLEANUP(symbol_table_free) struct symbol_table table = {0};
	CLEANUP(buffer_free) struct buffer text = {0};
	vec_push(&facts->code, (struct extent){10, end});
	symbol_table_build(&table, facts);
	symbol_facts_free(facts);
	vec_for_each(piece, &table.pieces) {
		buffer_printf(&text, "%s%s:%" PRIu64 "-%" PRIu64, text.size ? " " : "",
			      piece->name ? piece->name : "", piece->address,
			      piece->address + piece->size);
		if (!piece->is_entry)
			buffer_printf(&text, ">%" PRIu64, piece->owner);
		assert_ptr_equal(symbol_table_find(&table, piece->address), piece);
		assert_ptr_equal(symbol_table_find(&table, piece->address + piece->size - 1),
				 piece);
	}
	assert_string_equal(buffer_text(&text), expected);
	assert_null(symbol_table_find(&table, 9));
	assert_null(symbol_table_find(&table, end));
}

static void add(struct symbol_facts *facts, const char *name, uint64_t address, uint32_t size,
		uint32_t unit)
{
	vec_push(&facts->symbols,
		 (struct raw_symbol){.address = address, .name = name, .size = size, .unit = unit});
}

static void aliases_have_a_fixed_order(void **state)
{
	(void)state;
	static const struct raw_symbol order[] = {
		{.name = "abc", .size = 1},
		{.name = "abd", .size = 1},
		{.name = "aa", .size = 1},
		{.name = "_longer", .size = 1},
		{.name = "__f", .size = 1, .binding = BINDING_LOCAL},
		{.name = "f.localalias", .size = 1, .binding = BINDING_LOCAL},
		{.name = "weak", .size = 1, .binding = BINDING_WEAK},
		{.name = "without_size"},
	};
	for (size_t i = 0; i < ARRAY_COUNT(order); i++)
		for (size_t j = 0; j < ARRAY_COUNT(order); j++)
			assert_int_equal(raw_symbol_precedes(&order[i], &order[j]), i < j);
}

static void an_inner_symbol_interrupts_the_outer(void **state)
{
	(void)state;
	struct symbol_facts facts = {0};
	add(&facts, "inner", 20, 5, 0);
	add(&facts, "outer@@V1", 10, 30, 0);
	add(&facts, "label", 30, 0, 0);
	add(&facts, "late", 35, 100, 0);
	check(&facts, 50, "outer:10-20 inner:20-25 outer:25-35>10 late:35-50");
}

static void a_symbol_without_size_ends_where_anything_else_starts(void **state)
{
	(void)state;
	struct symbol_facts facts = {0};
	add(&facts, "a", 10, 0, 0);
	add(&facts, "b", 20, 0, 0);
	add(&facts, "c", 40, 0, 0);
	add(&facts, "d", 60, 0, 0);
	vec_push(&facts.frames, (struct extent){40, 45});
	vec_push(&facts.frames, (struct extent){30, 36});
	vec_push(&facts.barriers, 70);
	check(&facts, 80, "a:10-20 b:20-30 :30-36 :36-40>36 c:40-45 :45-60>45 d:60-70 :70-80>70");
}

static void gaps_are_cut_at_64_kib(void **state)
{
	(void)state;
	check(&(struct symbol_facts){0}, 70000, ":10-65546>10 :65546-70000>65546");
}

static void a_cold_part_belongs_to_the_function_in_its_own_file(void **state)
{
	(void)state;
	struct symbol_facts facts = {0};
	add(&facts, "f.cold", 10, 1, 2);
	add(&facts, "f.cold.3", 11, 1, 3);
	add(&facts, "f.cold", 12, 1, 4);
	add(&facts, "g.cold", 13, 1, 4);
	add(&facts, "f", 14, 1, 3);
	add(&facts, "f", 15, 1, 0);
	add(&facts, "f", 16, 1, 2);
	add(&facts, "an_alias", 16, 1, 2);
	check(&facts, 17,
	      "f.cold:10-11>16 f.cold.3:11-12>14 f.cold:12-13>15 g.cold:13-14>13 f:14-15 f:15-16 "
	      "an_alias:16-17");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(aliases_have_a_fixed_order),
		cmocka_unit_test(an_inner_symbol_interrupts_the_outer),
		cmocka_unit_test(a_symbol_without_size_ends_where_anything_else_starts),
		cmocka_unit_test(gaps_are_cut_at_64_kib),
		cmocka_unit_test(a_cold_part_belongs_to_the_function_in_its_own_file),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
