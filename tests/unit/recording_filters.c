/* --comms, --pid, --tid, --cpu and --time. */
#include "tests/unit/recording_test.h"

#define SECOND UINT64_C(1000000000)

static void add_on(struct scene *scene, int32_t pid, int32_t tid, uint32_t cpu)
{
	scene->fixture.cpu = cpu;
	add_sample(scene, (struct perf_origin){pid, tid, (10 + scene->samples) * SECOND}, 0);
}

/* Sample n, from 1 to 9, is at 9 + n seconds. */
static void fill(struct scene *scene)
{
	fixture_comm(&scene->fixture, at(1, 1), "make", true);
	fixture_fork(&scene->fixture, at(2, 2), 1);
	fixture_fork(&scene->fixture, (struct perf_origin){1, 3, 3}, 1);
	fixture_comm(&scene->fixture, (struct perf_origin){1, 3, 4}, "a worker", false);
	add_on(scene, 1, 1, 0);
	add_on(scene, 2, 2, 1);
	add_on(scene, 1, 3, 2);
	add_on(scene, 2, 2, 3);
	add_on(scene, 0, 0, 4);
	add_on(scene, 7, 7, 5);
	add_on(scene, 1, 1, 0);
	add_on(scene, 2, 2, 1);
	add_on(scene, 1, 3, 2);
	fixture_comm(&scene->fixture, at(2, 12 * SECOND), "cc1", true);
}

/* The numbers of the samples that pass, or the error. */
static const char *selected(struct scene *scene, struct sample_filter filter)
{
	struct reading *reading = &scene->reading;
	read_fixture(reading, &scene->fixture, (struct fixture_form){0}, &filter);
	if (reading->error)
		return reading->error->message;
	assert_int_equal(reading->info->samples, scene->samples);
	assert_int_equal(reading->info->filtered_out, scene->samples - reading->samples.count);
	scene->bytes.size = 0;
	vec_for_each(sample, &reading->samples)
		buffer_add_char(&scene->bytes, (char)('0' + sample->period));
	return buffer_text(&scene->bytes);
}

#define SELECTED(scene, ...) selected(scene, (struct sample_filter){__VA_ARGS__})

static void comms_are_those_of_the_thread_at_the_time(void **state)
{
	(void)state;
	SCENE(scene);
	fill(&scene);
	assert_string_equal(SELECTED(&scene, .comms = "make"), "127");
	assert_string_equal(SELECTED(&scene, .comms = "cc1,a worker"), "3489");
	assert_string_equal(SELECTED(&scene, .comms = "swapper,:7"), "56");
	assert_string_equal(SELECTED(&scene, .comms = "cc"), "");
}

static void a_list_may_be_in_a_file(void **state)
{
	(void)state;
	SCENE(scene);
	fill(&scene);
	CLEANUP(scratch_remove) char *directory = scratch_create();
	AUTO_FREE char *list = xasprintf("swapper,file://%s/list", directory);
	assert_contains(SELECTED(&scene, .comms = list), "/list: No such file");
	assert_ok(fixture_write_bytes(strchr(list, '/') + 2, "cc1\na worker\n", 13));
	assert_string_equal(SELECTED(&scene, .comms = list), "34589");
}

static void ids_and_cpus_select_and_combine(void **state)
{
	(void)state;
	SCENE(scene);
	fill(&scene);
	assert_string_equal(SELECTED(&scene, .pids = "1"), "1379");
	assert_string_equal(SELECTED(&scene, .pids = "0,7"), "56");
	assert_string_equal(SELECTED(&scene, .tids = "1,2"), "12478");
	assert_string_equal(SELECTED(&scene, .cpus = "0,3-5"), "14567");
	assert_string_equal(SELECTED(&scene, .pids = "2", .cpus = "1", .comms = "cc1"), "8");
}

static void times_include_both_ends(void **state)
{
	(void)state;
	SCENE(scene);
	fill(&scene);
	assert_string_equal(SELECTED(&scene, .time = "11,13"), "234");
	assert_string_equal(SELECTED(&scene, .time = "11.000000001,12.999999999"), "3");
	assert_string_equal(SELECTED(&scene, .time = ",11.5"), "12");
	assert_string_equal(SELECTED(&scene, .time = "16.5,"), "89");
	assert_string_equal(SELECTED(&scene, .time = "10,10.5 17,17"), "18");
}

static void slices_share_out_the_samples(void **state)
{
	(void)state;
	SCENE(scene);
	fill(&scene);
	assert_string_equal(SELECTED(&scene, .time = "25%"), "12");
	assert_string_equal(SELECTED(&scene, .time = "25%/2"), "34");
	assert_string_equal(SELECTED(&scene, .time = "25%/3,25%/4"), "56789");
	assert_string_equal(SELECTED(&scene, .time = "0%-12.5%,50%-75%"), "156");

	struct buffer *span = perf_feature_body(&scene.fixture.features, FEATURE_SAMPLE_TIME);
	buffer_add_u64(span, 10 * SECOND);
	buffer_add_u64(span, 18 * SECOND);
	assert_string_equal(SELECTED(&scene, .time = "25%/2"), "34");

	CLEANUP(buffer_free) struct buffer stream = {0};
	fixture_encode(&scene.fixture, (struct fixture_form){.container = FIXTURE_PIPE}, &stream);
	read_through_pipe(&scene.reading, stream.data, stream.size,
			  &(struct sample_filter){.time = "25%"});
	assert_refused(&scene.reading, "give --time in seconds");
}

static void a_malformed_filter_is_refused(void **state)
{
	(void)state;
	SCENE(scene);
	fill(&scene);
	assert_contains(SELECTED(&scene, .comms = ""), "--comms: the list is empty");
	assert_contains(SELECTED(&scene, .pids = "1,x"), "--pid: cannot use 'x'");
	assert_contains(SELECTED(&scene, .tids = "4294967297"), "--tid: cannot use");
	assert_contains(SELECTED(&scene, .cpus = "3-1"), "--cpu: cannot use '3-1'");
	static const char *const times[] = {
		"2,1",	  "1,2,3",   "1.0000000001,2", "99999999999,", "x",	 "10%/0",
		"10%/11", "50%-10%", "0%-101%",	       "10%-20",       "10%,20",
	};
	for (size_t i = 0; i < ARRAY_COUNT(times); i++)
		assert_contains(SELECTED(&scene, .time = times[i]), "--time: cannot use");
}

static void a_filter_needs_its_field(void **state)
{
	(void)state;
	SCENE(scene);
	scene.fixture.events.items[0].attr.sample_type ^= PERF_SAMPLE_CPU | PERF_SAMPLE_TIME;
	fill(&scene);
	assert_contains(SELECTED(&scene, .cpus = "0"), "record with --sample-cpu");
	assert_contains(SELECTED(&scene, .time = "10%"), "record with --timestamp");
}

static void a_filter_leaves_the_fingerprint_alone(void **state)
{
	(void)state;
	SCENE(scene);
	fill(&scene);
	read_cleanly(&scene, FIXTURE_FILE);
	uint64_t whole = scene.reading.info->fingerprint;
	assert_string_equal(SELECTED(&scene, .pids = "7"), "6");
	assert_int_equal(scene.reading.info->fingerprint, whole);
	add_on(&scene, 1, 1, 0);
	assert_string_equal(SELECTED(&scene, .pids = "7"), "6");
	assert_int_not_equal(scene.reading.info->fingerprint, whole);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(comms_are_those_of_the_thread_at_the_time),
		cmocka_unit_test(a_list_may_be_in_a_file),
		cmocka_unit_test(ids_and_cpus_select_and_combine),
		cmocka_unit_test(times_include_both_ends),
		cmocka_unit_test(slices_share_out_the_samples),
		cmocka_unit_test(a_malformed_filter_is_refused),
		cmocka_unit_test(a_filter_needs_its_field),
		cmocka_unit_test(a_filter_leaves_the_fingerprint_alone),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
