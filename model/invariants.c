/* Checks of the model's orders, indices and bounds. */
#include "model/invariants.h"

#include <math.h>
#include <string.h>

int spot_order(const void *left, const void *right)
{
	return location_compare(&((const struct spot *)left)->at,
				&((const struct spot *)right)->at);
}

int range_order(const void *left, const void *right)
{
	const struct range *a = left, *b = right;
	int order = location_compare(&a->start, &b->start);
	return order ? order : COMPARE(a->end, b->end);
}

int chain_order(const void *left, const void *right)
{
	const struct chain *a = left, *b = right;
	if (a->id != b->id)
		return COMPARE(a->id, b->id);
	for (uint32_t i = 0; i < MIN(a->range_count, b->range_count); i++)
		if (a->ranges[i] != b->ranges[i])
			return COMPARE(a->ranges[i], b->ranges[i]);
	return COMPARE(a->range_count, b->range_count);
}

int taken_branch_order(const void *left, const void *right)
{
	const struct taken_branch *a = left, *b = right;
	int order = location_compare(&a->from, &b->from);
	order = order ? order : location_compare(&a->to, &b->to);
	return order ? order : COMPARE(a->kind, b->kind);
}

static const char *site_flaw(const struct frame *frame)
{
	for (size_t depth = 0; frame; frame = frame->caller) {
		if (!frame->name || !frame->display || !frame->file)
			return "a frame lacks a name or a file";
		if (++depth > FRAME_MAX_DEPTH)
			return "an inline stack is too deep";
	}
	return NULL;
}

static const char *blocks_flaw(const struct function *function)
{
	if (function->block_count && (!function->code || function->blocks[0].start))
		return "blocks do not tile their code";
	for (size_t i = 0; i < function->block_count; i++) {
		const struct code_block *block = &function->blocks[i];
		uint32_t end = i + 1 < function->block_count ? block[1].start : function->size;
		if (block->last < block->start || block->last >= end ||
		    block->instructions > end - block->start)
			return "blocks do not tile their code";
		if ((unsigned)block->kind >= BRANCH_KIND_COUNT)
			return "a block has an unknown kind";
	}
	return NULL;
}

const char *function_flaw(const struct function *function)
{
	if (!function->symbol != !function->display || (function->is_plt && !function->symbol))
		return "a function lacks one of its names";
	if (function->size && function->address > UINT64_MAX - (function->size - 1))
		return "a function wraps around";
	for (size_t i = 0; i < function->row_count; i++) {
		const struct line_row *row = &function->rows[i];
		if (row->offset >= function->size || (i && row->offset < row[-1].offset))
			return "line rows are out of order";
		const char *flaw = site_flaw(row->site);
		if (flaw)
			return flaw;
	}
	for (size_t i = 0; i < function->detail_count; i++) {
		const struct detail_row *row = &function->details[i];
		if (row->offset >= function->size || (i && row->offset < row[-1].offset))
			return "line rows are out of order";
		size_t depth = 0;
		for (const struct frame_detail *detail = row->detail; detail;
		     detail = detail->caller)
			if (++depth > FRAME_MAX_DEPTH)
				return "an inline stack is too deep";
	}
	return blocks_flaw(function);
}

const char *module_flaw(const struct module *module)
{
	if ((unsigned)module->isa >= ISA_COUNT)
		return "a module has an unknown instruction set";
	for (size_t i = 1; i < module->function_count; i++) {
		const struct function *before = &module->functions[i - 1], *after = before + 1;
		if (after->address < before->address ||
		    after->address - before->address < before->size)
			return "functions overlap or are out of order";
	}
	for (size_t i = 1; i < module->source_count; i++)
		if (strcmp(module->sources[i - 1].path, module->sources[i].path) >= 0)
			return "source files are out of order";
	return NULL;
}

static const char *spots_flaw(const struct event_profile *event, size_t module_count)
{
	for (size_t i = 0; i < event->spot_count; i++) {
		const struct spot *spot = &event->spots[i];
		if (spot->at.module >= module_count || !isfinite(spot->unchained))
			return "a spot is malformed";
		if (i && spot_order(spot - 1, spot) >= 0)
			return "spots are out of order";
	}
	return NULL;
}

static const char *ranges_flaw(const struct event_profile *event, size_t module_count)
{
	for (size_t i = 0; i < event->range_count; i++) {
		const struct range *range = &event->ranges[i];
		if (range->start.module >= module_count || range->end < range->start.address ||
		    (unsigned)range->kind >= BRANCH_KIND_COUNT || !isfinite(range->events))
			return "a range is malformed";
		if (i && range_order(range - 1, range) >= 0)
			return "ranges are out of order";
	}
	return NULL;
}

static const char *chains_flaw(const struct event_profile *event)
{
	for (size_t i = 0; i < event->chain_count; i++) {
		const struct chain *chain = &event->chains[i];
		if (!chain->range_count || chain->range_count > CHAIN_MAX_RANGES ||
		    !isfinite(chain->events))
			return "a chain is malformed";
		for (uint32_t step = 0; step < chain->range_count; step++)
			if (chain->ranges[step] >= event->range_count)
				return "a chain has an unknown range";
		if (i && chain_order(chain - 1, chain) > 0)
			return "chains are out of order";
	}
	return NULL;
}

static const char *history_flaw(const struct event_profile *event, size_t module_count)
{
	for (uint32_t i = 0; i < event->history_count; i++) {
		const struct history_node *node = &event->history[i];
		if (node->from.module >= module_count || node->to.module >= module_count ||
		    (unsigned)node->kind >= BRANCH_KIND_COUNT)
			return "a history node is malformed";
		if (node->parent == NO_INDEX)
			continue;
		uint32_t open = i ? i - 1 : NO_INDEX;
		while (open != NO_INDEX && open != node->parent)
			open = event->history[open].parent;
		if (open == NO_INDEX)
			return "histories are not in preorder";
	}
	return NULL;
}

const char *event_flaw(const struct event_profile *event, size_t module_count)
{
	if ((unsigned)event->stack_mode > STACKS_CALL_STACK || !isfinite(event->unchained))
		return "an event is malformed";
	const char *flaw = spots_flaw(event, module_count);
	flaw = flaw ? flaw : ranges_flaw(event, module_count);
	flaw = flaw ? flaw : chains_flaw(event);
	return flaw ? flaw : history_flaw(event, module_count);
}

const char *taken_branches_flaw(const struct event_profile *event, size_t module_count)
{
	for (size_t i = 0; i < event->taken_branch_count; i++) {
		const struct taken_branch *branch = &event->taken_branches[i];
		if (branch->from.module >= module_count || branch->to.module >= module_count ||
		    (unsigned)branch->kind >= BRANCH_KIND_COUNT || !branch->count)
			return "a taken branch is malformed";
		if (i && taken_branch_order(branch - 1, branch) >= 0)
			return "taken branches are out of order";
	}
	return NULL;
}

const char *call_stacks_flaw(const struct event_profile *event, size_t module_count)
{
	uint64_t events = 0;
	for (size_t i = 0; i < event->call_stack_count; i++) {
		const struct call_stack_node *node = &event->call_stacks[i];
		if (node->at.module >= module_count ||
		    (node->parent != NO_INDEX && node->parent >= i) ||
		    __builtin_add_overflow(events, node->events, &events))
			return "a call stack is malformed";
	}
	return event->call_stack_count && events != event->events ? "call stacks do not add up"
								  : NULL;
}
