/* Runs compared by the names of symbols, modules or source lines. */
#include "query/diff/overhead.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/intern.h"
#include "base/text.h"
#include "query/compare/run_pair.h"
#include "query/pair/source_map.h"

/* Samples outside the selection form rows too, so that selecting leaves the verdicts alone. */
struct row_key {
	uint32_t names[KEY_COUNT]; /* indices in the tally's names, or NO_INDEX */
	uint32_t selected;
	uint32_t is_added; /* its line has no counterpart in the first run, whose numbers the rest
			      have */
};

struct tallied_row {
	struct overhead_row row;
	struct overhead_cell *cells;
	struct repeat *repeats; /* of all runs' recordings, in order */
	bool selected;
};

struct overhead_tally {
	struct overhead *result;
	size_t recording_count; /* of all runs */
	struct intern names, keys;
	VEC(struct tallied_row) rows; /* by the index of their key */
	struct arena scratch;
	struct arena positions; /* of one run's spots */
};

const char *sort_key_name(enum sort_key key)
{
	static const char *const names[] = {"dso", "symbol", "srcline"};
	return names[key];
}

const char *compute_name(enum compute compute)
{
	static const char *const names[] = {"delta-abs", "delta", "ratio", "wdiff"};
	return names[compute];
}

static bool has_key(const struct overhead_options *options, enum sort_key key)
{
	for (size_t i = 0; i < options->key_count; i++)
		if (options->keys[i] == key)
			return true;
	return false;
}

static bool is_kernel(const struct module *module)
{
	return text_starts_with(module->name, "[kernel") || text_ends_with(module->path, ".ko") ||
	       strstr(module->path, ".ko.") ||
	       (module->name[0] == '[' && text_starts_with(module->path, "/"));
}

static uint32_t add_name(struct overhead_tally *tally, const char *name)
{
	assert(name);
	return intern_add(&tally->names, name, strlen(name));
}

/* The position that a later run's line has in the first run, or NULL. */
static const char *first_position(struct overhead_tally *tally, struct source_map *map,
				  const struct site *site)
{
	uint32_t line =
		source_map_locate(map, SIDE_NEW, site->module, site->function, site->frame).line;
	struct frame first = {0};
	if (!source_map_line_at(map, line, SIDE_OLD, &first.file, &first.line))
		return NULL;
	return site_position(&tally->positions, &(struct site){.frame = &first});
}

/* `map` is that of the first run and this one, if this is a later one and rows are lines. */
static uint32_t row_of_spot(struct overhead_tally *tally, const struct view *view,
			    struct source_map *map, const struct view_spot *spot)
{
	struct overhead *result = tally->result;
	const struct overhead_options *options = &result->options;
	const struct view_function *function = &view->functions[spot->row];
	struct row_key key = {{NO_INDEX, NO_INDEX, NO_INDEX},
			      .selected = selection_has_function(&options->selection, function)};
	const char *position = NULL;
	if (has_key(options, KEY_DSO))
		key.names[KEY_DSO] = add_name(tally, function->dso);
	if (has_key(options, KEY_SYMBOL))
		key.names[KEY_SYMBOL] = add_name(tally, function->display);
	if (has_key(options, KEY_SRCLINE)) {
		struct site site = site_at(view->run, spot->spot.at);
		position = intern_text(&tally->names, site_position(&tally->positions, &site));
		const char *first =
			map && site.frame ? first_position(tally, map, &site) : position;
		key.names[KEY_SRCLINE] = add_name(tally, first ? first : position);
		key.is_added = !first;
	}
	uint32_t index = intern_add(&tally->keys, &key, sizeof key);
	if (index == tally->rows.count) {
		struct tallied_row added = {
			.row.in_kernel = is_kernel(spot->module),
			.cells = ARENA_NEW(&result->arena, struct overhead_cell, result->run_count),
			.repeats =
				ARENA_NEW(&tally->scratch, struct repeat, tally->recording_count),
			.selected = key.selected,
		};
		added.row.cells = added.cells;
		for (size_t i = 0; i < options->key_count; i++)
			added.row.names[options->keys[i]] =
				tally->names.entries.items[key.names[options->keys[i]]].bytes;
		added.row.first_line = key.is_added ? NULL : added.row.names[KEY_SRCLINE];
		vec_push(&tally->rows, added);
	}
	tally->rows.items[index].row.names[KEY_SRCLINE] = position;
	return index;
}

/*
 * Counts one run's samples, whose recordings come after `first_repeat` others. The first run has no
 * pair.
 */
static void tally_run(struct overhead_tally *tally, size_t run, const struct view *view,
		      size_t first_repeat, const struct run_pair *pair)
{
	bool by_line = has_key(&tally->result->options, KEY_SRCLINE);
	struct source_map *map = pair && by_line ? pairing_source_map(pair->pairing) : NULL;
	AUTO_FREE uint32_t *rows = xcalloc(view->spot_count, sizeof *rows);
	for (size_t i = 0; i < view->spot_count; i++) {
		bool as_before = i && !by_line && view->spots[i].row == view->spots[i - 1].row;
		rows[i] = as_before ? rows[i - 1] : row_of_spot(tally, view, map, &view->spots[i]);
	}
	arena_free(&tally->positions);
	for (size_t repeat = 0; repeat < view->recording_count; repeat++) {
		const struct event_profile *recording = view->recordings[repeat];
		/* The view's spots are the union of its recordings', in the same order. */
		for (size_t i = 0, at = 0; i < recording->spot_count; i++) {
			const struct spot *spot = &recording->spots[i];
			while (at + 1 < view->spot_count &&
			       location_compare(&view->spots[at].spot.at, &spot->at) < 0)
				at++;
			struct tallied_row *row = &tally->rows.items[rows[at]];
			row->cells[run].samples += spot->samples;
			row->cells[run].events += spot->events;
			row->repeats[first_repeat + repeat].events += (double)spot->events;
		}
	}
}

static double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static const struct amount *amount_of(struct overhead_tally *tally, const struct tallied_row *row,
				      size_t run, size_t first_repeat)
{
	const struct overhead_cell *cell = &row->cells[run];
	if (!cell->samples)
		return NULL;
	struct amount *amount = ARENA_NEW(&tally->scratch, struct amount, 1);
	*amount = (struct amount){
		.events = (double)cell->events,
		.hits = percent_of(cell->events, tally->result->views[run]->events),
		.samples = (double)cell->samples,
		.repeats = row->repeats + first_repeat,
	};
	return amount;
}

static void judge(struct overhead_tally *tally, const size_t *first_repeats)
{
	struct overhead *result = tally->result;
	size_t count = tally->rows.count, later = result->run_count - 1;
	struct verdict_table *tables = ARENA_NEW(&tally->scratch, struct verdict_table, later);
	for (size_t run = 1; run <= later; run++) {
		struct verdict_input *inputs =
			ARENA_NEW(&tally->scratch, struct verdict_input, count);
		for (size_t i = 0; i < count; i++) {
			inputs[i].before = amount_of(tally, &tally->rows.items[i], 0, 0);
			inputs[i].after =
				amount_of(tally, &tally->rows.items[i], run, first_repeats[run]);
		}
		tables[run - 1] = (struct verdict_table){
			.before = result->views[0],
			.after = result->views[run],
			.rows = inputs,
			.count = count,
			.verdicts = ARENA_NEW(&tally->scratch, struct verdict, count),
			.scaling = &result->scalings[run],
		};
	}
	verdicts_judge(tables, later);
	for (size_t run = 1; run <= later; run++)
		for (size_t i = 0; i < count; i++)
			tally->rows.items[i].cells[run].verdict = tables[run - 1].verdicts[i];
}

static uint64_t total_of(struct overhead_tally *tally, size_t run)
{
	const struct overhead_options *options = &tally->result->options;
	if (!options->relative)
		return options->totals ? options->totals[run] : tally->result->views[run]->events;
	uint64_t total = 0;
	vec_for_each(row, &tally->rows)
		total += row->selected ? row->cells[run].events : 0;
	return total;
}

/* Fills in the shares and what follows from them. Returns the row's largest share. */
static double finish_row(const struct overhead *result, struct tallied_row *row)
{
	double largest = 0;
	for (size_t run = 0; run < result->run_count; run++) {
		struct overhead_cell *cell = &row->cells[run];
		cell->hits = percent_of(cell->events, result->totals[run]);
		cell->period =
			rint((double)cell->events / (double)result->views[run]->recording_count);
		largest = fmax(largest, cell->hits);
		row->row.significant |= cell->verdict.significant;
		double change = cell->hits - row->cells[0].hits;
		if (fabs(change) > fabs(row->row.change))
			row->row.change = change;
	}
	return largest;
}

static bool in_later_run(const struct overhead *result, const struct overhead_row *row)
{
	for (size_t run = 1; run < result->run_count; run++)
		if (row->cells[run].samples)
			return true;
	return false;
}

long double overhead_compute(const struct overhead_options *options, const struct overhead_row *row,
			     size_t run)
{
	const struct overhead_cell *before = &row->cells[0], *after = &row->cells[run];
	if (!after->samples)
		return NAN;
	if (options->compute == COMPUTE_DELTA || options->compute == COMPUTE_DELTA_ABS)
		return after->hits - before->hits;
	if (!before->samples)
		return NAN;
	if (options->compute == COMPUTE_RATIO)
		return before->period > 0 ? after->period / before->period : NAN;
	return (long double)after->period * (long double)options->weights[1] -
	       (long double)before->period * (long double)options->weights[0];
}

static int compare_by_change(const void *left, const void *right)
{
	const struct overhead_row *one = left, *other = right;
	int order = COMPARE(fabs(other->change), fabs(one->change));
	if (!order)
		order = COMPARE(other->cells[0].hits, one->cells[0].hits);
	for (size_t key = 0; key < KEY_COUNT && !order; key++)
		order = text_compare(one->names[key], other->names[key]);
	return order;
}

static long double column_value(const struct overhead_options *options,
				const struct overhead_row *row)
{
	if (!options->order)
		return row->cells[0].hits;
	long double value = overhead_compute(options, row, options->order);
	if (isnan(value))
		return -INFINITY;
	return options->compute == COMPUTE_DELTA_ABS ? fabsl(value) : value;
}

static int compare_by_column(const void *left, const void *right, void *context)
{
	const struct overhead_options *options = context;
	const struct overhead_row *one = left, *other = right;
	long double first = column_value(options, one), second = column_value(options, other);
	int order = COMPARE(second, first);
	if (!order)
		order = COMPARE(!one->cells[options->order].samples,
				!other->cells[options->order].samples);
	return order ? order : compare_by_change(left, right);
}

static void select_rows(struct overhead_tally *tally)
{
	struct overhead *result = tally->result;
	struct overhead_options *options = &result->options;
	struct overhead_row *rows =
		ARENA_NEW(&result->arena, struct overhead_row, tally->rows.count);
	size_t count = 0;
	result->baseline_total = result->totals[0];
	vec_for_each(row, &tally->rows) {
		double largest = finish_row(result, row);
		bool dropped = options->baseline_only &&
			       !(row->cells[0].samples && in_later_run(result, &row->row));
		if (dropped && (row->selected || !options->relative))
			result->baseline_total -= row->cells[0].events;
		if (row->selected && !dropped && largest >= options->selection.percent_limit &&
		    (row->row.significant || !options->significant_only))
			rows[count++] = row->row;
	}
	if (options->ordered)
		sort_array_with(rows, count, sizeof *rows, compare_by_column, options);
	else
		sort_array(rows, count, sizeof *rows, compare_by_change);
	result->rows = rows;
	result->row_count = selection_cut(&options->selection, count);
	result->left_out = count - result->row_count;
}

static bool view_has_dso(const struct view *view, const char *dso)
{
	for (size_t i = 0; i < view->function_count; i++)
		if (text_equal(view->functions[i].dso, dso))
			return true;
	return false;
}

/* The module with over half of the hits, or NULL. */
static const char *dominant_dso(const struct view *view)
{
	double hits = 0;
	for (size_t i = 0; i < view->function_count; i++) {
		const struct view_function *function = &view->functions[i];
		if (i && !text_equal(function->dso, function[-1].dso))
			hits = 0;
		hits += function->amount.hits;
		if (hits > 50)
			return function->dso;
	}
	return NULL;
}

static const char *foreign_dso(const struct overhead_options *options, const struct run_pair *pair)
{
	if (!has_key(options, KEY_DSO) || options->key_count == 1)
		return NULL;
	const char *dso = dominant_dso(pair->views[SIDE_NEW]);
	return dso && !view_has_dso(pair->views[SIDE_OLD], dso) ? dso : NULL;
}

/* Each later run is compared with the first, and let go. */
static struct error *tally_runs(struct overhead_tally *tally, struct run_set *set,
				const size_t *first_repeats)
{
	struct overhead *result = tally->result;
	struct scaling *scalings = ARENA_NEW(&result->arena, struct scaling, result->run_count);
	result->scalings = scalings;
	for (size_t run = 1; run < result->run_count; run++) {
		const struct view *views[SIDE_COUNT];
		TRY(run_set_load(set, (const size_t[]){0, run}, SIDE_COUNT, views));
		if (run == 1)
			tally_run(tally, 0, views[SIDE_OLD], 0, NULL);
		CLEANUP(run_pair_destroyp)
		struct run_pair *pair =
			run_pair_of(views[SIDE_OLD], views[SIDE_NEW], result->options.scale);
		tally_run(tally, run, views[SIDE_NEW], first_repeats[run], pair);
		if (!result->foreign_dso)
			result->foreign_dso =
				arena_strdup(&result->arena, foreign_dso(&result->options, pair));
		scalings[run] = pair->scaling;
		arena_adopt(&result->arena, &pair->arena);
	}
	return NULL;
}

static void overhead_tally_free(struct overhead_tally *tally)
{
	intern_free(&tally->names);
	intern_free(&tally->keys);
	vec_free(&tally->rows);
	arena_free(&tally->scratch);
}

struct error *overhead_create(struct run_set *set, const struct overhead_options *options,
			      struct overhead **ret)
{
	size_t count = run_set_count(set);
	CLEANUP(overhead_destroyp) struct overhead *result = xcalloc(1, sizeof *result);
	*result = (struct overhead){
		.options = *options, .views = run_set_bare_views(set), .run_count = count};
	CLEANUP(overhead_tally_free) struct overhead_tally tally = {.result = result};
	size_t *first_repeats = ARENA_NEW(&tally.scratch, size_t, count);
	for (size_t run = 0; run < count; run++) {
		first_repeats[run] = tally.recording_count;
		tally.recording_count += result->views[run]->recording_count;
	}
	TRY(tally_runs(&tally, set, first_repeats));

	uint64_t *totals = ARENA_NEW(&result->arena, uint64_t, count);
	for (size_t run = 0; run < count; run++)
		totals[run] = total_of(&tally, run);
	result->totals = totals;
	judge(&tally, first_repeats);
	select_rows(&tally);
	arena_adopt(&result->arena, &tally.names.arena);
	*ret = STEAL(result);
	return NULL;
}

void overhead_destroy(struct overhead *overhead)
{
	if (overhead)
		arena_free(&overhead->arena);
	free(overhead);
}
