/*
 * Measures the store's size and speed as a database grows. It ingests the recordings once, and
 * stores them in turn, each time with other counts so that no table is shared between runs.
 *
 * usage: store_scale NEW-DIRECTORY RUNS RECORDING...
 */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/text.h"
#include "ingest/ingest.h"
#include "store/store.h"

enum { REPEATS = 15 };

struct bench {
	const char *dir;
	struct run_headers recordings;
	size_t stored;
};

/* In milliseconds. */
struct cost {
	double cpu, wall;
};

static double read_clock(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static struct cost cost_since(struct cost start)
{
	return (struct cost){read_clock(CLOCK_PROCESS_CPUTIME_ID) - start.cpu,
			     read_clock(CLOCK_MONOTONIC) - start.wall};
}

static uint64_t file_size(const struct bench *bench)
{
	AUTO_FREE char *path = xasprintf("%s/data.mdb", bench->dir);
	struct stat status;
	return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static struct error *put_next(struct bench *bench)
{
	assert(bench->recordings.runs.count);
	const struct run *run =
		bench->recordings.runs.items[bench->stored % bench->recordings.runs.count];
	const struct event_profile *event = run->profiles[0].events;
	if (run->profiles[0].event_count && event->spot_count)
		((struct spot *)event->spots)->events++;
	AUTO_FREE char *tag = xasprintf("r%zu", ++bench->stored);
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(bench->dir, STORE_CREATE, NULL, &store));
	return store_put(store, &(struct put_request){tag, .parts = &run, .part_count = 1});
}

static struct error *load_first(struct bench *bench)
{
	CLEANUP(store_closep) struct store *store = NULL;
	CLEANUP(run_destroyp) struct run *run = NULL;
	TRY(store_open(bench->dir, STORE_READ, NULL, &store));
	return store_load(store, "r1", &run);
}

static struct error *look_up_everywhere(struct bench *bench)
{
	CLEANUP(store_closep) struct store *store = NULL;
	CLEANUP(run_headers_free) struct run_headers headers = {0};
	AUTO_FREE function_total_vec totals = {0};
	TRY(store_open(bench->dir, STORE_READ, NULL, &store));
	TRY(store_headers(store, &headers));
	vec_for_each(run, &headers.runs) {
		struct event_ref ref = {*run, 0, 0};
		struct chain_total total;
		if (!(*run)->profiles[0].event_count)
			continue;
		TRY(store_chain_total(store, ref, UINT64_MAX / 3, &total));
		TRY(store_function_totals(store, ref, &totals));
	}
	return NULL;
}

static struct error *measure(struct bench *bench, const char *what,
			     struct error *(*work)(struct bench *), size_t repeats)
{
	double cpu[REPEATS], wall[REPEATS];
	size_t runs = bench->stored;
	for (size_t i = 0; i < repeats; i++) {
		struct cost start = cost_since((struct cost){0});
		TRY(work(bench));
		struct cost cost = cost_since(start);
		cpu[i] = cost.cpu;
		wall[i] = cost.wall;
	}
	sort_array(cpu, repeats, sizeof *cpu, compare_double);
	sort_array(wall, repeats, sizeof *wall, compare_double);
	printf("%5zu runs: %-34s %6.1f ms of CPU, %6.1f ms in all; then %" PRIu64 " bytes\n", runs,
	       what, cpu[repeats / 2], wall[repeats / 2], file_size(bench));
	return NULL;
}

static struct error *run_bench(struct bench *bench, size_t runs, char **paths)
{
	for (; *paths; paths++) {
		CLEANUP(warnings_free) struct warnings warnings = {0};
		struct run *run;
		TRY(ingest_recording(*paths, &(struct ingest_options){.threads = 1}, &warnings,
				     &run));
		vec_push(&bench->recordings.runs, run);
	}
	vec_for_each(run, &bench->recordings.runs) {
		AUTO_FREE char *what =
			xasprintf("store %s", path_base_name((*run)->profiles->path));
		TRY(measure(bench, what, put_next, 1));
	}
	TRY(measure(bench, "store a run (median)", put_next, REPEATS));
	TRY(measure(bench, "load a run (median)", load_first, REPEATS));
	while (bench->stored < runs)
		TRY(put_next(bench));
	TRY(measure(bench, "look up in all runs (median)", look_up_everywhere, REPEATS));
	TRY(measure(bench, "load a run (median)", load_first, REPEATS));
	return measure(bench, "store a run (median)", put_next, REPEATS);
}

int main(int count, char **words)
{
	uint64_t runs;
	if (count < 4 || !text_to_u64(words[2], &runs) || store_exists(words[1])) {
		fputs("usage: store_scale NEW-DIRECTORY RUNS RECORDING...\n", stderr);
		return 2;
	}
	struct bench bench = {.dir = words[1]};
	CLEANUP(error_destroyp) struct error *error = run_bench(&bench, runs, words + 3);
	run_headers_free(&bench.recordings);
	if (error)
		fprintf(stderr, "store_scale: %s\n", error->message);
	return error ? 2 : 0;
}
