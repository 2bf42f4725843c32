/* Which mapping a sample falls in: time order, forks, execs, overlaps, the kernel, build ids. */
#include "tests/unit/recording_test.h"

#define KERNEL_AT UINT64_C(0xffffffff9a000000)
#define MODULE_AT UINT64_C(0xffffffffc0100000)

static const struct build_id first_id = {20, "0123456789abcdefghij"};
static const struct build_id second_id = {20, "ABCDEFGHIJ0123456789"};

static const struct mapped_file *file_of(const struct scene *scene, size_t index)
{
	require(index < scene->reading.samples.count);
	const struct mapped_file *file = scene->reading.samples.items[index].mapping.file;
	require(file != NULL);
	return file;
}

static void add_mmap2(struct scene *scene, struct perf_origin origin, struct perf_mmap map)
{
	struct perf_stamp stamp = fixture_stamp(&scene->fixture, origin);
	perf_encode_mmap2(&scene->fixture.records, &stamp, &map);
}

static void records_apply_in_time_order(void **state)
{
	(void)state;
	SCENE(scene);
	add_sample(&scene, at(1, 25), 0x1010);
	add_sample(&scene, at(1, 40), 0x1010);
	fixture_round(&scene.fixture);
	fixture_mmap(&scene.fixture, at(1, 30), 0x1000, 0x2000, 0, "/new");
	fixture_mmap(&scene.fixture, at(1, 20), 0x1000, 0x2000, 0, "/old");
	add_sample(&scene, at(1, 10), 0x1010);
	add_sample(&scene, at(1, 30), 0x1010);
	assert_places(&scene, "old+0x10", "new+0x10", "unmapped", "new+0x10");
}

static void without_times_the_file_order_holds(void **state)
{
	(void)state;
	BARE_SCENE(scene);
	struct perf_event_attr attr = fixture_attr();
	attr.sample_id_all = 0;
	fixture_event(&scene.fixture, attr, "cycles");
	add_sample(&scene, at(1, 9), 0x1010);
	fixture_mmap(&scene.fixture, at(1, 0), 0x1000, 0x2000, 0, "/old");
	add_sample(&scene, at(1, 8), 0x1010);
	fixture_mmap(&scene.fixture, at(1, 0), 0x1000, 0x2000, 0, "/new");
	add_sample(&scene, at(1, 7), 0x1010);
	assert_places(&scene, "unmapped", "old+0x10", "new+0x10");
}

static void a_late_record_leaves_settled_samples_alone(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_mmap(&scene.fixture, at(1, 0), 0x1000, 0x2000, 0, "/old");
	add_sample(&scene, at(1, 7), 0x1010);
	fixture_round(&scene.fixture);
	fixture_round(&scene.fixture);
	fixture_mmap(&scene.fixture, at(1, 0), 0x1000, 0x2000, 0, "/new");
	add_sample(&scene, at(1, 7), 0x1010);
	assert_places(&scene, "old+0x10", "new+0x10");
}

static void a_mapping_splits_those_under_it(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_mmap(&scene.fixture, at(1, 1), 0x1000, 0x9000, 0x500, "/under");
	fixture_mmap(&scene.fixture, at(1, 2), 0x3000, 0x4000, 0, "/over");
	add_mmap2(&scene, at(1, 3),
		  (struct perf_mmap){0x1000, 0x9000, 0, "/data", NULL, PERF_RECORD_MISC_MMAP_DATA});
	add_sample(&scene, at(1, 5), 0x2fff);
	add_sample(&scene, at(1, 5), 0x3000);
	add_sample(&scene, at(1, 5), 0x4000);
	add_sample(&scene, at(1, 5), 0x9000);
	assert_places(&scene, "under+0x24ff", "over+0x0", "under+0x3500", "unmapped");
	assert_int_equal(scene.reading.samples.items[0].mapping.end, 0x3000);
}

static void two_mappings_of_one_file_share_it(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_mmap(&scene.fixture, at(1, 1), 0x1000, 0x2000, 0, "/lib");
	fixture_mmap(&scene.fixture, at(1, 1), 0x8000, 0x9000, 0x3000, "/lib");
	add_sample(&scene, at(1, 5), 0x1001);
	add_sample(&scene, at(1, 5), 0x8001);
	add_sample(&scene, at(1, 5), 0x5000);
	assert_places(&scene, "lib+0x1", "lib+0x3001", "unmapped");
	assert_ptr_equal(file_of(&scene, 0), file_of(&scene, 1));
}

static void a_child_inherits_and_then_goes_its_own_way(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_mmap(&scene.fixture, at(2, 1), 0x5000, 0x6000, 0, "/earlier-owner-of-the-pid");
	fixture_mmap(&scene.fixture, at(1, 1), 0x1000, 0x2000, 0, "/shared");
	fixture_fork(&scene.fixture, at(2, 2), 1);
	add_sample(&scene, at(1, 3), 0x1000);
	add_sample(&scene, at(2, 3), 0x1000);
	add_sample(&scene, at(2, 3), 0x5000);
	fixture_mmap(&scene.fixture, at(1, 4), 0x1000, 0x2000, 0, "/parent");
	add_sample(&scene, at(1, 5), 0x1000);
	add_sample(&scene, at(2, 5), 0x1000);
	assert_places(&scene, "shared+0x0", "shared+0x0", "unmapped", "parent+0x0", "shared+0x0");
	const struct seen_sample *seen = scene.reading.samples.items;
	assert_int_equal(seen[1].space_id, seen[4].space_id);
	assert_int_not_equal(seen[0].space_id, seen[3].space_id);
}

static void threads_share_mappings_that_outlive_them(void **state)
{
	(void)state;
	SCENE(scene);
	struct perf_stamp end = fixture_stamp(&scene.fixture, (struct perf_origin){1, 9, 3});
	fixture_fork(&scene.fixture, (struct perf_origin){1, 9, 1}, 1);
	fixture_mmap(&scene.fixture, (struct perf_origin){1, 9, 2}, 0x1000, 0x2000, 0, "/lib");
	perf_encode_task(&scene.fixture.records, PERF_RECORD_EXIT, 0, &end, 1, 1);
	add_sample(&scene, at(1, 4), 0x1000);
	assert_places(&scene, "lib+0x0");
}

static void exec_ends_the_old_mappings_and_a_new_name_does_not(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_mmap(&scene.fixture, at(1, 1), 0x1000, 0x2000, 0, "/shell");
	fixture_comm(&scene.fixture, at(1, 2), "renamed", false);
	add_sample(&scene, at(1, 3), 0x1000);
	fixture_comm(&scene.fixture, at(1, 4), "program", true);
	fixture_mmap(&scene.fixture, at(1, 5), 0x3000, 0x4000, 0, "/program");
	add_sample(&scene, at(1, 6), 0x1000);
	add_sample(&scene, at(1, 6), 0x3000);
	assert_places(&scene, "shell+0x0", "unmapped", "program+0x0");
}

static void a_synthesized_child_keeps_its_own_mappings(void **state)
{
	(void)state;
	SCENE(scene);
	struct perf_stamp flagged = fixture_stamp(&scene.fixture, at(2, 0));
	fixture_mmap(&scene.fixture, at(1, 0), 0x1000, 0x3000, 0, "/parent");
	perf_encode_task(&scene.fixture.records, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC,
			 &flagged, 1, 1);
	fixture_mmap(&scene.fixture, at(2, 0), 0x1000, 0x2000, 0, "/child");
	fixture_mmap(&scene.fixture, at(3, 0), 0x1000, 0x2000, 0, "/other");
	fixture_fork(&scene.fixture, at(3, 0), 1);
	fixture_comm(&scene.fixture, at(3, 0), "other", true);
	add_sample(&scene, at(2, 5), 0x1000);
	add_sample(&scene, at(2, 5), 0x2000);
	add_sample(&scene, at(3, 5), 0x1000);
	assert_places(&scene, "child+0x0", "unmapped", "other+0x0");
}

static void text_on_huge_pages_stays_the_file(void **state)
{
	(void)state;
	SCENE(scene);
	/* As /proc lists it, with and without a head that was not copied. */
	fixture_mmap(&scene.fixture, at(1, 0), 0x1000, 0x2000, 0x1000, "/a");
	fixture_mmap(&scene.fixture, at(1, 0), 0x2000, 0x3000, 0, "//anon");
	fixture_mmap(&scene.fixture, at(1, 0), 0x3000, 0x4000, 0, "/anon_hugepage (deleted)");
	fixture_mmap(&scene.fixture, at(1, 0), 0x4000, 0x5000, 0x4000, "/a");
	fixture_mmap(&scene.fixture, at(2, 0), 0x400000, 0x600000, 0, "//anon");
	fixture_mmap(&scene.fixture, at(2, 0), 0x600000, 0x601000, 0x200000, "/b");
	/* As it happens, and with the copy told of last. */
	fixture_mmap(&scene.fixture, at(3, 1), 0x1ff000, 0x700000, 0, "/c");
	fixture_mmap(&scene.fixture, at(3, 2), 0x200000, 0x600000, 0, "//anon");
	fixture_mmap(&scene.fixture, at(4, 1), 0x1000, 0x2000, 0, "/d");
	fixture_mmap(&scene.fixture, at(4, 2), 0x3000, 0x4000, 0x2000, "/d");
	fixture_mmap(&scene.fixture, at(4, 3), 0x2000, 0x3000, 0, "//anon");
	add_sample(&scene, at(1, 5), 0x2010);
	add_sample(&scene, at(2, 5), 0x400010);
	add_sample(&scene, at(3, 5), 0x200010);
	add_sample(&scene, at(4, 5), 0x2010);
	assert_places(&scene, "a+0x2010", "b+0x10", "c+0x1010", "d+0x1010");
	assert_int_equal(scene.reading.samples.items[0].mapping.start, 0x1000);
	assert_int_equal(scene.reading.samples.items[0].mapping.end, 0x5000);
}

static void compiled_code_is_not_taken_for_a_file(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_mmap(&scene.fixture, at(1, 1), 0x1000, 0x9000, 0, "/unloaded");
	fixture_mmap(&scene.fixture, at(1, 2), 0x2000, 0x3000, 0, "//anon");
	fixture_mmap(&scene.fixture, at(2, 1), 0x1000, 0x2000, 0, "/a");
	fixture_mmap(&scene.fixture, at(2, 2), 0x2000, 0x3000, 0, "/memfd:jit (deleted)");
	fixture_mmap(&scene.fixture, at(2, 3), 0x3000, 0x4000, 0x5000, "/a");
	add_sample(&scene, at(1, 5), 0x2010);
	add_sample(&scene, at(2, 5), 0x2010);
	assert_places(&scene, "[JIT]+0x2010", "[JIT]+0x2010");
	assert_int_equal(file_of(&scene, 0)->kind, MAPPED_ANONYMOUS);
	assert_int_equal(file_of(&scene, 0)->pid, 1);
	assert_int_equal(file_of(&scene, 1)->pid, 2);
}

static void special_names_are_understood(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_mmap(&scene.fixture, at(1, 1), 0x1000, 0x2000, 0, "/bin/gone (deleted)");
	fixture_mmap(&scene.fixture, at(1, 1), 0x7000, 0x8000, 0x7000, "[vdso]");
	fixture_mmap(&scene.fixture, at(1, 1), 0x9000, 0xa000, 0, "/memfd:elf (deleted)");
	fixture_build_id(&scene.fixture, PERF_RECORD_MISC_USER, "/bin/gone (deleted)", &first_id);
	fixture_build_id(&scene.fixture, PERF_RECORD_MISC_USER, "/memfd:elf (deleted)", &first_id);
	fixture_build_id(&scene.fixture, PERF_RECORD_MISC_USER, "[vdso]", &first_id);
	fixture_build_id(&scene.fixture, PERF_RECORD_MISC_USER, "[vdso32]", &second_id);
	add_sample(&scene, at(1, 5), 0x1010);
	add_sample(&scene, at(1, 5), 0x7010);
	add_sample(&scene, at(1, 5), 0x9010);
	assert_places(&scene, "gone+0x10", "[vdso]+0x10", "memfd:elf+0x10");
	assert_string_equal(file_of(&scene, 0)->path, "/bin/gone");
	assert_true(file_of(&scene, 0)->deleted);
	assert_memory_equal(&file_of(&scene, 0)->build_id, &first_id, sizeof first_id);
	assert_int_equal(file_of(&scene, 1)->kind, MAPPED_VDSO);
	assert_memory_equal(&file_of(&scene, 1)->build_id, &second_id, sizeof second_id);
}

static void modules_win_and_the_kernel_keeps_to_its_half(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_mmap(&scene.fixture, at(-1, 0), MODULE_AT, MODULE_AT + 0x1000, 0, "/m/a-b.ko.xz");
	fixture_mmap(&scene.fixture, at(-1, 0), 0, UINT64_MAX, KERNEL_AT,
		     "[kernel.kallsyms]_stext");
	fixture_mmap(&scene.fixture, at(-1, 0), MODULE_AT + 0x1000, MODULE_AT + 0x2000, 0, "[c]");
	fixture_build_id(&scene.fixture, PERF_RECORD_MISC_KERNEL, "/boot/vmlinux", &first_id);
	fixture_build_id(&scene.fixture, PERF_RECORD_MISC_KERNEL, "/m/c.ko", &second_id);
	add_sample(&scene, at(7, 5), KERNEL_AT + 0x10);
	add_sample(&scene, at(7, 5), MODULE_AT + 0x10);
	add_sample(&scene, at(7, 5), MODULE_AT + 0x1010);
	add_sample(&scene, at(7, 5), 0x400000);
	assert_places(&scene, "[kernel.kallsyms]+0x10", "[a_b]+0x10", "[c]+0x10", "unmapped");
	assert_int_equal(file_of(&scene, 0)->load_address, KERNEL_AT);
	assert_string_equal(file_of(&scene, 0)->reference_symbol, "_stext");
	assert_memory_equal(&file_of(&scene, 0)->build_id, &first_id, sizeof first_id);
	assert_int_equal(file_of(&scene, 1)->load_address, MODULE_AT);
	assert_memory_equal(&file_of(&scene, 2)->build_id, &second_id, sizeof second_id);
}

static void a_hidden_kernel_has_the_upper_half(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_mmap(&scene.fixture, at(-1, 0), 0, 0, 0, "[kernel.kallsyms]_text");
	fixture_mmap(&scene.fixture, at(-1, 0), 0, 0x5000, 0, "/m/hidden.ko");
	add_sample(&scene, at(7, 5), KERNEL_AT);
	add_sample(&scene, at(7, 5), 0x1000);
	assert_places(&scene, "[kernel.kallsyms]+0xffffffff9a000000", "unmapped");
	assert_int_equal(file_of(&scene, 0)->load_address, 0);
}

static void a_32_bit_kernel_lies_below_4_gib(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_mmap(&scene.fixture, at(-1, 0), 0, UINT64_MAX, 0xc0008000,
		     "[kernel.kallsyms]_text");
	fixture_mmap(&scene.fixture, at(-1, 0), 0xbf000000, UINT64_MAX, 0, "/m/last.ko");
	fixture_mmap(&scene.fixture, at(7, 1), 0xb7000000, 0xb7001000, 0, "/libc");
	add_sample(&scene, at(7, 5), 0xc0008010);
	add_sample(&scene, at(7, 5), 0xbf000010);
	add_sample(&scene, at(7, 5), 0xb7000010);
	add_sample(&scene, at(7, 5), 0x8048000);
	assert_places(&scene, "[kernel.kallsyms]+0x10", "[last]+0x10", "libc+0x10", "unmapped");
}

static void a_guest_is_not_looked_up_in_the_host(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_mmap(&scene.fixture, at(1, 1), 0x1000, 0x2000, 0, "/qemu");
	struct fixture_sample sample = {
		.origin = at(1, 5), .ip = 0x1000, .cpumode = PERF_RECORD_MISC_GUEST_USER};
	fixture_sample(&scene.fixture, &sample);
	assert_places(&scene, "unmapped");
}

static void build_ids_come_from_the_record_or_else_the_table(void **state)
{
	(void)state;
	SCENE(scene);
	add_mmap2(&scene, at(1, 1), (struct perf_mmap){0x1000, 0x2000, 0, "/a", &second_id, 0});
	add_mmap2(&scene, at(1, 1), (struct perf_mmap){0x3000, 0x4000, 0, "/a", &first_id, 0});
	fixture_mmap(&scene.fixture, at(1, 1), 0x5000, 0x6000, 0, "/a");
	fixture_mmap(&scene.fixture, at(1, 1), 0x7000, 0x8000, 0, "/twice");
	fixture_build_id(&scene.fixture, PERF_RECORD_MISC_USER, "/a", &first_id);
	fixture_build_id(&scene.fixture, PERF_RECORD_MISC_GUEST_USER, "/a", &second_id);
	fixture_build_id(&scene.fixture, PERF_RECORD_MISC_USER, "/twice", &first_id);
	fixture_build_id(&scene.fixture, PERF_RECORD_MISC_USER, "/twice", &second_id);
	for (uint64_t ip = 0x1000; ip < 0x8000; ip += 0x2000)
		add_sample(&scene, at(1, 5), ip);
	for (int piped = 0; piped < 2; piped++) {
		read_cleanly(&scene, piped ? FIXTURE_PIPE : FIXTURE_FILE);
		assert_memory_equal(&file_of(&scene, 0)->build_id, &second_id, sizeof second_id);
		assert_memory_equal(&file_of(&scene, 1)->build_id, &first_id, sizeof first_id);
		assert_ptr_equal(file_of(&scene, 1), file_of(&scene, 2));
		assert_int_equal(file_of(&scene, 3)->build_id.size, 0);
	}
}

static void padding_is_taken_off_a_short_build_id(void **state)
{
	(void)state;
	for (uint8_t size = 8; size <= 16; size += 8) {
		SCENE(scene);
		struct build_id id = {.size = BUILD_ID_MAX};
		memset(id.bytes, 7, size);
		fixture_build_id(&scene.fixture, PERF_RECORD_MISC_USER, "/a", &id);
		/* Old tables have no size: clear the flag in the entry's misc field. */
		scene.fixture.features.bodies[FEATURE_BUILD_ID].data[5] = 0;
		fixture_mmap(&scene.fixture, at(1, 1), 0x1000, 0x2000, 0, "/a");
		add_sample(&scene, at(1, 5), 0x1000);
		read_cleanly(&scene, FIXTURE_FILE);
		id.size = size;
		assert_memory_equal(&file_of(&scene, 0)->build_id, &id, sizeof id);
	}
}

static void a_build_id_that_a_pipe_gives_late_is_used_or_warned_of(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_build_id(&scene.fixture, PERF_RECORD_MISC_USER, "/early", &first_id);
	fixture_mmap(&scene.fixture, at(1, 1), 0x1000, 0x2000, 0, "/late");
	for (uint64_t time = 2; time < 100000; time++) {
		add_sample(&scene, at(1, time), 0x1000);
		fixture_round(&scene.fixture);
	}
	perf_encode_build_id(&scene.fixture.records, PERF_RECORD_MISC_USER, "/late", &second_id);
	read_cleanly(&scene, FIXTURE_PIPE);
	assert_memory_equal(&file_of(&scene, 0)->build_id, &second_id, sizeof second_id);

	fixture_encode(&scene.fixture, (struct fixture_form){.container = FIXTURE_PIPE},
		       &scene.bytes);
	read_through_pipe(&scene.reading, scene.bytes.data, scene.bytes.size, NULL);
	assert_one_warning(&scene.reading, "build ids come too late");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_apply_in_time_order),
		cmocka_unit_test(without_times_the_file_order_holds),
		cmocka_unit_test(a_late_record_leaves_settled_samples_alone),
		cmocka_unit_test(a_mapping_splits_those_under_it),
		cmocka_unit_test(two_mappings_of_one_file_share_it),
		cmocka_unit_test(a_child_inherits_and_then_goes_its_own_way),
		cmocka_unit_test(threads_share_mappings_that_outlive_them),
		cmocka_unit_test(exec_ends_the_old_mappings_and_a_new_name_does_not),
		cmocka_unit_test(a_synthesized_child_keeps_its_own_mappings),
		cmocka_unit_test(text_on_huge_pages_stays_the_file),
		cmocka_unit_test(compiled_code_is_not_taken_for_a_file),
		cmocka_unit_test(special_names_are_understood),
		cmocka_unit_test(modules_win_and_the_kernel_keeps_to_its_half),
		cmocka_unit_test(a_hidden_kernel_has_the_upper_half),
		cmocka_unit_test(a_32_bit_kernel_lies_below_4_gib),
		cmocka_unit_test(a_guest_is_not_looked_up_in_the_host),
		cmocka_unit_test(build_ids_come_from_the_record_or_else_the_table),
		cmocka_unit_test(padding_is_taken_off_a_short_build_id),
		cmocka_unit_test(a_build_id_that_a_pipe_gives_late_is_used_or_warned_of),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
