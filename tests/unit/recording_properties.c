/* Seeded histories of processes give a plain model's answers, in whatever form they are written. */
#include "base/hash.h"
#include "tests/unit/recording_test.h"

enum { PROCESSES = 6, PAGES = 96, PAGE_SIZE = 4096, FILES = 5, DEPTH = 32 };

/* What is mapped at a page. File 0 is none. */
struct page {
	unsigned file;
	uint64_t offset;
};

struct expectation {
	struct page page;
	uint64_t branch_hash;
};

struct model {
	struct scene scene;
	uint64_t random, time;
	struct page pages[PROCESSES][PAGES];
	VEC(struct expectation) expected;
};

static void model_free(struct model *model)
{
	scene_free(&model->scene);
	vec_free(&model->expected);
}

static unsigned below(struct model *model, unsigned limit)
{
	model->random = hash_mix(model->random, 1);
	return (unsigned)(model->random % limit);
}

static void map_pages(struct model *model, int32_t pid)
{
	unsigned first = below(model, PAGES), count = 1 + below(model, MIN(PAGES - first, 12));
	unsigned file = 1 + below(model, FILES);
	/* Half of them are in line with their neighbours, and so are merged. */
	uint64_t offset = (below(model, 2) ? first : below(model, 100)) * (uint64_t)PAGE_SIZE;
	fixture_mmap(&model->scene.fixture, at(pid, model->time), (uint64_t)first * PAGE_SIZE,
		     (uint64_t)(first + count) * PAGE_SIZE, offset,
		     (char[]){'/', (char)('0' + file), '\0'});
	for (unsigned i = 0; i < count; i++)
		model->pages[pid][first + i] =
			(struct page){file, offset + (uint64_t)i * PAGE_SIZE};
}

static void take_sample(struct model *model, int32_t pid)
{
	unsigned page = below(model, PAGES);
	struct branch_entry branches[DEPTH];
	struct fixture_sample sample = {
		.origin = at(pid, model->time),
		.ip = (uint64_t)page * PAGE_SIZE,
		.period = ++model->scene.samples,
		.branches = branches,
		.branch_count = below(model, DEPTH + 1),
	};
	for (size_t i = 0; i < sample.branch_count; i++)
		branches[i] = (struct branch_entry){sample.period, i, page};
	fixture_sample(&model->scene.fixture, &sample);
	uint64_t hash = hash_bytes(branches, sample.branch_count * sizeof *branches);
	vec_push(&model->expected, (struct expectation){model->pages[pid][page], hash});
}

/* Of every 1000 steps, `forks` are a fork or an exec, 300 a mapping and the rest a sample. */
static void generate(struct model *model, size_t steps, unsigned round_length, unsigned forks)
{
	struct fixture *fixture = &model->scene.fixture;
	fixture_event(fixture, fixture_attr(), "cycles");
	for (model->time = 1; model->time <= steps; model->time++) {
		int32_t pid = (int32_t)below(model, PROCESSES);
		int32_t parent = (int32_t)below(model, PROCESSES);
		unsigned dice = below(model, 1000);
		if (dice < forks && pid == parent) {
			fixture_comm(fixture, at(pid, model->time), "program", true);
			memset(model->pages[pid], 0, sizeof model->pages[pid]);
		} else if (dice < forks) {
			fixture_fork(fixture, at(pid, model->time), parent);
			memcpy(model->pages[pid], model->pages[parent], sizeof model->pages[pid]);
		} else if (dice < forks + 300) {
			map_pages(model, pid);
		} else {
			take_sample(model, pid);
		}
		if (!below(model, round_length))
			fixture_round(fixture);
	}
}

/* Returns the fingerprint. */
static uint64_t assert_as_modelled(struct model *model)
{
	const struct reading *reading = &model->scene.reading;
	assert_ok(reading->error);
	require(reading->samples.count == model->expected.count);
	for (size_t i = 0; i < model->expected.count; i++) {
		const struct seen_sample *seen = &reading->samples.items[i];
		const struct mapping *mapping = &seen->mapping;
		struct expectation expected = model->expected.items[i];
		assert_int_equal(seen->branch_hash, expected.branch_hash);
		assert_int_equal(mapping->file ? mapping->file->name[0] - '0' : 0,
				 expected.page.file);
		if (mapping->file)
			assert_int_equal(seen->ip - mapping->start + mapping->offset,
					 expected.page.offset);
	}
	return reading->info->fingerprint;
}

static uint64_t check_form(struct model *model, struct fixture_form form, bool through_pipe)
{
	struct scene *scene = &model->scene;
	if (through_pipe) {
		scene->bytes.size = 0;
		fixture_encode(&scene->fixture, form, &scene->bytes);
		read_through_pipe(&scene->reading, scene->bytes.data, scene->bytes.size, NULL);
	} else {
		read_fixture(&scene->reading, &scene->fixture, form, NULL);
	}
	return assert_as_modelled(model);
}

static void order_compression_and_container_change_nothing(void **state)
{
	(void)state;
	static const uint32_t compressions[] = {0, RECORD_COMPRESSED, RECORD_COMPRESSED2};
	for (uint64_t seed = 1; seed <= 12; seed++) {
		CLEANUP(model_free) struct model model = {.random = seed};
		generate(&model, 600, 50, 20);
		uint64_t fingerprint = check_form(&model, (struct fixture_form){0}, false);
		for (unsigned container = 0; container <= FIXTURE_DIRECTORY; container++) {
			for (size_t i = 0; i < ARRAY_COUNT(compressions); i++) {
				struct fixture_form form = {container, compressions[i], seed,
							    below(&model, 3) == 0};
				bool piped = container != FIXTURE_DIRECTORY && below(&model, 2);
				assert_int_equal(check_form(&model, form, piped), fingerprint);
			}
		}
	}
}

/* Some 20 MiB: forty batches, and more than the reader will hold while it waits for a round. */
static void nor_do_they_across_many_batches(void **state)
{
	(void)state;
	static const struct {
		struct fixture_form form;
		bool through_pipe;
	} cases[] = {
		{{FIXTURE_FILE, 0, 1, false}, false},
		{{FIXTURE_FILE, 0, 2, true}, false},
		{{FIXTURE_PIPE, RECORD_COMPRESSED2, 3, false}, true},
		{{FIXTURE_DIRECTORY, RECORD_COMPRESSED, 0, true}, false},
	};
	CLEANUP(model_free) struct model model = {.random = 99};
	generate(&model, 60000, 2000, 1);
	for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
		check_form(&model, cases[i].form, cases[i].through_pipe);
		assert_in_range(model.scene.reading.read_before_first_batch, 1, 13 << 20);
	}
}

static void batches_are_numbered_in_the_order_of_the_file(void **state)
{
	(void)state;
	CLEANUP(model_free) struct model model = {.random = 5};
	generate(&model, 60000, 2000, 1);
	check_form(&model, (struct fixture_form){0}, false);
	size_t batch = 0;
	vec_for_each(seen, &model.scene.reading.samples) {
		assert_in_range(seen->batch, batch, batch + (seen->period > 1));
		batch = seen->batch;
	}
	assert_true(batch > 10);
}

static void a_file_can_be_read_again_and_a_stream_cannot(void **state)
{
	(void)state;
	CLEANUP(model_free) struct model model = {.random = 7};
	generate(&model, 600, 50, 20);
	uint64_t fingerprint = check_form(&model, (struct fixture_form){0}, true);
	assert_true(model.scene.reading.info->rereadable);
	read_again(&model.scene.reading);
	assert_int_equal(assert_as_modelled(&model), fingerprint);

	check_form(&model, (struct fixture_form){.container = FIXTURE_PIPE}, true);
	assert_false(model.scene.reading.info->rereadable);
	read_again(&model.scene.reading);
	assert_refused(&model.scene.reading, "cannot be read twice");
}

/* Each child goes on from the parent's last version, which no sample has asked for. */
static void many_children_of_a_large_process_are_told_apart(void **state)
{
	(void)state;
	enum { MAPPINGS = 10000, CHILDREN = 2000 };
	SCENE(scene);
	for (uint64_t i = 0; i < MAPPINGS; i++)
		fixture_mmap(&scene.fixture, at(1, 1), i * PAGE_SIZE, (i + 1) * PAGE_SIZE, 0, "/a");
	for (int32_t pid = 2; pid < 2 + CHILDREN; pid++) {
		uint64_t own = (uint64_t)pid * PAGE_SIZE;
		fixture_fork(&scene.fixture, at(pid, 2), 1);
		fixture_mmap(&scene.fixture, at(pid, 3), own, own + PAGE_SIZE, 0, "/b");
		add_sample(&scene, at(pid, 4), own);
		add_sample(&scene, at(pid, 4), own - 1);
	}
	read_cleanly(&scene, FIXTURE_FILE);
	for (size_t i = 0; i < 2 * CHILDREN; i++)
		assert_string_equal(reading_place(&scene.reading, i), i % 2 ? "a+0xfff" : "b+0x0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(order_compression_and_container_change_nothing),
		cmocka_unit_test(nor_do_they_across_many_batches),
		cmocka_unit_test(batches_are_numbered_in_the_order_of_the_file),
		cmocka_unit_test(a_file_can_be_read_again_and_a_stream_cannot),
		cmocka_unit_test(many_children_of_a_large_process_are_told_apart),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
