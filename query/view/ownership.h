/* Tells own code, which the user can edit, from library code. */
#pragma once

#include "model/own_code.h"
#include "query/view/site.h"

/* Starts zeroed but for its first three fields. It remembers answers, for modules of any run. */
struct ownership {
	const char *const *globs; /* --own: paths or modules, in place of the default rule */
	size_t glob_count;
	bool everything; /* all code is own */

	VEC(struct module_ownership) modules;
	struct map module_index, own_paths;
};

void ownership_free(struct ownership *ownership);

/* Whether the site's own frame is own code. The frames that it is inlined in play no part. */
bool site_is_own(struct ownership *ownership, const struct site *site);

/* The site in its innermost frame that is own code. If it has none, `module` is NULL. */
struct site site_in_own_code(struct ownership *ownership, struct site site);
