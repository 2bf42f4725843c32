/* Recordings that are cut, damaged or foreign, and the limits on what one may ask for. */
#include <unistd.h>
#include <zstd.h>

#include "base/hash.h"
#include "tests/unit/recording_test.h"

enum { SAMPLES = 6, SAMPLE_SIZE = 64, DATA_OFFSET = 104 + 8 + PERF_ATTR_SIZE_VER5 + 16 };

/* The samples are the last records, and each has SAMPLE_SIZE bytes. */
static void fill(struct scene *scene, struct fixture_form form)
{
	if (!scene->samples) {
		fixture_build_id(&scene->fixture, PERF_RECORD_MISC_USER, "/a",
				 &(struct build_id){8, "12345678"});
		fixture_comm(&scene->fixture, at(1, 1), "a", true);
		fixture_mmap(&scene->fixture, at(1, 2), 0x1000, 0x2000, 0, "/a");
		fixture_round(&scene->fixture);
		for (unsigned i = 0; i < SAMPLES; i++)
			add_sample(scene, at(1, 3 + i), 0x1000 + i);
	}
	scene->bytes.size = 0;
	fixture_encode(&scene->fixture, form, &scene->bytes);
}

static size_t data_end(const struct scene *scene)
{
	return DATA_OFFSET + scene->fixture.records.size;
}

static struct reading *read_start(struct scene *scene, size_t size)
{
	read_bytes(&scene->reading, scene->bytes.data, size, NULL);
	return &scene->reading;
}

/* Reads the bytes with a field of `size` bytes changed. */
static struct reading *read_patched(struct scene *scene, size_t offset, size_t size, uint64_t value)
{
	uint64_t saved = 0;
	memcpy(&saved, scene->bytes.data + offset, size);
	memcpy(scene->bytes.data + offset, &value, size);
	read_start(scene, scene->bytes.size);
	memcpy(scene->bytes.data + offset, &saved, size);
	return &scene->reading;
}

static void a_foreign_file_is_named_for_what_it_is(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{"", "is empty"},
		{"\x1f\x8b\x08", "gzip -dc"},
		{"\x28\xb5\x2f\xfd\x01", "zstd -dc"},
		{"\xfd\x37zXZ", "xz -dc"},
		{"\177ELF\2\1\1", "is an ELF file"},
		{"2ELIFREP\1\1\1\1\1\1\1\1", "big-endian"},
		{"PERFFILE\x68", "first format"},
		{"         sleep  4012 [001] 12.5: cycles:\n", "is text"},
		{"\1\2\3\4\5\6\7\1\2\3\4\5\6\7\1\2\3", "is not a perf.data file"},
		{"PERFI", "cut short inside its header"},
	};
	CLEANUP(reading_free) struct reading reading = {0};
	for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
		read_bytes(&reading, cases[i][0], strlen(cases[i][0]), NULL);
		assert_refused(&reading, cases[i][1]);
	}
}

static void a_cut_file_keeps_its_whole_records(void **state)
{
	(void)state;
	SCENE(scene);
	fill(&scene, (struct fixture_form){0});
	size_t end = data_end(&scene), first_sample = end - SAMPLES * SAMPLE_SIZE;
	for (size_t size = 1; size < scene.bytes.size; size++) {
		struct reading *reading = read_start(&scene, size);
		if (size < DATA_OFFSET) {
			assert_refused(reading, "cut short inside its header");
			continue;
		}
		AUTO_FREE char *missing = xasprintf("cut short: %zu of its %zu bytes", end - size,
						    scene.fixture.records.size);
		assert_one_warning(reading, size < end ? missing : "cut short after its records");
		size_t whole = size < first_sample ? 0 : (size - first_sample) / SAMPLE_SIZE;
		assert_int_equal(reading->samples.count, MIN(whole, SAMPLES));
	}
}

static void a_cut_stream_says_what_its_last_record_lacks(void **state)
{
	(void)state;
	SCENE(scene);
	fill(&scene, (struct fixture_form){.container = FIXTURE_PIPE});
	read_through_pipe(&scene.reading, scene.bytes.data, scene.bytes.size - 10, NULL);
	assert_one_warning(&scene.reading, "at least 10 bytes are missing");
	assert_int_equal(scene.reading.samples.count, SAMPLES - 1);
	assert_refused(read_start(&scene, 40), "cut short inside its header");
}

static void no_cut_of_any_container_invents_a_sample(void **state)
{
	(void)state;
	static const struct fixture_form forms[] = {
		{.container = FIXTURE_PIPE},
		{.container = FIXTURE_KILLED},
		{.container = FIXTURE_FILE, .compressed_type = RECORD_COMPRESSED},
		{.container = FIXTURE_PIPE, .compressed_type = RECORD_COMPRESSED2},
	};
	SCENE(scene);
	for (size_t i = 0; i < ARRAY_COUNT(forms); i++) {
		fill(&scene, forms[i]);
		size_t before = 0;
		for (size_t size = 1; size <= scene.bytes.size; size++) {
			struct reading *reading = read_start(&scene, size);
			if (reading->error)
				assert_refused(reading, "cut short inside its header");
			assert_in_range(reading->samples.count, before, SAMPLES);
			before = reading->samples.count;
			for (size_t k = 0; k < before; k++)
				assert_int_equal(reading->samples.items[k].ip, 0x1000 + k);
		}
		assert_int_equal(before, SAMPLES);
	}
}

static void a_directory_must_be_whole(void **state)
{
	(void)state;
	SCENE(scene);
	fill(&scene, (struct fixture_form){0});
	CLEANUP(scratch_remove) char *path = scratch_create();
	AUTO_FREE char *header = xasprintf("%s/data", path);
	AUTO_FREE char *part = xasprintf("%s/data.2", path);
	read_path(&scene.reading, path, NULL);
	assert_refused(&scene.reading, "no file named data");

	assert_ok(fixture_write(&scene.fixture,
				(struct fixture_form){.container = FIXTURE_DIRECTORY}, path));
	read_path(&scene.reading, header, NULL);
	assert_refused(&scene.reading, "name the directory");
	for (off_t size = 2 * SAMPLE_SIZE - 1; size > 0; size--) {
		assert_int_equal(truncate(part, size), 0);
		read_path(&scene.reading, path, NULL);
		if (size != SAMPLE_SIZE)
			assert_one_warning(&scene.reading, "data.2: cut short");
		assert_int_equal(scene.reading.samples.count, SAMPLES - 1 - (size < SAMPLE_SIZE));
	}
	assert_int_equal(unlink(part), 0);
	read_path(&scene.reading, path, NULL);
	assert_refused(&scene.reading, "data.2: No such file");
}

static void text_after_a_stream_is_left_out(void **state)
{
	(void)state;
	SCENE(scene);
	fill(&scene, (struct fixture_form){.container = FIXTURE_PIPE});
	buffer_add_text(&scene.bytes, "[ perf record: Woken up ]\n");
	assert_one_warning(read_start(&scene, scene.bytes.size), "ends with 26 bytes of text");
	assert_int_equal(scene.reading.samples.count, SAMPLES);
}

static void damage_is_reported_with_its_offset(void **state)
{
	(void)state;
	SCENE(scene);
	fill(&scene, (struct fixture_form){0});
	size_t last = data_end(&scene) - SAMPLE_SIZE;
	const struct {
		size_t offset, size;
		uint64_t value;
		size_t reported;
	} cases[] = {
		{8, 8, 17, 8},					  /* the header's size */
		{16, 8, 3, 16},					  /* the size of an attr */
		{24, 8, 1 << 30, 24},				  /* where the attrs are */
		{40, 8, 8, 40},					  /* where the records are */
		{48, 8, UINT64_MAX, 40},			  /* and their size */
		{DATA_OFFSET - 16, 8, 1 << 30, DATA_OFFSET - 16}, /* where the ids are */
		{DATA_OFFSET + 6, 2, 16, DATA_OFFSET},		  /* a comm with no name */
		{last, 4, 0xdeadbeef, last},			  /* a record's type */
		{last + 6, 2, 0, last},				  /* its size */
		{last + 6, 2, SAMPLE_SIZE + 8, last},
		{last + SAMPLE_SIZE - 8, 8, 1, last}, /* the depth of its stack */
		{last + SAMPLE_SIZE - 8, 8, UINT64_MAX / 24 + 1, last},
	};
	for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
		AUTO_FREE char *expected = xasprintf("damaged at offset %zu:", cases[i].reported);
		read_patched(&scene, cases[i].offset, cases[i].size, cases[i].value);
		assert_refused(&scene.reading, expected);
	}

	fill(&scene, (struct fixture_form){.compressed_type = RECORD_COMPRESSED});
	read_patched(&scene, DATA_OFFSET + 8, 4, 0);
	assert_refused(&scene.reading, "damaged at offset 240: zstd");
}

static void no_changed_byte_goes_beyond_an_error(void **state)
{
	(void)state;
	SCENE(scene);
	for (int piped = 0; piped < 2; piped++) {
		fill(&scene,
		     (struct fixture_form){.container = piped ? FIXTURE_PIPE : FIXTURE_FILE});
		for (size_t offset = 0; offset < scene.bytes.size; offset++) {
			read_patched(&scene, offset, 1, hash_mix(1, offset));
			assert_in_range(scene.reading.samples.count, 0, SAMPLES + 1);
		}
	}
}

static void a_damaged_build_id_table_costs_no_sample(void **state)
{
	(void)state;
	SCENE(scene);
	fill(&scene, (struct fixture_form){0});
	size_t table = data_end(&scene) + 2 * sizeof(struct perf_section);
	static const uint16_t sizes[] = {0, 7, 20, 1000};
	for (size_t i = 0; i < ARRAY_COUNT(sizes); i++) {
		read_patched(&scene, table + 6, 2, sizes[i]);
		assert_one_warning(&scene.reading, "table of build ids is damaged");
		assert_string_equal(reading_place(&scene.reading, SAMPLES - 1), "a+0x5");
	}
}

static void a_sample_of_an_unlisted_event_is_counted_out(void **state)
{
	(void)state;
	SCENE(scene);
	fixture_event(&scene.fixture, fixture_attr(), "instructions");
	fill(&scene, (struct fixture_form){.container = FIXTURE_PIPE});
	read_patched(&scene, scene.bytes.size - SAMPLE_SIZE + 8, 8, 12345);
	assert_one_warning(&scene.reading, "1 samples are of no event");
	assert_int_equal(scene.reading.samples.count, SAMPLES - 1);

	scene.fixture.events.items[1].attr.sample_type ^= PERF_SAMPLE_IDENTIFIER;
	read_fixture(&scene.reading, &scene.fixture, (struct fixture_form){0}, NULL);
	assert_refused(&scene.reading, "samples do not say whose they are");
}

static void a_name_may_be_as_long_as_the_limit(void **state)
{
	(void)state;
	SCENE(scene);
	AUTO_FREE char *name = xasprintf("%*s", LIMIT_NAME_LENGTH + 1, "");
	fixture_mmap(&scene.fixture, at(1, 1), 0x1000, 0x2000, 0, name + 1);
	read_cleanly(&scene, FIXTURE_FILE);
	fixture_mmap(&scene.fixture, at(1, 1), 0x1000, 0x2000, 0, name);
	read_fixture(&scene.reading, &scene.fixture, (struct fixture_form){0}, NULL);
	assert_refused(&scene.reading, "limit of 4096 bytes in a name");
}

static void too_many_events_are_refused(void **state)
{
	(void)state;
	BARE_SCENE(scene);
	while (scene.fixture.events.count <= LIMIT_EVENTS)
		fixture_event(&scene.fixture, fixture_attr(), NULL);
	for (int piped = 0; piped < 2; piped++) {
		struct fixture_form form = {.container = piped ? FIXTURE_PIPE : FIXTURE_FILE};
		read_fixture(&scene.reading, &scene.fixture, form, NULL);
		assert_refused(&scene.reading, "limit of 16384 events");
	}
}

static void a_record_that_inflates_without_end_is_refused(void **state)
{
	(void)state;
	SCENE(scene);
	/* A megabyte of records of an unknown type, as one frame that can be repeated. */
	static char filler[1 << 15];
	memcpy(filler, &(struct perf_event_header){.type = 999, .size = sizeof filler}, 8);
	char frame[256];
	CLEANUP(buffer_free) struct buffer plain = {0};
	for (int i = 0; i < 32; i++)
		buffer_add(&plain, filler, sizeof filler);
	size_t size = ZSTD_compress(frame, sizeof frame, plain.data, plain.size, 1);
	require(!ZSTD_isError(size));

	size_t start = perf_record_begin(&scene.fixture.records, RECORD_COMPRESSED, 0);
	for (size_t total = 0; total <= LIMIT_INFLATED_SIZE; total += plain.size)
		buffer_add(&scene.fixture.records, frame, size);
	perf_record_end(&scene.fixture.records, start);
	read_fixture(&scene.reading, &scene.fixture, (struct fixture_form){0}, NULL);
	assert_refused(&scene.reading, "bytes inflated from one record");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_foreign_file_is_named_for_what_it_is),
		cmocka_unit_test(a_cut_file_keeps_its_whole_records),
		cmocka_unit_test(a_cut_stream_says_what_its_last_record_lacks),
		cmocka_unit_test(no_cut_of_any_container_invents_a_sample),
		cmocka_unit_test(a_directory_must_be_whole),
		cmocka_unit_test(text_after_a_stream_is_left_out),
		cmocka_unit_test(damage_is_reported_with_its_offset),
		cmocka_unit_test(no_changed_byte_goes_beyond_an_error),
		cmocka_unit_test(a_damaged_build_id_table_costs_no_sample),
		cmocka_unit_test(a_sample_of_an_unlisted_event_is_counted_out),
		cmocka_unit_test(a_name_may_be_as_long_as_the_limit),
		cmocka_unit_test(too_many_events_are_refused),
		cmocka_unit_test(a_record_that_inflates_without_end_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
