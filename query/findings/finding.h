/* One net change of cost between two runs, in the programmer's terms. It holds no run's memory. */
#pragma once

#include "query/pair/pairing.h"
#include "query/stats/verdict.h"

/* An estimate with its 95% interval. All three are NAN where there is none. */
struct interval {
	double value, low, high;
};

struct finding_line {
	enum side side;	      /* the new run, unless the code is gone */
	const char *function; /* or NULL */
	const char *path;     /* NULL without DWARF */
	uint32_t line;
	bool changed;
	double growth;	  /* of the finding's cost on the line, and in what it calls */
	const char *text; /* or NULL */
};

/* A line of a diff. */
struct hunk_line {
	enum side side;
	uint32_t number;
	const char *text;
};

struct likely_edit {
	struct finding_line at;	      /* after a deletion, the line that follows it */
	const struct hunk_line *diff; /* the old lines and then the new; none without source text */
	size_t diff_count;
	size_t lines_left_out;
};

struct finding_chain {
	uint64_t id;  /* in the new run, unless it is gone */
	uint32_t row; /* of the pair's chains */
	struct verdict verdict;
};

/* Growths are in percent of the old run's total, after scaling. */
struct finding {
	struct interval growth;
	enum verdict_kind verdict;
	const char *function; /* where most of it lands; for a runtime, its module */
	const char *dso;
	bool is_runtime;      /* its samples have no own frame */
	bool has_symbol;      /* `function` is one that `show` takes */
	bool estimated;	      /* most of it went to its line by counted calls, not by stacks */
	bool selected;	      /* by -d and -S: it lands in the chosen code, or that caused it */
	enum side sampled_in; /* the new run, if `function` has samples there */
	enum pair_status status;
	double hits[SIDE_COUNT], samples[SIDE_COUNT]; /* of all that it sums */
	struct finding_line at;

	/* Each list has the largest or the likeliest first. */
	const char *const *functions; /* the own ones that changed its way */
	size_t function_count;
	const char *const *through; /* library functions */
	size_t through_count;
	size_t called_count; /* the first so many are called by own code, and the rest by those */
	const struct likely_edit *edits;
	size_t edit_count;
	const struct finding_chain *chains;
	size_t chain_count;
};
