/* Finding binaries, the kernel's symbols and JIT maps. This program serves as the ELF file. */
#include "tests/unit/unit.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "ingest/elf/binary.h"
#include "ingest/elf/elf_file.h"
#include "tests/support/scratch_dir.h"

int main(void);

static const char self[] = "/proc/self/exe", other[] = "/bin/sh";

struct opened {
	struct binary_finder *finder;
	struct binary *binary;
	struct error *error;
	struct warnings warnings;
};

static void opened_free(struct opened *opened)
{
	binary_close(opened->binary);
	binary_finder_destroy(opened->finder);
	error_destroy(opened->error);
	warnings_free(&opened->warnings);
}

#define OPENED CLEANUP(opened_free) struct opened

static struct opened try_open(struct binary_search search, struct mapped_file file)
{
	struct opened opened = {0};
	opened.error = binary_finder_create(&search, &opened.finder);
	if (opened.error)
		return opened;
	opened.error = binary_open(opened.finder, &file, &opened.warnings, &opened.binary);
	binary_finder_warn_unused(opened.finder, &opened.warnings);
	return opened;
}

static void check_path(struct binary_search search, struct mapped_file file, const char *suffix,
		       size_t warnings)
{
	OPENED opened = try_open(search, file);
	assert_ok(opened.error);
	const struct binary_info *info = binary_info(opened.binary);
	if (!text_ends_with(info->path, suffix))
		fail_msg("%s does not end in %s", info->path, suffix);
	assert_int_equal(info->verified, file.build_id.size != 0);
	assert_int_equal(opened.warnings.messages.count, warnings);
}

static void check_error(struct binary_search search, struct mapped_file file, const char *part)
{
	OPENED opened = try_open(search, file);
	require(opened.error);
	if (!strstr(opened.error->message, part))
		fail_msg("no \"%s\" in: %s", part, opened.error->message);
	assert_int_equal(opened.warnings.messages.count, 0);
}

static void check_name(const struct opened *opened, uint64_t offset, const char *expected)
{
	assert_ok(opened->error);
	uint64_t address;
	require(binary_address(opened->binary, offset, &address));
	const struct symbol *symbol = binary_symbol_at(opened->binary, address);
	assert_string_equal(symbol && symbol->name ? symbol->name : "", expected);
}

static struct mapped_file recorded_self(void)
{
	struct mapped_file file = {.path = "bin/program"};
	if (!elf_file_build_id(self, &file.build_id))
		skip();
	return file;
}

static char *in_cache(const struct build_id *id, const char *leaf)
{
	struct buffer path = {0};
	buffer_add_text(&path, ".debug/.build-id/");
	for (size_t i = 0; i < id->size; i++)
		buffer_printf(&path, "%02x%s", id->bytes[i], i ? "" : "/");
	buffer_printf(&path, "/%s", leaf);
	return buffer_steal(&path);
}

static void places_are_searched_in_order(void **state)
{
	(void)state;
	struct mapped_file file = recorded_self();
	const char *given[] = {"renamed"};
	struct binary_search search = {.symfs = "root"};
	scratch_dir_write("root/empty", "");
	check_error(search, file, "found no file with its build id");
	scratch_dir_link("bin/program", self);
	check_path(search, file, "bin/program", 0);
	AUTO_FREE char *cached = in_cache(&file.build_id, "elf");
	scratch_dir_link(cached, self);
	check_path(search, file, cached, 0);
	scratch_dir_link("root/bin/program", self);
	check_path(search, file, "root/bin/program", 0);
	scratch_dir_link("renamed", self);
	check_path((struct binary_search){.binaries = given, .binary_count = 1, .symfs = "root"},
		   file, "renamed", 0);
}

static void another_build_is_never_used(void **state)
{
	(void)state;
	struct mapped_file file = recorded_self();
	const char *given[] = {"wrong/program"};
	scratch_dir_link("wrong/program", other);
	check_error((struct binary_search){.binaries = given, .binary_count = 1}, file,
		    "but wrong/program has");
	scratch_dir_link("bin/program", self);
	check_path((struct binary_search){.binaries = given, .binary_count = 1}, file,
		   "bin/program", 1);
	file.build_id.bytes[3] ^= 1;
	check_error((struct binary_search){0}, file, "but bin/program has");
}

static void without_a_build_id_the_name_decides(void **state)
{
	(void)state;
	struct mapped_file file = {.path = "/nowhere/program", .deleted = true};
	const char *given[] = {"a/unrelated", "b/program"};
	scratch_dir_link(given[0], other);
	scratch_dir_link(given[1], self);
	check_error((struct binary_search){0}, file, "deleted");
	check_path((struct binary_search){.binaries = given + 1, .binary_count = 1}, file,
		   "b/program", 0);
	check_path((struct binary_search){.binaries = given, .binary_count = 2}, file, "b/program",
		   1);
	file.path = "b/program";
	check_path((struct binary_search){0}, file, "b/program", 1);
}

static void options_must_name_what_they_take(void **state)
{
	(void)state;
	struct mapped_file file = {.path = "text"};
	const char *names[] = {"missing", "text"};
	scratch_dir_write("text", "not what any option takes\n");
	scratch_dir_write("hidden", "0000000000000000 T _text\n");
	check_error((struct binary_search){.binaries = names, .binary_count = 1}, file,
		    "missing: No such");
	check_error((struct binary_search){.binaries = names + 1, .binary_count = 1}, file,
		    "text: not an ELF");
	check_error((struct binary_search){.debug_dirs = names, .debug_dir_count = 1}, file,
		    "--debug-dir");
	check_error((struct binary_search){.symfs = "text"}, file, "--symfs takes a directory");
	check_error((struct binary_search){.vmlinux = "text"}, file, "--vmlinux takes");
	check_error((struct binary_search){.kallsyms = "text"}, file, "not a list of symbols");
	check_error((struct binary_search){.kallsyms = "hidden"}, file, "addresses are hidden");
	check_error((struct binary_search){0}, file, "cannot use text: not an ELF file");
}

static void the_running_vdso_needs_its_build_id(void **state)
{
	(void)state;
	CLEANUP(elf_file_closep) struct elf_file *own = elf_file_open_own_vdso();
	if (!own || !own->build_id.size) {
		skip();
		return;
	}
	struct mapped_file file = {.kind = MAPPED_VDSO, .path = "[vdso]"};
	check_error((struct binary_search){0}, file, "no build id");
	file.build_id = own->build_id;
	check_path((struct binary_search){0}, file, "[vdso]", 0);
	file.build_id.bytes[0] ^= 1;
	check_error((struct binary_search){0}, file, "found no file");
}

static const char one_boot[] = "ffffffff81000000 T _text\n"
			       "ffffffff81000200 t helper\n"
			       "ffffffff81000100 T an_earlier_alias\n"
			       "ffffffff81000100 T schedule\n"
			       "ffffffff81000300 T _etext\n"
			       "ffffffff81000400 D jiffies\n"
			       "ffffffffc0002040 t ext_write\t[my_fs]\n"
			       "ffffffffc0002000 t ext_read\t[my_fs]\n";
static const char another_boot[] = "ffffffff9a000000 T _text\n"
				   "ffffffff9a000100 T schedule\n"
				   "ffffffff9a000200 t helper\n"
				   "ffffffff9a000300 T _etext\n"
				   "ffffffffc0777000 t ext_read\t[my_fs]\n"
				   "ffffffffc0777040 t ext_write\t[my_fs]\n";
static const struct mapped_file kernel = {.kind = MAPPED_KERNEL,
					  .path = "[kernel.kallsyms]",
					  .load_address = 0xffffffffa5000000,
					  .reference_symbol = "_text"};

static void kallsyms_of_any_boot_gives_the_same_kernel(void **state)
{
	(void)state;
	scratch_dir_write("one", one_boot);
	scratch_dir_write("another", another_boot);
	OPENED one = try_open((struct binary_search){.kallsyms = "one"}, kernel);
	OPENED another = try_open((struct binary_search){.kallsyms = "another"}, kernel);
	check_name(&one, 0x1ff, "schedule");
	check_name(&another, 0x1ff, "schedule");
	check_name(&another, 0x2ff, "helper");
	check_name(&another, 0x300, "");
	assert_int_equal(binary_info(one.binary)->key, binary_info(another.binary)->key);
	assert_int_equal(binary_code(one.binary, 0xffffffff81000100).size, 0);

	struct mapped_file file = kernel;
	file.load_address = 0;
	OPENED hidden = try_open((struct binary_search){.kallsyms = "another"}, file);
	check_name(&hidden, 0xffffffff9a000200, "helper");
	file.reference_symbol = "_stext";
	check_error((struct binary_search){.kallsyms = "one"}, file, "does not list _stext");
}

static void modules_count_from_their_start(void **state)
{
	(void)state;
	scratch_dir_write("list", another_boot);
	struct binary_search search = {.kallsyms = "list"};
	struct mapped_file file = {.kind = MAPPED_KERNEL_MODULE,
				   .path = "/lib/modules/6.1/my-fs.ko.xz",
				   .load_address = 0xffffffffc0100000};
	OPENED opened = try_open(search, file);
	check_name(&opened, 0x3f, "ext_read");
	check_name(&opened, 0x40, "ext_write");
	file.path = "[other]";
	check_error(search, file, "does not list other");
}

static void an_unnamed_symbol_list_needs_the_build_id(void **state)
{
	(void)state;
	check_error((struct binary_search){0}, kernel, "--kallsyms or --vmlinux");
	struct mapped_file file = kernel;
	file.build_id = (struct build_id){4, {1, 2, 3, 4}};
	check_error((struct binary_search){0}, file, "build id 01020304;");
	scratch_dir_write(".debug/[kernel.kallsyms]/01020304/kallsyms", one_boot);
	check_path((struct binary_search){0}, file, "01020304/kallsyms", 0);
}

static void vmlinux_is_slid_to_the_recorded_address(void **state)
{
	(void)state;
	struct binary_search search = {.vmlinux = self};
	struct mapped_file file = kernel;
	file.reference_symbol = "main";
	OPENED opened = try_open(search, file);
	check_name(&opened, 0, "main");
	check_name(&opened, (uint64_t)(uintptr_t)binary_open - (uintptr_t)main, "binary_open");
	assert_true(binary_info(opened.binary)->patched);
	file.load_address = 0;
	check_error(search, file, "hides where the kernel was loaded");

	file = kernel;
	file.build_id = (struct build_id){4, {1, 2, 3, 4}};
	check_error(search, file, "ran build id 01020304");
	scratch_dir_write("list", one_boot);
	search.kallsyms = "list";
	OPENED fallen_back = try_open(search, file);
	check_name(&fallen_back, 0x100, "schedule");
	assert_int_equal(fallen_back.warnings.messages.count, 1);
}

static void a_jit_map_names_code_and_later_entries_win(void **state)
{
	(void)state;
	struct binary_search search = {.symfs = "."};
	struct mapped_file file = {.kind = MAPPED_ANONYMOUS, .path = "//anon", .pid = INT32_MAX};
	check_error(search, file, "no /tmp/perf-2147483647.map");
	scratch_dir_write("tmp/perf-2147483647.map", "1000 40 old\n"
						     "0x2000 0x10 JS:*f a@b.js:1\r\n"
						     "junk\n"
						     "3000 0 empty\n"
						     "1010 10 new\n"
						     "4000 10");
	OPENED opened = try_open(search, file);
	check_name(&opened, 0x1000, "");
	check_name(&opened, 0x101f, "new");
	check_name(&opened, 0x200f, "JS:*f a@b.js:1");
	check_name(&opened, 0x3000, "");
	check_name(&opened, 0x4000, "");
	require(opened.warnings.messages.count == 2);
	assert_non_null(strstr(opened.warnings.messages.items[0], "2 of its lines cannot be read"));
	assert_non_null(strstr(opened.warnings.messages.items[1], "the place of 1 of its entries"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_dir_test(places_are_searched_in_order),
		scratch_dir_test(another_build_is_never_used),
		scratch_dir_test(without_a_build_id_the_name_decides),
		scratch_dir_test(options_must_name_what_they_take),
		scratch_dir_test(the_running_vdso_needs_its_build_id),
		scratch_dir_test(kallsyms_of_any_boot_gives_the_same_kernel),
		scratch_dir_test(modules_count_from_their_start),
		scratch_dir_test(an_unnamed_symbol_list_needs_the_build_id),
		scratch_dir_test(vmlinux_is_slid_to_the_recorded_address),
		scratch_dir_test(a_jit_map_names_code_and_later_entries_win),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
