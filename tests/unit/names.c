/* Stable and displayed names, and the checksums of files. */
#include "tests/unit/unit.h"

#include <string.h>

#include "ingest/elf/checksum.h"
#include "ingest/elf/names.h"

static void check(const char *raw, const char *stable, const char *display)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	name_add_stable(&text, raw);
	assert_string_equal(buffer_text(&text), stable ? stable : raw);
	text.size = 0;
	name_add_display(&text, raw);
	assert_string_equal(buffer_text(&text), display);
}

static void c_and_cplusplus_names_are_kept(void **state)
{
	(void)state;
	check("", NULL, "");
	check("f.part.0.cold", NULL, "f.part.0.cold");
	check("_Zebra", NULL, "_Zebra");
	check("_Rb_tree", NULL, "_Rb_tree");
	check("_ZN8geometry5ShapeC2Ei", NULL, "geometry::Shape::Shape");
	check("_ZNK12_GLOBAL__N_14Ring4areaEv", NULL, "(anonymous namespace)::Ring::area");
	check("_Z3addIiET_S0_.isra.0", NULL, "add<int>");
	check("_Znwm@plt", NULL, "operator new@plt");
	check("LazyCompile:*f (at home) a.js:1", NULL, "LazyCompile:*f (at home) a.js:1");
}

static void clang_s_paths_are_dropped(void **state)
{
	(void)state;
	check("each<(lambda at /a (b)/c.cc:12:3), (unnamed struct at d.cc:1:1)>",
	      "each<(lambda), (unnamed struct)>", "each<(lambda), (unnamed struct)>");
	check("_ZL1fv.__uniq.1234567.cold", "_ZL1fv.cold", "f");
}

static void rust_s_legacy_hash_is_dropped(void **state)
{
	(void)state;
	check("_ZN4core3fmt5write17h0123456789abcdefE", "_ZN4core3fmt5writeE", "core::fmt::write");
	check("_ZN1a12Vec$LT$T$GT$3pop17h0123456789abcdefE.llvm.7",
	      "_ZN1a12Vec$LT$T$GT$3popE.llvm.7", "a::Vec<T>::pop");
	check("_ZN1a17h0123456789abcdefEv", NULL, "a::h0123456789abcdef");
}

static void rust_s_v0_disambiguators_leave_no_trace(void **state)
{
	(void)state;
	check("_RNvCs15kBYyAo9fc_7mycrate7example", "_RNvC7mycrate7example", "mycrate::example");
	/*
	 * f::<S, S>. The second S refers back past a disambiguator, so to another offset in each.
	 */
	static const char stable[] = "_RINvC1a1fNtC1a1SNtC1a1SE";
	check("_RINvCs12_1a1fNtB2_1SBb_E", stable, "a::f::<a::S, a::S>");
	check("_RINvCs12345_1a1fNtB2_1SBe_ECs9_5other", stable, "a::f::<a::S, a::S>");
	/* The disambiguator of a closure is its number, and stays. */
	check("_RNCNvCs12_1a4mains_0B3_", "_RNCNvC1a4mains_0", "a::main::{closure#1}");
	/* What breaks the grammar is left alone. */
	check("_RINvCs1_1a1fKj3_AhKpE", NULL, "_RINvCs1_1a1fKj3_AhKpE");
	check("_RINvCs1_1a1fKj3_Ahj2_FUKCaEuRL_DNtB2_1Tp1XmEL_E.llvm.5",
	      "_RINvC1a1fKj3_Ahj2_FUKCaEuRL_DNtC1a1Tp1XmEL_E.llvm.5",
	      "a::f::<3, [u8; 2], unsafe extern \"C\" fn(i8), &dyn a::T<X = u32>>");
}

static void names_have_a_limit(void **state)
{
	(void)state;
	CLEANUP(buffer_free) struct buffer raw = {0}, first = {0}, second = {0};
	buffer_add_repeated(&raw, 'a', 100000);
	name_add_stable(&first, buffer_text(&raw));
	buffer_add_char(&raw, 'b');
	name_add_stable(&second, buffer_text(&raw));
	assert_int_equal(first.size, 16384);
	assert_string_not_equal(buffer_text(&first), buffer_text(&second));

	/* Each argument names the one before it twice: 2^30 copies in all. */
	raw.size = first.size = 0;
	buffer_add_text(&raw, "_Z1fI1AIiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTU"; *digit; digit++)
		buffer_printf(&raw, "S0_IS%c_S%c_E", *digit, *digit);
	buffer_add_text(&raw, "Evv");
	name_add_display(&first, buffer_text(&raw));
	assert_int_equal(first.size, 16384);
	assert_memory_equal(first.data, "f<A<int>, A<A<int>, A<int> >", 28);
}

static void check_md5(const char *text, const char *expected)
{
	uint8_t md5[MD5_SIZE];
	checksum_md5(text, strlen(text), md5);
	CLEANUP(buffer_free) struct buffer hex = {0};
	for (size_t i = 0; i < MD5_SIZE; i++)
		buffer_printf(&hex, "%02x", md5[i]);
	assert_string_equal(buffer_text(&hex), expected);
}

static void checksums_give_their_standard_values(void **state)
{
	(void)state;
	check_md5("", "d41d8cd98f00b204e9800998ecf8427e");
	check_md5("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789",
		  "d174ab98d277d9f5a5611c2c9f419d9f");
	check_md5("1234567890123456789012345678901234567890"
		  "1234567890123456789012345678901234567890",
		  "57edf4a22be3c955ac49da2e2107b67a");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(c_and_cplusplus_names_are_kept),
		cmocka_unit_test(clang_s_paths_are_dropped),
		cmocka_unit_test(rust_s_legacy_hash_is_dropped),
		cmocka_unit_test(rust_s_v0_disambiguators_leave_no_trace),
		cmocka_unit_test(names_have_a_limit),
		cmocka_unit_test(checksums_give_their_standard_values),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
