/* Whole-file reads and writes, and descriptors that close themselves. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

/* For `CLEANUP(close_fd) int fd`. Ignores a negative descriptor, and keeps errno. */
void close_fd(int *fd);

/* Reads until `size` bytes or the end of input. Returns the bytes read, or -1 with errno set. */
ssize_t read_fully(int fd, void *bytes, size_t size);
ssize_t pread_fully(int fd, void *bytes, size_t size, uint64_t offset);

/* Returns false with errno set unless all was written. */
[[nodiscard]] bool write_fully(int fd, const void *bytes, size_t size);

/*
 * Opens a regular file for reading, or returns -1 with errno set. Paths come from recordings and
 * debug information, so this never waits on a FIFO or reads a device: those give EINVAL.
 */
int open_regular(const char *path);

/*
 * Appends a regular file, which may be one of /proc, to `contents`. Returns false with errno set
 * on failure, which is EFBIG past `limit` bytes.
 */
[[nodiscard]] bool file_read(const char *path, size_t limit, struct buffer *contents);

/* The same for a path that the user named, which may be a pipe, as in <(sudo cat FILE). */
[[nodiscard]] bool file_read_named(const char *path, size_t limit, struct buffer *contents);

/*
 * Writes an output file, which then holds either all of `contents` or what it held before. It keeps
 * its mode, and a link to it stays a link. A device or a pipe is just written to. Returns false
 * with errno set on failure.
 */
[[nodiscard]] bool file_replace(const char *path, const struct buffer *contents);

/* The same for contents that `fill` writes. It returns false with errno set on failure. */
typedef bool file_writer(const void *contents, int fd);
[[nodiscard]] bool file_replace_with(const char *path, file_writer *fill, const void *contents);

/* Opens a new file without a name in $TMPDIR, else /var/tmp or /tmp, or returns -1 with errno set.
 */
int open_scratch(const char **directory);
