/* Findings in each format, for every verb that shows them. */
#pragma once

#include "query/findings/explanation.h"
#include "query/print/document.h"

/* What a suggested command must repeat of the one that was given. Each may be NULL. */
struct command_context {
	const char *database, *event;
};

/* Some findings of one explanation. */
struct finding_list {
	const struct explanation *explanation;
	const struct finding **items;
	size_t count;
	size_t top; /* how many to show; 0 for all */
	struct command_context context;
};

/* Those that the selection lets through. The array is made in `arena`. */
struct finding_list finding_list_of(const struct explanation *explanation, size_t top,
				    struct command_context context, struct arena *arena);

size_t finding_list_shown(const struct finding_list *list);

/* The explanation's scaled total, less the growths of the findings that are shown. */
double finding_list_rest(const struct finding_list *list);

/* The command that shows the finding's code, quoted for a shell. */
const char *finding_command(const struct finding_list *list, const struct finding *finding,
			    struct arena *arena);
/* Adds the flag and its value, quoted for a shell, unless that is NULL. */
const char *with_option(const char *command, const char *flag, const char *value,
			struct arena *arena);
/* Ends a command that lacks only its run. */
const char *command_for_run(const char *start, const char *tag, struct command_context context,
			    struct arena *arena);

/* "text.c:41"; NULL without DWARF. */
const char *finding_line_position(const struct finding_line *line, struct arena *arena);

/* Findings as fields. */

/* A LINE's fields, in an open object. */
void finding_line_fields(struct document *doc, const struct finding_line *line);
/* A FINDING's fields, in an open object. */
void finding_fields(struct document *doc, const struct finding_list *list,
		    const struct finding *finding);
/* "findings": those that are shown. */
void field_findings(struct document *doc, const struct finding_list *list);
/* "total" */
void field_total(struct document *doc, const struct explanation *explanation);

/* Findings as text or Markdown, by the output's format. */

/* A name from a file, made safe: in Markdown it is a code span. */
const char *prose_name(const struct output *out, const char *name, struct arena *arena);

/* "Total: +31.2% (+29.8 to +32.5)." */
const char *total_sentence(const struct explanation *explanation, struct arena *arena);

/* "through strlen, runs slower", as far as that is known; else "". */
const char *finding_manner(const struct output *out, const struct finding *finding,
			   struct arena *arena);

/* Each finding that is shown, after an empty line; and how many are not. */
void print_findings(struct output *out, const struct finding_list *list);
/* Says so, after an empty line, if the scale took a clear change out of the total. */
void print_even_change(struct output *out, const struct explanation *explanation);
/* Remarks on how the runs were compared, after an empty line. */
void print_notes(struct output *out, const char *const *notes, size_t count);

/*
 * One SARIF 2.1.0 log of all the lists. A growth is a result of `level`, and a saving a note. Paths
 * under `root` are given from there.
 */
void findings_sarif(struct output *out, const struct finding_list *lists, size_t count,
		    const char *level, const char *root);
