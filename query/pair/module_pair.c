/* Modules pair by build, then by name, then by the functions that they share. */
#include "query/pair/module_pair.h"

#include <string.h>

#include "base/hash.h"
#include "base/parallel.h"
#include "base/text.h"
#include "query/pair/compiled_function_map.h"
#include "query/pair/source_function_map.h"

/* Two programs that share only such names have nothing in common. */
static bool is_in_every_program(const char *name)
{
	static const char *const names[] = {"main",
					    "_start",
					    "_init",
					    "_fini",
					    "frame_dummy",
					    "register_tm_clones",
					    "deregister_tm_clones",
					    "__do_global_dtors_aux"};
	for (size_t i = 0; i < ARRAY_COUNT(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

static bool has_own_name(const struct function *function)
{
	return function->symbol && !function->is_plt;
}

struct kinship {
	size_t telling; /* function names in both that say something */
	size_t fewer;	/* the telling names of the module that has fewer */
};

static struct kinship measure_kinship(const struct module *const modules[SIDE_COUNT])
{
	CLEANUP(map_free) struct map old_names = {0};
	struct kinship kinship = {.fewer = SIZE_MAX};
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		size_t count = 0;
		for (size_t i = 0; i < modules[side]->function_count; i++) {
			const struct function *function = &modules[side]->functions[i];
			if (!has_own_name(function))
				continue;
			bool tells = !is_in_every_program(function->symbol);
			count += tells;
			if (side == SIDE_OLD) {
				map_put(&old_names, name_hash(function->symbol), 0);
			} else if (map_get(&old_names, name_hash(function->symbol)) != NO_INDEX) {
				kinship.telling += tells;
			}
		}
		kinship.fewer = MIN(kinship.fewer, count);
	}
	return kinship;
}

/* An unresolved module's own key depends on its name. */
static uint64_t build_key(const struct module *module)
{
	bool by_id = !module->resolved && *module->build_id;
	return hash_mix(hash_mix(by_id ? hash_text(module->build_id) : module->key, 0),
			module->resolved);
}

static void add_link(struct links *links, const struct run *const runs[SIDE_COUNT], uint32_t old,
		     uint32_t new)
{
	struct link link = {
		.modules = {&runs[SIDE_OLD]->modules[old], &runs[SIDE_NEW]->modules[new]}};
	link.identical = build_key(link.modules[SIDE_OLD]) == build_key(link.modules[SIDE_NEW]);
	link.related = link.identical;
	if (!link.identical) {
		struct kinship kinship = measure_kinship(link.modules);
		link.related = kinship.telling >= 3 && 2 * kinship.telling >= kinship.fewer;
	}
	links->of_module[SIDE_OLD][old] = links->of_module[SIDE_NEW][new] =
		(uint32_t)links->all.count;
	vec_push(&links->all, link);
}

static uint64_t named_build_key(const struct module *module)
{
	return hash_mix(build_key(module), hash_text(module->name));
}

static uint64_t path_key(const struct module *module)
{
	return module->resolved ? hash_mix(hash_text(module->name), hash_text(module->path)) : 0;
}

static uint64_t name_key(const struct module *module)
{
	return module->resolved ? hash_text(module->name) : 0;
}

/* The letters of the name, so that libfoo.so.1.2 finds libfoo.so.2. */
static uint64_t versionless_key(const struct module *module)
{
	uint64_t key = 1;
	for (const char *at = module->name; *at; at++)
		if (!strchr("0123456789.-_", *at))
			key = hash_mix(key, (unsigned char)*at);
	return module->resolved ? key : 0;
}

static void link_by_key(struct links *links, const struct run *const runs[SIDE_COUNT],
			uint64_t (*key_of)(const struct module *))
{
	CLEANUP(arena_free) struct arena scratch = {0};
	struct key_lists lists;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		uint64_t *keys = ARENA_NEW(&scratch, uint64_t, runs[side]->module_count);
		for (size_t i = 0; i < runs[side]->module_count; i++)
			if (links->of_module[side][i] == NO_INDEX)
				keys[i] = key_of(&runs[side]->modules[i]);
		lists.keys[side] = keys;
		lists.counts[side] = (uint32_t)runs[side]->module_count;
	}
	AUTO_FREE uint32_t *partners = match_keys(&lists, REPEATS_SKIPPED);
	for (uint32_t i = 0; i < lists.counts[SIDE_OLD]; i++)
		if (partners[i] != NO_INDEX)
			add_link(links, runs, i, partners[i]);
}

struct suitor {
	size_t shared;
	uint32_t old, new;
};

static int compare_suitors(const void *left, const void *right)
{
	const struct suitor *a = left, *b = right;
	if (a->shared != b->shared)
		return COMPARE(b->shared, a->shared);
	return a->old != b->old ? COMPARE(a->old, b->old) : COMPARE(a->new, b->new);
}

struct name_holder {
	uint32_t module;
	uint32_t earlier; /* of the same name, or NO_INDEX */
};

/* The old modules without a link that have a function of each name. */
struct name_index {
	struct map latest; /* by name_hash() */
	VEC(struct name_holder) holders;
};

static void name_index_free(struct name_index *index)
{
	map_free(&index->latest);
	vec_free(&index->holders);
}

static void index_names(struct name_index *index, const struct module *module, uint32_t number)
{
	for (size_t i = 0; i < module->function_count; i++) {
		if (!has_own_name(&module->functions[i]))
			continue;
		uint64_t name = name_hash(module->functions[i].symbol);
		uint32_t earlier = map_get(&index->latest, name);
		if (earlier != NO_INDEX && index->holders.items[earlier].module == number)
			continue;
		map_put(&index->latest, name, (uint32_t)index->holders.count);
		vec_push(&index->holders, (struct name_holder){number, earlier});
	}
}

typedef VEC(struct suitor) suitor_vec;

/* A name that says something counts twice. */
static void add_suitors(const struct name_index *index, const struct module *module, uint32_t new,
			suitor_vec *suitors)
{
	CLEANUP(map_free) struct map suitor_of_old = {0};
	for (size_t i = 0; i < module->function_count; i++) {
		const struct function *function = &module->functions[i];
		if (!has_own_name(function))
			continue;
		size_t weight = is_in_every_program(function->symbol) ? 1 : 2;
		for (uint32_t at = map_get(&index->latest, name_hash(function->symbol));
		     at < index->holders.count; at = index->holders.items[at].earlier) {
			uint32_t old = index->holders.items[at].module;
			uint32_t suitor =
				map_get_or_put(&suitor_of_old, old, (uint32_t)suitors->count);
			if (suitor >= suitors->count)
				vec_push(suitors, (struct suitor){0, old, new});
			suitors->items[suitor].shared += weight;
		}
	}
}

/*
 * A shared `main` is enough here: in modules that are not related, each function must prove itself.
 * It goes by an index, since `perf inject --jit` makes a module of each compiled function.
 */
static void link_by_content(struct links *links, const struct run *const runs[SIDE_COUNT])
{
	CLEANUP(name_index_free) struct name_index index = {0};
	for (uint32_t old = 0; old < runs[SIDE_OLD]->module_count; old++)
		if (!links_find(links, SIDE_OLD, old))
			index_names(&index, &runs[SIDE_OLD]->modules[old], old);
	AUTO_FREE suitor_vec suitors = {0};
	for (uint32_t new = 0; new < runs[SIDE_NEW]->module_count; new ++)
		if (!links_find(links, SIDE_NEW, new))
			add_suitors(&index, &runs[SIDE_NEW]->modules[new], new, &suitors);
	vec_sort(&suitors, compare_suitors);
	vec_for_each(suitor, &suitors)
		if (!links_find(links, SIDE_OLD, suitor->old) &&
		    !links_find(links, SIDE_NEW, suitor->new))
			add_link(links, runs, suitor->old, suitor->new);
}

void links_init(const struct run *old, const struct run *new, struct links *ret)
{
	const struct run *const runs[SIDE_COUNT] = {old, new};
	*ret = (struct links){0};
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		ret->of_module[side] = xcalloc(runs[side]->module_count, sizeof(uint32_t));
		memset(ret->of_module[side], 0xff, runs[side]->module_count * sizeof(uint32_t));
	}
	link_by_key(ret, runs, named_build_key);
	link_by_key(ret, runs, build_key);
	link_by_key(ret, runs, name_key);
	link_by_key(ret, runs, path_key);
	link_by_key(ret, runs, versionless_key);
	link_by_content(ret, runs);
}

void links_free(struct links *links)
{
	vec_for_each(link, &links->all) {
		outline_free(&link->outlines[SIDE_OLD]);
		outline_free(&link->outlines[SIDE_NEW]);
		vec_free(&link->renames);
		disasm_destroy(link->disasm);
		arena_free(&link->arena);
	}
	vec_free(&links->all);
	free(links->of_module[SIDE_OLD]);
	free(links->of_module[SIDE_NEW]);
}

struct link *links_find(const struct links *links, enum side side, uint32_t module)
{
	uint32_t index = links->of_module[side][module];
	return index == NO_INDEX ? NULL : &links->all.items[index];
}

struct outline_job {
	struct link *link;
	enum outline_detail detail;
};

static void outline_side(void *context, size_t side, unsigned worker)
{
	(void)worker;
	const struct outline_job *job = context;
	/* Built aside, since the two in the link share cache lines. */
	struct outline outline;
	outline_init(job->link->modules[side], job->detail, &outline);
	job->link->outlines[side] = outline;
}

void link_outline(struct link *link)
{
	enum { FUNCTIONS_WORTH_A_THREAD = 200 };
	if (link->outlines[SIDE_OLD].module)
		return;
	struct outline_job job = {link, OUTLINE_NAMES};
	if (link->identical && !link->wants_lines)
		job.detail = OUTLINE_ROUTINES;
	/* Lines on one side only are of no use, but the shapes of the code still are. */
	else if (module_has_lines(link->modules[SIDE_OLD]) &&
		 module_has_lines(link->modules[SIDE_NEW]))
		job.detail = OUTLINE_LINES;
	bool large = job.detail == OUTLINE_LINES &&
		     link->modules[SIDE_OLD]->function_count >= FUNCTIONS_WORTH_A_THREAD;
	parallel_for(large ? MIN(parallel_processors(), SIDE_COUNT) : 1, SIDE_COUNT, outline_side,
		     &job);
}

void link_open(struct link *link)
{
	if (link->is_open)
		return;
	link->is_open = true;
	link_outline(link);
	map_scopes(link);
	map_routines(link);
}
