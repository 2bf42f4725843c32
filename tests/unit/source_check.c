/* Whether a text has its functions where DWARF says they are. */
#include "tests/unit/unit.h"

#include <string.h>

#include "model/source_check.h"

/* The landmarks end with a zeroed one, and so do the other lines that have code. */
static enum source_fit fit_all(const char *text, const struct landmark *landmarks,
			       const uint32_t *lines)
{
	CLEANUP(source_evidence_free) struct source_evidence evidence = {0};
	for (; landmarks->line; landmarks++) {
		vec_push(&evidence.landmarks, *landmarks);
		source_evidence_add_line(&evidence, landmarks->line);
	}
	for (; lines && *lines; lines++)
		source_evidence_add_line(&evidence, *lines);
	return source_fit(&evidence, text, strlen(text));
}

static enum source_fit fit(const char *text, uint32_t line, const char *display)
{
	return fit_all(text, (struct landmark[]){{line, false, display}, {0}}, NULL);
}

static void a_symbol_may_be_spelt_otherwise_than_its_name(void **state)
{
	(void)state;
	assert_int_equal(fit("SUBROUTINE Relax(n)", 1, "relax_"), FIT_CONFIRMED);
	assert_int_equal(fit("subroutine step\r\nend", 1, "__grid_MOD_step"), FIT_CONFIRMED);
	assert_int_equal(fit("procedure Sort is", 1, "lists__sort__2"), FIT_CONFIRMED);
	assert_int_equal(fit("open (char *p)\nopen64", 1, "open64"), FIT_CONFIRMED);
	assert_int_equal(fit("func (t *T[K]) Get() {", 1, "a.org/b.(*T[go.shape.int]).Get"),
			 FIT_CONFIRMED);
	assert_int_equal(fit("void run() {", 1, "R<operator<<(L&)::{lambda()#1}>::run"),
			 FIT_CONFIRMED);
	assert_int_equal(fit("\xef\xbb\xbfwork() {", 1, "work"), FIT_CONFIRMED);
	assert_int_equal(fit("int f() __asm__(\"quick\");\nint f() {", 2, "quick"), FIT_UNTESTED);
	assert_int_equal(fit("PROGRAM Heat ! the main part", 1, "MAIN__"), FIT_UNTESTED);
	assert_int_equal(
		fit("void run() {", 1, "run<operator<=><int>(V<int>&)::{lambda()#1}, a::b>"),
		FIT_CONFIRMED);
	assert_int_equal(fit("//go:linkname f a.g\nfunc f() {\ng()", 2, "a.g"), FIT_UNTESTED);
	assert_int_equal(fit("add := func() {", 1, "main.main.func1"), FIT_UNTESTED);

	assert_int_equal(fit("x = 1\nSUBROUTINE Relax(n)", 1, "relax_"), FIT_OTHER_VERSION);
	assert_int_equal(fit("end\nsubroutine step\n", 1, "__grid_MOD_step"), FIT_OTHER_VERSION);
	assert_int_equal(fit("}\nfunc Get() {", 1, "main.Get"), FIT_OTHER_VERSION);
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
	assert_int_equal(fit("struct B {\nusing A::A;", 2, "B::B"), FIT_UNTESTED);
	assert_int_equal(fit("x = [] {", 1, "main::{lambda()#1}::operator()"), FIT_UNTESTED);
	assert_int_equal(fit("struct S {", 1, "S::operator="), FIT_UNTESTED);
	assert_int_equal(fit(".map(|x| x)", 1, "a::main::{{closure}}"), FIT_UNTESTED);
	assert_int_equal(fit("#[derive(Debug)]", 1, "<a::S as Debug>::fmt"), FIT_UNTESTED);
}

static void edited_and_unrelated_texts_are_told_apart(void **state)
{
	(void)state;
	assert_int_equal(fit("/* new */\nint work(void)", 1, "work"), FIT_OTHER_VERSION);
	assert_int_equal(fit("/* new */\nstatic int\nwork(void)", 2, "work"), FIT_OTHER_VERSION);
	assert_int_equal(fit("int work(void)\n", 2, "work"), FIT_OTHER_VERSION);
	assert_int_equal(fit("int worker(void)", 1, "work"), FIT_UNRELATED);
	static const char text[] = "int a(void)\n{ x; }\n\nint b(void)\n{ y; }\n";
	const struct landmark a = {1, false, "a"}, end = {0};
	assert_int_equal(fit_all(text, (struct landmark[]){a, {2, false, "b"}, end}, NULL),
			 FIT_OTHER_VERSION);
	assert_int_equal(fit_all(text, (struct landmark[]){a, end}, (uint32_t[]){2, 5, 0}),
			 FIT_CONFIRMED);
	assert_int_equal(fit_all(text, (struct landmark[]){a, end}, (uint32_t[]){2, 3, 0}),
			 FIT_OTHER_VERSION);
	assert_int_equal(fit_all(text, (struct landmark[]){a, end}, (uint32_t[]){2, 6, 0}),
			 FIT_OTHER_VERSION);
}

static void one_name_far_off_is_excused_only_by_later_ones_in_place(void **state)
{
	(void)state;
	static const char text[] = "made(1)\nb()\nc()\nd()\ne()\na()\nf()\nmade(2)\n";
	struct landmark landmarks[] = {{1, false, "a"}, {2, false, "b"}, {3, false, "c"},
				       {4, false, "d"}, {5, false, "e"}, {0}};
	assert_int_equal(fit_all(text, landmarks, NULL), FIT_CONFIRMED);
	landmarks[0] = (struct landmark){8, false, "b"};
	assert_int_equal(fit_all(text, landmarks, NULL), FIT_OTHER_VERSION);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_symbol_may_be_spelt_otherwise_than_its_name),
		cmocka_unit_test(one_name_far_off_is_excused_only_by_later_ones_in_place),
		cmocka_unit_test(names_are_found_on_their_lines),
		cmocka_unit_test(names_that_the_source_does_not_spell_prove_nothing),
		cmocka_unit_test(edited_and_unrelated_texts_are_told_apart),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
