/* The words that the gate's renderers share. Strings are static, or made in the arena. */
#pragma once

#include "query/check/render.h"

/* "function" or "chain". */
const char *finding_kind(const struct finding *finding);
/* The chain's id, or NULL for a function. */
const char *finding_id(const struct check *check, const struct finding *finding,
		       struct arena *arena);
/* Its function's name, or NULL. */
const char *finding_symbol(const struct finding *finding);
/* The hsdb command that shows it, quoted for a shell. */
const char *finding_command(const struct check_report *report, const struct finding *finding,
			    struct arena *arena);

/* "div.c:25". */
const char *line_position(const struct check_line *line, struct arena *arena);

/* For JSON and CSV; NULL for none. */
const char *excuse_name(enum excuse excuse);

/* Some adjacent findings. */
struct finding_list {
	const struct finding *items;
	size_t shown, count;
};

struct finding_list regressions_of(const struct check_report *report);
struct finding_list excused_of(const struct check_report *report);

void check_json(const struct check_report *report, struct output *out);
void check_csv(const struct check_report *report, struct output *out);
