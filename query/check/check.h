/* The gate: an explanation with a threshold. */
#pragma once

#include "query/print/findings.h"

/* --accept FUNCTION[=P] */
struct acceptance {
	const char *function;
	double most; /* INFINITY for any growth */
	bool used;
};

struct gate {
	double threshold;   /* percent of the old run's total */
	double total_limit; /* percent; INFINITY for none */
	struct acceptance *acceptances;
	size_t acceptance_count;
};

/* The verdict on two runs. */
struct check {
	uint64_t samples; /* of the run that has fewer */
	struct finding_list failing, accepted;
	double accepted_growth;
	double outside_growth; /* of the findings that would fail but for -d and -S */
	bool total_fails;
};

/* It borrows the list's explanation, and marks the acceptances that it uses. */
struct check check_findings(const struct run_pair *pair, const struct finding_list *list,
			    struct gate *gate, struct arena *arena);

static inline bool check_passes(const struct check *check)
{
	return !check->failing.count && !check->total_fails;
}

struct check_report {
	const struct gate *gate;
	const struct check *checks;
	size_t count;
	const char *const
		*suite; /* the two patterns that the runs were found by; NULL for one check */
};

size_t check_report_failures(const struct check_report *report);

/*
 * JSON or CSV. They need the runs, so each check is added while its pair is loaded, and only
 * check_fields_finish() reads the report's checks. The caller closes the document.
 */
struct document *check_fields_open(const struct check_report *report, struct output *out);
void check_fields_add(struct document *doc, const struct check_report *report,
		      const struct check *check, const struct run_pair *pair);
void check_fields_finish(struct document *doc, const struct check_report *report);

/* Text or Markdown, by the output's format. */
void check_write_prose(const struct check_report *report, struct output *out);

/* The explanation's notes, and what a pass cannot show. They live in `arena`. */
const char *const *check_notes(const struct check *check, const struct gate *gate,
			       struct arena *arena, size_t *count);
