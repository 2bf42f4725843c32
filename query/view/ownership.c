/* Tells own code, which the user can edit, from library code. */
#include "query/view/ownership.h"

#include <fnmatch.h>
#include <string.h>

#include "base/hash.h"

struct module_ownership {
	struct toolchain toolchain;
	bool is_own, has_lines;
};

void ownership_free(struct ownership *ownership)
{
	vec_free(&ownership->modules);
	map_free(&ownership->module_index);
	map_free(&ownership->own_paths);
}

/* A glob names a file, or a folder that it is in, by any end of that one's path. */
static bool is_named(const struct ownership *ownership, const char *path)
{
	for (size_t i = 0; i < ownership->glob_count; i++) {
		for (const char *end = path; end; end = strchr(end + 1, '/')) {
			if (!fnmatch(ownership->globs[i], end, FNM_LEADING_DIR) ||
			    (*end == '/' &&
			     !fnmatch(ownership->globs[i], end + 1, FNM_LEADING_DIR)))
				return true;
			if (!*end)
				break;
		}
	}
	return false;
}

static const struct module_ownership *of_module(struct ownership *ownership,
						const struct module *module)
{
	uint32_t index = map_get_or_put(&ownership->module_index, (uintptr_t)module,
					(uint32_t)ownership->modules.count);
	if (index >= ownership->modules.count) {
		struct module_ownership found = {
			.is_own = ownership->glob_count ? is_named(ownership, module->name)
							: !module_is_system(module),
		};
		if (found.is_own)
			found.toolchain = module_toolchain(module);
		for (size_t i = 0; i < module->function_count && !found.has_lines; i++)
			found.has_lines = module->functions[i].row_count > 0;
		vec_push(&ownership->modules, found);
	}
	return &ownership->modules.items[index];
}

bool site_is_own(struct ownership *ownership, const struct site *site)
{
	if (site->function && site->function->is_plt)
		return false;
	if (ownership->everything)
		return true;
	const struct module_ownership *module = of_module(ownership, site->module);
	/* Code without lines in a program that has them was linked in from a library. */
	if (!site->frame || !site->frame->file)
		return module->is_own && (!module->has_lines || ownership->glob_count ||
					  (site->function && site->function->row_count));
	const char *path = site->frame->file;
	uint64_t key = hash_mix(hash_mix(0, (uintptr_t)site->module), (uintptr_t)path);
	uint32_t own = map_get(&ownership->own_paths, key);
	if (own == NO_INDEX) {
		own = is_named(ownership, path) ||
		      (module->is_own && !source_is_system(&module->toolchain, path));
		map_put(&ownership->own_paths, key, own);
	}
	return own;
}

struct site site_in_own_code(struct ownership *ownership, struct site site)
{
	while (!site_is_own(ownership, &site)) {
		if (!site.frame || !site.frame->caller)
			return (struct site){0};
		site.frame = site.frame->caller;
	}
	return site;
}
