/* Joins the chains of a series of runs into sets. */
#include "query/html/lineage.h"

#include <math.h>

#include "base/hash.h"
#include "base/intern.h"
#include "query/compare/comparison.h"

/* Well below what a verdict needs of the hotter side, so that no row that is tested is lost. */
enum { FEWEST_SAMPLES = 5 };
/* A run with very few samples still has hottest chains. */
#define FEWEST_HITS 0.1

enum {
	/* All pairs are diffed if that pairs at most so many chains: about 10 runs of CPython. */
	DIFF_BUDGET = 500000,
	CHAINS_PER_LOAD = 100, /* what loading a run costs at least, in the same unit */
};

struct linker {
	struct lineage *lineage;
	const struct run_source *source;
	enum scale_mode scale;
	bool diffs_all;
	struct open_run previous, current;
	VEC(bool) has_earlier; /* for each item: it was joined to one of an earlier run */
	VEC(bool) has_later;
	struct map last_with_key; /* from chain_key() to an item */
	struct intern texts;
	struct arena *arena;
	struct warnings *warnings;
};

uint32_t lineage_root(struct lineage *lineage, uint32_t item)
{
	uint32_t *parent = lineage->parent.items;
	while (parent[item] != item)
		item = parent[item] = parent[parent[item]];
	return item;
}

static void join(struct lineage *lineage, uint32_t left, uint32_t right)
{
	left = lineage_root(lineage, left);
	right = lineage_root(lineage, right);
	lineage->parent.items[MAX(left, right)] = MIN(left, right);
}

uint32_t module_line_hash(const struct module *module, const char *file, uint32_t line)
{
	const struct source_file *source = file ? module_source(module, file) : NULL;
	return source && line && line <= source->line_count ? source->line_hashes[line - 1] : 0;
}

static void add_items(struct linker *linker, const struct view *view)
{
	struct lineage *lineage = linker->lineage;
	uint32_t depth = 0;
	for (size_t i = 0; i < view->recording_count; i++)
		depth = MAX(depth, view->recordings[i]->stack_depth);
	for (size_t i = 0; i < view->chain_count; i++) {
		const struct amount *amount = &view->chains[i].amount;
		double timed =
			independent_sightings((double)amount->cycles.count, amount->samples, depth);
		double weight = fmax(amount->samples / FEWEST_SAMPLES, amount->hits / FEWEST_HITS);
		vec_push(&lineage->weight, (float)fmax(weight, timed / MIN_TIMED_SIGHTINGS));
		vec_push(&lineage->parent, (uint32_t)lineage->parent.count);
	}
	vec_push(&lineage->first_item, (uint32_t)lineage->parent.count);
	vec_extend_to(&linker->has_earlier, lineage->parent.count);
	vec_extend_to(&linker->has_later, lineage->parent.count);
}

static struct track_edit copy_edit(struct linker *linker, const struct run *run,
				   const struct edited_line *line)
{
	struct track_edit edit = {.line = *line};
	edit.line.function = intern_text(&linker->texts, line->function);
	edit.line.file = intern_text(&linker->texts, line->file);
	edit.line.text = intern_text(&linker->texts, line->text);
	for (size_t i = 0; i < run->module_count && !edit.hash; i++)
		edit.hash = module_line_hash(&run->modules[i], line->file, line->line);
	return edit;
}

/* Two runs that are being paired. */
struct couple {
	uint32_t runs[SIDE_COUNT];
	const struct view *views[SIDE_COUNT];
};

static const struct track_edit *copy_edits(struct linker *linker, const struct couple *couple,
					   const struct edited_line *lines, size_t count)
{
	struct track_edit *edits = ARENA_NEW(linker->arena, struct track_edit, count);
	for (size_t i = 0; i < count; i++)
		edits[i] = copy_edit(linker, couple->views[lines[i].side]->run, &lines[i]);
	return edits;
}

static bool *joined_flag(const struct linker *linker, enum side side, uint32_t item)
{
	return side == SIDE_OLD ? &linker->has_later.items[item] : &linker->has_earlier.items[item];
}

/* Joins a row's chains, unless one of them has a counterpart in a nearer run. */
static void link_row(struct linker *linker, const struct pair_row *row, const struct couple *couple)
{
	const uint32_t *runs = couple->runs;
	const uint32_t *first_item = linker->lineage->first_item.items;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		for (size_t i = 0; i < row->member_count[side]; i++)
			if (*joined_flag(linker, side,
					 first_item[runs[side]] + row->members[side][i]))
				return;

	bool paired = row->member_count[SIDE_OLD] && row->member_count[SIDE_NEW];
	uint32_t first = NO_INDEX;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < row->member_count[side]; i++) {
			uint32_t item = first_item[runs[side]] + row->members[side][i];
			first = first == NO_INDEX ? item : first;
			join(linker->lineage, first, item);
			*joined_flag(linker, side, item) = paired;
		}
	}
	if (paired && row->status != PAIR_SAME)
		vec_push(
			&linker->lineage->steps,
			(struct track_step){runs[SIDE_OLD], runs[SIDE_NEW], first, row->status,
					    copy_edits(linker, couple, row->edits, row->edit_count),
					    row->edit_count});
}

static bool row_matters(const struct lineage *lineage, const struct couple *couple,
			const struct comparison_row *row)
{
	float weight = 0;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const struct members *members = &row->cells[side].members;
		uint32_t first = lineage->first_item.items[couple->runs[side]];
		for (size_t i = 0; i < members->count; i++)
			weight += lineage->weight.items[first + members->indices[i]];
	}
	return weight >= 1;
}

static struct diffed_row copy_row(struct linker *linker, const struct couple *couple,
				  const struct comparison_row *row)
{
	struct lineage *lineage = linker->lineage;
	const struct comparison_cell *cell = &row->cells[SIDE_NEW];
	struct diffed_row copy = {
		.edits = copy_edits(linker, couple, cell->edits, cell->edit_count),
		.edit_count = (uint32_t)cell->edit_count,
		.finding = finding_of(cell->status, &cell->verdict),
	};
	double most = -1;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const struct members *members = &row->cells[side].members;
		copy.members[side] = arena_copy(&lineage->arena, members->indices, members->count,
						sizeof *members->indices);
		copy.member_count[side] = (uint32_t)members->count;
		if (members->count && members->amount.hits > most) {
			most = members->amount.hits;
			copy.hottest =
				lineage->first_item.items[couple->runs[side]] + members->indices[0];
		}
	}
	return copy;
}

static void keep_diff(struct linker *linker, const struct couple *couple,
		      const struct comparison *comparison)
{
	struct lineage *lineage = linker->lineage;
	AUTO_FREE VEC(struct diffed_row) rows = {0};
	for (size_t i = 0; i < comparison->row_count; i++)
		if (row_matters(lineage, couple, &comparison->rows[i]))
			vec_push(&rows, copy_row(linker, couple, &comparison->rows[i]));

	struct scaling scaling = comparison->steps[SIDE_NEW].scaling;
	const char **notes = ARENA_NEW(linker->arena, const char *, scaling.note_count);
	for (size_t i = 0; i < scaling.note_count; i++)
		notes[i] = intern_text(&linker->texts, scaling.notes[i]);
	scaling.notes = notes;
	vec_push(&lineage->diffs,
		 (struct diffed_pair){couple->runs[SIDE_OLD], couple->runs[SIDE_NEW], scaling,
				      ARENA_COPY_VEC(&lineage->arena, &rows), rows.count});
}

/* Diffs the current run with an earlier one. */
static struct error *link_runs(struct linker *linker, size_t old, size_t new)
{
	CLEANUP(open_run_close) struct open_run earlier = {0};
	if (old + 1 < new)
		TRY(linker->source->open(linker->source->context, old, &earlier));
	struct couple couple = {
		{(uint32_t)old, (uint32_t) new},
		{earlier.view ? earlier.view : linker->previous.view, linker->current.view}};
	struct comparison_options options = {.subject = SUBJECT_CHAINS, .scale = linker->scale};
	CLEANUP(comparison_destroyp) struct comparison *comparison = NULL;
	TRY(comparison_create(couple.views, SIDE_COUNT, &options, linker->warnings, &comparison));
	const struct pair_rows *pairs = pairing_chains(comparison->steps[SIDE_NEW].pairing);
	for (size_t i = 0; i < pairs->count; i++)
		link_row(linker, &pairs->rows[i], &couple);
	keep_diff(linker, &couple, comparison);
	return NULL;
}

static bool is_diffed(const struct linker *linker, size_t old, size_t new)
{
	return linker->diffs_all || old + 1 == new || new - old + 1 == linker->source->count;
}

/* Once lines have shifted, an id alone can name another path, so the lines' text counts too. */
static uint64_t chain_key(const struct view *view, const struct view_chain *chain)
{
	uint64_t key = chain->id;
	for (size_t i = 0; i < 2 * (size_t)chain->paths[0].block_count; i++) {
		struct site site = site_of_path(view, &chain->paths[0], i);
		if (site.frame)
			key = hash_mix(key, module_line_hash(site.module, site.frame->file,
							     site.frame->line));
	}
	return key;
}

/*
 * Finds chains again that were missing for a while, whatever they were paired with meanwhile. A set
 * that is too large blurs a change, but a chain in two sets would be reported as gone and as new.
 */
static void link_by_key(struct linker *linker, size_t run)
{
	const struct view *view = linker->current.view;
	const uint32_t *first_item = linker->lineage->first_item.items;
	for (uint32_t i = 0; i < view->chain_count; i++) {
		uint64_t key = chain_key(view, &view->chains[i]);
		uint32_t item = first_item[run] + i, last = map_get(&linker->last_with_key, key);
		if (run > 0 && last < first_item[run - 1])
			join(linker->lineage, last, item);
		map_put(&linker->last_with_key, key, item);
	}
}

static void linker_free(struct linker *linker)
{
	open_run_close(&linker->previous);
	open_run_close(&linker->current);
	vec_free(&linker->has_earlier);
	vec_free(&linker->has_later);
	map_free(&linker->last_with_key);
	arena_adopt(linker->arena, &linker->texts.arena);
	intern_free(&linker->texts);
}

static struct error *add_run(struct linker *linker, size_t run)
{
	const struct run_source *source = linker->source;
	open_run_close(&linker->previous);
	linker->previous = linker->current;
	linker->current = (struct open_run){0};
	TRY(source->open(source->context, run, &linker->current));
	add_items(linker, linker->current.view);
	if (!run)
		linker->diffs_all =
			source->count * (source->count - 1) / 2 <=
			DIFF_BUDGET / MAX(linker->current.view->chain_count, CHAINS_PER_LOAD);
	for (size_t old = run; old--;)
		if (is_diffed(linker, old, run))
			TRY(link_runs(linker, old, run));
	link_by_key(linker, run);
	return NULL;
}

struct error *lineage_find(const struct run_source *source, enum scale_mode scale,
			   struct arena *arena, struct warnings *warnings, struct lineage *ret)
{
	CLEANUP(linker_free)
	struct linker linker = {.lineage = ret,
				.source = source,
				.scale = scale,
				.arena = arena,
				.warnings = warnings};
	vec_push(&ret->first_item, 0);
	for (size_t run = 0; run < source->count; run++)
		TRY(add_run(&linker, run));
	return NULL;
}

void lineage_free(struct lineage *lineage)
{
	vec_free(&lineage->first_item);
	vec_free(&lineage->parent);
	vec_free(&lineage->weight);
	vec_free(&lineage->steps);
	vec_free(&lineage->diffs);
	arena_free(&lineage->arena);
}
