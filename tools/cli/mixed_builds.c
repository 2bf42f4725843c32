/* Repeats are taken for noise, so another build among them would hide a change. */
#include "tools/cli/mixed_builds.h"

#include "base/text.h"

typedef VEC(const struct run *) run_vec;

/* False where that cannot be told, as for code that is known only by its names. */
static bool is_other_build(const struct module *one, const struct module *other)
{
	if (*one->build_id && *other->build_id)
		return !text_equal(one->build_id, other->build_id);
	return one->isa != ISA_UNKNOWN && other->isa != ISA_UNKNOWN && one->key != other->key;
}

static bool has_only_other_builds(const run_vec *runs, const struct module *module)
{
	bool has_name = false;
	vec_for_each(run, runs) {
		for (size_t i = 0; i < (*run)->module_count; i++) {
			if (!text_equal((*run)->modules[i].name, module->name))
				continue;
			if (!is_other_build(&(*run)->modules[i], module))
				return false;
			has_name = true;
		}
	}
	return has_name;
}

void warn_of_mixed_builds(struct store *store, const struct put_request *request,
			  struct warnings *warnings)
{
	CLEANUP(run_destroyp) struct run *stored = NULL;
	/* A run that is missing is about to be made, and storing will report any damage. */
	if (request->mode == PUT_APPEND)
		error_destroy(store_header(store, request->tag, &stored));
	AUTO_FREE run_vec earlier = {0};
	if (stored)
		vec_push(&earlier, stored);
	for (size_t p = 0; p < request->part_count; p++) {
		const struct run *part = request->parts[p];
		for (size_t i = 0; i < part->module_count; i++)
			if (has_only_other_builds(&earlier, &part->modules[i]))
				warnings_add(warnings,
					     "%s: its %s is another build than in the rest of "
					     "'%s', so their "
					     "difference will count as noise; give each build a "
					     "tag of its own",
					     part->profiles->path, part->modules[i].name,
					     request->tag);
		vec_push(&earlier, part);
	}
}
