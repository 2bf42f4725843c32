/*
 * Many runs on one scale. No run is scaled just by its predecessor, because the errors would add up
 * over a thousand runs, and look like a trend.
 */
#include "query/series/series.h"

#include "base/multimap.h"
#include "query/stats/scaling.h"

enum { ANY_MODULE = 0 };

static uint64_t link_key(uint32_t one, uint32_t other)
{
	return (uint64_t)MIN(one, other) << 32 | MAX(one, other);
}

uint32_t series_find_link(const struct series *series, uint32_t one, uint32_t other)
{
	return map_get(&series->link_index, link_key(one, other));
}

static size_t first_run_of(const struct series *series, uint32_t build)
{
	return series->builds.items[build].first_run;
}

struct question series_link_question(const struct series *series, size_t link)
{
	const uint32_t *builds = series->links.items[link].builds;
	return (struct question){
		.runs = {first_run_of(series, builds[SIDE_OLD]),
			 first_run_of(series, builds[SIDE_NEW])},
		.subject = series->subject,
	};
}

/* What is carried from one run to the next. */
struct series_maker {
	struct series *series;
	struct series_options options;
	uint32_t previous;	     /* the build of the run before */
	struct run_totals known;     /* of the first run of some build */
	struct multimap builds_with; /* by a module's key; all are under ANY_MODULE */
};

static void series_maker_free(struct series_maker *maker)
{
	run_totals_free(&maker->known);
	multimap_free(&maker->builds_with);
}

/* A run's build has all its notable modules, so only the builds with the rarest one are tried. */
static uint32_t find_build(const struct series_maker *maker, const struct run_totals *totals)
{
	const struct run *run = totals->view->run;
	const struct multimap *builds_with = &maker->builds_with;
	uint64_t rarest = ANY_MODULE;
	for (size_t i = 0; i < run->module_count; i++)
		if (totals->module_hits[i] >= NOTABLE_MODULE_HITS &&
		    multimap_count(builds_with, run->modules[i].key) <
			    multimap_count(builds_with, rarest))
			rarest = run->modules[i].key;
	multimap_for_each(entry, builds_with, rarest) {
		const struct series_build *build = &maker->series->builds.items[entry->value];
		if (runs_share_build(run_set_run(maker->series->set, build->first_run),
				     build->module_hits, run, totals->module_hits))
			return entry->value;
	}
	return NO_INDEX;
}

static uint32_t add_build(struct series_maker *maker, size_t first_run,
			  const struct run_totals *totals)
{
	struct series *series = maker->series;
	const struct run *run = totals->view->run;
	uint32_t build = (uint32_t)series->builds.count;
	const double *hits =
		arena_copy(&series->arena, totals->module_hits, run->module_count, sizeof *hits);
	vec_push(&series->builds,
		 (struct series_build){first_run, .module_hits = hits,
				       .link = build ? (uint32_t)series->links.count : NO_INDEX});
	multimap_add(&maker->builds_with, ANY_MODULE, build);
	for (size_t i = 0; i < run->module_count; i++)
		multimap_add(&maker->builds_with, run->modules[i].key, build);
	return build;
}

static struct error *read_totals(const struct series *series, size_t run, struct run_totals *ret)
{
	return run_totals_read(run_set_store(series->set, run), series->runs[run].view, ret);
}

/* A link's answer has the scale too. */
static struct question scale_question(const struct series *series, size_t base, size_t run)
{
	const struct series_build *build = &series->builds.items[series->runs[run].build];
	if (build->first_run == run && !series->links.items[build->link].is_idle &&
	    series_link_question(series, build->link).runs[SIDE_OLD] == base)
		return series_link_question(series, build->link);
	return (struct question){{base, run}, .scale_only = true};
}

static void set_scaling(struct series_run *run, struct scaling scaling)
{
	run->scaling = (struct scaling){
		.mode = scaling.mode,
		.factor = scaling.factor,
		.error = scaling.error,
		.anchors = scaling.anchors,
	};
}

/* These three give a run the scale that a diff of it and another has. */
static struct error *scale_by_pairing(struct series *series, size_t base, size_t run)
{
	static const struct key_filter no_rows = {0};
	const struct pair_summary *summary;
	TRY(summaries_get(&series->summaries, scale_question(series, base, run), &no_rows,
			  &summary));
	set_scaling(&series->runs[run], summary->scaling);
	return NULL;
}

static struct error *scale_later_run(struct series_maker *maker, size_t run,
				     const struct run_totals *totals)
{
	struct series *series = maker->series;
	size_t base = first_run_of(series, series->runs[run].build);
	if (maker->known.view != series->runs[base].view) {
		run_totals_free(&maker->known);
		TRY(read_totals(series, base, &maker->known));
	}
	CLEANUP(arena_free) struct arena scratch = {0};
	struct scaling scaling;
	if (!scale_of_totals(&maker->known, totals, maker->options.scale, &scratch, &scaling))
		return scale_by_pairing(series, base, run);
	set_scaling(&series->runs[run], scaling);
	return NULL;
}

/* Each build will be compared with the one before it too, so it is loaded once for both. */
static void expect_builds(struct series *series, uint32_t base, uint32_t first)
{
	AUTO_FREE VEC(struct question) questions = {0};
	for (uint32_t i = first; i < MIN(series->builds.count, first + RUN_SET_LOADED); i++) {
		const struct series_build *build = &series->builds.items[i];
		struct question scale =
			scale_question(series, first_run_of(series, base), build->first_run);
		if (scale.scale_only)
			vec_push(&questions, scale);
		if (!series->links.items[build->link].is_idle)
			vec_push(&questions, series_link_question(series, build->link));
	}
	summaries_expect(&series->summaries, questions.items, questions.count);
}

static struct error *scale_build(struct series *series, uint32_t base, uint32_t build)
{
	const size_t before = first_run_of(series, base), after = first_run_of(series, build);
	const struct verdict_table table = {.before = series->runs[before].view,
					    .after = series->runs[after].view};
	if (scaling_needs_rows(table.before, table.after, series->summaries.mode)) {
		expect_builds(series, base, build);
		return scale_by_pairing(series, before, after);
	}
	CLEANUP(arena_free) struct arena scratch = {0};
	set_scaling(&series->runs[after], scaling_find(&table, series->summaries.mode, &scratch));
	return NULL;
}

/* The base is the first build, until one has too little in common with it. */
static struct error *scale_builds(struct series *series)
{
	uint32_t base = 0;
	size_t most_anchors = 0; /* that any build had against it */

	for (uint32_t build = 1; build < series->builds.count; build++) {
		struct scaling *scaling = &series->runs[first_run_of(series, build)].scaling;
		const uint32_t previous =
			series->links.items[series->builds.items[build].link].builds[SIDE_OLD];
		TRY(scale_build(series, base, build));
		bool is_poor = !scaling->anchors || (most_anchors >= 2 * (size_t)ENOUGH_ANCHORS &&
						     2 * scaling->anchors < most_anchors);
		if (series->summaries.mode == SCALE_MEDIAN && is_poor && base != previous) {
			base = previous;
			most_anchors = 0;

			TRY(scale_build(series, base, build));
		}
		most_anchors = MAX(most_anchors, scaling->anchors);
		scaling->factor *= series->runs[first_run_of(series, base)].scaling.factor;
	}
	return NULL;
}

/* Brings all runs to the first one's scale. The later runs of a build are on that of its first. */
static struct error *scale_to_first(struct series *series)
{
	TRY(scale_builds(series));
	for (size_t i = 0; i < series->run_count; i++) {
		struct series_run *run = &series->runs[i];
		if (run->view && first_run_of(series, run->build) != i)
			run->scaling.factor *=
				series->runs[first_run_of(series, run->build)].scaling.factor;
	}
	return NULL;
}

static bool has_modules(const struct series_maker *maker, uint32_t build)
{
	const struct run *run = run_set_run(maker->series->set, first_run_of(maker->series, build));
	size_t found = 0;
	for (size_t i = 0; i < maker->options.module_count; i++) {
		bool has = false;
		for (size_t j = 0; j < run->module_count; j++)
			has |= run->modules[j].key == maker->options.modules[i];
		found += has;
	}
	return found && found == maker->options.module_count;
}

static struct error *add_run(struct series_maker *maker, size_t index)
{
	struct series *series = maker->series;
	struct series_run *run = &series->runs[index];
	CLEANUP(run_totals_free) struct run_totals totals = {0};
	TRY(read_totals(series, index, &totals));
	run->scaling = (struct scaling){.mode = maker->options.scale, .factor = 1};
	run->build = find_build(maker, &totals);
	bool is_new = run->build == NO_INDEX;
	if (is_new)
		run->build = add_build(maker, index, &totals);
	series->builds.items[run->build].run_count++;
	uint32_t previous = maker->previous, link = (uint32_t)series->links.count;
	if (previous != run->build &&
	    map_get_or_put(&series->link_index, link_key(previous, run->build), link) == link)
		vec_push(&series->links,
			 (struct series_link){
				 {MIN(previous, run->build), MAX(previous, run->build)},
				 is_new,
				 has_modules(maker, previous) && has_modules(maker, run->build)});
	if (!maker->options.unscaled && !is_new)
		TRY(scale_later_run(maker, index, &totals));
	maker->previous = run->build;
	return NULL;
}

struct error *series_create(struct run_set *set, struct series_options options, struct series **ret)
{
	CLEANUP(series_destroyp) struct series *series = xcalloc(1, sizeof *series);
	*series = (struct series){
		.set = set,
		.subject = options.subject,
		.run_count = run_set_count(set),
		.summaries = {.set = set, .mode = options.scale},
	};
	series->runs = ARENA_NEW(&series->arena, struct series_run, series->run_count);
	CLEANUP(series_maker_free)
	struct series_maker maker = {.series = series, .options = options};
	for (size_t i = 0; i < series->run_count; i++) {
		series->runs[i].view = set->bare[i];
		if (set->bare[i])
			TRY(add_run(&maker, i));
	}
	if (!options.unscaled)
		TRY(scale_to_first(series));
	*ret = STEAL(series);
	return NULL;
}

void series_destroy(struct series *series)
{
	if (!series)
		return;
	summaries_free(&series->summaries);
	vec_free(&series->builds);
	vec_free(&series->links);
	map_free(&series->link_index);
	arena_free(&series->arena);
	free(series);
}
