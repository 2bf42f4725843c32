/*
 * An environment lives for one snapshot or one change, with a map just large enough. So it is never
 * resized, which LMDB cannot undo when it fails.
 */
#include "store/lmdb/database.h"

#include <errno.h>
#include <fcntl.h>
#include <lmdb.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "store/lmdb/directory.h"
#include "store/lmdb/guard.h"
#include "store/lmdb/pages.h"

/* Beside LMDB's own codes. */
enum { FAULT = MDB_KEYEXIST - 1 };

enum { MAP_STEP = 1 << 20 };

/* From here on LMDB writes another format: 0.9.90 is what 1.0 was called before its release. */
#define FIRST_UNKNOWN_LMDB MDB_VERINT(0, 9, 90)
#if MDB_VERSION_FULL >= FIRST_UNKNOWN_LMDB
#error "hsdb needs LMDB 0.9, whose files 1.0 can neither read nor write"
#endif

/* The part of the map that a snapshot has read since its pages were last let go. */
struct read_span {
	uintptr_t low, high;
	size_t bytes;
};

struct database {
	struct directory directory;
	MDB_env *env;
	MDB_txn *txn;
	MDB_cursor *cursor;
	MDB_dbi dbi;
	bool writing;  /* `txn` is a change */
	bool lockless; /* `txn` is a snapshot that LOCK_COMMIT protects, not lock.mdb */
	bool map_full;
	struct read_span read;
	struct buffer damage;
};

/* The arguments and the result of a guarded call. */
struct call {
	struct database *database;
	int status;
	const char *path;
	unsigned flags;
	int fd;
	const struct key *key;
	struct key *found;
	struct buffer *into;
	const struct buffer *record;
};

static int guarded(void (*work)(void *), struct call call)
{
	return guard_call(work, &call) ? call.status : FAULT;
}

struct error *database_damaged(struct database *database, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	database->damage.size = 0;
	buffer_vprintf(&database->damage, format, arguments);
	va_end(arguments);
	return error_new("%s: the database is damaged (%s); hsdb verify names the runs affected, "
			 "and hsdb merge copies the sound ones to a new database",
			 database->directory.path, buffer_text(&database->damage));
}

char *database_take_damage(struct database *database)
{
	return database->damage.size ? buffer_steal(&database->damage) : NULL;
}

static struct error *explain(struct database *database, int status)
{
	const char *path = database->directory.path;
	switch (status) {
	case 0:
		return NULL;
	case MDB_MAP_FULL:
		database->map_full = true;
		/* fall through */
	case ENOMEM:
		return error_new("%s: not enough memory or address space for the database; "
				 "raise ulimit -v",
				 path);
	case MDB_TXN_FULL:
		return error_new("%s: too much for one transaction; add fewer runs at a time",
				 path);
	case FAULT:
		return database_damaged(database, "a page is malformed, or cannot be read");
	default:
		if (status < 0 || status == EINVAL)
			return database_damaged(database, "%s", mdb_strerror(status));
		return directory_write_error(&database->directory, status);
	}
}

static void on_assertion(MDB_env *env, const char *message)
{
	(void)env;
	(void)message;
	guard_escape();
}

static void do_open(void *context)
{
	struct call *call = context;
	call->status = mdb_env_open(call->database->env, call->path, call->flags, 0666);
}

static void do_begin(void *context)
{
	struct call *call = context;
	struct database *database = call->database;
	call->status = mdb_txn_begin(database->env, NULL, call->flags, &database->txn);
	if (!call->status)
		call->status = mdb_dbi_open(database->txn, NULL, 0, &database->dbi);
	if (!call->status)
		call->status = mdb_cursor_open(database->txn, database->dbi, &database->cursor);
}

static void do_commit(void *context)
{
	struct call *call = context;
	mdb_cursor_close(STEAL(call->database->cursor));
	call->status = mdb_txn_commit(STEAL(call->database->txn));
}

static void do_abort(void *context)
{
	struct database *database = ((struct call *)context)->database;
	mdb_cursor_close(STEAL(database->cursor));
	mdb_txn_abort(STEAL(database->txn));
}

static void close_environment(struct database *database)
{
	guarded(do_abort, (struct call){.database = database});
	mdb_env_close(STEAL(database->env));
	if (database->lockless)
		directory_unlock(&database->directory, LOCK_COMMIT);
	database->lockless = database->writing = false;
	database->read = (struct read_span){0};
}

static int open_environment(struct database *database, const char *path, unsigned flags,
			    size_t headroom)
{
	struct stat status;
	size_t size = (stat(path, &status) == 0 ? (size_t)status.st_size : 0) + headroom;
	int result = mdb_env_create(&database->env);
	if (result)
		return result;
	mdb_env_set_assert(database->env, on_assertion);
	mdb_env_set_mapsize(database->env, (size / MAP_STEP + 2) * MAP_STEP);
	if (flags & MDB_NOLOCK)
		return guarded(do_open, (struct call){database, .path = path,
						      .flags = flags | MDB_NOSUBDIR});
	/* If an opener dies while it sets lock.mdb up, one that waited for it would trust that. */
	directory_enter(&database->directory);
	result = directory_prepare_lock_file(&database->directory, !(flags & MDB_RDONLY));
	if (!result)
		result = guarded(do_open, (struct call){database, .path = database->directory.path,
							.flags = flags | MDB_NOTLS});
	directory_leave(&database->directory);
	return result;
}

static int try_snapshot(struct database *database, unsigned flags)
{
	for (;;) {
		int status = open_environment(database, database->directory.data_path,
					      MDB_RDONLY | flags, 0);
		if (!status)
			status = guarded(do_begin, (struct call){database, .flags = MDB_RDONLY});
		if (status)
			close_environment(database);
		if (status != MDB_MAP_RESIZED || flags & MDB_NOLOCK)
			return status;
	}
}

static struct error *check_meta_pages(struct database *database, struct pages_summary *ret)
{
	const char *flaw = pages_summarize(database->directory.data_fd, ret);
	return flaw ? database_damaged(database, "%s", flaw) : NULL;
}

static struct error *need_snapshot(struct database *database)
{
	if (database->txn)
		return NULL;
	struct pages_summary summary;
	TRY(check_meta_pages(database, &summary));
	if (try_snapshot(database, 0) == 0)
		return NULL;
	/* lock.mdb is missing, full or not ours to write, so hold commits off instead. */
	TRY(directory_lock(&database->directory, LOCK_COMMIT, LOCK_SHARED));
	int status = try_snapshot(database, MDB_NOLOCK);
	database->lockless = true;
	if (status)
		close_environment(database);
	return explain(database, status);
}

static struct error *check_library(const char *dir)
{
	int major, minor, patch;
	mdb_version(&major, &minor, &patch);
	if (MDB_VERINT(major, minor, patch) < FIRST_UNKNOWN_LMDB)
		return NULL;
	return error_new("%s: the LMDB library is version %d.%d.%d, which has another file format; "
			 "run hsdb with LMDB 0.9",
			 dir, major, minor, patch);
}

static struct error *check_format(const struct directory *directory)
{
	const char *writer = pages_other_format(directory->data_fd);
	if (!writer)
		return NULL;
	return error_new("%s: it was written by %s, in another file format; convert it with that "
			 "LMDB's `mdb_dump` and LMDB 0.9's `mdb_load`",
			 directory->data_path, writer);
}

struct error *database_open(const char *dir, enum database_use use, struct warnings *warnings,
			    struct database **ret)
{
	if (!*dir)
		return error_new("--db: the path is empty; name a directory");
	TRY(check_library(dir));
	guard_install();
	struct database *database = xcalloc(1, sizeof *database);
	directory_init(&database->directory, dir);
	struct error *error = directory_attach(&database->directory,
					       use == DATABASE_READ ? LOCK_READERS : LOCK_WRITERS,
					       use == DATABASE_COMPACT ? LOCK_ALONE : LOCK_SHARED);
	if (!error)
		error = check_format(&database->directory);
	if (error) {
		database_close(database);
		return error;
	}
	if (warnings && use != DATABASE_READ && directory_is_remote(&database->directory))
		warnings_add(warnings,
			     "%s: LMDB is not safe on a network file system; "
			     "keep the database on a local disk, and use hsdb merge",
			     dir);
	*ret = database;
	return NULL;
}

void database_close(struct database *database)
{
	if (!database)
		return;
	close_environment(database);
	directory_free(&database->directory);
	buffer_free(&database->damage);
	free(database);
}

int database_fd(const struct database *database)
{
	return database->directory.data_fd;
}

static MDB_val key_value(const struct key *key)
{
	return (MDB_val){key->size, (void *)key->bytes};
}

/*
 * Mapped pages count as the process's memory, and each fault maps its neighbours too. So a pass
 * over many runs would seem to hold the whole database. They stay in the page cache.
 */
static void let_pages_go(struct read_span *read, const MDB_val *value)
{
	enum { MAPPED_BY_A_FAULT = 64 << 10, MOST_MAPPED = 16 << 20 };
	uintptr_t page = (uintptr_t)value->mv_data & -(uintptr_t)getpagesize();
	read->low = read->bytes ? MIN(read->low, page) : page;
	read->high = MAX(read->high, page);
	read->bytes += value->mv_size + MAPPED_BY_A_FAULT;
	if (read->bytes < MOST_MAPPED)
		return;
	char *low = (char *)value->mv_data - ((uintptr_t)value->mv_data - read->low);
	(void)madvise(low, read->high - read->low, MADV_DONTNEED);
	*read = (struct read_span){0};
}

static void do_seek(void *context)
{
	struct call *call = context;
	struct database *database = call->database;
	MDB_val key = key_value(call->key), value;
	/* From the root, or what a damaged tree gives would depend on what was sought before. */
	if (!database->writing)
		call->status = mdb_cursor_renew(database->txn, database->cursor);
	if (!call->status)
		call->status = mdb_cursor_get(database->cursor, &key, &value, MDB_SET_RANGE);
	if (call->status)
		return;
	call->found->size = (uint8_t)MIN(key.mv_size, KEY_MAX_SIZE - 1);
	memcpy(call->found->bytes, key.mv_data, call->found->size);
	/* Two sizes that agree are not damaged, so the copy stays inside the value. */
	if (!call->into || value.mv_size < RECORD_PREFIX_SIZE ||
	    record_claimed_size(value.mv_data) != value.mv_size)
		return;
	buffer_add(call->into, value.mv_data, value.mv_size);
	if (!database->writing)
		let_pages_go(&database->read, &value);
}

struct error *database_seek(struct database *database, const struct key *from, struct key *found,
			    struct buffer *record)
{
	found->size = 0;
	if (record)
		record->size = 0;
	if (!database->txn && database_fd(database) < 0)
		return NULL;
	TRY(need_snapshot(database));
	int status = guarded(do_seek,
			     (struct call){database, .key = from, .found = found, .into = record});
	if (status == MDB_NOTFOUND)
		return NULL;
	/* So a scan ends, even on a key that was cut to fit. */
	if (!status && key_compare(found, from) < 0)
		status = MDB_CORRUPTED;
	/* LMDB fails every later read in the transaction, even of sound pages. */
	if (status && !database->writing)
		close_environment(database);
	return explain(database, status);
}

uint64_t database_last_commit(const struct database *database)
{
	return database->txn ? mdb_txn_id(database->txn) - database->writing : 0;
}

uint64_t database_next_commit(const struct database *database)
{
	return database_last_commit(database) + 1;
}

struct error *database_check(struct database *database, const struct key *keys, size_t key_count)
{
	if (database_fd(database) < 0)
		return NULL;
	TRY(need_snapshot(database));
	const char *flaw = pages_check(database_fd(database), keys, key_count);
	return flaw ? database_damaged(database, "%s", flaw) : NULL;
}

static void do_put(void *context)
{
	struct call *call = context;
	MDB_val key = key_value(call->key), value = {call->record->size, call->record->data};
	call->status = mdb_cursor_put(call->database->cursor, &key, &value, 0);
}

struct error *database_put(struct database *database, const struct key *key,
			   const struct buffer *record)
{
	return explain(database,
		       guarded(do_put, (struct call){database, .key = key, .record = record}));
}

static void do_delete(void *context)
{
	struct call *call = context;
	MDB_val key = key_value(call->key);
	call->status = mdb_del(call->database->txn, call->database->dbi, &key, NULL);
	if (call->status == MDB_NOTFOUND)
		call->status = 0;
}

struct error *database_delete(struct database *database, const struct key *key)
{
	return explain(database, guarded(do_delete, (struct call){database, .key = key}));
}

static struct error *try_step(struct database *database, change_step *step, void *context)
{
	database->writing = true;
	TRY(explain(database, guarded(do_begin, (struct call){.database = database})));
	TRY(step(context));
	return explain(database, guarded(do_commit, (struct call){.database = database}));
}

/* Commits one step to the file at `path`, and leaves the environment open if that succeeds. */
static struct error *commit_step(struct database *database, const char *path, change_step *step,
				 const struct change *change)
{
	unsigned flags = path == database->directory.draft_path ? MDB_NOLOCK : 0;
	for (size_t headroom = change->bytes + change->bytes / 2;;
	     headroom = 2 * headroom + MAP_STEP) {
		database->map_full = false;
		struct error *error = NULL;
		if (!database->env)
			error = explain(database,
					open_environment(database, path, flags, headroom));
		/* A reader that was killed would keep free pages from being used again. */
		if (!error && !flags)
			mdb_reader_check(database->env, NULL);
		if (!error)
			error = try_step(database, step, change->context);
		if (error)
			close_environment(database);
		if (!error || !database->map_full)
			return error;
		error_destroy(error);
	}
}

/* Sets `*done` unless another process has made the database in the meantime. */
static struct error *create(struct database *database, const struct change *change, bool *done)
{
	struct directory *directory = &database->directory;
	TRY(directory_claim(directory));
	struct stat status;
	*done = lstat(directory->data_path, &status) != 0;
	struct error *error = NULL;
	if (*done) {
		unlink(directory->draft_path);
		error = commit_step(database, directory->draft_path, change->apply, change);
		if (!error)
			error = commit_step(database, directory->draft_path, change->confirm,
					    change);
		close_environment(database);
		if (!error)
			error = directory_publish(directory);
		if (error)
			directory_discard(directory);
	}
	directory->made = false;
	directory_detach(directory);
	if (error)
		return error;
	TRY(directory_attach(directory, LOCK_WRITERS, LOCK_SHARED));
	return directory->data_fd < 0 ? error_os(ENOENT, directory->data_path, "remove the link")
				      : NULL;
}

/* Gives back the disk space of a commit that failed part of the way. */
static void drop_unfinished_pages(struct database *database, const struct pages_summary *before)
{
	struct pages_summary now;
	int fd = database_fd(database);
	if (!pages_summarize(fd, &now) && now.transaction == before->transaction &&
	    now.file_size > before->file_size && ftruncate(fd, (off_t)before->file_size) != 0)
		errno = 0; /* later commits write over them */
}

static struct error *change_in_place(struct database *database, const struct change *change)
{
	const char *path = database->directory.data_path;
	struct pages_summary before;
	TRY(check_meta_pages(database, &before));
	struct error *error = commit_step(database, path, change->apply, change);
	if (error)
		drop_unfinished_pages(database, &before);
	else
		error_destroy(commit_step(database, path, change->confirm, change));
	close_environment(database);
	return error;
}

struct error *database_change(struct database *database, const struct change *change)
{
	close_environment(database);
	if (database_fd(database) < 0) {
		bool done;
		TRY(create(database, change, &done));
		if (done)
			return NULL;
	}
	TRY(directory_lock(&database->directory, LOCK_COMMIT, LOCK_ALONE));
	struct error *error = change_in_place(database, change);
	directory_unlock(&database->directory, LOCK_COMMIT);
	return error;
}

static void do_copy(void *context)
{
	struct call *call = context;
	call->status = mdb_env_copyfd2(call->database->env, call->fd, MDB_CP_COMPACT);
}

static struct error *write_compact_draft(struct database *database, const struct change *change,
					 size_t *size)
{
	struct directory *directory = &database->directory;
	unlink(directory->draft_path);
	CLEANUP(close_fd)
	int fd = open(directory->draft_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return directory_write_error(directory, errno);
	TRY(need_snapshot(database));
	TRY(explain(database, guarded(do_copy, (struct call){database, .fd = fd})));
	close_environment(database);
	/* This also puts the whole copy on disk. */
	TRY(commit_step(database, directory->draft_path, change->confirm, change));
	close_environment(database);
	struct stat status;
	if (fstat(fd, &status) != 0)
		return directory_write_error(directory, errno);
	*size = (size_t)status.st_size;
	return NULL;
}

static struct error *swap_files(struct directory *directory)
{
	TRY(directory_lock(directory, LOCK_READERS, LOCK_ALONE));
	directory_enter(directory);
	struct error *error = directory_publish(directory);
	directory_leave(directory);
	return error;
}

struct error *database_compact(struct database *database, change_step *confirm, void *context,
			       uint64_t *before, uint64_t *after)
{
	struct pages_summary summary;
	TRY(check_meta_pages(database, &summary));
	TRY(database_check(database, NULL, 0));
	size_t size = 0;
	struct change change = {.confirm = confirm, .context = context};
	struct error *error = write_compact_draft(database, &change, &size);
	*before = summary.file_size;
	*after = MIN(size, summary.file_size);
	if (!error && *after < *before)
		error = swap_files(&database->directory);
	/* Once it is published, the draft's name is another compaction's to use. */
	if (error || *after == *before)
		directory_discard(&database->directory);
	return error;
}
