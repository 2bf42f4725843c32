/* The blocks come in address order, so one pass over each function's rows serves them all. */
#include "query/pair/summary.h"

#include "base/hash.h"
#include "base/text.h"

static uint64_t mix_text(uint64_t hash, const char *text)
{
	return hash_mix(hash, text ? hash_text(text) : 0);
}

static uint64_t mix_site(uint64_t hash, struct site site)
{
	const struct function *function = site.function;
	if (!site.frame && (!function || !function->symbol))
		return hash_mix(mix_text(hash, site.module->name), site.address);
	if (!site.frame)
		return hash_mix(mix_text(hash, function->symbol),
				function->is_plt ? 0 : site.address - function->address);
	for (const struct frame *frame = site.frame; frame; frame = frame->caller)
		hash = hash_mix(mix_text(mix_text(hash, frame->name), path_base_name(frame->file)),
				frame->line - frame->first_line);
	return hash;
}

uint64_t range_identity(const struct view_block *block)
{
	return mix_site(mix_site(0, site_of_start(block)), site_of_end(block));
}

/* A function that a range starts or ends in. */
struct range_end {
	struct region region;
	uint64_t name, base; /* for identical_offset() */
	bool is_identical;
};

static struct range_end range_end_in(struct position_map *positions, enum side side,
				     uint32_t module, const struct function *function)
{
	struct range_end end = {.region = region_of(positions, side, module, function)};
	/* Code without a function is known only by its address, which means something in one build.
	 */
	if (end.region.pair && end.region.pair->identical) {
		end.is_identical = true;
		end.name = (uint64_t)(end.region.pair - positions->pairs.all.items) << 48;
	} else if (end.region.compiled && region_is_identical(end.region)) {
		end.is_identical = true;
		end.name = (uint64_t)compiled_function_token(positions, end.region) << 32;
		end.base = function->address;
	}
	return end;
}

/* Equal for the same byte of identical code in both runs; 0 in other code. */
static uint64_t identical_offset(const struct range_end *end, uint64_t address)
{
	return end->is_identical ? hash_mix(end->name, address - end->base) : 0;
}

struct summarizer {
	struct position_map *positions;
	enum side side;
	struct range_end start; /* of the range at hand */
	size_t row;		/* where the last range of that function started */
};

/* Adds a row's site to `sites`, and returns its innermost token. */
static uint32_t add_site(struct position_map *positions, struct region region, size_t row,
			 struct range_summary *summary)
{
	const struct frame *site = region.compiled->function->rows[row].site;
	uint32_t token = site ? line_token(positions, region, region.compiled->row_lines[row])
			      : function_token(positions, region);
	uint64_t caller =
		site && site->caller ? frame_place(positions, region, site->caller) : NO_PLACE;
	summary->sites = hash_mix(summary->sites, caller << 32 | token);
	return token;
}

static size_t advance_row(const struct function *function, size_t row, uint64_t address)
{
	while (row + 1 < function->row_count &&
	       function->address + function->rows[row + 1].offset <= address)
		row++;
	return row;
}

static void summarize_lines(struct summarizer *summarizer, struct region region,
			    const struct range *range, struct range_summary *summary)
{
	struct position_map *positions = summarizer->positions;
	const struct compiled_function *compiled = region.compiled;
	size_t first = advance_row(compiled->function, summarizer->row, range->start.address);
	size_t last = advance_row(compiled->function, first, range->end);
	summarizer->row = first;
	summary->start_token = add_site(positions, region, first, summary);
	summary->end_token = add_site(positions, region, last, summary);
	for (size_t i = first; i <= last && !summary->offsets; i++)
		if (compiled->row_lines[i] != NO_INDEX)
			token_set_add(&summary->lines,
				      line_token(positions, region, compiled->row_lines[i]));
}

static void summarize_blocks(struct position_map *positions, struct region region,
			     const struct range *range, struct range_summary *summary)
{
	struct stretches blocks = region_stretches(region, range->start.address, range->end);
	/* An indirect jump may land inside a block. */
	uint64_t inset = range->start.address - region.compiled->function->address -
			 stretch_offset(region, blocks.begin);
	summary->sites = hash_mix(inset, 0);
	summary->by_shape = true;
	for (size_t i = blocks.begin; i < blocks.end; i++) {
		uint32_t place = stretch_place(positions, region, i);
		summary->end_token = positions->places.items[place].token;
		summary->start_token =
			i == blocks.begin ? summary->end_token : summary->start_token;
		summary->sites = hash_mix(summary->sites, summary->end_token);
		token_set_add(&summary->lines, summary->end_token);
	}
}

static struct range_summary summarize(struct summarizer *summarizer, const struct view_block *block)
{
	struct position_map *positions = summarizer->positions;
	const struct range *range = &block->range;
	const struct range_end closing =
		block->end_function == block->function
			? summarizer->start
			: range_end_in(positions, summarizer->side, range->start.module,
				       block->end_function);
	const struct region first = summarizer->start.region, last = closing.region;
	uint64_t start = identical_offset(&summarizer->start, range->start.address),
		 end = identical_offset(&closing, range->end);
	struct range_summary summary = {0};
	if (start && end) {
		summary.offsets = hash_mix(hash_mix(0, start), end) | 1;
		token_set_add(&summary.lines, (uint32_t)(summary.offsets >> 32));
	}
	bool has_code = region_has_code(first) && region_has_code(last);
	if (has_code && first.compiled->row_lines) {
		summary.compiled = compiled_function_token(positions, first);
		summarize_lines(summarizer, first, range, &summary);
	} else if (has_code && !summary.offsets) {
		summary.compiled = compiled_function_token(positions, first);
		if (block->function->is_plt)
			summary.sites = hash_mix(summary.compiled, 0);
		else
			summarize_blocks(positions, first, range, &summary);
	} else {
		/*
		 * The lines of one build are not mapped, but its paths of equal sites still share
		 * an id.
		 */
		bool by_sites = summary.offsets && first.pair->identical && block->start_site;
		summary.sites = by_sites ? range_identity(block) : summary.offsets;
		summary.start_token = (uint32_t)start;
		summary.end_token = (uint32_t)end;
		summary.unpairable = !summary.offsets;
	}
	return summary;
}

const struct range_summary *range_summaries(struct position_map *positions, enum side side)
{
	if (!positions->summaries[side]) {
		const struct view *view = positions->views[side];
		struct summarizer summarizer = {.positions = positions, .side = side};
		struct range_summary *summaries =
			ARENA_NEW(&positions->arena, struct range_summary, view->block_count);
		for (size_t i = 0; i < view->block_count; i++) {
			const struct view_block *block = &view->blocks[i];
			if (!i || block->function != block[-1].function ||
			    block->module != block[-1].module) {
				summarizer.start =
					range_end_in(positions, side, block->range.start.module,
						     block->function);
				summarizer.row = 0;
			}
			summaries[i] = summarize(&summarizer, block);
		}
		positions->summaries[side] = summaries;
	}
	return positions->summaries[side];
}
