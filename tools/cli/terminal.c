/* Width, colour and the pager. */
#include "tools/cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

enum { DEFAULT_COLUMNS = 80, DEFAULT_ROWS = 24, FEWEST_COLUMNS = 20, SHELL_NOT_FOUND = 127 };

static struct winsize window_size(int fd)
{
	struct winsize size = {0};
	if (ioctl(fd, TIOCGWINSZ, &size) != 0 || !size.ws_col || !size.ws_row)
		return (struct winsize){.ws_row = DEFAULT_ROWS, .ws_col = DEFAULT_COLUMNS};
	return size;
}

size_t terminal_columns(int fd)
{
	return isatty(fd) && !text_equal(getenv("TERM"), "dumb") ? window_size(fd).ws_col : 0;
}

void terminal_configure(struct output *out, enum color_choice color)
{
	const char *columns = getenv("COLUMNS"), *no_color = getenv("NO_COLOR");
	uint64_t width;
	out->width = terminal_columns(STDOUT_FILENO);
	out->color = out->format == FORMAT_TEXT &&
		     (color == COLOR_ALWAYS ||
		      (color == COLOR_AUTO && out->width && !(no_color && *no_color)));
	if (columns && text_to_u64(columns, &width) && width <= UINT16_MAX)
		out->width = (size_t)width;
	if (out->width)
		out->width = MAX(out->width, FEWEST_COLUMNS);
}

static bool fits_window(const struct buffer *text)
{
	size_t rows = window_size(STDOUT_FILENO).ws_row, lines = 0;
	for (size_t i = 0; i < text->size && lines < rows; i++)
		lines += text->data[i] == '\n';
	return lines < rows;
}

/* False if there is no pager to run, so that the text has not been shown. */
static bool page(const struct output *out)
{
	const char *pager = getenv("PAGER");
	if (!pager)
		pager = "command -v less >/dev/null || exit 127; exec less";
	int ends[2];
	if (!*pager || pipe2(ends, O_CLOEXEC) != 0)
		return false;
	setenv("LESS", "FRX", 0);
	char *const words[] = {"sh", "-c", (char *)pager, NULL};
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	pid_t child;
	bool started = posix_spawn(&child, "/bin/sh", &actions, NULL, words, environ) == 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	if (started) {
		/* Ctrl-C is the pager's to handle, and it may quit before it has read all. */
		signal(SIGINT, SIG_IGN);
		[[maybe_unused]] bool read_all = output_write(out, ends[1]);
	}
	close(ends[1]);
	int status = 0;
	while (started && waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	return started && !(WIFEXITED(status) && WEXITSTATUS(status) == SHELL_NOT_FOUND);
}

struct error *terminal_print(const struct output *out, bool may_page)
{
	signal(SIGPIPE, SIG_IGN);
	if (may_page && terminal_columns(STDOUT_FILENO) &&
	    (out->spilled || !fits_window(&out->text)) && page(out))
		return NULL;
	if (output_write(out, STDOUT_FILENO) || errno == EPIPE)
		return NULL;
	return error_os(errno, "standard output", "send the output somewhere else");
}
