/* Prints annotated code as text. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "query/print/run_wording.h"
#include "query/print/short_name.h"
#include "query/show/show.h"
#include "query/view/hot_rows.h"

enum { HITS_WIDTH = 9, INSTRUCTION_WIDTH = 30, NARROWEST_NAME = 20 };

struct listing_printer {
	const struct shown *shown;
	struct output *out;
	struct arena arena;
	const struct frame *site; /* the one printed last in this basic block, or NULL */
};

static bool same_line(const struct frame *left, const struct frame *right)
{
	for (; left && right; left = left->caller, right = right->caller)
		if (left->line != right->line || !text_equal(left->file, right->file) ||
		    !text_equal(left->name, right->name))
			return false;
	return left == right;
}

static const char *position_of(struct arena *arena, const struct frame *frame)
{
	return arena_printf(arena, "%s:%" PRIu32, frame->file ? path_base_name(frame->file) : "??",
			    frame->line);
}

static void print_indented(struct output *out, enum style style, size_t indent, const char *text)
{
	output_printf(out, "%*s", (int)indent, "");
	output_within(out, style, text, output_room(out, indent, NARROWEST_NAME));
	output_end_line(out);
}

/* As much of the start of a source line as fits. */
static void print_start(struct output *out, const char *line, size_t room)
{
	if (output_width_of(line) <= room) {
		output_printf(out, "%s", line);
		return;
	}
	size_t length = MIN(room - strlen(".."), strlen(line));
	while (length && (line[length] & 0xc0) == 0x80)
		length--;
	output_printf(out, "%.*s..", (int)length, line);
}

/* "div.c:42  flag = compute_flag();", after the inlined function's name where that changes. */
static void print_source(struct listing_printer *printer,
			 const struct listed_instruction *instruction)
{
	const struct frame *site = instruction->site, *last = printer->site;
	if (!site || same_line(site, last))
		return;
	printer->site = site;
	struct output *out = printer->out;
	struct arena *arena = &printer->arena;
	if (site->caller && !(last && text_equal(site->name, last->name) &&
			      same_line(site->caller, last->caller))) {
		const struct frame *outermost = site->caller;
		while (outermost->caller)
			outermost = outermost->caller;
		print_indented(out, STYLE_DIM, HITS_WIDTH,
			       arena_printf(arena, "[%s, inlined at %s]",
					    site->display ? site->display : "??",
					    position_of(arena, outermost)));
	}
	const char *position = position_of(arena, site);
	output_printf(out, "%*s", HITS_WIDTH, "");
	output_within(out, STYLE_CHANGED, position, output_room(out, HITS_WIDTH, NARROWEST_NAME));
	if (instruction->source) {
		output_printf(out, "  ");
		print_start(out, instruction->source,
			    output_room(out, HITS_WIDTH + output_width_of(position) + 2, 8));
	}
	output_end_line(out);
}

static void print_instruction(struct listing_printer *printer,
			      const struct listed_instruction *instruction, const char *comment)
{
	struct output *out = printer->out;
	const char *text = instruction->text ? instruction->text : "(cannot be decoded)";
	const char *address =
		arena_printf(&printer->arena, "  %6" PRIx64 ":  ", instruction->address);
	size_t used = HITS_WIDTH + strlen(address);
	if (instruction->hits > 0)
		output_styled(out, instruction->hits >= 1 ? STYLE_WORSE : STYLE_PLAIN, "%*.2f%%  ",
			      HITS_WIDTH - 3, instruction->hits);
	else
		output_printf(out, "%*s", HITS_WIDTH, "");
	output_styled(out, STYLE_DIM, "%s", address);

	size_t room = output_room(out, used, NARROWEST_NAME);
	text = fold_templates(&printer->arena, text, room);
	size_t width = MAX(output_width_of(text), INSTRUCTION_WIDTH);
	output_cell(out, STYLE_PLAIN, text, MIN(width, room), ALIGN_LEFT);
	if (*comment) {
		if (width + strlen(" ; ") + strlen(comment) > room) {
			output_end_line(out);
			output_printf(out, "%*s", (int)used + 1, "");
		}
		output_styled(out, STYLE_DIM, " ; %s", comment);
	}
	output_end_line(out);
}

/* What became of the block's branch: on this path if it is a chain's, and in the whole run. */
static const char *branch_comment(struct arena *arena, const struct listed_part *part,
				  const struct listed_block *block)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	bool ends_range = part->range && block == &part->blocks[part->block_count - 1];
	bool has_rate = block->kind == BRANCH_COND && listed_block_count(block);
	const struct outcomes *outcomes = &block->flow.outcomes;
	if (ends_range)
		buffer_add_text(&text, "taken");
	else if (part->range && block->kind == BRANCH_COND)
		buffer_add_text(&text, "not taken");
	if (has_rate)
		buffer_printf(&text, part->range ? " (%.1f%% taken in the run)" : "taken %.1f%%",
			      listed_block_taken(block));
	if (!part->range && outcomes->mispredicted)
		buffer_printf(&text, "%smispredicted %.1f%%", text.size ? ", " : "",
			      100 - outcomes_predicted(outcomes));
	return arena_strdup(arena, buffer_text(&text));
}

static void print_block(struct listing_printer *printer, const struct listed_part *part,
			const struct listed_block *block)
{
	struct output *out = printer->out;
	output_styled(out, STYLE_DIM, "  basic block 0x%" PRIx64, block->instructions[0].address);
	if (!part->range) {
		bool counted = printer->shown->view->stack_mode == STACKS_ALL;
		double count = counted ? (double)listed_block_count(block) : NAN;
		output_styled(out, STYLE_DIM, ", count: %s, hits: %.2f%%",
			      decimal_text(&printer->arena, count, 0), block->hits);
	}
	output_end_line(out);
	printer->site = NULL;
	for (size_t i = 0; i < block->instruction_count; i++) {
		bool last = i + 1 == block->instruction_count;
		print_source(printer, &block->instructions[i]);
		print_instruction(printer, &block->instructions[i],
				  last ? branch_comment(&printer->arena, part, block) : "");
	}
}

static void print_gap(struct output *out, size_t *left_out)
{
	if (*left_out) {
		output_styled(out, STYLE_DIM, "  ... %zu basic block%s", *left_out,
			      plural(*left_out));
		output_end_line(out);
	}
	*left_out = 0;
}

static void print_blocks(struct listing_printer *printer, const struct listed_part *part)
{
	const bool *selected = shown_blocks(printer->shown, part, &printer->arena);
	size_t left_out = 0;
	for (size_t i = 0; i < part->block_count; i++) {
		const struct listed_block *block = &part->blocks[i];
		bool seen = listed_block_count(block) || block->hits > 0;
		if (!selected[i] || !(seen || part->range || printer->shown->verbose)) {
			left_out++;
			continue;
		}
		print_gap(printer->out, &left_out);
		print_block(printer, part, block);
	}
	print_gap(printer->out, &left_out);
	if (!part->block_count)
		output_paragraph(printer->out, "  ", "(the code was not found when ingesting)");
}

static void print_title(struct listing_printer *printer, const char *kind, const char *name,
			const struct module *module)
{
	struct output *out = printer->out;
	const char *dso = arena_printf(&printer->arena, "  [%s]", module->name);
	output_end_line(out);
	output_styled(out, STYLE_HEADING, "%s", kind);
	output_within(out, STYLE_HEADING, name,
		      output_room(out, strlen(kind) + output_width_of(dso), NARROWEST_NAME));
	output_printf(out, "%s\n", dso);
}

static void print_range(struct listing_printer *printer, const struct listing *listing,
			size_t index)
{
	struct arena *arena = &printer->arena;
	const struct listed_part *part = &listing->parts[index];
	const struct view_block *block = part->range;
	const struct range *range = &block->range;
	struct site start = site_of_start(block), end = site_of_end(block);
	print_title(printer, arena_printf(arena, "range %zu of %zu: ", index + 1, listing->count),
		    arena_printf(arena, "%s -> %s", site_label(arena, &start),
				 site_label_after(arena, &end, &start)),
		    part->module);

	const char *type = branch_type_name(range->kind, range->backward);
	double mispredicted = 100 - outcomes_predicted(&range->outcomes);
	output_paragraph(printer->out, "  ",
			 "cycles: %s, IPC: %s, count: %" PRIu64 ", branch: %s, mispredicted: %s%s",
			 decimal_text(arena, timing_mean(&range->cycles), 1),
			 decimal_text(arena, block_ipc(block), 2), range->count, type ? type : "-",
			 decimal_text(arena, mispredicted, 1), isnan(mispredicted) ? "" : "%");
	print_blocks(printer, part);
}

static void print_path(struct listing_printer *printer, const struct listing *listing)
{
	const bool *selected = shown_parts(printer->shown, listing, &printer->arena);
	size_t printed = 0;
	for (size_t i = 0; i < listing->count; i++) {
		if (selected[i]) {
			print_range(printer, listing, i);
			printed++;
		}
	}
	if (printed < listing->count) {
		output_end_line(printer->out);
		output_paragraph(printer->out, "# ", "%zu of %zu ranges are selected.", printed,
				 listing->count);
	}
}

static void print_chain(struct listing_printer *printer)
{
	const struct shown *shown = printer->shown;
	const struct view_chain *chain = shown->chain;
	struct output *out = printer->out;
	struct arena *arena = &printer->arena;
	output_paragraph(out, "# ",
			 "In execution order. The figures of a range, and the hits of an "
			 "instruction, cover the whole run, in this chain or not.");
	print_cycles_note(shown->view, out);
	if (chain->path_count > 1 && !shown->verbose)
		output_paragraph(
			out, "# ",
			"The chain was compiled %zu ways. This is the hottest; -v shows all.",
			chain->path_count);

	double instructions = path_instructions(shown->view, &chain->paths[0]);
	output_end_line(out);
	output_styled(out, STYLE_HEADING, "chain %016" PRIx64, chain->id);
	output_end_line(out);
	output_paragraph(out, "  ", "%s, instructions: %s, IPC: %s",
			 chain_figures(arena, shown->view, &chain->amount),
			 decimal_text(arena, instructions, 0),
			 decimal_text(arena, instructions / timing_mean(&chain->amount.cycles), 2));
	for (size_t i = 0; i < (shown->verbose ? shown->listing_count : 1); i++) {
		if (shown->verbose && shown->listing_count > 1) {
			output_end_line(out);
			output_styled(out, STYLE_HEADING, "path %zu of %zu, hits: %.2f%%", i + 1,
				      shown->listing_count,
				      hits_of(shown->view, chain->paths[i].events));
			output_end_line(out);
		}
		print_path(printer, &shown->listings[i]);
	}
}

static void print_functions(struct listing_printer *printer)
{
	const struct shown *shown = printer->shown;
	output_paragraph(printer->out, "# ", "%s%s",
			 shown->view->stack_mode == STACKS_ALL
				 ? "Counts are sightings in the branch stacks."
				 : "No counts: they take a recording made with `perf record -b`.",
			 shown->verbose ? "" : " -v adds the basic blocks that were never seen.");
	for (size_t i = 0; i < shown->listings[0].count; i++) {
		const struct listed_part *part = &shown->listings[0].parts[i];
		print_title(printer, "function ", part->function->display, part->module);
		output_paragraph(printer->out, "  ",
				 "hits: %.2f%%, address: 0x%" PRIx64 ", size: %" PRIu32, part->hits,
				 part->function->address, part->function->size);
		print_blocks(printer, part);
	}
}

void show_text(const struct shown *shown, struct output *out)
{
	struct listing_printer printer = {.shown = shown, .out = out};
	print_run_heading(shown->view, out);
	if (shown->chain)
		print_chain(&printer);
	else
		print_functions(&printer);
	arena_free(&printer.arena);
}
