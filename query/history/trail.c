/* Follows a chain or function from build to build. */
#include "query/history/trail.h"

#include "base/hash.h"
#include "base/text.h"
#include "query/compare/row_sides.h"
#include "query/history/meeting.h"
#include "query/stats/scaling.h"

enum { RARE_TRIES = 3 };

/* A member of a paired row near the subject. A row's members are adjacent. */
struct neighbour {
	uint64_t key;
	uint32_t row;
	enum side side;
};

/* A build in which it was looked for in vain. */
struct miss {
	uint64_t build;
	unsigned tries;
	key_vec refused; /* the subject's keys elsewhere, which name something else there */
};

static enum side opposite(enum side side)
{
	return side == SIDE_OLD ? SIDE_NEW : SIDE_OLD;
}

static enum subject subject_of(const struct trail *trail)
{
	return source_subject(trail->source);
}

bool keys_have(const key_vec *keys, uint64_t key)
{
	for (size_t i = 0; i < keys->count; i++)
		if (keys->items[i] == key)
			return true;
	return false;
}

bool track_has_module(const struct track *track, const char *name)
{
	for (size_t i = 0; i < track->modules.count; i++)
		if (text_equal(track->modules.items[i]->name, name))
			return true;
	return false;
}

/* Returns whether it was new. */
static bool keys_add(key_vec *keys, uint64_t key)
{
	if (keys_have(keys, key))
		return false;
	vec_push(keys, key);
	return true;
}

static uint64_t key_of(const struct trail *trail, const struct view *view, uint32_t item)
{
	if (subject_of(trail) == SUBJECT_CHAINS)
		return view->chains[item].id;
	return hash_text(view->functions[item].display);
}

static const struct module *module_with_key(const struct run *run, uint64_t key)
{
	for (size_t i = 0; i < run->module_count; i++)
		if (run->modules[i].key == key)
			return &run->modules[i];
	return NULL;
}

static void track_add_module(const struct trail *trail, struct track *track, uint64_t key)
{
	const struct module *module =
		module_with_key(trail->source->request->runs[track->run], key);
	vec_for_each(known, &track->modules)
		if (*known == module)
			return;
	if (module)
		vec_push(&track->modules, module);
}

static void track_add_item(struct trail *trail, struct track *track, const struct view *view,
			   uint32_t item)
{
	bool first = !track->keys.count;
	keys_add(&track->keys, key_of(trail, view, item));
	track->samples += subject_amount(view, subject_of(trail), item)->samples;
	if (subject_of(trail) == SUBJECT_FUNCTIONS) {
		track_add_module(trail, track, view->functions[item].module->key);
		if (first) {
			const char *name = view->functions[item].display;
			track->symbol =
				arena_strndup(&trail->arena, name, symbol_stem_length(name));
			track->function = hash_text(name);
		}
		return;
	}
	const struct view_path *path = view->chains[item].paths;
	for (size_t i = 0; i < path->block_count; i++)
		track_add_module(trail, track, view->blocks[path->blocks[i]].module->key);
	const struct function *function = view->blocks[path->blocks[0]].function;
	if (first && function && function->display)
		track->function = hash_text(function->display);
}

/* The track whose modules are all in the run, or NO_INDEX. */
static uint32_t find_track(const struct trail *trail, size_t run)
{
	const struct run *header = trail->source->request->runs[run];
	for (size_t i = trail->tracks.count; i-- > 0;) {
		const struct track *track = &trail->tracks.items[i];
		size_t found = 0;
		while (found < track->modules.count &&
		       module_with_key(header, track->modules.items[found]->key))
			found++;
		if (found == track->modules.count)
			return (uint32_t)i;
	}
	return NO_INDEX;
}

static bool track_has_item(const struct trail *trail, const struct track *track,
			   const struct view *view, uint32_t item)
{
	return keys_have(&track->keys, key_of(trail, view, item)) &&
	       (!track->symbol || track_has_module(track, view->functions[item].dso));
}

/* Lists the rows that pair something of the track, which is on that side. */
static void find_rows(const struct trail *trail, const struct track *track,
		      const struct meeting *meeting, enum side side, key_vec *rows)
{
	const struct view *view = meeting->views[side];
	size_t count = subject_count(view, subject_of(trail));
	for (uint32_t i = 0; i < count; i++) {
		uint32_t row = meeting->pairs->row_of[side][i];
		if (meeting->pairs->rows[row].status <= PAIR_CHANGED &&
		    track_has_item(trail, track, view, i))
			keys_add(rows, row);
	}
}

static void describe_crossing(struct trail *trail, const struct meeting *meeting,
			      const key_vec *rows, struct crossing *crossing)
{
	AUTO_FREE VEC(struct edited_line) edits = {0};
	for (size_t index = 0; index < rows->count; index++) {
		const struct pair_row *row = &meeting->pairs->rows[rows->items[index]];
		crossing->status = MAX(crossing->status, row->status);
		for (size_t i = 0; i < row->edit_count; i++) {
			struct edited_line edit = row->edits[i];
			bool known = false;
			vec_for_each(other, &edits)
				known |= other->side == edit.side && other->line == edit.line &&
					 text_equal(other->file, edit.file);
			edit.function = arena_strdup(&trail->arena, edit.function);
			edit.file = arena_strdup(&trail->arena, edit.file);
			edit.text = arena_strdup(&trail->arena, edit.text);
			if (!known)
				vec_push(&edits, edit);
		}
	}
	crossing->edits = ARENA_COPY_VEC(&trail->arena, &edits);
	crossing->edit_count = edits.count;
}

/* Adds the functions that a row's old chains run through, or tells whether one is there. */
static bool visit_functions(const struct view *view, const struct pair_row *row, bool add,
			    struct map *functions)
{
	for (size_t i = 0; i < row->member_count[SIDE_OLD]; i++) {
		const struct view_path *path = view->chains[row->members[SIDE_OLD][i]].paths;
		for (size_t j = 0; j < path->block_count; j++) {
			uintptr_t function = (uintptr_t)view->blocks[path->blocks[j]].function;
			if (add)
				map_put(functions, function, 0);
			else if (function && map_get(functions, function) != NO_INDEX)
				return true;
		}
	}
	return false;
}

/* Keeps the rows that widen_tracks() may need, since the runs will be gone by then. */
static void keep_neighbours(const struct trail *trail, const struct meeting *meeting,
			    const key_vec *rows, struct crossing *crossing)
{
	const struct view *old = meeting->views[SIDE_OLD];
	bool chains = subject_of(trail) == SUBJECT_CHAINS;
	CLEANUP(map_free) struct map functions = {0};
	for (size_t i = 0; chains && i < rows->count; i++)
		visit_functions(old, &meeting->pairs->rows[rows->items[i]], true, &functions);
	for (uint32_t index = 0; index < meeting->pairs->count; index++) {
		const struct pair_row *row = &meeting->pairs->rows[index];
		if (row->status > PAIR_CHANGED ||
		    !(keys_have(rows, index) ||
		      (chains && visit_functions(old, row, false, &functions))))
			continue;
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
			for (size_t i = 0; i < row->member_count[side]; i++) {
				uint64_t key =
					key_of(trail, meeting->views[side], row->members[side][i]);
				vec_push(&crossing->neighbours,
					 (struct neighbour){key, index, side});
			}
		}
	}
}

static void note_namesake(struct trail *trail, size_t run, const struct view *view,
			  const key_vec *keys)
{
	uint64_t asked = trail->tracks.items[0].keys.items[0];
	const struct history_request *request = trail->source->request;
	if (trail->namesake || request->symbol || run < request->first || run > request->last)
		return;
	if (!keys_have(keys, asked) && view_find_chain(view, asked) != NO_INDEX)
		trail->namesake = request->runs[run]->tag;
}

static size_t step_towards(size_t run, size_t end)
{
	return run < end ? run + 1 : run - 1;
}

/* Whether `other` has all the modules of `run` that are named as the track's are. */
static bool shares_build(const struct track *track, const struct run *run, const struct run *other)
{
	for (size_t i = 0; i < run->module_count; i++)
		if (track_has_module(track, run->modules[i].name) &&
		    !module_with_key(other, run->modules[i].key))
			return false;
	return true;
}

/* The next build on the way from `run` to `end`, if that is a new one; else `run`. */
static size_t guess_next(const struct trail *trail, const struct track *from, size_t run,
			 size_t end)
{
	const struct run *const *runs = trail->source->request->runs;
	for (size_t next = run; next != end;) {
		next = step_towards(next, end);
		if (trail->source->runs[next].event && !shares_build(from, runs[run], runs[next]))
			return find_track(trail, next) == NO_INDEX ? next : run;
	}
	return run;
}

/* Pairs a track's run with `run`, on the way to `end`, and adds a track if the subject is there. */
static struct error *look_in(struct trail *trail, uint32_t from, size_t run, size_t end,
			     struct meeting *ahead, uint32_t *ret)
{
	const struct track *known = &trail->tracks.items[from];
	struct leg leg = {known->run, run, guess_next(trail, known, run, end)};
	CLEANUP(meeting_end) struct meeting meeting = {0};
	TRY(meet_on_the_way(trail->source, leg, trail->warnings, ahead, &meeting));
	enum side there = meeting.runs[SIDE_NEW] == run ? SIDE_NEW : SIDE_OLD;
	AUTO_FREE key_vec rows = {0};
	find_rows(trail, known, &meeting, opposite(there), &rows);
	struct track track = {.run = run};
	vec_for_each(index, &rows) {
		const struct pair_row *row = &meeting.pairs->rows[*index];
		for (size_t i = 0; i < row->member_count[there]; i++)
			track_add_item(trail, &track, meeting.views[there], row->members[there][i]);
	}
	note_namesake(trail, run, meeting.views[there], &track.keys);
	if (!rows.count)
		return NULL;
	*ret = (uint32_t)trail->tracks.count;
	struct crossing crossing = {0};
	crossing.tracks[there] = *ret;
	crossing.tracks[opposite(there)] = from;
	describe_crossing(trail, &meeting, &rows, &crossing);
	keep_neighbours(trail, &meeting, &rows, &crossing);
	track.kin = crossing.status == PAIR_CHANGED ? *ret : known->kin;
	vec_push(&trail->tracks, track);
	vec_push(&trail->crossings, crossing);
	return NULL;
}

/*
 * Tells builds apart where the subject's modules are not known: by those that have their names,
 * or else by the busiest. A workload that leaves the subject's function out counts as another.
 */
static struct error *identify_build(const struct trail *trail, const struct track *from, size_t run,
				    uint64_t *ret)
{
	const struct run *header = trail->source->request->runs[run];
	AUTO_FREE function_total_vec totals = {0};
	TRY(source_function_totals(trail->source, trail->source->runs[run].refs[0], &totals));
	AUTO_FREE uint64_t *samples = xcalloc(header->module_count, sizeof *samples);
	bool has_function = false;
	vec_for_each(total, &totals) {
		samples[total->module] += total->samples;
		has_function |= total->name_hash == from->function;
	}
	size_t busiest = 0, named = 0;
	*ret = has_function;
	for (size_t i = 0; i < header->module_count; i++) {
		busiest = samples[i] > samples[busiest] ? i : busiest;
		if (track_has_module(from, header->modules[i].name)) {
			*ret += header->modules[i].key;
			named++;
		}
	}
	if (named < from->modules.count && header->module_count)
		*ret = hash_mix(*ret, header->modules[busiest].key);
	return NULL;
}

static struct miss *miss_of(struct trail *trail, uint64_t build)
{
	vec_for_each(miss, &trail->misses)
		if (miss->build == build)
			return miss;
	vec_push(&trail->misses, (struct miss){.build = build});
	return &trail->misses.items[trail->misses.count - 1];
}

/* One run of a build may just not have sampled it, but pairing every run would take too long. */
static struct error *deserves_try(struct trail *trail, const struct track *from, size_t run,
				  bool *ret)
{
	uint64_t build;
	TRY(identify_build(trail, from, run, &build));
	struct miss *miss = miss_of(trail, build);
	*ret = miss->tries < (from->samples < ANCHOR_SAMPLES ? RARE_TRIES : 1);
	const struct source_run *there = &trail->source->runs[run];
	for (size_t i = 0; !from->symbol && i < there->series.recording_count; i++) {
		for (size_t key = 0; key < from->keys.count; key++) {
			uint64_t id = from->keys.items[key];
			struct chain_total total;
			TRY(source_chain_total(trail->source, there->refs[i], id, &total));
			*ret |= total.count && keys_add(&miss->refused, id);
		}
	}
	miss->tries += *ret;
	return NULL;
}

/* Goes from the origin to `end`, in either direction. */
static struct error *walk(struct trail *trail, size_t origin, size_t end)
{
	CLEANUP(meeting_end) struct meeting ahead = {0};
	uint32_t from = 0;
	for (size_t run = origin; run != end;) {
		run = step_towards(run, end);
		if (!trail->source->runs[run].event)
			continue;
		uint32_t track = find_track(trail, run);
		bool deserves = false;
		if (track == NO_INDEX)
			TRY(deserves_try(trail, &trail->tracks.items[from], run, &deserves));
		if (deserves)
			TRY(look_in(trail, from, run, end, &ahead, &track));
		trail->track_of[run] = track;
		if (track != NO_INDEX)
			from = track;
	}
	return NULL;
}

/*
 * Gives both tracks all of each row that one of them has a part of. Returns whether that added any.
 */
static bool widen_crossing(struct trail *trail, const struct crossing *crossing)
{
	key_vec *keys[SIDE_COUNT] = {&trail->tracks.items[crossing->tracks[SIDE_OLD]].keys,
				     &trail->tracks.items[crossing->tracks[SIDE_NEW]].keys};
	const struct neighbour *all = crossing->neighbours.items;
	bool widened = false;
	for (size_t start = 0, end = 0; start < crossing->neighbours.count; start = end) {
		bool touched = false;
		for (; end < crossing->neighbours.count && all[end].row == all[start].row; end++)
			touched |= keys_have(keys[all[end].side], all[end].key);
		for (size_t i = start; touched && i < end; i++)
			widened |= keys_add(keys[all[i].side], all[i].key);
	}
	return widened;
}

/*
 * Where one build has as one chain what another has in pieces, the subject is all the pieces, in
 * every build. Otherwise the cut itself would look like a change.
 */
static void widen_tracks(struct trail *trail)
{
	for (bool widened = true; widened;) {
		widened = false;
		for (size_t i = 0, count = trail->crossings.count; i < count; i++) {
			widened |= widen_crossing(trail, &trail->crossings.items[i]);
			widened |= widen_crossing(trail, &trail->crossings.items[count - 1 - i]);
		}
	}
}

struct error *trail_follow(struct trail *trail, size_t origin, const item_vec *items)
{
	const struct history_request *request = trail->source->request;
	trail->track_of = ARENA_NEW(&trail->arena, uint32_t, request->run_count);
	const struct view *view;
	TRY(source_view(trail->source, origin, &view));
	struct track track = {.run = origin};
	for (size_t i = 0; i < items->count; i++)
		track_add_item(trail, &track, view, items->items[i]);
	vec_push(&trail->tracks, track);
	for (size_t run = 0; run < request->run_count; run++)
		trail->track_of[run] = run == origin ? 0 : NO_INDEX;
	TRY(walk(trail, origin, MAX(origin, request->last)));
	TRY(walk(trail, origin, MIN(origin, request->first)));
	widen_tracks(trail);
	/* A build may have been recognised only after some of its runs were passed. */
	for (size_t run = request->first; run <= request->last; run++)
		if (trail->track_of[run] == NO_INDEX && trail->source->runs[run].event)
			trail->track_of[run] = find_track(trail, run);
	return NULL;
}

/* Pairs two tracks that were each reached through others. */
static struct error *add_crossing(struct trail *trail, uint32_t one, uint32_t other)
{
	const struct track *tracks = trail->tracks.items;
	bool in_order = tracks[one].run < tracks[other].run;
	struct crossing crossing = {.tracks = {in_order ? one : other, in_order ? other : one}};
	CLEANUP(meeting_end) struct meeting meeting = {0};
	TRY(meet(trail->source, tracks[one].run, tracks[other].run, trail->warnings, &meeting));
	AUTO_FREE key_vec old_rows = {0}, new_rows = {0}, shared = {0};
	find_rows(trail, &tracks[crossing.tracks[SIDE_OLD]], &meeting, SIDE_OLD, &old_rows);
	find_rows(trail, &tracks[crossing.tracks[SIDE_NEW]], &meeting, SIDE_NEW, &new_rows);
	vec_for_each(row, &old_rows)
		if (keys_have(&new_rows, *row))
			vec_push(&shared, *row);
	/* Too far apart to pair directly, though a counterpart exists. */
	if (!shared.count)
		crossing.status = PAIR_CHANGED;
	describe_crossing(trail, &meeting, &shared, &crossing);
	vec_push(&trail->crossings, crossing);
	return NULL;
}

static const struct crossing *find_crossing(const struct trail *trail, uint32_t one, uint32_t other)
{
	for (size_t i = trail->crossings.count; i-- > 0;) {
		const uint32_t *ends = trail->crossings.items[i].tracks;
		if ((ends[0] == one && ends[1] == other) || (ends[0] == other && ends[1] == one))
			return &trail->crossings.items[i];
	}
	return NULL;
}

struct error *trail_step(struct trail *trail, uint32_t old, uint32_t new, struct history_row *row)
{
	if (old == new)
		return NULL;
	const struct crossing *crossing = find_crossing(trail, old, new);
	const struct track *tracks = trail->tracks.items;
	if (!crossing && tracks[old].kin == tracks[new].kin) {
		if (tracks[old].keys.items[0] != tracks[new].keys.items[0])
			row->status = PAIR_MOVED;
		return NULL;
	}
	if (!crossing) {
		TRY(add_crossing(trail, old, new));
		crossing = &trail->crossings.items[trail->crossings.count - 1];
	}
	struct edited_line *edits =
		arena_copy(&trail->arena, crossing->edits, crossing->edit_count, sizeof *edits);
	for (size_t i = 0; crossing->tracks[SIDE_OLD] != old && i < crossing->edit_count; i++)
		edits[i].side = opposite(edits[i].side);
	row->status = crossing->status;
	row->edits = edits;
	row->edit_count = crossing->edit_count;
	return NULL;
}

void trail_free(struct trail *trail)
{
	vec_for_each(track, &trail->tracks) {
		vec_free(&track->modules);
		vec_free(&track->keys);
	}
	vec_for_each(crossing, &trail->crossings)
		vec_free(&crossing->neighbours);
	vec_for_each(miss, &trail->misses)
		vec_free(&miss->refused);
	vec_free(&trail->tracks);
	vec_free(&trail->crossings);
	vec_free(&trail->misses);
	arena_free(&trail->arena);
}
