/* Scratch databases for tests. */
#include "tests/support/store_fixture.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "tests/unit/unit.h"

int store_test_setup(void **state)
{
	const char *parent = getenv("TMPDIR");
	char *dir = xasprintf("%s/hsdb-store-XXXXXX", parent && *parent == '/' ? parent : "/tmp");
	*state = dir;
	return mkdtemp(dir) ? chdir(dir) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

void remove_database(const char *dir)
{
	nftw(dir, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

int store_test_teardown(void **state)
{
	int status = chdir("/");
	remove_database(*state);
	free(*state);
	return status;
}

void write_database(const char *dir, const void *bytes, size_t size)
{
	remove_database(dir);
	require(mkdir(dir, 0777) == 0);
	AUTO_FREE char *data_path = xasprintf("%s/data.mdb", dir);
	AUTO_FREE char *lock_path = xasprintf("%s/lock.mdb", dir);
	CLEANUP(close_fd) int data = open(data_path, O_WRONLY | O_CREAT, 0666);
	CLEANUP(close_fd) int lock = open(lock_path, O_WRONLY | O_CREAT, 0666);
	require(data >= 0 && lock >= 0 && write_fully(data, bytes, size));
}

void read_database(const char *dir, struct buffer *bytes)
{
	AUTO_FREE char *path = xasprintf("%s/data.mdb", dir);
	bytes->size = 0;
	require(file_read(path, SIZE_MAX / 2, bytes));
}

struct error *put_run(const char *dir, const char *tag, enum put_mode mode, const struct run *run)
{
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(dir, STORE_CREATE, NULL, &store));
	return store_put(store, &(struct put_request){tag, mode, .parts = &run, .part_count = 1});
}

struct error *put_seeded(const char *dir, const char *tag, enum put_mode mode,
			 struct run_recipe recipe)
{
	CLEANUP(run_destroyp) struct run *run = seeded_run(recipe);
	return put_run(dir, tag, mode, run);
}

struct error *load_run(const char *dir, const char *tag, struct run **ret)
{
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(dir, STORE_READ, NULL, &store));
	return store_load(store, tag, ret);
}

struct error *remove_run(const char *dir, const char *tag)
{
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(dir, STORE_WRITE, NULL, &store));
	return store_remove(store, &tag, 1);
}

uint64_t run_digest(const struct run *run)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	describe_modules(run, &text);
	for (size_t i = 0; i < run->profile_count; i++)
		describe_profile(run, i, &text);
	return hash_bytes(text.data, text.size);
}

uint64_t seeded_digest(struct run_recipe recipe)
{
	CLEANUP(run_destroyp) struct run *run = seeded_run(recipe);
	return run_digest(run);
}

void assert_error(struct error *error, const char *part)
{
	if (!error || !strstr(error->message, part))
		fail_msg("expected an error with '%s', not: %s", part,
			 error ? error->message : "success");
	error_destroy(error);
}
