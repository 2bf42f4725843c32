/*
 * Another build contradicts most branches in the code that was edited or has moved, which may be
 * one function. The right one contradicts next to nothing: a jump that was patched in to leave a
 * function, or the entries that a stack still holds from before an exec.
 */
#include "ingest/count/contradictions.h"

#include <inttypes.h>

#include "ingest/elf/names.h"

enum { FEWEST_BRANCHES = 2, FEWEST_SIGHTINGS = 10, MOST_CONTRADICTED_PERCENT = 5 };

/* Counts of distinct branches. */
struct branch_evidence {
	uint32_t branches, wrong_branches;
};

struct function_evidence {
	const struct symbol *symbol;
	uint32_t module, wrong_branches;
	uint64_t sightings, wrong_sightings;
	bool sampled;
	bool wrong_within; /* a contradicted branch stays in the function, so it is no patch */
};

struct binary_check {
	const struct counts *counts;
	struct branch_evidence *modules;
	VEC(struct function_evidence) functions; /* those with a contradicted branch */
	struct map by_symbol;
};

static const struct symbol *symbol_at(const struct binary_check *check, struct location at)
{
	const struct binary *binary =
		check->counts->classifier.modules.list.items[at.module].binary;
	return binary ? binary_symbol_at(binary, at.address) : NULL;
}

static struct function_evidence *contradicted_at(const struct binary_check *check,
						 struct location at)
{
	if (!check->modules[at.module].wrong_branches)
		return NULL;
	uint32_t index = map_get(&check->by_symbol, (uintptr_t)symbol_at(check, at));
	return index < check->functions.count ? &check->functions.items[index] : NULL;
}

/* `known` has the edges of the events before, unless it is NULL. */
static void find_contradicted(struct binary_check *check, const struct event_code *code,
			      struct map *known)
{
	vec_for_each(edge, &code->edges) {
		if (known && map_claim(known, edge_key(edge), 0)->value++)
			continue;
		struct branch_evidence *module = &check->modules[edge->from.module];
		module->branches += edge->confirmed || edge->contradicted;
		module->wrong_branches += edge->contradicted;
		const struct symbol *symbol =
			edge->contradicted ? symbol_at(check, edge->from) : NULL;
		if (!symbol)
			continue;
		uint32_t next = (uint32_t)check->functions.count;
		uint32_t index = map_get_or_put(&check->by_symbol, (uintptr_t)symbol, next);
		if (index == next)
			vec_push(&check->functions,
				 (struct function_evidence){.module = edge->from.module,
							    .symbol = symbol});
		struct function_evidence *function = &check->functions.items[index];
		function->wrong_branches++;
		function->wrong_within |= symbol_at(check, edge->to) == symbol;
	}
}

static void count_sightings(const struct binary_check *check, const struct event_code *code,
			    const struct tally *tally)
{
	for (size_t i = 0; i < tally->edges.count; i++) {
		const struct edge *edge = &code->edges.items[i];
		struct function_evidence *function = contradicted_at(check, edge->from);
		if (!function)
			continue;
		function->sightings += tally->edges.items[i].count;
		function->wrong_sightings += edge->contradicted ? tally->edges.items[i].count : 0;
	}
	for (size_t i = 0; i < tally->probes.count; i++) {
		struct function_evidence *function =
			contradicted_at(check, code->probes.items[i].ip);
		if (function && tally->probes.items[i].samples)
			function->sampled = true;
	}
}

static bool is_many(uint64_t wrong, uint64_t all)
{
	return 100 * wrong > MOST_CONTRADICTED_PERCENT * all;
}

/* The function of the module that is contradicted most, if that is often enough; or NULL. */
static const struct function_evidence *edited_function(const struct binary_check *check,
						       size_t module)
{
	const struct function_evidence *worst = NULL;
	vec_for_each(function, &check->functions) {
		uint64_t wrong = function->wrong_sightings;
		if (function->module != module || !function->sampled || wrong < FEWEST_SIGHTINGS ||
		    !is_many(wrong, function->sightings) ||
		    (function->wrong_branches < FEWEST_BRANCHES && !function->wrong_within))
			continue;
		if (!worst || wrong > worst->wrong_sightings ||
		    (wrong == worst->wrong_sightings && function->symbol < worst->symbol))
			worst = function;
	}
	return worst;
}

/* Says in `text` which branches show that the binary is wrong, if any do. */
static bool find_proof(const struct binary_check *check, size_t module, struct buffer *text)
{
	uint32_t all = check->modules[module].branches,
		 wrong = check->modules[module].wrong_branches;
	if (2 * (uint64_t)wrong > all || (wrong >= FEWEST_BRANCHES && is_many(wrong, all))) {
		buffer_printf(text, "%" PRIu32 " of %" PRIu32 " recorded branches", wrong, all);
		return true;
	}
	const struct function_evidence *function = wrong ? edited_function(check, module) : NULL;
	if (!function)
		return false;
	buffer_add_text(text, "the recorded branches in ");
	if (function->symbol->name)
		name_add_display(text, function->symbol->name);
	else
		buffer_printf(text, "the code at 0x%" PRIx64, function->symbol->address);
	return true;
}

bool reject_contradicted_binaries(struct counts *counts)
{
	struct modules *modules = &counts->classifier.modules;
	AUTO_FREE struct branch_evidence *by_module =
		xcalloc(modules->list.count, sizeof *by_module);
	struct binary_check check = {.counts = counts, .modules = by_module};
	CLEANUP(map_free) struct map known = {0};
	vec_for_each(code, &counts->classifier.events)
		find_contradicted(&check, code,
				  counts->classifier.events.count > 1 ? &known : NULL);
	for (size_t i = 0; check.functions.count && i < counts->tallies.count; i++)
		if (counts->tallies.items[i])
			count_sightings(&check, &counts->classifier.events.items[i],
					counts->tallies.items[i]);

	bool rejected = false;
	for (size_t i = 0; i < modules->list.count; i++) {
		struct seen_module *module = &modules->list.items[i];
		CLEANUP(buffer_free) struct buffer proof = {0};
		if (!module->binary || binary_info(module->binary)->verified ||
		    !find_proof(&check, i, &proof))
			continue;
		modules_reject(modules, module, buffer_text(&proof));
		rejected = true;
	}
	vec_free(&check.functions);
	map_free(&check.by_symbol);
	return rejected;
}
