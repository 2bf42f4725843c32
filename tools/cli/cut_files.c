/* The handler may run anywhere, even inside libdw or malloc, so it only reads and writes. */
#include "tools/cli/cut_files.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/file.h"
#include "ingest/elf/binary.h"
#include "tools/cli/command.h"

/* The path of the file that is mapped at `address`, which is in `line`; or NULL. */
static char *mapped_path(uintptr_t address, char *line, size_t size)
{
	CLEANUP(close_fd) int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	size_t length = 0;
	for (char byte; read(fd, &byte, 1) == 1;) {
		if (byte != '\n' && length < size - 1)
			line[length++] = (char)((unsigned char)byte < ' ' ? '?' : byte);
		if (byte != '\n')
			continue;
		line[length] = '\0';
		length = 0;
		char *rest;
		if (strtoull(line, &rest, 16) <= address && address < strtoull(rest + 1, &rest, 16))
			return strchr(rest, '/');
	}
	return NULL;
}

static void on_bus_error(int number, siginfo_t *info, void *machine)
{
	(void)machine;
	static const char start[] = "hsdb: ", end[] = ": " CHANGED_WHILE_READ "\n";
	char line[PATH_MAX + 128], message[sizeof start + sizeof line + sizeof end];
	const char *path = info->si_code == BUS_ADRERR
				   ? mapped_path((uintptr_t)info->si_addr, line, sizeof line)
				   : NULL;
	if (!path) {
		signal(number, SIG_DFL);
		raise(number);
		return;
	}
	/* Other threads meet the same fault. */
	static atomic_flag reported = ATOMIC_FLAG_INIT;
	while (atomic_flag_test_and_set(&reported))
		pause();
	size_t length = (size_t)(stpcpy(stpcpy(stpcpy(message, start), path), end) - message);
	(void)!write_fully(STDERR_FILENO, message, length);
	_exit(EXIT_ERROR);
}

void report_cut_files(void)
{
	sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
		  NULL);
}
