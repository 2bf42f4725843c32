/* Modules pair by build, then by name, then by the functions that they share. */
#include "query/pair/module_pair.h"

#include <string.h>

#include "base/hash.h"
#include "base/parallel.h"
#include "base/text.h"
#include "query/pair/compiled_function_map.h"
#include "query/pair/hunks.h"
#include "query/pair/line_map.h"
#include "query/pair/source_diff.h"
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

struct shared_names {
	size_t telling; /* function names in both that say something */
	size_t fewer;	/* the telling names of the module that has fewer */
};

static struct shared_names count_shared_names(const struct module *const modules[SIDE_COUNT])
{
	CLEANUP(map_free) struct map before_names = {0};
	struct shared_names shared = {.fewer = SIZE_MAX};
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		size_t count = 0;
		for (size_t i = 0; i < modules[side]->function_count; i++) {
			const struct function *function = &modules[side]->functions[i];
			if (!has_own_name(function))
				continue;
			bool tells = !is_in_every_program(function->symbol);
			count += tells;
			if (side == SIDE_OLD) {
				map_put(&before_names, name_hash(function->symbol), 0);
			} else if (map_get(&before_names, name_hash(function->symbol)) !=
				   NO_INDEX) {
				shared.telling += tells;
			}
		}
		shared.fewer = MIN(shared.fewer, count);
	}
	return shared;
}

/* An unresolved module's own key depends on its name. */
static uint64_t build_key(const struct module *module)
{
	bool by_id = !module->resolved && *module->build_id;
	return hash_mix(hash_mix(by_id ? hash_text(module->build_id) : module->key, 0),
			module->resolved);
}

static void add_pair(struct module_pairs *pairs, const struct run *const runs[SIDE_COUNT],
		     uint32_t before, uint32_t after)
{
	struct module_pair pair = {
		.modules = {&runs[SIDE_OLD]->modules[before], &runs[SIDE_NEW]->modules[after]}};
	pair.identical = build_key(pair.modules[SIDE_OLD]) == build_key(pair.modules[SIDE_NEW]);
	pair.related = pair.identical;
	if (!pair.identical) {
		struct shared_names shared = count_shared_names(pair.modules);
		pair.related = shared.telling >= 3 && 2 * shared.telling >= shared.fewer;
	}
	pairs->of_module[SIDE_OLD][before] = pairs->of_module[SIDE_NEW][after] =
		(uint32_t)pairs->all.count;
	vec_push(&pairs->all, pair);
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

static void pair_by_key(struct module_pairs *pairs, const struct run *const runs[SIDE_COUNT],
			uint64_t (*key_of)(const struct module *))
{
	CLEANUP(arena_free) struct arena scratch = {0};
	struct key_lists lists;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		uint64_t *keys = ARENA_NEW(&scratch, uint64_t, runs[side]->module_count);
		for (size_t i = 0; i < runs[side]->module_count; i++)
			if (pairs->of_module[side][i] == NO_INDEX)
				keys[i] = key_of(&runs[side]->modules[i]);
		lists.keys[side] = keys;
		lists.counts[side] = (uint32_t)runs[side]->module_count;
	}
	AUTO_FREE uint32_t *partners = match_keys(&lists, REPEATS_SKIPPED);
	for (uint32_t i = 0; i < lists.counts[SIDE_OLD]; i++)
		if (partners[i] != NO_INDEX)
			add_pair(pairs, runs, i, partners[i]);
}

struct module_candidate {
	size_t shared;
	uint32_t before, after;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct module_candidate *a = left, *b = right;
	if (a->shared != b->shared)
		return COMPARE(b->shared, a->shared);
	return a->before != b->before ? COMPARE(a->before, b->before) : COMPARE(a->after, b->after);
}

struct name_holder {
	uint32_t module;
	uint32_t earlier; /* of the same name, or NO_INDEX */
};

/* The old modules without a counterpart that have a function of each name. */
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

typedef VEC(struct module_candidate) candidate_vec;

/* A name that says something counts twice. */
static void add_candidates(const struct name_index *index, const struct module *module,
			   uint32_t after, candidate_vec *candidates)
{
	CLEANUP(map_free) struct map candidate_of_before = {0};
	for (size_t i = 0; i < module->function_count; i++) {
		const struct function *function = &module->functions[i];
		if (!has_own_name(function))
			continue;
		size_t weight = is_in_every_program(function->symbol) ? 1 : 2;
		for (uint32_t at = map_get(&index->latest, name_hash(function->symbol));
		     at < index->holders.count; at = index->holders.items[at].earlier) {
			uint32_t before = index->holders.items[at].module;
			uint32_t candidate = map_get_or_put(&candidate_of_before, before,
							    (uint32_t)candidates->count);
			if (candidate >= candidates->count)
				vec_push(candidates, (struct module_candidate){0, before, after});
			candidates->items[candidate].shared += weight;
		}
	}
}

/*
 * A shared `main` is enough here: in modules that are not related, each function must prove itself.
 * It goes by an index, since `perf inject --jit` makes a module of each compiled function.
 */
static void pair_by_content(struct module_pairs *pairs, const struct run *const runs[SIDE_COUNT])
{
	CLEANUP(name_index_free) struct name_index index = {0};
	for (uint32_t before = 0; before < runs[SIDE_OLD]->module_count; before++)
		if (!module_pairs_find(pairs, SIDE_OLD, before))
			index_names(&index, &runs[SIDE_OLD]->modules[before], before);
	AUTO_FREE candidate_vec candidates = {0};
	for (uint32_t after = 0; after < runs[SIDE_NEW]->module_count; after++)
		if (!module_pairs_find(pairs, SIDE_NEW, after))
			add_candidates(&index, &runs[SIDE_NEW]->modules[after], after, &candidates);
	vec_sort(&candidates, compare_candidates);
	vec_for_each(candidate, &candidates)
		if (!module_pairs_find(pairs, SIDE_OLD, candidate->before) &&
		    !module_pairs_find(pairs, SIDE_NEW, candidate->after))
			add_pair(pairs, runs, candidate->before, candidate->after);
}

void module_pairs_init(const struct run *before, const struct run *after, struct module_pairs *ret)
{
	const struct run *const runs[SIDE_COUNT] = {before, after};
	*ret = (struct module_pairs){0};
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		ret->of_module[side] = xcalloc(runs[side]->module_count, sizeof(uint32_t));
		memset(ret->of_module[side], 0xff, runs[side]->module_count * sizeof(uint32_t));
	}
	pair_by_key(ret, runs, named_build_key);
	pair_by_key(ret, runs, build_key);
	pair_by_key(ret, runs, name_key);
	pair_by_key(ret, runs, path_key);
	pair_by_key(ret, runs, versionless_key);
	pair_by_content(ret, runs);
}

void module_pairs_free(struct module_pairs *pairs)
{
	vec_for_each(pair, &pairs->all) {
		source_index_free(&pair->indexes[SIDE_OLD]);
		source_index_free(&pair->indexes[SIDE_NEW]);
		source_diff_free(&pair->diff);
		map_free(&pair->renamed_words);
		disasm_destroy(pair->disasm);
		arena_free(&pair->arena);
	}
	vec_free(&pairs->all);
	free(pairs->of_module[SIDE_OLD]);
	free(pairs->of_module[SIDE_NEW]);
}

struct module_pair *module_pairs_find(const struct module_pairs *pairs, enum side side,
				      uint32_t module)
{
	uint32_t index = pairs->of_module[side][module];
	return index == NO_INDEX ? NULL : &pairs->all.items[index];
}

struct index_job {
	struct module_pair *pair;
	enum index_detail detail;
};

static void index_side(void *context, size_t side, unsigned worker)
{
	(void)worker;
	const struct index_job *job = context;
	/* Built aside, since the two in the pair share cache lines. */
	struct source_index index;
	source_index_init(job->pair->modules[side], (enum side)side, job->detail, &index);
	job->pair->indexes[side] = index;
}

void module_pair_index(struct module_pair *pair)
{
	enum { FUNCTIONS_WORTH_A_THREAD = 200 };
	if (pair->indexes[SIDE_OLD].module)
		return;
	struct index_job job = {pair, INDEX_NAMES};
	if (pair->identical && !pair->wants_lines)
		job.detail = INDEX_COMPILED_FUNCTIONS;
	/* Lines on one side only are of no use, but the shapes of the code still are. */
	else if (module_has_lines(pair->modules[SIDE_OLD]) &&
		 module_has_lines(pair->modules[SIDE_NEW]))
		job.detail = INDEX_LINES;
	bool large = job.detail == INDEX_LINES &&
		     pair->modules[SIDE_OLD]->function_count >= FUNCTIONS_WORTH_A_THREAD;
	parallel_for(large ? MIN(parallel_processors(), SIDE_COUNT) : 1, SIDE_COUNT, index_side,
		     &job);
}

void module_pair_open(struct module_pair *pair)
{
	if (pair->is_open)
		return;
	pair->is_open = true;
	module_pair_index(pair);
	source_diff_match(pair);
	map_source_functions(pair);
	find_hunks(pair);
	flag_rewritten_functions(pair);
	map_diffed_lines(pair);
	map_compiled_functions(pair);
}
