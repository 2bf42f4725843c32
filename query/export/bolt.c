/* BOLT's fdata: a line for each taken branch, and for each block that ran on into the next. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "query/export/binary_counts.h"

/* "1 main 2a", or for code outside the binary's symbols "0 [unknown] 0". */
static void write_place(const struct function *function, uint64_t address, struct buffer *text)
{
	if (!function || !function->symbol) {
		buffer_add_text(text, "0 [unknown] 0 ");
		return;
	}
	buffer_add_text(text, "1 ");
	const char *name = function_link_name(function);
	size_t length = function->is_plt ? strcspn(name, "@") : strlen(name);
	for (size_t i = 0; i < length; i++) {
		if (name[i] == ' ' || name[i] == '\\')
			buffer_add_char(text, '\\');
		buffer_add(text, name[i] == '\n' ? "?" : &name[i], 1);
	}
	if (function->is_plt)
		buffer_add_text(text, "@PLT");
	if (function->local_number)
		buffer_printf(text, "/%" PRIu32, function->local_number);
	buffer_printf(text, " %" PRIx64 " ", address - function->address);
}

static void write_branch(const struct binary_counts *counts, const struct taken_branch *branch,
			 struct output *out)
{
	write_place(binary_counts_function(counts, branch->from), branch->from.address, &out->text);
	write_place(binary_counts_function(counts, branch->to), branch->to.address, &out->text);
	buffer_printf(&out->text, "%" PRIu64 " %" PRIu64, branch->mispredicted, branch->count);
	output_end_line(out);
}

/* How execution came to a byte of a function. */
struct arrivals {
	uint64_t from_outside;
	bool is_jump_target;
};

/*
 * BOLT's blocks start at the targets of jumps and after jumps. They go on after a call, and after
 * a conditional jump that a plain one follows.
 */
static void write_fall_throughs(const struct binary_counts *counts, size_t index,
				struct arrivals *arrivals, struct output *out)
{
	const struct function *function = &counts->module->functions[index];
	const struct byte_count *bytes = counts->bytes[index];
	const struct code_block *end = function->blocks + function->block_count;
	for (const struct code_block *block = function->blocks; block < end; block++)
		if (block->kind != BRANCH_CALL &&
		    block->target - function->address < function->size)
			arrivals[block->target - function->address].is_jump_target = true;
	for (const struct code_block *block = function->blocks; block + 1 < end; block++) {
		uint32_t next = block[1].start;
		struct taken_branch branch = {
			{counts->module_index, function->address + block->last},
			{counts->module_index, function->address + next},
			.count = bytes[next].runs - bytes[next].entries};
		if (block->kind == BRANCH_CALL || block->kind == BRANCH_INDIRECT_CALL)
			branch.count =
				arrivals[next].is_jump_target ? arrivals[next].from_outside : 0;
		if (block->kind == BRANCH_COND && block[1].kind == BRANCH_JUMP &&
		    block[1].last == next && !arrivals[next].is_jump_target)
			continue;
		if (branch.count)
			write_branch(counts, &branch, out);
	}
}

struct error *export_bolt(const struct export_request *request, struct output *out)
{
	CLEANUP(binary_counts_free) struct binary_counts counts = {0};
	TRY(binary_counts_gather(request, "bolt", &counts));
	const struct function *functions = counts.module->functions;
	struct arrivals **arrivals =
		ARENA_NEW(&counts.arena, struct arrivals *, counts.module->function_count);
	for (size_t i = 0; i < counts.module->function_count; i++)
		if (counts.bytes[i] && functions[i].symbol)
			arrivals[i] = ARENA_NEW(&counts.arena, struct arrivals, functions[i].size);
	vec_for_each(branch, &counts.branches) {
		const struct function *from = binary_counts_function(&counts, branch->from);
		const struct function *to = binary_counts_function(&counts, branch->to);
		/* As in perf2bolt, a return is listed only if it comes from another binary. */
		if (from && from->symbol ? branch->kind != BRANCH_RETURN : to && to->symbol)
			write_branch(&counts, branch, out);
		if (!to || !arrivals[to - functions])
			continue;
		struct arrivals *here = &arrivals[to - functions][branch->to.address - to->address];
		here->from_outside += from == to ? 0 : branch->count;
		here->is_jump_target |= from == to && branch->kind == BRANCH_INDIRECT_JUMP;
	}
	for (size_t i = 0; i < counts.module->function_count; i++)
		if (counts.bytes[i] && arrivals[i])
			write_fall_throughs(&counts, i, arrivals[i], out);
	return NULL;
}
