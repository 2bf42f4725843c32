/* Whose code a path is, and what a symbol's spelling tells. */
#include "tests/unit/unit.h"

#include "model/own_code.h"
#include "model/symbol.h"

static void sources_of_systems_and_toolchains_are_known(void **state)
{
	(void)state;
	static const char *const theirs[] = {
		"/usr/include/stdlib.h",
		"/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/bits/stl_map.h",
		"/opt/conda/x86_64-conda-linux-gnu/sysroot/usr/include/bits/string3.h",
		"string/../sysdeps/x86_64/multiarch/strlen-evex.S",
		"/rustc/59807616e/library/core/src/slice/mod.rs",
		"/home/a/.cargo/registry/src/index.crates.io-6f17/memchr-2.7.1/src/lib.rs",
		"/home/a/go/pkg/mod/golang.org/x/text@v0.3.0/width/width.go",
		"/usr/lib/go-1.19/src/sort/sort.go",
		"<missing>_86",
	};
	static const char *const ours[] = {
		"/usr/src/app/main.c",	      "/home/a/include/list.h",	   "lib/util.c",
		"/home/a/library/src/lib.rs", "/home/a/src/text/words.go",
	};
	for (size_t i = 0; i < ARRAY_COUNT(theirs); i++)
		assert_true(source_is_system(&(struct toolchain){0}, theirs[i]));
	for (size_t i = 0; i < ARRAY_COUNT(ours); i++)
		assert_false(source_is_system(&(struct toolchain){0}, ours[i]));
}

static void any_goroot_is_known_by_its_functions(void **state)
{
	(void)state;
	struct toolchain toolchain = {0};
	toolchain_learn(&toolchain, "bench/text.Count", "/home/a/src/text/words.go");
	toolchain_learn(&toolchain, "bench/text.Count", "/home/a/src/bench/text/words.go");
	assert_null(toolchain.go_source);
	toolchain_learn(&toolchain, "net/http.Get", "/opt/sdk/src/net/http/client.go");
	assert_true(source_is_system(&toolchain, "/opt/sdk/src/runtime/memmove_amd64.s"));
	assert_false(source_is_system(&toolchain, "/home/a/src/text/words.go"));

	struct toolchain trimmed = {0};
	toolchain_learn(&trimmed, "runtime.mallocgc", "runtime/malloc.go");
	assert_true(source_is_system(&trimmed, "sort/sort.go"));
	assert_false(source_is_system(&trimmed, "bench/sort/sort.go"));
}

static bool is_system(const char *name, const char *path)
{
	return module_is_system(&(struct module){.name = name, .path = path});
}

static void modules_of_the_system_are_known(void **state)
{
	(void)state;
	assert_true(is_system("libz.so.1", "/usr/lib/x86_64-linux-gnu/libz.so.1"));
	assert_true(is_system("libstdc++.so.6", "/opt/conda/lib/libstdc++.so.6"));
	assert_true(is_system("[vdso]", "[vdso]"));
	assert_false(is_system("libcart.so", "/usr/local/lib/libcart.so"));
	assert_false(is_system("[JIT]", "//anon"));
}

static void parts_and_operators_are_told_exactly(void **state)
{
	(void)state;
	assert_true(symbol_is_cold_part("f.part.0.cold.12"));
	assert_false(symbol_is_cold_part("pkg.coldStart"));
	assert_false(symbol_is_cold_part("f.__part.3"));
	assert_int_equal(symbol_owner_length("f.__part.3"), 1);
	assert_int_equal(symbol_owner_length("f.part.3"), 0);
	assert_int_equal(symbol_written_name("apply_operator").size, 14);
	assert_int_equal(symbol_written_name("pkg.operator").size, 8);
	assert_int_equal(symbol_written_name("Log::operator<<").size, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sources_of_systems_and_toolchains_are_known),
		cmocka_unit_test(any_goroot_is_known_by_its_functions),
		cmocka_unit_test(modules_of_the_system_are_known),
		cmocka_unit_test(parts_and_operators_are_told_exactly),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
