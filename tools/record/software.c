/* Records without branch hardware: starts the tracing process, and talks to it. */
#include "tools/record/software.h"

#ifdef __x86_64__

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "tools/record/tracer.h"

/* The report is the outcome, the error or "", and the warnings. Strings are terminated. */
static _Noreturn void run_tracer(const struct record_job *job, struct relay *relay, int channel)
{
	struct record_outcome outcome = {0};
	struct warnings warnings = {0};
	struct error *error = tracer_run(job, relay, channel, &warnings, &outcome);

	struct buffer report = {0};
	buffer_add(&report, &outcome, sizeof outcome);
	buffer_printf(&report, "%s%c", error ? error->message : "", '\0');
	vec_for_each(message, &warnings.messages)
		buffer_printf(&report, "%s%c", *message, '\0');
	_exit(!write_fully(channel, report.data, report.size));
}

/* Passes signals on, a byte each, until the tracer has said all. */
static void await_report(const struct record_job *job, const struct relay *relay, int channel,
			 struct buffer *report)
{
	enum { CHUNK = 4096 };
	for (;;) {
		struct pollfd ready[] = {{relay->fd, POLLIN, 0}, {channel, POLLIN, 0}};
		if (poll(ready, ARRAY_COUNT(ready), -1) < 0)
			continue;
		bool shared = false;
		char number = (char)(ready[0].revents ? relay_take(relay, &shared) : 0);
		if (number && !(shared && job->command))
			send(channel, &number, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
		if (ready[1].revents) {
			ssize_t size = read(channel, buffer_reserve(report, CHUNK), CHUNK);
			if (size <= 0)
				return;
			report->size += (size_t)size;
		}
	}
}

struct error *software_record(const struct record_job *job, struct relay *relay,
			      struct warnings *warnings, struct record_outcome *ret)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_os(errno, "record", "raise `ulimit -n`");
	CLEANUP(close_fd) int channel = ends[0];
	pid_t tracer = fork();
	if (tracer == 0) {
		close(channel);
		run_tracer(job, relay, ends[1]);
	}
	close_fd(&ends[1]);
	if (tracer < 0)
		return error_os(errno, "record", "raise `ulimit -u`");

	CLEANUP(buffer_free) struct buffer report = {0};
	await_report(job, relay, channel, &report);
	waitpid(tracer, NULL, 0);

	struct cursor cur = cursor_over(report.data, report.size);
	const void *outcome = cursor_take(&cur, 1, sizeof *ret);
	const char *failure = cursor_string(&cur);
	if (cur.overrun) {
		ret->cut_short = true;
		return error_new("%s: the tracing process was killed, so the recording is cut "
				 "short; ingest what it holds, or record again",
				 job->output);
	}
	memcpy(ret, outcome, sizeof *ret);
	for (const char *message; *(message = cursor_string(&cur));)
		warnings_add(warnings, "%s", message);
	return *failure ? error_new("%s", failure) : NULL;
}

#else

struct error *software_record(const struct record_job *job, struct relay *relay,
			      struct warnings *warnings, struct record_outcome *ret)
{
	(void)job, (void)relay, (void)warnings, (void)ret;
	return error_new("record: the software recorder needs x86-64; use `perf record`, whose "
			 "files give hits by function and line even without branch stacks");
}

#endif
