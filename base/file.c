/* Whole-file reads and writes. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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
	if (fd < 0)
		return false;
	for (size_t total = 0; total <= limit; total += READ_STEP) {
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
