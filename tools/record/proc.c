/* What /proc says about a process or thread. */
#include "tools/record/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { MAX_FILE_SIZE = 1 << 20, STAT_STATE_FIELD = 3, STAT_IGNORED_FIELD = 33 };

/* Under task/, the kernel does not add up all the threads of the process. */
struct proc_path proc_thread_file(pid_t tid, const char *name)
{
	struct proc_path path;
	snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/%s", tid, tid, name);
	return path;
}

/* For the files that are read at every sample: one line, in three system calls. */
static bool read_line(pid_t tid, const char *name, char *line, size_t size)
{
	CLEANUP(close_fd) int fd = open(proc_thread_file(tid, name).text, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, line, size - 1);
	line[MAX(length, 0)] = '\0';
	return length > 0;
}

const char *proc_skip_fields(const char *line, unsigned count)
{
	while (count--) {
		line += strcspn(line, " ");
		line += strspn(line, " ");
	}
	return line;
}

uint64_t proc_status(pid_t tid, const char *key, int base)
{
	CLEANUP(buffer_free) struct buffer contents = {0};
	if (!file_read(proc_thread_file(tid, "status").text, MAX_FILE_SIZE, &contents))
		return 0;
	AUTO_FREE char *label = xasprintf("\n%s:", key);
	const char *line = strstr(buffer_text(&contents), label);
	return line ? strtoull(line + strlen(label), NULL, base) : 0;
}

bool proc_thread_status(pid_t tid, struct thread_status *ret)
{
	/* The line is "TID (NAME) STATE ...", and the name may hold parentheses. */
	char line[1024];
	if (!read_line(tid, "stat", line, sizeof line))
		return false;
	const char *open = strchr(line, '('), *close = strrchr(line, ')');
	if (!open || !close || close < open)
		return false;
	snprintf(ret->name, sizeof ret->name, "%.*s", (int)(close - open - 1), open + 1);
	const char *state = proc_skip_fields(close, 1);
	ret->state = *state;
	const char *ignored = proc_skip_fields(state, STAT_IGNORED_FIELD - STAT_STATE_FIELD);
	ret->ignored_signals = strtoull(ignored, NULL, 10);
	ret->caught_signals = strtoull(proc_skip_fields(ignored, 1), NULL, 10);
	return true;
}

bool proc_has_ended(pid_t tid)
{
	struct thread_status status;
	return !proc_thread_status(tid, &status) || status.state == 'Z' || status.state == 'X';
}

struct cpu_use proc_cpu_use(pid_t tid)
{
	char line[128];
	read_line(tid, "schedstat", line, sizeof line);
	return (struct cpu_use){strtoull(line, NULL, 10),
				strtoull(proc_skip_fields(line, 2), NULL, 10)};
}

void proc_threads(pid_t pid, pid_vec *threads)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	DIR *directory = opendir(path);
	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		uint64_t tid;
		if (text_to_u64(entry->d_name, &tid))
			vec_push(threads, (pid_t)tid);
	}
	closedir(directory);
}

uint64_t descriptors_left(int fd)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_NOFILE, &limit) ? UINT64_MAX : limit.rlim_cur - (rlim_t)fd - 1;
}
