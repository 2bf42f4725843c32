/* Finds the chain that an id or its prefix names. */
#include "query/view/chain_lookup.h"

#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"

enum { ID_DIGITS = 16, FEWEST_DIGITS = 4, MOST_LISTED = 8 };

static struct error *parse_prefix(const char *prefix, uint64_t *low, uint64_t *high)
{
	size_t digits = strlen(prefix);
	if (digits < FEWEST_DIGITS || digits > ID_DIGITS ||
	    strspn(prefix, "0123456789abcdefABCDEF") != digits)
		return error_new(
			"%s: not a chain id; give 4 to 16 hex digits from `hsdb report` or "
			"`hsdb diff --stream`, or name a function with --symbol",
			prefix);
	unsigned open_bits = 4 * (ID_DIGITS - (unsigned)digits);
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

static struct error *pick_only(const char *prefix, const char *where, chain_id_vec *ids,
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

static struct error *add_run_ids(struct store *store, const struct run *header, uint64_t low,
				 uint64_t high, chain_id_vec *ids, bool *has_stacks)
{
	for (size_t i = 0; i < header->profile_count; i++) {
		for (size_t j = 0; j < header->profiles[i].event_count; j++) {
			*has_stacks |= header->profiles[i].events[j].stack_mode == STACKS_ALL;
			TRY(store_chain_ids(store, (struct event_ref){header, i, j}, low, high,
					    ids));
		}
	}
	return NULL;
}

struct error *chain_lookup_stored(struct store *store, const struct run_headers *headers,
				  const char *prefix, uint64_t *ret)
{
	uint64_t low = 0, high = 0;
	TRY(parse_prefix(prefix, &low, &high));
	AUTO_FREE chain_id_vec ids = {0};
	bool has_stacks = false;
	/* A whole id cannot be ambiguous, so the first run that has it settles the matter. */
	for (size_t i = 0; i < headers->runs.count && !(low == high && ids.count); i++)
		TRY(add_run_ids(store, headers->runs.items[i], low, high, &ids, &has_stacks));
	if (!has_stacks)
		return error_new(
			"%s: no run has branch stacks, so there are no chains; record with "
			"`perf record -b` or `hsdb record`, or name a function with --symbol",
			prefix);
	return pick_only(prefix, "the database", &ids, ret);
}

struct error *chain_lookup_in_view(const struct view *view, const char *prefix, uint64_t *ret)
{
	uint64_t low = 0, high = 0;
	TRY(parse_prefix(prefix, &low, &high));
	TRY(view_require_chains(view));
	AUTO_FREE chain_id_vec ids = {0};
	size_t at = lower_bound(view->chains, view->chain_count, sizeof *view->chains, &low,
				compare_u64);
	for (; at < view->chain_count && view->chains[at].id <= high; at++)
		vec_push(&ids, view->chains[at].id);
	return pick_only(prefix, view->run->tag, &ids, ret);
}
