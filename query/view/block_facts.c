/* What can be said of a range from its function's code and the other ranges of its run. */
#include "query/view/block_facts.h"

#include <math.h>

#include "base/buffer.h"

/* How far back to look for ranges that cover an instruction whose function is not known. */
enum { LONGEST_RANGE_WITHOUT_FUNCTION = 64 * 1024 };

const char *branch_type_name(enum branch_kind kind, bool backward)
{
	static const char *const names[BRANCH_KIND_COUNT] = {
		[BRANCH_COND] = "COND_FWD",	     [BRANCH_JUMP] = "UNCOND",
		[BRANCH_INDIRECT_JUMP] = "IND",	     [BRANCH_CALL] = "CALL",
		[BRANCH_INDIRECT_CALL] = "IND_CALL", [BRANCH_RETURN] = "RET",
		[BRANCH_SYSCALL] = "SYSCALL",	     [BRANCH_SYSRET] = "SYSRET",
		[BRANCH_INTERRUPT] = "IRQ",	     [BRANCH_INTERRUPT_RETURN] = "ERET",
	};
	if (kind == BRANCH_COND && backward)
		return "COND_BWD";
	return kind < BRANCH_KIND_COUNT ? names[kind] : NULL;
}

static void add_code_entries(const struct module *module, uint64_t start, uint64_t last,
			     address_vec *entries)
{
	if (!module->function_count)
		return;
	const struct function *end = module->functions + module->function_count;
	for (const struct function *function = module_function_from(module, start);
	     function < end && function->address <= last; function++) {
		size_t i = function->address < start ? function_block_index(function, start) : 0;
		for (; i < function->block_count; i++) {
			uint64_t address = function->address + function->blocks[i].start;
			if (address > last)
				break;
			if (address > start)
				vec_push(entries, address);
		}
	}
}

static bool starts_by(const struct view *view, size_t index, uint32_t module, uint64_t last)
{
	return index < view->block_count && view->blocks[index].range.start.module == module &&
	       view->blocks[index].range.start.address <= last;
}

void basic_block_entries(const struct view *view, struct location start, uint64_t last,
			 address_vec *entries)
{
	entries->count = 0;
	vec_push(entries, start.address);
	add_code_entries(&view->run->modules[start.module], start.address, last, entries);
	for (size_t i = view_blocks_from(view, start); starts_by(view, i, start.module, last); i++)
		vec_push(entries, view->blocks[i].range.start.address);

	vec_sort(entries, compare_u64);
	size_t kept = 1;
	for (size_t i = 1; i < entries->count; i++)
		if (entries->items[i] != entries->items[kept - 1])
			entries->items[kept++] = entries->items[i];
	entries->count = kept;
}

uint32_t block_basic_blocks(const struct view *view, const struct view_block *block)
{
	if (!block->range.instructions || !block->function || !block->function->block_count)
		return 0;
	AUTO_FREE address_vec entries = {0};
	basic_block_entries(view, block->range.start, block->range.end, &entries);
	return (uint32_t)entries.count;
}

double block_ipc(const struct view_block *block)
{
	double cycles = timing_mean(&block->range.cycles);
	return block->range.instructions && cycles > 0 ? block->range.instructions / cycles : NAN;
}

/* The lowest address at which a range that covers `at` can start. */
static uint64_t earliest_start(const struct module *module, uint64_t at)
{
	const struct function *function = module_function_at(module, at);
	if (!function)
		return at - MIN(at, LONGEST_RANGE_WITHOUT_FUNCTION);
	/* Assembly code often runs from one symbol into the next. */
	return function > module->functions ? function[-1].address : function->address;
}

struct branch_flow branch_flow_at(const struct view *view, struct location at)
{
	struct location from = {at.module,
				earliest_start(&view->run->modules[at.module], at.address)};
	struct branch_flow flow = {0};
	for (size_t i = view_blocks_from(view, from); starts_by(view, i, at.module, at.address);
	     i++) {
		const struct range *range = &view->blocks[i].range;
		if (range->end == at.address) {
			flow.taken += range->count;
			outcomes_add(&flow.outcomes, &range->outcomes);
		} else if (range->end > at.address) {
			flow.passed += range->count;
		}
	}
	return flow;
}

/*
 * The mean trip count of the loop that the range's backward conditional branch closes. NAN for any
 * other branch, and for a loop that was never seen to end there.
 */
static double block_iterations(const struct view *view, const struct view_block *block)
{
	const struct range *range = &block->range;
	if (range->kind != BRANCH_COND || !range->backward)
		return NAN;
	struct branch_flow flow =
		branch_flow_at(view, (struct location){range->start.module, range->end});
	return flow.passed ? (double)(flow.taken + flow.passed) / (double)flow.passed : NAN;
}

double outcomes_predicted(const struct outcomes *outcomes)
{
	double known = (double)outcomes->predicted + (double)outcomes->mispredicted;
	return known > 0 ? 100 * (double)outcomes->predicted / known : NAN;
}

const char *branch_annotation(struct arena *arena, const struct branch_facts *facts)
{
	CLEANUP(buffer_free) struct buffer words = {0};
	const struct outcomes *outcomes = &facts->outcomes;
	const char *type = branch_type_name(facts->kind, facts->backward);
	if (type)
		buffer_printf(&words, " %s", type);
	if (outcomes->cross_4k)
		buffer_add_text(&words, " CROSS_4K");
	if (outcomes->cross_2m)
		buffer_add_text(&words, " CROSS_2M");
	if (outcomes->mispredicted)
		buffer_printf(&words, " predicted:%.1f%%",
			      fmin(outcomes_predicted(outcomes), 99.9));
	if (outcomes->aborted && facts->count)
		buffer_printf(&words, " abort:%.1f%%",
			      100 * (double)outcomes->aborted / (double)facts->count);
	if (!isnan(facts->cycles))
		buffer_printf(&words, " cycles:%.0f", round(facts->cycles));
	if (round(facts->iterations) > 1)
		buffer_printf(&words, " iter:%.0f", round(facts->iterations));
	return words.size ? arena_printf(arena, "(%s)", buffer_text(&words) + 1) : "";
}

const char *block_annotation(struct arena *arena, const struct view *view,
			     const struct view_block *block)
{
	const struct range *range = &block->range;
	struct branch_facts facts = {
		.kind = range->kind,
		.backward = range->backward,
		.count = range->count,
		.outcomes = range->outcomes,
		.cycles = timing_mean(&range->cycles),
		.iterations = block_iterations(view, block),
	};
	return branch_annotation(arena, &facts);
}
