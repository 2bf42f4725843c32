/* Whether a text has its functions where DWARF says they are. */
#include "tests/unit/unit.h"

#include <string.h>

#include "model/source_check.h"

static enum source_fit fit(const char *text, uint32_t line, const char *display)
{
	return source_fit(text, strlen(text), &(struct landmark){line, display}, 1, line);
}

static void names_are_found_on_their_lines(void **state)
{
	(void)state;
	assert_int_equal(fit("static int\nwork(void)\n{", 2, "work"), FIT_CONFIRMED);
	assert_int_equal(fit("__libc_free (void *p)", 1, "__GI___libc_free"), FIT_CONFIRMED);
	assert_int_equal(fit("~Map() {}", 1, "a::Map<b::c, void (*)(d)>::~Map"), FIT_CONFIRMED);
	assert_int_equal(fit("T get() {", 1, "(anonymous namespace)::get[abi:cxx11]<int>"),
			 FIT_CONFIRMED);
	assert_int_equal(fit("Map<A,\r\n B>::\r\nfind() {", 1, "Map<x, y>::find"), FIT_CONFIRMED);
	assert_int_equal(fit("fn call(&self) {", 1, "<fn() -> u8 as a::B>::call::<c::D>"),
			 FIT_CONFIRMED);
}

static void names_that_the_source_does_not_spell_prove_nothing(void **state)
{
	(void)state;
	assert_int_equal(fit("DEFINE(list)\nlist_add();", 1, "list_add"), FIT_UNTESTED);
	assert_int_equal(fit("#define f lib_f\nint f(void)", 2, "lib_f"), FIT_UNTESTED);
	assert_int_equal(fit("open (char *p)\nopen64", 1, "open64"), FIT_UNTESTED);
	assert_int_equal(fit("struct B {\nusing A::A;", 2, "B::B"), FIT_UNTESTED);
	assert_int_equal(fit("x = [] {", 1, "main::{lambda()#1}::operator()"), FIT_UNTESTED);
	assert_int_equal(fit("struct S {", 1, "S::operator="), FIT_UNTESTED);
	assert_int_equal(fit(".map(|x| x)", 1, "a::main::{{closure}}"), FIT_UNTESTED);
	assert_int_equal(fit("#[derive(Clone)]", 1, "<a::S as Clone>::clone"), FIT_UNTESTED);
}

static void edited_and_unrelated_texts_are_told_apart(void **state)
{
	(void)state;
	assert_int_equal(fit("/* new */\nint work(void)", 1, "work"), FIT_OTHER_VERSION);
	assert_int_equal(fit("/* new */\nstatic int\nwork(void)", 2, "work"), FIT_OTHER_VERSION);
	assert_int_equal(fit("int work(void)\n", 2, "work"), FIT_OTHER_VERSION);
	assert_int_equal(fit("int worker(void)", 1, "work"), FIT_UNRELATED);
	static const char text[] = "int a(void);\n\nint b(void);\n";
	struct landmark both[] = {{1, "a"}, {2, "b"}};
	assert_int_equal(source_fit(text, strlen(text), both, 2, 2), FIT_OTHER_VERSION);
	assert_int_equal(source_fit(text, strlen(text), both, 1, 3), FIT_CONFIRMED);
	assert_int_equal(source_fit(text, strlen(text), both, 1, 4), FIT_OTHER_VERSION);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_found_on_their_lines),
		cmocka_unit_test(names_that_the_source_does_not_spell_prove_nothing),
		cmocka_unit_test(edited_and_unrelated_texts_are_told_apart),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
