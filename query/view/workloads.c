/* Notices that runs are of different workloads. */
#include "query/view/workloads.h"

#include "base/intern.h"
#include "base/text.h"
#include "model/own_code.h"

static int compare_meta_to_key(const void *meta, const void *key)
{
	return strcmp(((const struct meta *)meta)->key, key);
}

const char *run_meta(const struct run *run, const char *key)
{
	size_t at = lower_bound(run->meta, run->meta_count, sizeof *run->meta, key,
				compare_meta_to_key);
	return at < run->meta_count && text_equal(run->meta[at].key, key) ? run->meta[at].value
									  : NULL;
}

/* What the recorder was told to run, less the folder of the program, which differs by build. */
static const char *recorded_command(const struct run *run)
{
	const char *dashes = strstr(run->profiles[0].command, " -- ");
	if (!dashes)
		return NULL;
	const char *program = dashes + strlen(" -- ");
	const char *slash = memrchr(program, '/', strcspn(program, " "));
	return slash ? slash + 1 : program;
}

static uint64_t own_build(const struct run *run)
{
	uint64_t build = 0;
	for (size_t i = 0; i < run->module_count; i++)
		build += module_is_system(&run->modules[i]) ? 0 : run->modules[i].key;
	return build;
}

/* By one meta key, or by the commands for NULL. */
static struct workloads split_by(const struct run_set *set, const char *key, struct arena *arena)
{
	CLEANUP(intern_free) struct intern values = {0};
	CLEANUP(map_free) struct map value_of_build = {0};
	bool is_mixed = false;
	size_t runs = 0;
	uint32_t last = NO_INDEX;
	vec_for_each(run, &set->list.runs) {
		const char *value = key ? run_meta(*run, key) : recorded_command(*run);
		if (!value)
			continue;
		size_t known = values.entries.count;
		uint32_t at = intern_add(&values, value, strlen(value));
		is_mixed |= (at < known && at != last) ||
			    map_get_or_put(&value_of_build, own_build(*run), at) != at;
		last = at;
		runs++;
	}
	size_t count = values.entries.count;
	bool is_named = text_equal(key, "workload") || text_equal(key, "command");
	if (count < 2 || !(is_named || (is_mixed && 2 * count <= runs)))
		return (struct workloads){0};
	const char **names = ARENA_NEW(arena, const char *, count);
	for (size_t i = 0; i < count; i++)
		names[i] = arena_strdup(arena, values.entries.items[(last + 1 + i) % count].bytes);
	return (struct workloads){arena_strdup(arena, key), names, count};
}

struct workloads workloads_of(const struct run_set *set, struct arena *arena)
{
	CLEANUP(intern_free) struct intern keys = {0};
	intern_text(&keys, "workload");
	vec_for_each(run, &set->list.runs)
		for (size_t i = 0; i < (*run)->meta_count; i++)
			intern_text(&keys, (*run)->meta[i].key);
	struct workloads fewest = {0};
	vec_for_each(key, &keys.entries) {
		if (text_equal(key->bytes, "commit") || text_equal(key->bytes, "date"))
			continue;
		struct workloads split = split_by(set, key->bytes, arena);
		if (split.count && (!fewest.count || split.count < fewest.count))
			fewest = split;
	}
	return fewest.count ? fewest : split_by(set, NULL, arena);
}
