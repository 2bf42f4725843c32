/* A folder of its own for each unit test. */
#include "tests/support/scratch_dir.h"

#include <err.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

int scratch_dir_enter(void **state)
{
	const char *parent = getenv("TMPDIR");
	char *path = xasprintf("%s/hsdb-test-XXXXXX", parent ? parent : "/tmp");
	*state = path;
	return !mkdtemp(path) || chdir(path) || setenv("HOME", path, 1) ||
	       unsetenv("XDG_CACHE_HOME") || unsetenv("DEBUGINFOD_CACHE_PATH");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

int scratch_dir_leave(void **state)
{
	AUTO_FREE char *path = *state;
	return chdir("/") || nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void make_parents(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(copy, 0700);
	}
}

void scratch_dir_write(const char *path, const char *text)
{
	make_parents(path);
	CLEANUP(close_fd) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0 || !write_fully(fd, text, strlen(text)))
		err(2, "%s", path);
}

void scratch_dir_link(const char *path, const char *target)
{
	make_parents(path);
	if (symlink(target, path) != 0)
		err(2, "%s", path);
}
