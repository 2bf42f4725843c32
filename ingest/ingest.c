/* Turns a recording into a profile: counts by address, then looks up what was counted. */
#include "ingest/ingest.h"

#include <inttypes.h>
#include <string.h>

#include "base/parallel.h"
#include "ingest/count/contradictions.h"
#include "ingest/resolve/call_repair.h"
#include "ingest/resolve/history_forest.h"
#include "ingest/resolve/hits.h"
#include "ingest/resolve/run_modules.h"
#include "model/chain_id.h"

typedef VEC(struct event_tables) tables_vec;
typedef VEC(struct decoders) decoders_vec;

static void decoders_vec_free(decoders_vec *all)
{
	vec_for_each(decoders, all)
		decoders_free(decoders);
	vec_free(all);
}

/* Whether the whole of the mappings shows that some were given the wrong file, or none. */
static bool misplaced_files(struct recording *rec, struct binary_finder *finder,
			    struct warnings *warnings)
{
	struct mapping_survey *survey = recording_survey(rec);
	const struct recording_info *info = recording_info(rec);
	if (survey->outdated && !info->rereadable)
		warnings_add(
			warnings,
			"%s: a file was replaced while it was recorded, and the samples of both "
			"builds may have the names of one; save the stream to a file first",
			info->name);
	return info->rereadable && !survey->complete &&
	       (binary_finder_match_anonymous(finder, survey) || survey->outdated);
}

/* Chains that were cut with a wrong binary are worthless, so the input is read again without it. */
static struct error *count_with_right_binaries(struct recording *rec,
					       const struct ingest_options *options,
					       struct decoders *decoders, struct counts *counts,
					       struct warnings *warnings)
{
	const struct modules fresh = counts->classifier.modules;
	recording_survey(rec)->lists_anonymous = options->binaries.binary_count > 0;
	for (;;) {
		TRY(counts_gather(rec, options, decoders, counts));
		if (!misplaced_files(rec, fresh.finder, warnings) &&
		    (!reject_contradicted_binaries(counts) || !recording_info(rec)->rereadable))
			return NULL;
		counts_free(counts);
		counts->classifier.modules = fresh;
		TRY(recording_rewind(rec));
	}
}

static struct error *no_samples(const struct recording_info *info)
{
	if (info->filtered_out)
		return error_new("%s: the filters leave none of its %" PRIu64
				 " samples; widen --comms, --pid, --tid, --cpu or --time",
				 info->name, info->filtered_out);
	return error_new("%s: the recording has no samples; record for longer, or more often (-F)",
			 info->name);
}

static struct profile *describe_recording(const struct recording_info *info, struct run *run)
{
	struct arena *arena = &run->arena;
	struct profile *profile = ARENA_NEW(arena, struct profile, 1);
	*profile = (struct profile){
		.path = arena_strdup(arena, info->name),
		.fingerprint = info->fingerprint,
		.recorded_at = info->recorded_at,
		.processor = arena_strdup(arena, info->processor),
		.host = arena_strdup(arena, info->host),
		.command = arena_strdup(arena, info->command),
		.software = info->software,
		.lost = info->lost,
		.throttled = info->throttled,
	};
	run->tag = profile->path;
	run->profiles = profile;
	run->profile_count = 1;
	return profile;
}

static void list_events(const struct recording_info *info, const struct counts *counts,
			const struct run_module_numbers *numbering, struct arena *arena,
			struct profile *profile, tables_vec *all)
{
	struct event_profile *events =
		ARENA_NEW(arena, struct event_profile, counts->tallies.count);
	profile->events = events;
	for (size_t i = 0; i < counts->tallies.count; i++) {
		const struct recorded_event *recorded = info->events[i];
		if (!counts->tallies.items[i])
			continue;
		struct event_profile *event = &events[profile->event_count++];
		*event = (struct event_profile){.name = arena_strdup(arena, recorded->name),
						.whole_name =
							event_whole_name(recorded->name, arena),
						.period = recorded->period,
						.frequency = recorded->frequency,
						.stack_mode = recorded->stack_mode,
						.callers = recorded->callers};
		struct event_tables tables = {.modules = &counts->classifier.modules,
					      .code = &counts->classifier.events.items[i],
					      .numbering = numbering,
					      .tally = counts->tallies.items[i],
					      .software = info->software,
					      .profile = event};
		vec_push(all, tables);
	}
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static void warn_of_counting(struct counts *counts, const char *name, struct warnings *warnings)
{
	struct warnings *noticed = &counts->classifier.modules.warnings;
	vec_sort(&noticed->messages, compare_texts);
	warnings_move(warnings, noticed);
	vec_for_each(tally, &counts->tallies)
		if (*tally && (*tally)->callers.was_cut)
			warnings_add(warnings,
				     "%s: its call stacks have more than the %d distinct frames "
				     "that are "
				     "counted, so the outer callers of the rest are estimated; "
				     "record fewer "
				     "samples",
				     name, MOST_CALL_NODES);
	vec_for_each(tally, &counts->tallies)
		if (*tally && (*tally)->overflowed)
			warnings_add(warnings,
				     "%s: it has more distinct paths than the %d that are counted, "
				     "and the hits of the rest are unchained; `hsdb report "
				     "--blocks` has them",
				     name, MOST_CHAINS);
}

/* The work on the tallies. Each of two threads has an arena. */
struct tabling {
	tables_vec events;
	struct counts *counts;
	const struct run_modules *modules;
	const struct run *run;
	unsigned threads;
	struct arena arenas[2];
};

/* Makes the tables that tell which functions are needed. */
static void table_places(void *context, size_t half, unsigned worker)
{
	(void)worker;
	struct tabling *work = context;
	vec_for_each(tables, &work->events) {
		if (half == 0) {
			event_tables_build_ranges(tables, &work->arenas[half]);
			call_repair_build(tables, work->modules, &work->arenas[half]);
			continue;
		}
		event_tables_build_spots(tables, &work->arenas[half]);
		history_forest_build(tables, &work->arenas[half]);
		branch_paths_free(&tables->tally->paths);
	}
}

static void table_chains(void *context)
{
	struct tabling *work = context;
	vec_for_each(tables, &work->events) {
		event_tables_build_chains(tables, work->arenas);
		hits_divide(tables);
		tally_free(tables->tally);
	}
	classifier_forget_code(&work->counts->classifier);
}

static void name_chains(void *context)
{
	const struct tabling *work = context;
	vec_for_each(tables, &work->events) {
		chain_ids_assign(work->run->modules, tables->profile, tables->range_offsets,
				 work->threads, tables->chains);
		event_tables_free(tables);
	}
}

static struct run *build_run(const struct recording_info *info, struct counts *counts,
			     const struct ingest_options *options, struct decoders *decoders,
			     struct warnings *warnings)
{
	struct run *run = run_create();
	struct profile *profile = describe_recording(info, run);
	CLEANUP(run_modules_free) struct run_modules modules = {0};
	run_modules_create(&counts->classifier.modules, run, &modules);
	struct tabling work = {
		.counts = counts, .modules = &modules, .run = run, .threads = options->threads};
	list_events(info, counts, &modules.numbering, &run->arena, profile, &work.events);
	parallel_for(options->threads, ARRAY_COUNT(work.arenas), table_places, &work);
	run_modules_warn(&modules, profile, warnings);
	warn_of_counting(counts, info->name, warnings);

	struct symbolise_request request = {.modules = modules.list,
					    .module_count = modules.count,
					    .profile = profile,
					    .decoders = decoders,
					    .meanwhile = table_chains,
					    .once_described = name_chains,
					    .context = &work};
	symbolise(&request, options, &run->arena, warnings);
	for (size_t i = 0; i < ARRAY_COUNT(work.arenas); i++)
		arena_adopt(&run->arena, &work.arenas[i]);
	vec_free(&work.events);
	return run;
}

struct error *ingest_recording(const char *path, const struct ingest_options *options,
			       struct warnings *warnings, struct run **ret)
{
	CLEANUP(binary_finder_destroyp) struct binary_finder *finder = NULL;
	TRY(binary_finder_create(&options->binaries, &finder));
	CLEANUP(recording_closep) struct recording *rec = NULL;
	TRY(recording_open(path, &options->filter, warnings, &rec));

	CLEANUP(decoders_vec_free) decoders_vec decoders = {0};
	vec_extend_to(&decoders, options->threads);
	CLEANUP(rejections_free) struct rejections rejections = {0};
	CLEANUP(counts_free)
	struct counts counts = {
		.classifier.modules = {.finder = finder, .rejections = &rejections}};
	TRY(count_with_right_binaries(rec, options, decoders.items, &counts, warnings));
	if (!counts.tallies.count)
		return no_samples(recording_info(rec));
	binary_finder_warn_unused(finder, warnings);
	CLEANUP(run_destroyp)
	struct run *run =
		build_run(recording_info(rec), &counts, options, decoders.items, warnings);
	vec_for_each(file, &counts.classifier.modules.files)
		TRY(binary_check_unchanged(file->binary));
	*ret = STEAL(run);
	return NULL;
}
