/* Reads the tables of tools/fleet/schema.sql, through a client that the caller runs. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "query/view/run_set.h"

/* Set the first four, and zero the rest. */
struct fleet {
	/* Appends all that the client prints for the query, or fails. */
	struct error *(*ask)(const char *client, const char *query, struct buffer *answer);
	const char *client;
	const char *const *conditions; /* each KEY=VALUE */
	size_t condition_count;

	struct buffer chosen; /* the SQL that says which recordings count */
	struct arena arena;
};

/* Fills the zeroed `*set` with a header for each tag, in the order first ingested. */
[[nodiscard]] struct error *fleet_open(struct fleet *fleet, struct run_set *set);
void fleet_free(struct fleet *fleet);

/* Frees `*query`, after asking it. The rows are in RowBinary, and live as long as the fleet. */
[[nodiscard]] struct error *fleet_ask(struct fleet *fleet, struct buffer *query,
				      struct cursor *ret);
const char *fleet_take_text(struct fleet *fleet, struct cursor *rows);
double fleet_take_number(struct cursor *rows);
/* Fails if more was taken than there was. */
[[nodiscard]] struct error *fleet_check_rows(const struct cursor *rows);
