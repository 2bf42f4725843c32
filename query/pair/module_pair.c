/* Modules pair by build, then by name, then by the functions that they share. */
#include "query/pair/module_pair.h"

#include <string.h>

#include "base/hash.h"
#include "base/parallel.h"
#include "base/sort.h"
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
		.modules = {&runs[SIDE_OLD]->modules[before], &runs[SIDE_NEW]->modules[after]},
		.decoders = pairs->decoders};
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

/* A module without a counterpart that has functions of some name. */
struct name_holder {
	uint64_t name; /* its name_hash() */
	uint32_t module;
	uint32_t weight; /* 1 for each of them, or 2 if the name says something */
};

typedef VEC(struct name_holder) holder_vec;

/* By name, and then by module. */
static void list_holders(const struct module_pairs *pairs, enum side side, const struct run *run,
			 holder_vec *ret)
{
	AUTO_FREE holder_vec all = {0};
	for (uint32_t m = 0; m < run->module_count; m++) {
		const struct module *module = &run->modules[m];
		for (size_t i = 0; !module_pairs_find(pairs, side, m) && i < module->function_count;
		     i++) {
			const struct function *function = &module->functions[i];
			if (has_own_name(function))
				vec_push(&all,
					 (struct name_holder){
						 name_hash(function->symbol), m,
						 is_in_every_program(function->symbol) ? 1 : 2});
		}
	}
	vec_sort_by_leading_key(&all);
	vec_for_each(holder, &all) {
		if (holder > all.items && holder[-1].name == holder->name &&
		    holder[-1].module == holder->module)
			ret->items[ret->count - 1].weight += holder->weight;
		else
			vec_push(ret, *holder);
	}
}

struct holder_group {
	const struct name_holder *items;
	size_t count;
};

/* Takes the holders of a name from the start of `*rest`. */
static struct holder_group take_group(struct holder_group *rest, uint64_t name)
{
	struct holder_group group = {rest->items, 0};
	for (; rest->count && rest->items->name == name; rest->items++, rest->count--)
		group.count++;
	return group;
}

struct module_candidates {
	VEC(struct module_candidate) list;
	struct map index;
};

/* What a name tells that too many modules have to credit each with each. */
enum common_names { COMMON_NAMES_SKIPPED, COMMON_NAMES_BY_RANK };

static void add_candidates(struct holder_group before, struct holder_group after,
			   enum common_names common, struct module_candidates *candidates)
{
	enum { MOST_RIVALS = 64 };
	bool by_rank = MIN(before.count, after.count) > MOST_RIVALS;
	if (by_rank && common == COMMON_NAMES_SKIPPED)
		return;
	for (size_t j = 0; j < after.count; j++) {
		for (size_t i = by_rank ? j : 0; i < before.count && (!by_rank || i == j); i++) {
			struct module_candidate added = {0, before.items[i].module,
							 after.items[j].module};
			uint32_t at = map_get_or_put(&candidates->index,
						     (uint64_t)added.before << 32 | added.after,
						     (uint32_t)candidates->list.count);
			if (at >= candidates->list.count)
				vec_push(&candidates->list, added);
			candidates->list.items[at].shared += after.items[j].weight;
		}
	}
}

/*
 * A shared `main` is enough here: in modules that are not related, each function must prove itself.
 * It goes by an index, since `perf inject --jit` makes a module of each compiled function.
 */
static void pair_by_content(struct module_pairs *pairs, const struct run *const runs[SIDE_COUNT],
			    enum common_names common)
{
	AUTO_FREE holder_vec old_holders = {0}, new_holders = {0};
	list_holders(pairs, SIDE_OLD, runs[SIDE_OLD], &old_holders);
	list_holders(pairs, SIDE_NEW, runs[SIDE_NEW], &new_holders);
	struct holder_group before = {old_holders.items, old_holders.count};
	struct holder_group after = {new_holders.items, new_holders.count};
	struct module_candidates candidates = {0};
	while (before.count && after.count) {
		uint64_t name = MIN(before.items->name, after.items->name);
		add_candidates(take_group(&before, name), take_group(&after, name), common,
			       &candidates);
	}
	vec_sort(&candidates.list, compare_candidates);
	vec_for_each(candidate, &candidates.list)
		if (!module_pairs_find(pairs, SIDE_OLD, candidate->before) &&
		    !module_pairs_find(pairs, SIDE_NEW, candidate->after))
			add_pair(pairs, runs, candidate->before, candidate->after);
	vec_free(&candidates.list);
	map_free(&candidates.index);
}

void module_pairs_init(const struct run *before, const struct run *after, struct module_pairs *ret)
{
	const struct run *const runs[SIDE_COUNT] = {before, after};
	*ret = (struct module_pairs){.decoders = xcalloc(1, sizeof *ret->decoders)};
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		ret->of_module[side] = xcalloc(runs[side]->module_count, sizeof(uint32_t));
		memset(ret->of_module[side], 0xff, runs[side]->module_count * sizeof(uint32_t));
	}
	pair_by_key(ret, runs, named_build_key);
	pair_by_key(ret, runs, build_key);
	pair_by_key(ret, runs, name_key);
	pair_by_key(ret, runs, path_key);
	pair_by_key(ret, runs, versionless_key);
	pair_by_content(ret, runs, COMMON_NAMES_SKIPPED);
	pair_by_content(ret, runs, COMMON_NAMES_BY_RANK);
}

void module_pairs_free(struct module_pairs *pairs)
{
	vec_for_each(pair, &pairs->all) {
		source_index_free(&pair->indexes[SIDE_OLD]);
		source_index_free(&pair->indexes[SIDE_NEW]);
		source_diff_free(&pair->diff);
		map_free(&pair->renamed_words);
		arena_free(&pair->arena);
	}
	vec_free(&pairs->all);
	decoders_free(pairs->decoders);
	free(pairs->decoders);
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
