/* Creates, locks and replaces a database's files. */
#include "store/lmdb/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"

enum { LOCK_FILE_SIZE = 8192, STAT_BLOCK_SIZE = 512, NEARLY_FULL_BYTES = 1 << 20 };

void directory_init(struct directory *directory, const char *path)
{
	*directory = (struct directory){
		.path = xstrdup(path),
		.data_path = xasprintf("%s/data.mdb", path),
		.lock_path = xasprintf("%s/lock.mdb", path),
		.draft_path = xasprintf("%s/data.mdb.new", path),
		.fd = -1,
		.data_fd = -1,
	};
}

void directory_detach(struct directory *directory)
{
	close_fd(&directory->data_fd);
	close_fd(&directory->fd);
	directory->fd = directory->data_fd = -1;
}

void directory_free(struct directory *directory)
{
	directory_detach(directory);
	free(directory->path);
	free(directory->data_path);
	free(directory->lock_path);
	free(directory->draft_path);
}

/* These locks belong to the descriptor, so closing another one on the file does not drop them. */
static int lock_byte(int fd, off_t byte, int type)
{
	struct flock range = {.l_type = (short)type, .l_start = byte, .l_len = 1};
	while (fcntl(fd, F_OFD_SETLKW, &range) != 0)
		if (errno != EINTR)
			return errno;
	return 0;
}

struct error *directory_lock(const struct directory *directory, enum lock lock, enum lock_mode mode)
{
	int type = mode == LOCK_ALONE ? F_WRLCK : F_RDLCK;
	off_t gate = 2 * (off_t)lock;
	int number = lock_byte(directory->data_fd, gate, type);
	if (!number)
		number = lock_byte(directory->data_fd, gate + 1, type);
	lock_byte(directory->data_fd, gate, F_UNLCK);
	return number ? error_os(number, directory->data_path,
				 "keep the database on a file system that has locks")
		      : NULL;
}

void directory_unlock(const struct directory *directory, enum lock lock)
{
	lock_byte(directory->data_fd, 2 * (off_t)lock + 1, F_UNLCK);
}

void directory_enter(const struct directory *directory)
{
	while (flock(directory->fd, LOCK_EX) != 0 && errno == EINTR)
		continue;
}

void directory_leave(const struct directory *directory)
{
	flock(directory->fd, LOCK_UN);
}

static bool is_still_at(int fd, const char *path)
{
	struct stat held, named;
	return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino &&
	       held.st_dev == named.st_dev;
}

static struct error *open_error(const struct directory *directory, int number, bool writing)
{
	if (number == ENOTDIR)
		return error_new("%s: not a directory, as a database is; give another with --db",
				 directory->path);
	if (writing)
		return directory_write_error(directory, number);
	return error_os(number, directory->path, "get read access, or give another with --db");
}

struct error *directory_attach(struct directory *directory, enum lock lock, enum lock_mode mode)
{
	bool writing = lock == LOCK_WRITERS;
	/* Compaction may replace the file during the wait for its lock. */
	do {
		directory_detach(directory);
		directory->data_fd = open(directory->data_path,
					  (writing ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
		struct stat status;
		if (directory->data_fd < 0 || fstat(directory->data_fd, &status) != 0)
			return errno == ENOENT ? NULL : open_error(directory, errno, writing);
		if (!S_ISREG(status.st_mode))
			return error_new("%s: not a regular file; give another database with --db",
					 directory->data_path);
		TRY(directory_lock(directory, lock, mode));
	} while (!is_still_at(directory->data_fd, directory->data_path));
	directory->fd = open(directory->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return directory->fd < 0 ? open_error(directory, errno, writing) : NULL;
}

struct error *directory_claim(struct directory *directory)
{
	/* Another creator that fails removes the directory that it made. */
	for (;;) {
		directory_detach(directory);
		directory->made = mkdir(directory->path, 0777) == 0;
		if (!directory->made && errno == ENOENT)
			return error_os(errno, directory->path, "make its parent directory first");
		if (!directory->made && errno != EEXIST)
			return open_error(directory, errno, true);
		directory->fd = open(directory->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (directory->fd >= 0) {
			directory_enter(directory);
			if (is_still_at(directory->fd, directory->path))
				return NULL;
			continue;
		}
		int number = errno;
		struct stat link;
		if (number != ENOENT ||
		    (lstat(directory->path, &link) == 0 && S_ISLNK(link.st_mode)))
			return open_error(directory, number, true);
	}
}

/* So that a file made by root or under another umask locks nobody out. */
static void copy_access(int from, int to)
{
	struct stat status;
	if (fstat(from, &status) != 0)
		return;
	if (fchown(to, status.st_uid, status.st_gid) != 0 &&
	    fchown(to, (uid_t)-1, status.st_gid) != 0)
		errno = 0; /* the file stays this user's */
	fchmod(to, status.st_mode & 0777);
}

static void sync_parent(const struct directory *directory)
{
	CLEANUP(close_fd) int parent = openat(directory->fd, "..", O_RDONLY | O_CLOEXEC);
	if (parent >= 0)
		fsync(parent);
}

struct error *directory_publish(struct directory *directory)
{
	CLEANUP(close_fd) int draft = open(directory->draft_path, O_RDONLY | O_CLOEXEC);
	copy_access(directory->data_fd, draft);
	/* Another program, such as mdb_copy, may still have the old pair of files open. */
	if ((unlink(directory->lock_path) != 0 && errno != ENOENT) ||
	    rename(directory->draft_path, directory->data_path) != 0)
		return directory_write_error(directory, errno);
	fsync(directory->fd);
	if (directory->made)
		sync_parent(directory);
	CLEANUP(close_fd)
	int lock = open(directory->lock_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	copy_access(draft, lock);
	return NULL;
}

void directory_discard(struct directory *directory)
{
	unlink(directory->draft_path);
	if (directory->made)
		rmdir(directory->path);
}

int directory_prepare_lock_file(const struct directory *directory, bool create)
{
	CLEANUP(close_fd) int fd = open(directory->lock_path, O_RDWR | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT && create) {
		fd = open(directory->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
		if (fd >= 0)
			copy_access(directory->data_fd, fd);
	}
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return errno;
	if (status.st_blocks * STAT_BLOCK_SIZE >= LOCK_FILE_SIZE)
		return 0;
	return posix_fallocate(fd, 0, LOCK_FILE_SIZE);
}

bool directory_is_remote(const struct directory *directory)
{
	struct statfs system;
	if (fstatfs(directory->fd, &system) != 0)
		return false;
	uint32_t type = (uint32_t)system.f_type;
	return type == NFS_SUPER_MAGIC || type == SMB_SUPER_MAGIC ||
	       type == 0xff534d42 /* CIFS */ || type == 0xfe534d42 /* SMB2 */;
}

/* LMDB reports a short write as EIO. */
static int likely_cause(const struct directory *directory, int number)
{
	struct statfs system;
	struct rlimit limit;
	if (number != EIO)
		return number;
	if (fstatfs(directory->fd, &system) == 0 &&
	    system.f_bavail * (uint64_t)system.f_bsize < NEARLY_FULL_BYTES)
		return ENOSPC;
	return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? EFBIG
										       : EIO;
}

struct error *directory_write_error(const struct directory *directory, int number)
{
	number = likely_cause(directory, number);
	switch (number) {
	case ENOSPC:
	case EDQUOT:
		return error_os(number, directory->path,
				"nothing was changed, so free some disk space and try again");
	case EFBIG:
		return error_os(number, directory->path,
				"nothing was changed, so raise ulimit -f and try again");
	case EACCES:
	case EPERM:
	case EROFS:
		return error_os(number, directory->path,
				"get write access to it and its files, or give another with --db");
	default:
		return error_os(number, directory->path,
				"nothing was changed, so check the disk and its free space");
	}
}
