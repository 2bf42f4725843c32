/* What is kept of a view once its run is gone. */
#include "query/html/outline.h"

static const struct event_profile *outline_recording(struct arena *arena,
						     const struct event_profile *full)
{
	struct event_profile *outline = arena_copy(arena, full, 1, sizeof *full);
	outline->name = arena_strdup(arena, full->name);
	outline->spots = NULL;
	outline->ranges = NULL;
	outline->chains = NULL;
	outline->history = NULL;
	return outline;
}

static const struct run *outline_run(struct arena *arena, const struct view *view)
{
	const struct run *full = view->run;
	struct meta *meta = ARENA_NEW(arena, struct meta, full->meta_count);
	for (size_t i = 0; i < full->meta_count; i++)
		meta[i] = (struct meta){arena_strdup(arena, full->meta[i].key),
					arena_strdup(arena, full->meta[i].value)};
	struct profile *profiles = ARENA_NEW(arena, struct profile, view->recording_count);
	for (size_t i = 0; i < view->recording_count; i++) {
		struct profile *profile = &profiles[i];
		*profile = *view->profiles[i];
		profile->path = arena_strdup(arena, profile->path);
		profile->processor = arena_strdup(arena, profile->processor);
		profile->host = arena_strdup(arena, profile->host);
		profile->command = arena_strdup(arena, profile->command);
		profile->events = outline_recording(arena, view->recordings[i]);
		profile->event_count = 1;
	}
	struct run outline = {
		.tag = arena_strdup(arena, full->tag),
		.sequence = full->sequence,
		.ingested_at = full->ingested_at,
		.meta = meta,
		.meta_count = full->meta_count,
		.profiles = profiles,
		.profile_count = view->recording_count,
	};
	return arena_copy(arena, &outline, 1, sizeof outline);
}

const struct view *outline_view(struct arena *arena, const struct view *full)
{
	const struct run *run = outline_run(arena, full);
	const struct profile **profiles =
		ARENA_NEW(arena, const struct profile *, run->profile_count);
	const struct event_profile **recordings =
		ARENA_NEW(arena, const struct event_profile *, run->profile_count);
	for (size_t i = 0; i < run->profile_count; i++) {
		profiles[i] = &run->profiles[i];
		recordings[i] = run->profiles[i].events;
	}
	struct view outline = {
		.run = run,
		.event = arena_strdup(arena, full->event),
		.counts_cycles = full->counts_cycles,
		.profiles = profiles,
		.recordings = recordings,
		.recording_count = full->recording_count,
		.samples = full->samples,
		.events = full->events,
		.unchained = full->unchained,
		.stack_mode = full->stack_mode,
		.has_cycles = full->has_cycles,
		.taken = full->taken,
	};
	return arena_copy(arena, &outline, 1, sizeof outline);
}
