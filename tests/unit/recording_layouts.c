/* Events and the layouts of their samples, and what hsdb's own writer produces. */
#include "base/hash.h"
#include "tests/unit/recording_test.h"

static const struct branch_entry stack[] = {
	{0x1020, 0x1000, UINT64_C(0x1fff00052)},
	{0x1100, 0x1008, 1},
	{0, 0, 0},
};

static const struct seen_sample *seen(const struct scene *scene, size_t index)
{
	require(index < scene->reading.samples.count);
	return &scene->reading.samples.items[index];
}

static void assert_has_the_stack(const struct seen_sample *sample)
{
	assert_int_equal(sample->branch_count, ARRAY_COUNT(stack));
	assert_int_equal(sample->branch_hash, hash_bytes(stack, sizeof stack));
}

static void add_full_sample(struct scene *scene, size_t event, uint64_t period,
			    const uint64_t *counters)
{
	struct fixture_sample sample = {event,
					at(1, 5 + scene->samples++),
					0x1004,
					period,
					stack,
					ARRAY_COUNT(stack),
					.counters = counters};
	fixture_sample(&scene->fixture, &sample);
}

/* Bit i of `choice` says whether fields[i] is in the result. */
static uint64_t choose(const uint64_t *fields, size_t count, unsigned choice)
{
	uint64_t chosen = 0;
	for (size_t i = 0; i < count; i++)
		chosen |= choice >> i & 1 ? fields[i] : 0;
	return chosen;
}

static void every_mix_of_fields_is_read(void **state)
{
	(void)state;
	static const uint64_t fields[] = {
		PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_TIME, PERF_SAMPLE_ADDR,   PERF_SAMPLE_ID,
		PERF_SAMPLE_STREAM_ID,	PERF_SAMPLE_CPU,  PERF_SAMPLE_PERIOD, PERF_SAMPLE_READ,
		PERF_SAMPLE_CALLCHAIN,	PERF_SAMPLE_RAW,
	};
	static const uint64_t formats[] = {
		PERF_FORMAT_TOTAL_TIME_ENABLED,
		PERF_FORMAT_TOTAL_TIME_RUNNING,
		PERF_FORMAT_ID,
		PERF_FORMAT_GROUP,
		READ_FORMAT_LOST,
	};
	static const uint64_t extras[] = {BRANCH_SAMPLE_HW_INDEX, BRANCH_SAMPLE_COUNTERS};
	for (unsigned choice = 0; choice < 1U << ARRAY_COUNT(fields); choice++) {
		BARE_SCENE(scene);
		unsigned more = (unsigned)hash_mix(0, choice);
		struct perf_event_attr attr = fixture_attr();
		attr.sample_type =
			PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_BRANCH_STACK |
			(more & 128 ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0) |
			choose(fields, ARRAY_COUNT(fields), choice);
		attr.sample_regs_user = 0xff;
		attr.read_format = choose(formats, ARRAY_COUNT(formats), more);
		attr.branch_sample_type |= choose(extras, ARRAY_COUNT(extras), more >> 5);
		fixture_event(&scene.fixture, attr, "cycles");
		fixture_mmap(&scene.fixture, at(1, 5), 0x1000, 0x2000, 0, "/a");
		fixture_mmap(&scene.fixture, at(1, 6), 0x1000, 0x2000, 0, "/later");
		add_full_sample(&scene, 0, 77, (uint64_t[]){55});

		assert_places(&scene, attr.sample_type & PERF_SAMPLE_TIME ? "a+0x4" : "later+0x4");
		assert_has_the_stack(seen(&scene, 0));
		if (attr.sample_type & PERF_SAMPLE_READ && attr.read_format & PERF_FORMAT_ID)
			assert_int_equal(seen(&scene, 0)->period, 55);
		else
			assert_int_equal(seen(&scene, 0)->period,
					 attr.sample_type & PERF_SAMPLE_PERIOD ? 77 : 1000);
	}
}

static void a_frequency_is_not_a_period(void **state)
{
	(void)state;
	BARE_SCENE(scene);
	struct perf_event_attr attr = fixture_attr();
	attr.freq = 1;
	attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	fixture_event(&scene.fixture, attr, "cycles");
	add_full_sample(&scene, 0, 0, NULL);
	read_cleanly(&scene, FIXTURE_FILE);
	assert_int_equal(seen(&scene, 0)->period, 1);
	assert_int_equal(seen(&scene, 0)->event->frequency, 1000);
	assert_int_equal(seen(&scene, 0)->event->period, 0);
}

static void attrs_of_any_size_are_read(void **state)
{
	(void)state;
	static const uint32_t sizes[] = {64, 72, 80, 96, 128, 136, 256, LIMIT_ATTR_SIZE};
	for (size_t i = 0; i < 2 * ARRAY_COUNT(sizes); i++) {
		BARE_SCENE(scene);
		struct perf_event_attr attr = fixture_attr();
		attr.size = sizes[i / 2];
		fixture_event(&scene.fixture, attr, "first");
		fixture_event(&scene.fixture, attr, "second");
		add_full_sample(&scene, 1, 1, NULL);
		read_cleanly(&scene, i % 2 ? FIXTURE_PIPE : FIXTURE_FILE);
		assert_string_equal(seen(&scene, 0)->event->name, "second");
		assert_has_the_stack(seen(&scene, 0));
	}
}

static void events_with_different_layouts_are_kept_apart(void **state)
{
	(void)state;
	for (int by_identifier = 0; by_identifier < 2; by_identifier++) {
		BARE_SCENE(scene);
		struct perf_event_attr attr = fixture_attr();
		if (!by_identifier)
			attr.sample_type ^= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID;
		fixture_event(&scene.fixture, attr, "cpu_atom/cycles/");
		attr.sample_type ^= PERF_SAMPLE_CALLCHAIN | (by_identifier ? PERF_SAMPLE_CPU : 0);
		fixture_event(&scene.fixture, attr, "cpu_core/cycles/");
		/* A trailer has the layout of the event whose id it holds. */
		struct perf_stamp stamp = {at(1, 6), attr.sample_type, 101, 0};
		perf_encode_mmap2(&scene.fixture.records, &stamp,
				  &(struct perf_mmap){0x1000, 0x2000, 0, "/a", NULL, 0});
		add_full_sample(&scene, 1, 1, NULL);
		add_full_sample(&scene, 0, 2, NULL);
		assert_places(&scene, "unmapped", "a+0x4");
		assert_string_equal(seen(&scene, 0)->event->name, "cpu_core/cycles/");
		assert_string_equal(seen(&scene, 1)->event->name, "cpu_atom/cycles/");
		assert_has_the_stack(seen(&scene, 0));
		assert_has_the_stack(seen(&scene, 1));
	}
}

static void events_with_samples_have_names_of_their_own(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_event(&scene.fixture, fixture_attr(), "cycles");
	fixture_event(&scene.fixture, fixture_attr(), "cycles");
	add_full_sample(&scene, 1, 1, NULL);
	add_full_sample(&scene, 2, 2, NULL);
	read_cleanly(&scene, FIXTURE_FILE);
	assert_string_equal(seen(&scene, 0)->event->name, "cycles");
	assert_string_equal(seen(&scene, 1)->event->name, "cycles#2");
}

static void a_leader_samples_for_its_group(void **state)
{
	(void)state;
	BARE_SCENE(scene);
	struct perf_event_attr attr = fixture_attr();
	attr.sample_type |= PERF_SAMPLE_READ;
	attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	fixture_event(&scene.fixture, attr, "cycles");
	attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	fixture_event(&scene.fixture, attr, "branch-misses");
	add_full_sample(&scene, 0, 1, (uint64_t[]){100, 3});
	add_full_sample(&scene, 0, 1, (uint64_t[]){300, 3});
	add_full_sample(&scene, 0, 1, (uint64_t[]){600, 10});
	read_cleanly(&scene, FIXTURE_FILE);

	static const uint64_t deltas[] = {3, 7, 100, 200, 300};
	assert_int_equal(scene.reading.samples.count, ARRAY_COUNT(deltas));
	for (size_t i = 0; i < ARRAY_COUNT(deltas); i++) {
		assert_int_equal(seen(&scene, i)->period, deltas[i]);
		assert_int_equal(seen(&scene, i)->event->index, i < 2);
		assert_int_equal(seen(&scene, i)->event->stack_mode, STACKS_ALL);
		assert_has_the_stack(seen(&scene, i));
	}

	add_full_sample(&scene, 0, 1, (uint64_t[]){500, 10});
	read_fixture(&scene.reading, &scene.fixture, (struct fixture_form){0}, NULL);
	assert_one_warning(&scene.reading, "1 readings of counters are below the one before");
	assert_int_equal(scene.reading.samples.count, ARRAY_COUNT(deltas));
}

static void only_stacks_of_all_branches_give_ranges(void **state)
{
	(void)state;
	static const struct {
		uint64_t type;
		enum stack_mode mode;
		bool invented;
	} cases[] = {
		{PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER, STACKS_ALL, false},
		{PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_COND, STACKS_ALL, false},
		{0, STACKS_ALL, true},
		{BRANCH_SAMPLE_HW_INDEX, STACKS_ALL, true},
		{PERF_SAMPLE_BRANCH_ANY_CALL, STACKS_FILTERED, false},
		{PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_USER, STACKS_FILTERED, false},
		{PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_IN_TX, STACKS_FILTERED, false},
		{PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_USER, STACKS_CALL_STACK, false},
		{PERF_SAMPLE_BRANCH_ANY, STACKS_NONE, false},
	};
	BARE_SCENE(scene);
	for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
		struct perf_event_attr attr = fixture_attr();
		attr.branch_sample_type = cases[i].type;
		if (cases[i].mode == STACKS_NONE)
			attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
		fixture_event(&scene.fixture, attr, "cycles");
	}
	read_cleanly(&scene, FIXTURE_FILE);
	for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
		const struct recorded_event *event = scene.reading.info->events[i];
		assert_int_equal(event->stack_mode, cases[i].mode);
		assert_int_equal(event->prediction_invented, cases[i].invented);
	}
}

static void events_without_names_are_named_from_their_attrs(void **state)
{
	(void)state;
	static const struct {
		const char *name;
		uint32_t type;
		bool user_only;
		uint64_t config;
	} cases[] = {
		{"cycles", PERF_TYPE_HARDWARE, false, PERF_COUNT_HW_CPU_CYCLES},
		{"branch-misses:upp", PERF_TYPE_HARDWARE, true, PERF_COUNT_HW_BRANCH_MISSES},
		{"cpu-clock", PERF_TYPE_SOFTWARE, false, PERF_COUNT_SW_CPU_CLOCK},
		{"L1-icache-load-misses", PERF_TYPE_HW_CACHE, false, 0x10001},
		{"raw 0xc4", PERF_TYPE_RAW, false, 0xc4},
		{"pmu8/cycles/upp", PERF_TYPE_HARDWARE, true, UINT64_C(8) << 32},
		{"pmu11/config=0x5/", 11, false, 5},
	};
	BARE_SCENE(scene);
	for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
		struct perf_event_attr attr = fixture_attr();
		attr.type = cases[i].type;
		attr.config = cases[i].config;
		attr.exclude_kernel = attr.exclude_hv = cases[i].user_only;
		attr.precise_ip = cases[i].user_only ? 2 : 0;
		fixture_event(&scene.fixture, attr, NULL);
	}
	read_cleanly(&scene, FIXTURE_FILE);
	for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
		assert_string_equal(scene.reading.info->events[i]->name, cases[i].name);
}

static void add_raw(struct scene *scene, uint32_t type, const void *body, size_t size)
{
	size_t start = perf_record_begin(&scene->fixture.records, type, 0);
	buffer_add(&scene->fixture.records, body, size);
	perf_record_end(&scene->fixture.records, start);
}

static void unknown_and_grown_records_are_stepped_over(void **state)
{
	(void)state;
	SCENE(scene);
	add_raw(&scene, 55, "odd size", 3);
	add_raw(&scene, 9999, "odd size", 8);
	/* A version 1 MMAP with two words more before its trailer, whose time is 4. */
	add_raw(&scene, PERF_RECORD_MMAP,
		(uint64_t[]){1, 0x1000, 0x1000, 0, '/' | 'a' << 8, 99, 99, 1, 4, 0, 100}, 88);
	add_raw(&scene, RECORD_EVENT_UPDATE, (uint64_t[]){2, 100, 'x'}, 24);
	add_sample(&scene, at(1, 3), 0x1000);
	add_sample(&scene, at(1, 4), 0x1000);
	assert_places(&scene, "unmapped", "a+0x0");
	assert_string_equal(seen(&scene, 0)->event->name, "x");
}

static void bytes_beyond_a_record_are_stepped_over(void **state)
{
	(void)state;
	enum { TRACE_SIZE = 5 << 20 };
	SCENE(scene);
	fixture_encode(&scene.fixture, (struct fixture_form){.container = FIXTURE_PIPE},
		       &scene.bytes);
	add_raw(&scene, RECORD_TRACING_DATA, (uint32_t[]){24, 0xffff}, 8);
	buffer_add_repeated(&scene.fixture.records, 0, 24);
	/* simpleperf's has its data inside. */
	add_raw(&scene, RECORD_TRACING_DATA, (uint32_t[8]){24}, 32);
	add_sample(&scene, at(1, 3), 0x1000);
	add_raw(&scene, RECORD_AUXTRACE, (uint64_t[]){TRACE_SIZE, 0, 0, 0, 0}, 40);
	buffer_add_repeated(&scene.fixture.records, 0, TRACE_SIZE);
	add_sample(&scene, at(1, 4), 0x1000);
	buffer_add(&scene.bytes, scene.fixture.records.data, scene.fixture.records.size);
	for (int piped = 0; piped < 2; piped++) {
		(piped ? read_through_pipe : read_bytes)(&scene.reading, scene.bytes.data,
							 scene.bytes.size, NULL);
		assert_one_warning(&scene.reading, "perf inject --itrace");
		assert_int_equal(scene.reading.samples.count, 2);
	}
}

static void arm_spe_gets_advice_that_perf_accepts(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_encode(&scene.fixture, (struct fixture_form){.container = FIXTURE_PIPE},
		       &scene.bytes);
	add_raw(&scene, RECORD_AUXTRACE_INFO, (uint32_t[]){4, 0}, 8);
	add_raw(&scene, RECORD_AUXTRACE, (uint64_t[]){0, 0, 0, 0, 0}, 40);
	add_sample(&scene, at(1, 4), 0x1000);
	buffer_add(&scene.bytes, scene.fixture.records.data, scene.fixture.records.size);
	read_bytes(&scene.reading, scene.bytes.data, scene.bytes.size, NULL);
	assert_one_warning(&scene.reading, "perf inject --itrace=i1i ");
}

static void losses_are_counted_once(void **state)
{
	(void)state;
	SCENE(scene);
	add_raw(&scene, PERF_RECORD_LOST, (uint64_t[]){100, 30, 1, 5, 0, 100}, 48);
	add_raw(&scene, PERF_RECORD_LOST_SAMPLES, (uint64_t[]){2, 1, 6, 0, 100}, 40);
	add_raw(&scene, PERF_RECORD_THROTTLE, (uint64_t[]){7, 100, 100, 1, 7, 0, 100}, 56);
	add_raw(&scene, PERF_RECORD_LOST_SAMPLES, (uint64_t[]){30, 0, 0, 0, 100}, 40);
	read_cleanly(&scene, FIXTURE_FILE);
	assert_int_equal(scene.reading.info->lost, 32);
	assert_int_equal(scene.reading.info->throttled, 1);
}

static const struct build_id written_id = {8, "12345678"};

static void write_recording(const char *path, bool finish)
{
	const struct perf_writer_options options = {
		.event_type = PERF_TYPE_SOFTWARE,
		.event_name = "ticks",
		.period = 250,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER,
		.software = true,
		.arch = "aarch64",
		.processor = "Some CPU",
		.host = "box",
		.command = (const char *const[]){"./a", "-x", NULL},
	};
	CLEANUP(perf_writer_closep) struct perf_writer *writer = NULL;
	assert_ok(perf_writer_open(path, &options, &writer));
	perf_writer_comm(writer, at(1, 1), "a", true);
	perf_writer_mmap(writer, at(1, 2), 0x1000, 0x2000, 0x3000, "/a", &written_id);
	perf_writer_fork(writer, at(2, 3), 1, 1);
	perf_writer_exit(writer, at(1, 4));
	for (uint64_t i = 1; i <= 3000; i++)
		perf_writer_sample(writer, at(2, 4 + i),
				   &(struct written_sample){0x1004, i, stack,
							    .branch_count = ARRAY_COUNT(stack)});
	if (finish)
		assert_ok(perf_writer_finish(writer));
}

static void assert_written_samples(struct scene *scene)
{
	assert_true(scene->reading.info->software);
	assert_int_equal(scene->reading.samples.count, 3000);
	assert_string_equal(reading_place(&scene->reading, 2999), "a+0x3004");
	assert_has_the_stack(seen(scene, 2999));
	assert_memory_equal(&seen(scene, 0)->mapping.file->build_id, &written_id,
			    sizeof written_id);
}

static void what_the_writer_wrote_is_read_back(void **state)
{
	(void)state;
	BARE_SCENE(scene);
	CLEANUP(scratch_remove) char *directory = scratch_create();
	AUTO_FREE char *path = xasprintf("%s/out", directory);
	write_recording(path, true);
	read_path(&scene.reading, path, NULL);
	assert_string_equal(reading_complaints(&scene.reading), "");
	assert_written_samples(&scene);
	const struct recording_info *info = scene.reading.info;
	assert_string_equal(info->events[0]->name, "ticks");
	assert_int_equal(info->events[0]->period, 250);
	assert_int_equal(info->isa, ISA_ARM64);
	assert_string_equal(info->processor, "Some CPU");
	assert_string_equal(info->host, "box");
	assert_string_equal(info->command, "./a -x");
	assert_int_equal(info->bytes_read, info->bytes_total);

	write_recording(path, false);
	read_path(&scene.reading, path, NULL);
	assert_one_warning(&scene.reading, "was never finished");
	assert_written_samples(&scene);
}

static void the_writer_reports_a_failure(void **state)
{
	(void)state;
	CLEANUP(scratch_remove) char *directory = scratch_create();
	AUTO_FREE char *path = xasprintf("%s/out", directory);
	CLEANUP(perf_writer_closep) struct perf_writer *writer = NULL;
	const struct perf_writer_options options = {0};
	CLEANUP(error_destroyp)
	struct error *error = perf_writer_open(directory, &options, &writer);
	require(error != NULL);
	assert_contains(error->message, "Is a directory");

	assert_ok(perf_writer_open(path, &options, &writer));
	AUTO_FREE char *name = xasprintf("%*s", LIMIT_NAME_LENGTH + 1, "");
	perf_writer_mmap(writer, at(1, 1), 0x1000, 0x2000, 0, name, NULL);
	CLEANUP(error_destroyp) struct error *kept = perf_writer_finish(writer);
	require(kept != NULL);
	assert_contains(kept->message, "too long");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_mix_of_fields_is_read),
		cmocka_unit_test(a_frequency_is_not_a_period),
		cmocka_unit_test(attrs_of_any_size_are_read),
		cmocka_unit_test(events_with_different_layouts_are_kept_apart),
		cmocka_unit_test(events_with_samples_have_names_of_their_own),
		cmocka_unit_test(a_leader_samples_for_its_group),
		cmocka_unit_test(only_stacks_of_all_branches_give_ranges),
		cmocka_unit_test(events_without_names_are_named_from_their_attrs),
		cmocka_unit_test(unknown_and_grown_records_are_stepped_over),
		cmocka_unit_test(bytes_beyond_a_record_are_stepped_over),
		cmocka_unit_test(arm_spe_gets_advice_that_perf_accepts),
		cmocka_unit_test(losses_are_counted_once),
		cmocka_unit_test(what_the_writer_wrote_is_read_back),
		cmocka_unit_test(the_writer_reports_a_failure),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
