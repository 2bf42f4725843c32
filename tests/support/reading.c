/* Reads a whole recording for a test, and keeps what its samples resolved to. */
#include "tests/support/reading.h"

#include <dirent.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

static void must(bool condition)
{
	if (!condition)
		abort();
}

void reading_free(struct reading *reading)
{
	vec_free(&reading->samples);
	error_destroy(reading->error);
	recording_close(reading->recording);
	warnings_free(&reading->warnings);
	arena_free(&reading->arena);
	*reading = (struct reading){0};
}

static struct seen_sample see(const struct sample *sample, size_t batch)
{
	const struct mapping *mapping = space_find(sample->space, sample->ip);
	return (struct seen_sample){
		.batch = batch,
		.ip = sample->ip,
		.period = sample->period,
		.event = sample->event,
		.space_id = space_id(sample->space),
		.mapping = mapping ? *mapping : (struct mapping){0},
		.branch_count = sample->branch_count,
		.branch_hash = hash_bytes(sample->branches,
					  sample->branch_count * sizeof *sample->branches),
	};
}

static int compare_seen(const void *left, const void *right)
{
	const struct seen_sample *a = left, *b = right;
	return a->period != b->period ? COMPARE(a->period, b->period) : COMPARE(a->ip, b->ip);
}

/*
 * A batch is looked at only after the next one is read, to show that reading on leaves it alone.
 * The calls are those of three threads, in no regular order.
 */
static void read_samples(struct reading *reading)
{
	struct sample_batch *held = NULL;
	uint64_t random = 0;
	do {
		struct sample_batch *batch = NULL;
		random = hash_mix(random, 1);
		reading->error = recording_next(reading->recording, (unsigned)(random % 3), &batch);
		reading->info = recording_info(reading->recording);
		if (!held)
			reading->read_before_first_batch = reading->info->bytes_read;
		for (size_t i = 0; held && i < held->count; i++)
			vec_push(&reading->samples, see(&held->samples[i], held->number));
		sample_batch_release(held);
		held = batch;
	} while (held);
	vec_sort(&reading->samples, compare_seen);
}

void read_path(struct reading *reading, const char *path, const struct sample_filter *filter)
{
	reading_free(reading);
	reading->error = recording_open(path, filter, &reading->warnings, &reading->recording);
	if (!reading->error)
		read_samples(reading);
}

void read_again(struct reading *reading)
{
	reading->samples.count = 0;
	error_destroy(reading->error);
	reading->error = recording_rewind(reading->recording);
	if (!reading->error)
		read_samples(reading);
}

static void read_descriptor(struct reading *reading, int fd, const struct sample_filter *filter)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	read_path(reading, path, filter);
}

void read_bytes(struct reading *reading, const void *bytes, size_t size,
		const struct sample_filter *filter)
{
	CLEANUP(close_fd) int fd = memfd_create("recording", MFD_CLOEXEC);
	must(fd >= 0 && write_fully(fd, bytes, size));
	read_descriptor(reading, fd, filter);
}

struct feed {
	int fd;
	const void *bytes;
	size_t size;
};

static void *feed_pipe(void *context)
{
	struct feed *feed = context;
	must(write_fully(feed->fd, feed->bytes, feed->size));
	close_fd(&feed->fd);
	return NULL;
}

void read_through_pipe(struct reading *reading, const void *bytes, size_t size,
		       const struct sample_filter *filter)
{
	int ends[2];
	pthread_t feeder;
	must(pipe(ends) == 0);
	struct feed feed = {ends[1], bytes, size};
	must(pthread_create(&feeder, NULL, feed_pipe, &feed) == 0);
	read_descriptor(reading, ends[0], filter);
	for (char unread[4096]; read_fully(ends[0], unread, sizeof unread) > 0;)
		continue;
	pthread_join(feeder, NULL);
	close_fd(&ends[0]);
}

void read_fixture(struct reading *reading, const struct fixture *fixture, struct fixture_form form,
		  const struct sample_filter *filter)
{
	if (form.container == FIXTURE_DIRECTORY) {
		CLEANUP(scratch_remove) char *path = scratch_create();
		must(!fixture_write(fixture, form, path));
		read_path(reading, path, filter);
		return;
	}
	CLEANUP(buffer_free) struct buffer bytes = {0};
	fixture_encode(fixture, form, &bytes);
	read_bytes(reading, bytes.data, bytes.size, filter);
}

const char *reading_complaints(struct reading *reading)
{
	if (reading->error)
		return reading->error->message;
	const char *text = "";
	vec_for_each(message, &reading->warnings.messages)
		text = arena_printf(&reading->arena, "%s%s\n", text, *message);
	return text;
}

const char *reading_place(struct reading *reading, size_t index)
{
	if (index >= reading->samples.count)
		return "no such sample";
	const struct seen_sample *sample = &reading->samples.items[index];
	if (!sample->mapping.file)
		return "unmapped";
	return arena_printf(&reading->arena, "%s+0x%" PRIx64, sample->mapping.file->name,
			    sample->ip - sample->mapping.start + sample->mapping.offset);
}

char *scratch_create(void)
{
	const char *parent = getenv("TMPDIR");
	char *path = xasprintf("%s/hsdb-test-XXXXXX", parent && *parent ? parent : "/tmp");
	must(mkdtemp(path) != NULL);
	return path;
}

void scratch_remove(char **path)
{
	DIR *directory = opendir(*path);
	if (directory) {
		for (const struct dirent *entry; (entry = readdir(directory));)
			unlinkat(dirfd(directory), entry->d_name, 0);
		closedir(directory);
	}
	rmdir(*path);
	free(STEAL(*path));
}
