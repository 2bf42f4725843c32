/* What is kept of a view once its run is gone: enough to judge its rows against another's. */
#pragma once

#include "query/view/view.h"

/* A copy with no tables, whose run has no modules and only the view's recordings. */
const struct view *outline_view(struct arena *arena, const struct view *full);
