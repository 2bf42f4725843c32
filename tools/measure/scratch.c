/* The folder under $TMPDIR in which revisions are built. */
#include "tools/measure/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

static void remove_at(int parent, const char *name);

static void empty_folder(int parent, const char *name)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder) {
		close_fd(&fd);
		return;
	}
	fchmod(fd, S_IRWXU);
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
			remove_at(fd, entry->d_name);
	closedir(folder);
}

static void remove_at(int parent, const char *name)
{
	if (unlinkat(parent, name, 0) == 0)
		return;
	empty_folder(parent, name);
	unlinkat(parent, name, AT_REMOVEDIR);
}

void remove_tree(const char *path)
{
	remove_at(AT_FDCWD, path);
}

struct error *scratch_open(const char *key, struct scratch *ret)
{
	static const char remedy[] = "set TMPDIR to a folder with room for the builds";
	const char *parent = getenv("TMPDIR");
	parent = parent && *parent ? parent : "/tmp";
	AUTO_FREE char *absolute = realpath(parent, NULL);
	if (!absolute)
		return error_os(errno, parent, remedy);
	AUTO_FREE char *path = xasprintf("%s/hsdb-%016" PRIx64, absolute,
					 hash_bytes(key, strlen(key)) + geteuid());
	if (mkdir(path, S_IRWXU) && errno != EEXIST)
		return error_os(errno, path, remedy);

	struct stat status;
	CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status))
		return error_os(errno, path, remedy);
	if (status.st_uid != geteuid())
		return error_new("%s: it belongs to another user; %s", path, remedy);
	if (flock(fd, LOCK_EX | LOCK_NB))
		return error_new(
			"%s: another hsdb is measuring this repository into this database; "
			"wait for it, since two at once would slow each other",
			path);
	empty_folder(fd, ".");
	*ret = (struct scratch){path, fd};
	path = NULL;
	fd = -1;
	return NULL;
}

void scratch_close(struct scratch *scratch)
{
	if (!scratch->path)
		return;
	remove_tree(scratch->path);
	close_fd(&scratch->lock);
	free(scratch->path);
	scratch->path = NULL;
}
