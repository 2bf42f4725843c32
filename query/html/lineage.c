/* Joins the chains of a series of runs into sets. */
#include "query/html/lineage.h"

#include <math.h>

#include "base/hash.h"
#include "base/intern.h"
#include "query/verdict.h"

/* Well below what a verdict needs of the hotter side, so that no row that is tested is lost. */
enum { FEWEST_SAMPLES = 5 };
/* A run with very few samples still has hottest chains. */
#define FEWEST_HITS 0.1

enum { WINDOW = 3 };

struct linker {
	struct lineage *lineage;
	struct open_run window[WINDOW]; /* run n is at n % WINDOW */
	VEC(bool) has_earlier;		/* for each item: it was joined to one of an earlier run */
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

static const struct view *view_of(const struct linker *linker, size_t run)
{
	return linker->window[run % WINDOW].view;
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

static void add_step(struct linker *linker, const struct pair_row *row, const size_t *runs,
		     uint32_t item)
{
	struct track_edit *edits = ARENA_NEW(linker->arena, struct track_edit, row->edit_count);
	for (size_t i = 0; i < row->edit_count; i++)
		edits[i] = copy_edit(linker, view_of(linker, runs[row->edits[i].side])->run,
				     &row->edits[i]);
	vec_push(&linker->lineage->steps,
		 (struct track_step){(uint32_t)runs[SIDE_OLD], (uint32_t)runs[SIDE_NEW], item,
				     row->status, edits, row->edit_count});
}

static bool *joined_flag(const struct linker *linker, enum side side, uint32_t item)
{
	return side == SIDE_OLD ? &linker->has_later.items[item] : &linker->has_earlier.items[item];
}

/* Joins a row's chains, unless one of them has a counterpart in a nearer run. */
static void link_row(struct linker *linker, const struct pair_row *row, const size_t *runs)
{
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
		add_step(linker, row, runs, first);
}

static struct error *link_runs(struct linker *linker, size_t old, size_t new)
{
	const size_t runs[SIDE_COUNT] = {old, new};
	CLEANUP(pairing_destroyp) struct pairing *pairing = NULL;
	TRY(pairing_create(view_of(linker, old), view_of(linker, new), NULL, linker->warnings,
			   &pairing));
	const struct pair_rows *pairs = pairing_chains(pairing);
	for (size_t i = 0; i < pairs->count; i++)
		link_row(linker, &pairs->rows[i], runs);
	return NULL;
}

static bool has_strays(const struct linker *linker, enum side side, size_t run)
{
	const struct lineage *lineage = linker->lineage;
	for (uint32_t item = lineage->first_item.items[run];
	     item < lineage->first_item.items[run + 1]; item++)
		if (lineage->weight.items[item] >= 1 && !*joined_flag(linker, side, item))
			return true;
	return false;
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

/* Finds chains again that were missing for longer than the window. */
static void link_by_key(struct linker *linker, size_t run)
{
	const struct view *view = view_of(linker, run);
	const uint32_t *first_item = linker->lineage->first_item.items;
	for (uint32_t i = 0; i < view->chain_count; i++) {
		uint64_t key = chain_key(view, &view->chains[i]);
		uint32_t item = first_item[run] + i, last = map_get(&linker->last_with_key, key);
		if (run > 0 && last < first_item[run - 1] && !linker->has_later.items[last] &&
		    !linker->has_earlier.items[item])
			join(linker->lineage, last, item);
		map_put(&linker->last_with_key, key, item);
	}
}

static void linker_free(struct linker *linker)
{
	for (size_t i = 0; i < WINDOW; i++)
		open_run_close(&linker->window[i]);
	vec_free(&linker->has_earlier);
	vec_free(&linker->has_later);
	map_free(&linker->last_with_key);
	arena_adopt(linker->arena, &linker->texts.arena);
	intern_free(&linker->texts);
}

struct error *lineage_find(const struct run_source *source, struct arena *arena,
			   struct warnings *warnings, struct lineage *ret)
{
	CLEANUP(linker_free)
	struct linker linker = {.lineage = ret, .arena = arena, .warnings = warnings};
	vec_push(&ret->first_item, 0);
	for (size_t run = 0; run < source->count; run++) {
		open_run_close(&linker.window[run % WINDOW]);
		TRY(source->open(source->context, run, &linker.window[run % WINDOW]));
		add_items(&linker, view_of(&linker, run));
		if (run >= 1)
			TRY(link_runs(&linker, run - 1, run));
		if (run >= 2 && has_strays(&linker, SIDE_OLD, run - 2) &&
		    has_strays(&linker, SIDE_NEW, run))
			TRY(link_runs(&linker, run - 2, run));
		link_by_key(&linker, run);
	}
	return NULL;
}

void lineage_free(struct lineage *lineage)
{
	vec_free(&lineage->first_item);
	vec_free(&lineage->parent);
	vec_free(&lineage->weight);
	vec_free(&lineage->steps);
}
