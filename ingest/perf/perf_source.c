/* Opens a recording, tells what it is, and finds where its records are. */
#include "ingest/perf/perf_source.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum {
	PIPE_CAPACITY = 1 << 20,
	SPOOL_STEP = 256 * 1024,
	/* Headers from before there were features end where the mask would start. */
	OLD_HEADER_SIZE = offsetof(struct perf_file_header, features),
};

static const char open_remedy[] = "name a file or directory that perf record wrote";
static const char read_remedy[] = "check the disk or the command that supplies it";

static const struct {
	const char *magic, *verdict;
} foreign_files[] = {
	{"\x1f\x8b", "is compressed with gzip; pipe it in: gzip -dc FILE | hsdb ingest -"},
	{"\x28\xb5\x2f\xfd", "is compressed with zstd; pipe it in: zstd -dc FILE | hsdb ingest -"},
	{"\xfd\x37zXZ", "is compressed with xz; pipe it in: xz -dc FILE | hsdb ingest -"},
	{"BZh", "is compressed with bzip2; pipe it in: bzip2 -dc FILE | hsdb ingest -"},
	{"\x04\x22\x4d\x18", "is compressed with lz4; pipe it in: lz4 -dc FILE | hsdb ingest -"},
	{"PK\x03\x04", "is a zip archive; unpack the recording first"},
	{"\177ELF", "is an ELF file, not a recording; name the perf.data, and pass a binary with "
		    "--binary"},
	{"2ELIFREP", "is a big-endian recording; hsdb reads only little-endian ones"},
	{"PERFFILE",
	 "is in perf's first format, from before Linux 3.4; record it with a newer perf"},
	{"ELIFFREP", "is a big-endian recording; hsdb reads only little-endian ones"},
};

bool perf_source_holds(const struct perf_source *source, struct perf_section section)
{
	return section.offset <= source->size && section.size <= source->size - section.offset;
}

struct error *perf_source_read(const struct perf_source *source, struct perf_section section,
			       void *bytes)
{
	ssize_t got = pread_fully(source->fd, bytes, section.size, source->base + section.offset);
	if (got < 0)
		return error_os(errno, source->name, read_remedy);
	if ((uint64_t)got < section.size)
		return error_new("%s: shrank while it was read; wait until perf has ended",
				 source->name);
	return NULL;
}

struct error *perf_source_damage(const struct perf_source *source, uint64_t offset,
				 const char *fault)
{
	return error_new("%s: damaged at offset %" PRIu64 ": %s; copy or record it again",
			 source->name, offset, fault);
}

static struct error *cut_in_header(const struct perf_source *source, uint64_t size)
{
	return error_new("%s: cut short inside its header, after %" PRIu64
			 " bytes; copy or record it again",
			 source->name, size);
}

static bool is_text(const unsigned char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] < ' ' && !isspace(bytes[i]))
			return false;
	}
	return true;
}

/* Says what a file is that starts with `size` bytes which are not perf's magic and a size. */
static struct error *refuse(const struct perf_source *source, const void *start, size_t size)
{
	if (!size)
		return error_new("%s: is empty; check that perf record ran, and where it wrote",
				 source->name);
	if (memcmp(start, PERF_MAGIC, MIN(size, strlen(PERF_MAGIC))) == 0)
		return cut_in_header(source, size);
	for (size_t i = 0; i < ARRAY_COUNT(foreign_files); i++) {
		size_t length = strlen(foreign_files[i].magic);
		if (size >= length && memcmp(start, foreign_files[i].magic, length) == 0)
			return error_new("%s: %s", source->name, foreign_files[i].verdict);
	}
	if (is_text(start, size))
		return error_new("%s: is text, such as perf script or perf report prints; name the "
				 "perf.data itself",
				 source->name);
	return error_new("%s: is not a perf.data file; %s", source->name, open_remedy);
}

static struct error *spool_failure(const struct perf_source *source, const char *directory)
{
	int number = errno;
	AUTO_FREE char *subject = xasprintf("%s: cannot be copied to a temporary file in %s",
					    source->name, directory);
	return error_os(number, subject,
			"set TMPDIR to a directory with room, or name the recording's file");
}

/* Puts a temporary file in the place of the stream, whose first bytes are in the header. */
static struct error *spool(struct perf_source *source)
{
	const char *directory;
	CLEANUP(close_fd) int copy = open_scratch(&directory);
	if (copy < 0)
		return spool_failure(source, directory);

	AUTO_FREE void *bytes = xmalloc(SPOOL_STEP);
	memcpy(bytes, &source->header, PIPE_HEADER_SIZE);
	for (ssize_t got = PIPE_HEADER_SIZE; got; got = read_fully(source->fd, bytes, SPOOL_STEP)) {
		if (got < 0)
			return error_os(errno, source->name, read_remedy);
		if (!write_fully(copy, bytes, (size_t)got))
			return spool_failure(source, directory);
		source->size += (uint64_t)got;
	}
	close_fd(&source->fd);
	source->fd = copy;
	copy = -1;
	source->seekable = true;
	return NULL;
}

static void add_part(struct perf_source *source, const char *name, uint64_t start, uint64_t end,
		     bool complete)
{
	vec_push(&source->parts, (struct source_part){xstrdup(name), start, end, complete});
}

static struct error *locate_data(struct perf_source *source, struct warnings *warnings)
{
	struct perf_section data = source->header.data;
	if (data.offset < source->header.size || data.size > UINT64_MAX - data.offset)
		return perf_source_damage(source, offsetof(struct perf_file_header, data),
					  "the records cannot be where the header says");
	if (data.offset > source->size)
		return cut_in_header(source, source->size);

	bool complete = data.size && perf_source_holds(source, data);
	add_part(source, source->name, data.offset,
		 complete ? data.offset + data.size : source->size, complete);
	if (!data.size) {
		warnings_add(warnings,
			     "%s: was never finished, so it lacks its table of build ids, and its "
			     "last samples may be missing; stop perf with SIGINT, not SIGKILL",
			     source->name);
	} else if (!complete) {
		uint64_t missing = data.offset + data.size - source->size;
		warnings_add(warnings,
			     "%s: cut short: %" PRIu64 " of its %" PRIu64
			     " bytes of records (%.1f%%) are missing, and so is its table of build "
			     "ids; the whole records were kept",
			     source->name, missing, data.size,
			     100.0 * (double)missing / (double)data.size);
	}
	return NULL;
}

static struct error *read_file_header(struct perf_source *source, struct warnings *warnings)
{
	uint64_t size = source->header.size;
	if (size != sizeof source->header && size != OLD_HEADER_SIZE)
		return perf_source_damage(source, offsetof(struct perf_file_header, size),
					  "the header's size is neither 16 nor 104");
	if (!source->seekable)
		TRY(spool(source));
	if (size > source->size)
		return cut_in_header(source, source->size);
	TRY(perf_source_read(source, (struct perf_section){0, size}, &source->header));
	source->header.size = size;
	return locate_data(source, warnings);
}

static struct error *read_header(struct perf_source *source, struct warnings *warnings)
{
	struct perf_file_header *header = &source->header;
	ssize_t got = source->seekable
			      ? pread_fully(source->fd, header, PIPE_HEADER_SIZE, source->base)
			      : read_fully(source->fd, header, PIPE_HEADER_SIZE);
	if (got < 0)
		return error_os(errno, source->name, read_remedy);
	if (got < PIPE_HEADER_SIZE || memcmp(header->magic, PERF_MAGIC, sizeof header->magic) != 0)
		return refuse(source, header, (size_t)got);

	source->pipe_format = header->size == PIPE_HEADER_SIZE;
	if (!source->pipe_format)
		return read_file_header(source, warnings);
	add_part(source, source->name, PIPE_HEADER_SIZE,
		 source->seekable ? MAX(source->size, PIPE_HEADER_SIZE) : UINT64_MAX, false);
	return NULL;
}

static struct error *inspect(struct perf_source *source)
{
	struct stat status;
	if (fstat(source->fd, &status) != 0)
		return error_os(errno, source->name, open_remedy);
	if (isatty(source->fd))
		return error_new("%s: is a terminal; name a recording, or pipe one in: perf record "
				 "-b -o - COMMAND | hsdb ingest -",
				 source->name);
	off_t base = S_ISREG(status.st_mode) ? lseek(source->fd, 0, SEEK_CUR) : -1;
	source->seekable = base >= 0 && base <= status.st_size;
	source->modified_at = source->seekable ? status.st_mtime : time(NULL);
	if (source->seekable) {
		source->base = (uint64_t)base;
		source->size = (uint64_t)(status.st_size - base);
	} else if (S_ISFIFO(status.st_mode)) {
		/* Only for speed, so a refusal does not matter. */
		fcntl(source->fd, F_SETPIPE_SZ, PIPE_CAPACITY);
	}
	return NULL;
}

static struct error *count_thread_parts(const char *path, uint64_t *ret)
{
	DIR *directory = opendir(path);
	if (!directory)
		return error_os(errno, path, open_remedy);
	for (const struct dirent *entry; (entry = readdir(directory));) {
		uint64_t number;
		if (text_starts_with(entry->d_name, "data.") &&
		    text_to_u64(entry->d_name + strlen("data."), &number) && number < UINT32_MAX)
			*ret = MAX(*ret, number + 1);
	}
	closedir(directory);
	return NULL;
}

/* perf record --threads writes data.0, data.1 and so on beside the file that has the header. */
static struct error *add_thread_parts(struct perf_source *source, const char *path)
{
	uint64_t count = 0;
	TRY(count_thread_parts(path, &count));
	for (uint64_t number = 0; number < count; number++) {
		AUTO_FREE char *name = xasprintf("%s/data.%" PRIu64, path, number);
		CLEANUP(close_fd) int fd = open_regular(name);
		struct stat status;
		if (fd < 0 || fstat(fd, &status) != 0)
			return error_os(errno, name, "copy the whole directory");
		add_part(source, name, 0, (uint64_t)status.st_size, false);
	}
	return NULL;
}

static struct error *open_directory(struct perf_source *source, const char *path,
				    struct warnings *warnings)
{
	AUTO_FREE char *header_path = xasprintf("%s/data", path);
	source->directory = true;
	source->fd = open_regular(header_path);
	if (source->fd < 0 && errno == ENOENT)
		return error_new("%s: is a directory with no file named data; %s", path,
				 open_remedy);
	if (source->fd < 0)
		return error_os(errno, header_path, open_remedy);
	TRY(inspect(source));
	TRY(read_header(source, warnings));
	free(source->parts.items[0].name);
	source->parts.items[0].name = STEAL(header_path);
	return add_thread_parts(source, path);
}

struct error *perf_source_open(const char *path, struct warnings *warnings,
			       struct perf_source *source)
{
	bool standard_input = strcmp(path, "-") == 0;
	*source = (struct perf_source){
		.name = xstrdup(standard_input ? "standard input" : path),
		.fd = -1,
	};
	struct stat status;
	if (!standard_input && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return open_directory(source, path, warnings);

	source->fd = standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				    : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (source->fd < 0)
		return error_os(errno, source->name, open_remedy);
	TRY(inspect(source));
	return read_header(source, warnings);
}

void perf_source_close(struct perf_source *source)
{
	close_fd(&source->fd);
	vec_for_each(part, &source->parts)
		free(part->name);
	vec_free(&source->parts);
	free(STEAL(source->name));
}
