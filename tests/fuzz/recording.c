/* Fuzzes the perf.data reader, from a file and from a pipe, and checks what it promises. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "ingest/perf/perf_format.h"
#include "ingest/perf/recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum { PIPE_CAPACITY = 64 * 1024 };

static const struct sample_filter filters[] = {
	{0},
	{.comms = "sleep,swapper,perf,:7"},
	{.time = "10%/2,50%-100%"},
	{.pids = "0,100", .cpus = "0-1", .time = "1.5,"},
};

static void check(bool condition)
{
	if (!condition)
		abort();
}

static void check_address(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);
	if (!mapping)
		return;
	check(mapping->start <= address && address < mapping->end);
	check(strlen(mapping->file->path) <= LIMIT_NAME_LENGTH && mapping->file->name);
	check(mapping->file->build_id.size <= BUILD_ID_MAX);
}

static void check_sample(const struct recording_info *info, const struct sample *sample)
{
	check(sample->event == info->events[sample->event->index] && *sample->event->name);
	check(sample->branch_count <= STACK_MAX_DEPTH && space_id(sample->space));
	check_address(sample->space, sample->ip);
	for (uint32_t i = 0; i < sample->branch_count; i++)
		check_address(sample->space, sample->branches[i].from);
	check(!sample->callers == (sample->event->callers == CALLERS_NONE));
	if (!sample->callers)
		return;
	/* The sanitizer objects if any of these bytes is outside the record. */
	hash_bytes(sample->callers->chain, sample->callers->chain_length * sizeof(uint64_t));
	const struct user_state *user = sample->callers->user;
	if (!user)
		return;
	hash_bytes(user->registers,
		   (size_t)__builtin_popcountll(user->register_mask) * sizeof(uint64_t));
	hash_bytes(user->stack, user->stack_size);
}

/* A digest of the samples, or 0 if the recording is refused. */
static uint64_t read_all(int fd, const struct sample_filter *filter)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
	CLEANUP(warnings_free) struct warnings warnings = {0};
	CLEANUP(recording_closep) struct recording *rec = NULL;
	CLEANUP(error_destroyp) struct error *error = recording_open(path, filter, &warnings, &rec);
	uint64_t count = 0;
	for (struct sample_batch *batch;
	     !error && !(error = recording_next(rec, 0, &batch)) && batch;
	     sample_batch_release(batch)) {
		check(batch->count != 0);
		for (size_t i = 0; i < batch->count; i++)
			check_sample(recording_info(rec), &batch->samples[i]);
		count += batch->count;
	}
	if (error)
		return 0;
	const struct recording_info *info = recording_info(rec);
	check(count == info->samples - info->filtered_out);
	return hash_mix(info->fingerprint, count) | 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	CLEANUP(close_fd) int file = memfd_create("recording", MFD_CLOEXEC);
	check(file >= 0 && write_fully(file, bytes, size));
	/* The choice rests on the size, so that any real recording is a seed as it stands. */
	size_t choice = size / 8 % (2 * ARRAY_COUNT(filters));
	const struct sample_filter *filter = &filters[choice < ARRAY_COUNT(filters) ? choice : 0];
	uint64_t digest = read_all(file, filter);

	int ends[2];
	if (size > PIPE_CAPACITY || choice != ARRAY_COUNT(filters) || pipe2(ends, O_NONBLOCK) != 0)
		return 0;
	bool written = write_fully(ends[1], bytes, size);
	close_fd(&ends[1]);
	uint64_t piped = written ? read_all(ends[0], filter) : 0;
	close_fd(&ends[0]);
	check(!digest || !piped || digest == piped);
	return 0;
}
