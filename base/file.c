/* Whole-file reads and writes. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum { READ_STEP = 64 * 1024 };

void close_fd(int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

/* Without an `offset` it reads from the file's own position. */
static ssize_t read_until_full(int fd, char *bytes, size_t size, const uint64_t *offset)
{
	size_t done = 0;
	while (done < size) {
		ssize_t got = offset ? pread(fd, bytes + done, size - done, (off_t)(*offset + done))
				     : read(fd, bytes + done, size - done);
		if (got == 0)
			break;
		if (got < 0 && errno != EINTR)
			return -1;
		done += got > 0 ? (size_t)got : 0;
	}
	return (ssize_t)done;
}

ssize_t read_fully(int fd, void *bytes, size_t size)
{
	return read_until_full(fd, bytes, size, NULL);
}

ssize_t pread_fully(int fd, void *bytes, size_t size, uint64_t offset)
{
	return read_until_full(fd, bytes, size, &offset);
}

bool write_fully(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = write(fd, (const char *)bytes + done, size - done);
		if (put < 0 && errno != EINTR)
			return false;
		done += put > 0 ? (size_t)put : 0;
	}
	return true;
}

int open_regular(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static bool read_and_close(int opened, size_t limit, struct buffer *contents)
{
	CLEANUP(close_fd) int fd = opened;
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return false;
	/* Pipes and the files of /proc have no size, and so are refused only while they are read.
	 */
	for (size_t total = 0; total <= limit && (uint64_t)status.st_size <= limit;
	     total += READ_STEP) {
		ssize_t got = read_fully(fd, buffer_reserve(contents, READ_STEP), READ_STEP);
		if (got < 0)
			return false;
		contents->size += (size_t)got;
		if (got < READ_STEP && total + (size_t)got <= limit)
			return true;
	}
	errno = EFBIG;
	return false;
}

bool file_read(const char *path, size_t limit, struct buffer *contents)
{
	return read_and_close(open_regular(path), limit, contents);
}

bool file_read_named(const char *path, size_t limit, struct buffer *contents)
{
	return read_and_close(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY), limit, contents);
}

static bool write_in_place(const char *path, file_writer *fill, const void *contents)
{
	CLEANUP(close_fd) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
	return fd >= 0 && fill(contents, fd);
}

static mode_t mode_of_new_file(void)
{
	mode_t mask = umask(0);
	umask(mask);
	return 0666 & ~mask;
}

static bool write_and_rename(const char *path, mode_t mode, file_writer *fill, const void *contents)
{
	AUTO_FREE char *draft =
		xasprintf("%.*s.hsdb-XXXXXX", (int)(path_base_name(path) - path), path);
	CLEANUP(close_fd) int fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return false;
	/* Some file systems have no modes. */
	(void)fchmod(fd, mode);
	if (fill(contents, fd) && fsync(fd) == 0 && rename(draft, path) == 0)
		return true;
	int saved = errno;
	unlink(draft);
	errno = saved;
	return false;
}

bool file_replace_with(const char *path, file_writer *fill, const void *contents)
{
	signal(SIGXFSZ, SIG_IGN);
	struct stat status;
	if (lstat(path, &status) != 0)
		return write_and_rename(path, mode_of_new_file(), fill, contents);
	AUTO_FREE char *target = realpath(path, NULL);
	if (!target || stat(target, &status) != 0 || !S_ISREG(status.st_mode))
		return write_in_place(path, fill, contents);
	return access(target, W_OK) == 0 &&
	       write_and_rename(target, status.st_mode & 0777, fill, contents);
}

static bool write_buffer(const void *contents, int fd)
{
	const struct buffer *buffer = contents;
	return write_fully(fd, buffer->data, buffer->size);
}

bool file_replace(const char *path, const struct buffer *contents)
{
	return file_replace_with(path, write_buffer, contents);
}

static int create_temporary(const char *directory)
{
	AUTO_FREE char *path = xasprintf("%s/hsdb-XXXXXX", directory);
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

int open_scratch(const char **directory)
{
	signal(SIGXFSZ, SIG_IGN);
	*directory = getenv("TMPDIR");
	if (*directory && **directory)
		return create_temporary(*directory);
	/* /tmp comes last because it is often kept in memory. */
	int fd = create_temporary(*directory = "/var/tmp");
	return fd >= 0 ? fd : create_temporary(*directory = "/tmp");
}
