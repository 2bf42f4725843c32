/* Runs compared by the names of symbols, modules or source lines. */
#include "query/diff/overhead.h"

#include <math.h>
#include <string.h>

#include "base/intern.h"
#include "base/text.h"
#include "query/compare/run_pair.h"
#include "query/view/site.h"

/* Samples outside the selection form rows too, so that selecting leaves the verdicts alone. */
struct row_key {
	uint32_t names[KEY_COUNT]; /* indices in the tally's names, or NO_INDEX */
	uint32_t selected;
};

struct tallied_row {
	struct overhead_row row;
	struct overhead_cell *cells;
	struct repeat *repeats; /* of all runs' recordings, in order */
	bool selected;
};

struct tally {
	struct overhead *result;
	size_t recording_count; /* of all runs */
	struct intern names, keys;
	VEC(struct tallied_row) rows; /* by the index of their key */
	struct arena scratch;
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

static const char *spot_name(struct tally *tally, const struct view *view,
			     const struct view_spot *spot, enum sort_key key)
{
	if (key == KEY_DSO)
		return view->functions[spot->row].dso;
	if (key == KEY_SYMBOL)
		return view->functions[spot->row].display;
	struct site site = site_at(view->run, spot->spot.at);
	return site_position(&tally->scratch, &site);
}

static uint32_t row_of_spot(struct tally *tally, const struct view *view,
			    const struct view_spot *spot)
{
	struct overhead *result = tally->result;
	const struct overhead_options *options = &result->options;
	struct tallied_row fresh = {
		.selected =
			selection_has_function(&options->selection, &view->functions[spot->row]),
	};
	struct row_key key = {{NO_INDEX, NO_INDEX, NO_INDEX}, fresh.selected};
	for (size_t i = 0; i < options->key_count; i++) {
		enum sort_key which = options->keys[i];
		const char *name = spot_name(tally, view, spot, which);
		key.names[which] = intern_add(&tally->names, name, strlen(name));
		fresh.row.names[which] = tally->names.entries.items[key.names[which]].bytes;
	}
	uint32_t index = intern_add(&tally->keys, &key, sizeof key);
	if (index == tally->rows.count) {
		fresh.cells = ARENA_NEW(&result->arena, struct overhead_cell, result->run_count);
		fresh.repeats = ARENA_NEW(&tally->scratch, struct repeat, tally->recording_count);
		fresh.row.cells = fresh.cells;
		fresh.row.in_kernel = is_kernel(spot->module);
		vec_push(&tally->rows, fresh);
	}
	return index;
}

/* Counts one run's samples, whose recordings come after `first_repeat` others. */
static void tally_run(struct tally *tally, size_t run, size_t first_repeat)
{
	const struct view *view = tally->result->views[run];
	bool by_line = has_key(&tally->result->options, KEY_SRCLINE);
	AUTO_FREE uint32_t *rows = xcalloc(view->spot_count, sizeof *rows);
	for (size_t i = 0; i < view->spot_count; i++) {
		bool as_before = i && !by_line && view->spots[i].row == view->spots[i - 1].row;
		rows[i] = as_before ? rows[i - 1] : row_of_spot(tally, view, &view->spots[i]);
	}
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

static const struct amount *amount_of(struct tally *tally, const struct tallied_row *row,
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

static void judge(struct tally *tally, const size_t *first_repeats, struct scaling *scalings)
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
		scalings[run] = scale_of_runs(result->views[0], result->views[run],
					      result->options.scale, &result->arena);
		tables[run - 1] = (struct verdict_table){
			.before = result->views[0],
			.after = result->views[run],
			.rows = inputs,
			.count = count,
			.verdicts = ARENA_NEW(&tally->scratch, struct verdict, count),
			.scaling = &scalings[run],
		};
	}
	verdicts_judge(tables, later);
	for (size_t run = 1; run <= later; run++)
		for (size_t i = 0; i < count; i++)
			tally->rows.items[i].cells[run].verdict = tables[run - 1].verdicts[i];
}

static uint64_t total_of(struct tally *tally, size_t run)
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
	const struct overhead_cell *old = &row->cells[0], *new = &row->cells[run];
	if (!new->samples)
		return NAN;
	if (options->compute == COMPUTE_DELTA || options->compute == COMPUTE_DELTA_ABS)
		return new->hits - old->hits;
	if (!old->samples)
		return NAN;
	if (options->compute == COMPUTE_RATIO)
		return old->period > 0 ? new->period / old->period : NAN;
	return (long double)new->period *(long double)options->weights[1] -
	       (long double)old->period *(long double)options->weights[0];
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

static void select_rows(struct tally *tally)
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

static const char *find_foreign_dso(const struct overhead *result)
{
	if (!has_key(&result->options, KEY_DSO) || result->options.key_count == 1)
		return NULL;
	for (size_t run = 1; run < result->run_count; run++) {
		const char *dso = dominant_dso(result->views[run]);
		if (dso && !view_has_dso(result->views[0], dso))
			return dso;
	}
	return NULL;
}

struct overhead *overhead_create(const struct view *const *views, size_t count,
				 const struct overhead_options *options)
{
	struct overhead *result = xcalloc(1, sizeof *result);
	*result = (struct overhead){.options = *options, .views = views, .run_count = count};
	struct tally tally = {.result = result};
	size_t *first_repeats = ARENA_NEW(&tally.scratch, size_t, count);
	for (size_t run = 0; run < count; run++) {
		first_repeats[run] = tally.recording_count;
		tally.recording_count += views[run]->recording_count;
	}
	for (size_t run = 0; run < count; run++)
		tally_run(&tally, run, first_repeats[run]);

	uint64_t *totals = ARENA_NEW(&result->arena, uint64_t, count);
	struct scaling *scalings = ARENA_NEW(&result->arena, struct scaling, count);
	for (size_t run = 0; run < count; run++)
		totals[run] = total_of(&tally, run);
	judge(&tally, first_repeats, scalings);
	result->totals = totals;
	result->scalings = scalings;
	result->foreign_dso = find_foreign_dso(result);
	select_rows(&tally);

	arena_adopt(&result->arena, &tally.names.arena);
	intern_free(&tally.names);
	intern_free(&tally.keys);
	vec_free(&tally.rows);
	arena_free(&tally.scratch);
	return result;
}

void overhead_destroy(struct overhead *overhead)
{
	if (overhead)
		arena_free(&overhead->arena);
	free(overhead);
}
