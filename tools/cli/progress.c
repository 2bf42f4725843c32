/* A progress bar on standard error. */
#include "tools/cli/progress.h"

#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "query/print/output.h"
#include "tools/cli/terminal.h"

enum { BAR_COLUMNS = 20 };
static const double FIRST_DRAWING_SECONDS = 0.5, REDRAWING_SECONDS = 0.1, MEGABYTE = 1e6;

static double seconds_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

struct progress progress_begin(const char *name)
{
	return (struct progress){name, terminal_columns(STDERR_FILENO), seconds_now(), 0};
}

static void add_figures(struct buffer *text, uint64_t done, uint64_t total, double seconds)
{
	double rate = (double)done / seconds;
	if (!total || done > total) {
		buffer_printf(text, " %.0f MB, %.0f MB/s", (double)done / MEGABYTE,
			      rate / MEGABYTE);
		return;
	}
	double share = (double)done / (double)total;
	size_t filled = (size_t)(share * BAR_COLUMNS);
	buffer_add_text(text, " [");
	buffer_add_repeated(text, '#', filled);
	buffer_add_repeated(text, '.', BAR_COLUMNS - filled);
	buffer_printf(text, "] %3.0f%%, %.0f MB/s, %.0f s left", 100 * share, rate / MEGABYTE,
		      ceil((double)(total - done) / rate));
}

void progress_update(void *context, uint64_t done, uint64_t total)
{
	struct progress *progress = context;
	if (!progress->columns || !done)
		return;
	double now = seconds_now();
	if (now - progress->started < FIRST_DRAWING_SECONDS ||
	    now - progress->drawn < REDRAWING_SECONDS)
		return;
	progress->drawn = now;

	CLEANUP(buffer_free) struct buffer figures = {0};
	add_figures(&figures, done, total, now - progress->started);
	figures.size = MIN(figures.size, progress->columns - 1);
	size_t room = progress->columns - 1 - figures.size,
	       wanted = output_width_of(progress->name);
	struct output line = {0};
	output_cell(&line, STYLE_PLAIN, progress->name, MIN(room, wanted), ALIGN_LEFT);
	fprintf(stderr, "\r%s%s\033[K", buffer_text(&line.text), buffer_text(&figures));
	buffer_free(&line.text);
}

void progress_end(struct progress *progress)
{
	if (progress->drawn > 0)
		fputs("\r\033[K", stderr);
	progress->drawn = 0;
}
