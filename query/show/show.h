/* The views of `hsdb show`: a chain or a function as annotated code. */
#pragma once

#include "query/print/output.h"
#include "query/view/listing.h"

/* What is shown. Everything lives in the arena and the lister that it was made with. */
struct shown {
	const struct view *view;
	const struct view_chain *chain; /* NULL for a function */
	const char *symbol;		/* NULL for a chain */
	const struct listing *listings; /* one per path of a chain; one for a function */
	size_t listing_count;
	/*
	 * Which ranges of a chain, or basic blocks of a function, to show. They keep their order.
	 */
	struct selection selection;
	bool verbose; /* text: a chain's other paths, and the blocks that were never seen, too */
};

/* `shown` needs its view, selection and either its chain or its symbol. */
void shown_list(struct shown *shown, struct lister *lister, struct arena *arena);

/* One flag for each part of `listing`, and for each block of `part`: whether it is selected. */
const bool *shown_parts(const struct shown *shown, const struct listing *listing,
			struct arena *arena);
const bool *shown_blocks(const struct shown *shown, const struct listed_part *part,
			 struct arena *arena);

/* The instructions of one pass through a path; NAN if some of the code is not known. */
double path_instructions(const struct view *view, const struct view_path *path);

void show_text(const struct shown *shown, struct output *out);
void show_json(const struct shown *shown, struct output *out);
void show_csv(const struct shown *shown, struct output *out);
