/* What /proc says about a process or thread. */
#include "tools/record/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { MAX_FILE_SIZE = 256 << 20, STAT_STATE_FIELD = 3, STAT_IGNORED_FIELD = 33 };

struct path {
	char text[80];
};

/* Under task/, the kernel does not add up all the threads of the process. */
static struct path thread_file(pid_t tid, const char *name)
{
	struct path path;
	snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/%s", tid, tid, name);
	return path;
}

/* For the files that are read at every sample: one line, in three system calls. */
static bool read_line(pid_t tid, const char *name, char *line, size_t size)
{
	CLEANUP(close_fd) int fd = open(thread_file(tid, name).text, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, line, size - 1);
	line[MAX(length, 0)] = '\0';
	return length > 0;
}

static const char *skip_fields(const char *text, unsigned count)
{
	while (count--) {
		text += strcspn(text, " ");
		text += strspn(text, " ");
	}
	return text;
}

/* A line is "START-END rwxp OFFSET DEVICE INODE PATH". */
static void add_map(struct code_maps *maps, const char *line)
{
	const char *permissions = skip_fields(line, 1), *path = skip_fields(line, 5);
	if (strnlen(permissions, 3) < 3 || permissions[2] != 'x')
		return;
	char *dash;
	struct code_map map = {.start = strtoull(line, &dash, 16)};
	map.end = strtoull(dash + 1, NULL, 16);
	map.offset = strtoull(skip_fields(line, 2), NULL, 16);
	map.inode = strtoull(skip_fields(line, 4), NULL, 10);
	bool anonymous = !*path || text_starts_with(path, "[anon:");
	map.path = arena_strdup(&maps->paths, anonymous ? "//anon" : path);
	vec_push(&maps->maps, map);
}

bool proc_code_maps(pid_t tid, struct code_maps *ret)
{
	code_maps_free(ret);
	CLEANUP(buffer_free) struct buffer contents = {0};
	if (!file_read(thread_file(tid, "maps").text, MAX_FILE_SIZE, &contents))
		return false;
	AUTO_FREE char *text = buffer_steal(&contents);
	for (char *rest = text; rest;)
		add_map(ret, strsep(&rest, "\n"));
	return ret->maps.count > 0;
}

static int compare_map_end(const void *map, const void *address)
{
	return ((const struct code_map *)map)->end <= *(const uint64_t *)address ? -1 : 1;
}

const struct code_map *code_maps_find(const struct code_maps *maps, uint64_t address)
{
	size_t at = lower_bound(maps->maps.items, maps->maps.count, sizeof *maps->maps.items,
				&address, compare_map_end);
	if (at == maps->maps.count || maps->maps.items[at].start > address)
		return NULL;
	return &maps->maps.items[at];
}

void code_maps_free(struct code_maps *maps)
{
	vec_free(&maps->maps);
	arena_free(&maps->paths);
}

bool proc_status(pid_t tid, const char *key, int base, uint64_t *ret)
{
	CLEANUP(buffer_free) struct buffer contents = {0};
	if (!file_read(thread_file(tid, "status").text, MAX_FILE_SIZE, &contents))
		return false;
	AUTO_FREE char *label = xasprintf("\n%s:", key);
	const char *line = strstr(buffer_text(&contents), label);
	if (line)
		*ret = strtoull(line + strlen(label), NULL, base);
	return line;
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
	const char *state = skip_fields(close, 1);
	ret->state = *state;
	ret->ignored_signals =
		strtoull(skip_fields(state, STAT_IGNORED_FIELD - STAT_STATE_FIELD), NULL, 10);
	return true;
}

struct cpu_use proc_cpu_use(pid_t tid)
{
	char line[128];
	read_line(tid, "schedstat", line, sizeof line);
	return (struct cpu_use){strtoull(line, NULL, 10), strtoull(skip_fields(line, 2), NULL, 10)};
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
