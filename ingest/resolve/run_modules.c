/* Puts the modules that were seen into the run. */
#include "ingest/resolve/run_modules.h"

#include <string.h>

#include "ingest/elf/checksum.h"

/* A recording of a whole machine can miss hundreds of files. */
enum { MOST_WARNINGS = 10 };

static int compare_modules(const void *a, const void *b)
{
	const struct seen_module *left = *(const struct seen_module *const *)a;
	const struct seen_module *right = *(const struct seen_module *const *)b;
	int order = strcmp(left->name, right->name);
	return order ? order : COMPARE(left->key, right->key);
}

static struct module describe(const struct seen_module *seen, struct arena *arena)
{
	enum isa isa = seen->binary ? binary_info(seen->binary)->isa : ISA_UNKNOWN;
	return (struct module){.name = arena_strdup(arena, seen->name),
			       .path = arena_strdup(arena, seen->path),
			       .build_id =
				       hex_text(arena, seen->build_id.bytes, seen->build_id.size),
			       .key = seen->key,
			       .isa = isa,
			       .decoder = isa == ISA_UNKNOWN ? 0 : disasm_version(),
			       .resolved = seen->binary != NULL};
}

void run_modules_create(const struct modules *modules, struct run *run, struct run_modules *ret)
{
	size_t count = modules->list.count;
	const struct seen_module **sorted =
		ARENA_NEW(&ret->scratch, const struct seen_module *, count);
	for (size_t i = 0; i < count; i++)
		sorted[i] = &modules->list.items[i];
	sort_array(sorted, count, sizeof *sorted, compare_modules);

	struct module *described = ARENA_NEW(&run->arena, struct module, count);
	struct module_binary *list = ARENA_NEW(&ret->scratch, struct module_binary, count);
	uint32_t *index = ARENA_NEW(&ret->scratch, uint32_t, count);
	bool *discredited = ARENA_NEW(&ret->scratch, bool, count);
	for (uint32_t i = 0; i < count; i++) {
		described[i] = describe(sorted[i], &run->arena);
		list[i] = (struct module_binary){&described[i], sorted[i]->binary};
		index[sorted[i] - modules->list.items] = i;
		discredited[sorted[i] - modules->list.items] = sorted[i]->discredited;
	}
	run->modules = described;
	ret->count = run->module_count = count;
	ret->numbering = (struct run_module_numbers){index, discredited};
	ret->list = list;
	ret->seen = sorted;
}

struct unresolved {
	const struct seen_module *module;
	double percent;
};

static int largest_first(const void *a, const void *b)
{
	const struct unresolved *left = a, *right = b;
	if (left->percent != right->percent)
		return COMPARE(right->percent, left->percent);
	return compare_modules(&left->module, &right->module);
}

/* Each module's percentage of the event with most samples. */
static double *module_shares(const struct profile *profile, size_t count)
{
	double *shares = xcalloc(count, sizeof *shares);
	const struct event_profile *event = profile->events;
	for (size_t i = 1; i < profile->event_count; i++)
		if (profile->events[i].samples > event->samples)
			event = &profile->events[i];
	for (size_t i = 0; event->events && i < event->spot_count; i++)
		shares[event->spots[i].at.module] +=
			100 * (double)event->spots[i].events / (double)event->events;
	return shares;
}

static void warn_unresolved(const struct unresolved *missing, struct warnings *warnings)
{
	const struct seen_module *module = missing->module;
	const char *consequence =
		module->discredited ? " (a stream cannot be read again, so its chains are left out)"
				    : "";
	warnings_add(warnings, "%s: %s%.1f%% of the profile is unresolved: %s%s", module->path,
		     missing->percent < 0.1 ? "under " : "", MAX(missing->percent, 0.1),
		     module->problem, consequence);
}

void run_modules_warn(const struct run_modules *modules, const struct profile *profile,
		      struct warnings *warnings)
{
	AUTO_FREE double *shares = module_shares(profile, modules->count);
	AUTO_FREE VEC(struct unresolved) missing = {0};
	for (size_t i = 0; i < modules->count; i++)
		if (modules->seen[i]->problem)
			vec_push(&missing, (struct unresolved){modules->seen[i], shares[i]});
	vec_sort(&missing, largest_first);

	double rest = 0;
	for (size_t i = 0; i < missing.count; i++) {
		if (i < MOST_WARNINGS)
			warn_unresolved(&missing.items[i], warnings);
		else
			rest += missing.items[i].percent;
	}
	if (missing.count > MOST_WARNINGS)
		warnings_add(warnings,
			     "%s: %zu more files, with %.1f%% of the profile, are unresolved; "
			     "`hsdb report "
			     "--functions` shows them as [unknown], and --symfs finds a whole tree",
			     profile->path, missing.count - MOST_WARNINGS, rest);
}

void run_modules_free(struct run_modules *modules)
{
	arena_free(&modules->scratch);
}
