/* Tells what was edited on a path or in a function, and which lines get a mark. */
#pragma once

#include "query/pair/position_map.h"

struct edit_finder;

/* Fails for a name in `functions`, which is --changed-func, that neither run has. */
[[nodiscard]] struct error *edit_finder_create(struct position_map *positions,
					       const char *const *functions, size_t function_count,
					       struct edit_finder **ret);
void edit_finder_destroy(struct edit_finder *finder);

/* These add code of either side to the row that is being looked at. */
void edit_finder_add_path(struct edit_finder *finder, enum side side, const struct view_path *path);
void edit_finder_add_function(struct edit_finder *finder, enum side side, uint32_t function);

/* Gives `row` the edits in that code, and PAIR_CHANGED if it is due; then starts the next row. */
void edit_finder_finish_row(struct edit_finder *finder, struct pair_row *row);

const struct edit_marks *edit_finder_marks(struct edit_finder *finder, enum side side);
