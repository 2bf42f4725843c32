/* Finds the chain or the function that the user named, in any of many runs. */
#include "query/view/lookup.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "query/view/event.h"
#include "query/view/names.h"

enum { ID_DIGITS = 16, FEWEST_DIGITS = 4, MOST_LISTED = 8 };

bool is_id_prefix(const char *text)
{
	size_t digits = strlen(text);
	return digits >= FEWEST_DIGITS && digits <= ID_DIGITS &&
	       strspn(text, "0123456789abcdefABCDEF") == digits;
}

struct error *id_prefix_parse(const char *prefix, uint64_t *low, uint64_t *high)
{
	if (!is_id_prefix(prefix))
		return error_new(
			"%s: not a chain id; give 4 to 16 hex digits from `hsdb report` or "
			"`hsdb diff --stream`, or name a function with --symbol",
			prefix);
	unsigned open_bits = 4 * (ID_DIGITS - (unsigned)strlen(prefix));
	*low = strtoull(prefix, NULL, 16) << open_bits;
	*high = *low | ((UINT64_C(1) << open_bits) - 1);
	return NULL;
}

static void keep_distinct(chain_id_vec *ids)
{
	vec_sort(ids, compare_u64);
	size_t count = 0;
	vec_for_each(id, ids)
		if (!count || ids->items[count - 1] != *id)
			ids->items[count++] = *id;
	ids->count = count;
}

struct error *id_prefix_pick(const char *prefix, const char *where, chain_id_vec *ids,
			     uint64_t *ret)
{
	keep_distinct(ids);
	if (ids->count == 0)
		return error_new(
			"%s: no chain in %s has this id; `hsdb report TAG` lists a run's chains",
			prefix, where);
	if (ids->count == 1) {
		*ret = ids->items[0];
		return NULL;
	}
	CLEANUP(buffer_free) struct buffer list = {0};
	for (size_t i = 0; i < MIN(ids->count, MOST_LISTED); i++)
		buffer_printf(&list, "%s%016" PRIx64, i ? ", " : "", ids->items[i]);
	return error_new("%s: ambiguous id, which starts %zu chains (%s%s); give more digits",
			 prefix, ids->count, buffer_text(&list),
			 ids->count > MOST_LISTED ? ", ..." : "");
}

/* Where a message says that it was sought. */
static const char *name_of_set(const struct run_set *set)
{
	return run_set_count(set) == 1 ? run_set_run(set, 0)->tag : "any run";
}

/* The run to try in that turn. */
static size_t run_in_turn(const struct run_set *set, const struct wanted *wanted, size_t turn)
{
	size_t count = run_set_count(set);
	return wanted->start + turn < count ? wanted->start + turn : count - 1 - turn;
}

static const struct event_profile *event_of(struct event_ref ref)
{
	return &ref.header->profiles[ref.profile].events[ref.event];
}

/* What is sought among the totals of runs. */
struct search {
	struct run_set *set;
	const struct wanted *wanted;
	uint64_t low, high; /* of the ids */
	chain_id_vec ids;
	bool has_stacks;
};

static struct error *add_chain_ids(struct search *search, struct store *store, struct event_ref ref,
				   bool *has)
{
	const struct event_profile *event = event_of(ref);
	size_t known = search->ids.count;
	search->has_stacks |= event->stack_mode == STACKS_ALL;
	if (store)
		TRY(store_chain_ids(store, ref, search->low, search->high, &search->ids));
	for (size_t i = 0; !store && i < event->chain_count; i++)
		if (event->chains[i].id >= search->low && event->chains[i].id <= search->high)
			vec_push(&search->ids, event->chains[i].id);
	*has = search->ids.count > known;
	return NULL;
}

static struct error *has_symbol(const struct wanted *wanted, struct store *store,
				struct event_ref ref, bool *has)
{
	AUTO_FREE function_total_vec totals = {0};
	TRY(event_function_totals(store, ref, &totals));
	uint64_t name = hash_text(wanted->symbol);
	vec_for_each(total, &totals)
		*has |= total->name_hash == name &&
			module_is_named(&ref.header->modules[total->module], wanted->dsos);
	return NULL;
}

/* Sets `*ret` to the run's busiest allowed event that has what is wanted, or leaves it NULL. */
static struct error *search_run(struct search *search, size_t index,
				const struct event_profile **ret)
{
	const struct wanted *wanted = search->wanted;
	const struct run *run = run_set_run(search->set, index);
	struct store *store = run_set_store(search->set, index);
	for (size_t i = 0; i < run->profile_count; i++) {
		for (size_t j = 0; j < run->profiles[i].event_count; j++) {
			struct event_ref ref = {run, i, j};
			bool has = false;
			if (wanted->event && !event_selects(&run->profiles[i], wanted->event, j))
				continue;
			TRY(wanted->id ? add_chain_ids(search, store, ref, &has)
				       : has_symbol(wanted, store, ref, &has));
			if (has && (!*ret || event_of(ref)->samples > (*ret)->samples))
				*ret = event_of(ref);
		}
	}
	return NULL;
}

/* Leaves `ret->event` NULL if no run has it. Only a prefix, which may be ambiguous, needs all. */
static struct error *search_totals(struct search *search, struct found *ret)
{
	for (size_t turn = 0; turn < run_set_count(search->set); turn++) {
		size_t index = run_in_turn(search->set, search->wanted, turn);
		const struct event_profile *event = NULL;
		TRY(search_run(search, index, &event));
		if (event && !ret->event) {
			ret->run = index;
			ret->event = event_name_for(event, search->wanted->event);
		}
		if (ret->event && search->low == search->high)
			break;
	}
	return NULL;
}

static struct error *find_chain(struct search *search, struct found *ret)
{
	const char *prefix = search->wanted->id;
	TRY(id_prefix_parse(prefix, &search->low, &search->high));
	TRY(search_totals(search, ret));
	if (search->has_stacks)
		return id_prefix_pick(prefix, name_of_set(search->set), &search->ids, &ret->id);
	if (run_set_count(search->set) == 1) {
		run_set_choose_event(search->set,
				     (struct event_choice){.name = search->wanted->event});
		if (search->set->bare[0])
			TRY(view_require_chains(search->set->bare[0]));
	}
	return error_new("%s: no run has branch stacks, so there are no chains; record with "
			 "`perf record -b` or `hsdb record`, or name a function with --symbol",
			 prefix);
}

/* Whether the run has samples in a function, of some build, that is not in `seen` yet. */
static struct error *has_unseen(const struct run_set *set, size_t index, struct map *seen,
				bool *ret)
{
	const struct view *view = set->bare[index];
	size_t known = seen->count;
	AUTO_FREE function_total_vec totals = {0};
	for (size_t i = 0; view && i < view->recording_count; i++) {
		for (struct event_ref ref = {0}; view_next_event(view, i, &ref);) {
			TRY(event_function_totals(run_set_store(set, index), ref, &totals));
			vec_for_each(total, &totals)
				map_put(seen,
					view->run->modules[total->module].key + total->name_hash,
					0);
		}
	}
	*ret = seen->count > known;
	return NULL;
}

/* Totals know only display names of symbols. For other names, runs with new code are loaded. */
static struct error *search_code(struct run_set *set, const struct wanted *wanted,
				 struct found *ret)
{
	CLEANUP(arena_free) struct arena arena = {0};
	CLEANUP(map_free) struct map seen = {0};
	struct suggestion suggestion = {.typed = wanted->symbol};
	run_set_choose_event(set, (struct event_choice){.name = wanted->event});
	for (size_t turn = 0; turn < run_set_count(set); turn++) {
		size_t index = run_in_turn(set, wanted, turn);
		const struct run *header = run_set_run(set, index);
		bool is_new;
		TRY(has_unseen(set, index, &seen, &is_new));
		if (!is_new)
			continue;
		const struct view *view;
		TRY(run_set_load(set, &index, 1, &view));
		for (size_t i = 0; i < view->run->module_count; i++) {
			const struct module *module = &view->run->modules[i];
			const char *display = module_is_named(module, wanted->dsos)
						      ? module_find_function(module, &suggestion)
						      : NULL;
			if (!display)
				continue;
			/* A run in which it has samples under a symbol of its own comes first. */
			struct wanted by_display = *wanted;
			by_display.symbol = display;
			TRY(search_totals(&(struct search){.set = set, .wanted = &by_display},
					  ret));
			if (ret->event)
				return NULL;
			ret->run = index;
			return event_choose(header, wanted->event, &ret->event);
		}
		suggestion.best = arena_strdup(&arena, suggestion.best);
	}
	const char *remedy = suggestion.best
				     ? arena_printf(&arena, "did you mean '%s'?", suggestion.best)
				     : "`hsdb report TAG --functions` lists them";
	return error_new("%s: no function of this name was sampled in %s%s; %s", wanted->symbol,
			 name_of_set(set), wanted->dsos ? ", in those modules" : "", remedy);
}

/* Fails, listing the last run's events, unless some run has the one that was asked for. */
static struct error *check_event(const struct run_set *set, const char *event)
{
	struct error *error = NULL;
	for (size_t i = 0; event && i < run_set_count(set) && (!i || error); i++) {
		const char *name;
		error_destroy(error);
		error = event_choose(run_set_run(set, i), event, &name);
	}
	return error;
}

struct error *run_set_find(struct run_set *set, const struct wanted *wanted, struct found *ret)
{
	*ret = (struct found){0};
	TRY(check_event(set, wanted->event));
	struct search search = {.set = set, .wanted = wanted};
	struct error *error = wanted->id ? find_chain(&search, ret) : search_totals(&search, ret);
	vec_free(&search.ids);
	return error || ret->event ? error : search_code(set, wanted, ret);
}
