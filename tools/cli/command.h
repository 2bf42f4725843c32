/* What a verb is, and what it is given. Help, completion and the man page are made from this. */
#pragma once

#include "base/arena.h"
#include "query/print/output.h"
#include "tools/cli/arguments.h"

enum { EXIT_FOUND = 1, EXIT_ERROR = 2 };

/* One run of hsdb. main() prints `warnings`, then `out` unless the verb failed. */
struct invocation {
	struct arguments arguments;
	const char *database; /* --db, else $HSDB_DB, else .hsdb */
	struct output out;    /* with its format, width and colour set */
	struct warnings warnings;
	struct arena arena;
	int exit_status;     /* for a verb that succeeds; starts as 0 */
	bool needs_no_calls; /* stored runs are loaded without their call stacks and taken branches
			      */
};

struct command {
	const char *name;
	const char *operands;	 /* as in "A B [C...]" */
	const char *summary;	 /* one line, with no capital or full stop */
	const char *description; /* paragraphs */
	const char *example;	 /* one command per line */
	size_t min_operands, max_operands;
	bool operands_end_options;
	const struct flag *flags[6]; /* its tables, then NULL; the global flags are added */
	struct error *(*run)(struct invocation *call);
};

/* --format text|json|csv, for a verb with no other query option. main() applies it. */
extern const struct flag format_flags[];

/* Prints and forgets the warnings so far, for a verb that goes on to print on stderr itself. */
void invocation_flush_warnings(struct invocation *call);

/* Prints a line on stderr, made printable: progress and summaries, never data. */
PRINTF_LIKE(1, 2) void notice(const char *format, ...);

/* Each is defined in tools/cmd/NAME.c. */
extern const struct command record_command, explain_command, ingest_command, measure_command,
	bisect_command, list_command, report_command, diff_command, history_command, show_command,
	check_command, html_command, export_command, rm_command, rename_command, merge_command,
	verify_command, compact_command;
