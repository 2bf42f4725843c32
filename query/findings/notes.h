/* Says how far the recordings let an explanation go, and what would tell more. */
#pragma once

#include "query/findings/explanation.h"
#include "query/findings/own_tree.h"

/* Sets `notes` and `knows_edits`, once the findings are there. */
void explanation_add_notes(const struct own_tree *tree, struct explanation *explanation);
