/* Finds each chain's, block's and function's counterpart in another run. */
#pragma once

#include "base/intern.h"
#include "query/view/site.h"

enum pair_status { PAIR_SAME, PAIR_MOVED, PAIR_CHANGED, PAIR_OLD_ONLY, PAIR_NEW_ONLY };

enum side { SIDE_OLD, SIDE_NEW, SIDE_COUNT };

enum answer { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

/* "same", "moved", "changed", "old_only" or "new_only". */
const char *pair_status_name(enum pair_status status);

/* A line that was edited, in the numbering of its own side. */
struct edited_line {
	enum side side;
	const char *function; /* display name */
	const char *file;
	uint32_t line;
	const char *text; /* or NULL */
};

/* A copy that lives in `texts`. */
const struct edited_line *edited_lines_copy(const struct edited_line *lines, size_t count,
					    struct intern *texts);

struct pair_row {
	enum pair_status status;
	/* Indices in each view's table, hottest first. */
	const uint32_t *members[SIDE_COUNT];
	uint32_t member_count[SIDE_COUNT];
	/* With PAIR_CHANGED: the edits known on the path, between its sites too. May be none. */
	const struct edited_line *edits;
	size_t edit_count;
};

/* Every item of both views is in exactly one row. */
struct pair_rows {
	const struct pair_row *rows;
	size_t count;
	const uint32_t *row_of[SIDE_COUNT]; /* for each item of that view */
};

struct pairing_options {
	const char *source_dirs[SIDE_COUNT];  /* --before and --after, or NULL */
	const char *const *changed_functions; /* --changed-func */
	size_t changed_function_count;
};

/* It borrows the views. Use it from one thread at a time. */
struct pairing;

/* Fails only for options that name something unreadable or unknown. `options` may be NULL. */
[[nodiscard]] struct error *pairing_create(const struct view *before, const struct view *after,
					   const struct pairing_options *options,
					   struct warnings *warnings, struct pairing **ret);
void pairing_destroy(struct pairing *pairing);
DEFINE_CLEANUP(struct pairing *, pairing_destroy)

/* Each is worked out on first use, and lives as long as the pairing. */
const struct pair_rows *pairing_chains(struct pairing *pairing);
const struct pair_rows *pairing_blocks(struct pairing *pairing);
/* Follows renames; a function's clones and cold part share its row. */
const struct pair_rows *pairing_functions(struct pairing *pairing);

/* The edited lines of one side. They live as long as the pairing. */
const struct edit_marks *pairing_marks(struct pairing *pairing, enum side side);
