/* Follows and measures a history's chain or function in a fleet. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "query/history/fleet.h"
#include "query/history/history.h"
#include "query/print/sql.h"
#include "query/stats/scaling.h"
#include "query/view/event.h"
#include "query/view/names.h"

/* A row of the table `series`. A member is a key in one build, named by their exclusive or. */
struct series_member {
	uint64_t key, build;
	const char *name, *dso, *previous;
	enum pair_status status;
	const struct edited_line *edits;
	size_t edit_count;
};

/* A row of the table `costs`. */
struct member_cost {
	const struct series_member *member;
	size_t run, profile;
	struct repeat repeat;
	double samples;
};

struct fleet_search {
	struct fleet *fleet;
	const struct history_request *request;
	const char *kind;
	VEC(struct series_member) members;
	struct map by_member;
	VEC(struct member_cost) costs; /* by run, then key */
};

static void fleet_search_free(struct fleet_search *search)
{
	vec_free(&search->members);
	map_free(&search->by_member);
	vec_free(&search->costs);
}

static struct series_member take_member(struct fleet *fleet, struct cursor *rows)
{
	struct series_member member = {.key = cursor_u64(rows)};
	member.build = cursor_u64(rows);
	member.name = fleet_take_text(fleet, rows);
	member.dso = fleet_take_text(fleet, rows);
	member.previous = fleet_take_text(fleet, rows);
	uint8_t status = cursor_u8(rows);
	member.status = MIN(status, PAIR_CHANGED);
	AUTO_FREE VEC(struct edited_line) edits = {0};
	for (uint64_t count = cursor_varint(rows); count && !rows->overrun; count--) {
		cursor_varint(rows); /* the number of fields */
		struct edited_line edit;
		edit.side = text_equal(fleet_take_text(fleet, rows), "new") ? SIDE_NEW : SIDE_OLD;
		edit.line = (uint32_t)strtoul(fleet_take_text(fleet, rows), NULL, 10);
		edit.function = fleet_take_text(fleet, rows);
		edit.file = fleet_take_text(fleet, rows);
		const char *text = fleet_take_text(fleet, rows);
		edit.text = *text ? text : NULL;
		vec_push(&edits, edit);
	}
	member.edits = ARENA_COPY_VEC(&fleet->arena, &edits);
	member.edit_count = edits.count;
	return member;
}

/* Replaces the members by those that meet the condition, and lie in `dsos` unless that is NULL. */
static struct error *read_members(struct fleet_search *search, const char *condition,
				  const char *dsos)
{
	struct buffer query = {0};
	buffer_printf(&query,
		      "SELECT DISTINCT key, build, name, dso, previous, status, edits FROM "
		      "hsdb.series WHERE kind = '%s' AND (%s) ORDER BY key, build, status DESC, "
		      "previous, edits",
		      search->kind, condition);
	struct cursor rows;
	TRY(fleet_ask(search->fleet, &query, &rows));
	search->members.count = 0;
	map_clear(&search->by_member);
	while (rows.left && !rows.overrun) {
		struct series_member member = take_member(search->fleet, &rows);
		if (dsos && !name_list_has(dsos, member.dso))
			continue;
		map_get_or_put(&search->by_member, member.key ^ member.build,
			       (uint32_t)search->members.count);
		vec_push(&search->members, member);
	}
	return fleet_check_rows(&rows);
}

/* Appends a condition that holds for the members' rows. There are some. */
static void add_members(struct buffer *query, const struct fleet_search *search)
{
	buffer_printf(query, "kind = '%s' AND (key, build) IN (", search->kind);
	/* The first comes twice, since a list of one pair would be read as a list of two numbers.
	 */
	for (size_t i = 0; i <= search->members.count; i++) {
		const struct series_member *member = &search->members.items[i ? i - 1 : 0];
		if (i < 2 || member->key != member[-1].key || member->build != member[-1].build)
			buffer_printf(query, "%s(%" PRIu64 ",%" PRIu64 ")", i ? "," : "",
				      member->key, member->build);
	}
	buffer_add_char(query, ')');
}

static int compare_member_costs(const void *left, const void *right)
{
	const struct member_cost *a = left, *b = right;
	return a->run != b->run		? COMPARE(a->run, b->run)
	       : a->member != b->member ? COMPARE(a->member, b->member)
					: COMPARE(a->profile, b->profile);
}

/* Replaces the costs by those of the members in the fleet's recordings. */
static struct error *read_costs(struct fleet_search *search)
{
	const struct run_set *set = search->request->runs;
	const char *event = search->request->wanted.event;
	CLEANUP(map_free) struct map by_recording = {0};
	AUTO_FREE VEC(struct member_cost) places = {0};
	for (size_t i = 0; i < run_set_count(set); i++) {
		const struct run *run = run_set_run(set, i);
		for (size_t j = 0; j < run->profile_count; j++) {
			if (event && !event_selects(&run->profiles[j], event, 0))
				continue;
			map_put(&by_recording, run->profiles[j].fingerprint,
				(uint32_t)places.count);
			vec_push(&places, (struct member_cost){.run = i, .profile = j});
		}
	}
	struct buffer query = {0};
	buffer_add_text(&query, "SELECT recording, bitXor(key, build), events, samples, timed, "
				"cycles, squares FROM hsdb.costs FINAL WHERE ");
	add_members(&query, search);
	struct cursor rows;
	TRY(fleet_ask(search->fleet, &query, &rows));
	search->costs.count = 0;
	while (rows.left && !rows.overrun) {
		uint32_t place = map_get(&by_recording, cursor_u64(&rows));
		uint32_t member = map_get(&search->by_member, cursor_u64(&rows));
		struct member_cost cost =
			place == NO_INDEX ? (struct member_cost){0} : places.items[place];
		cost.repeat.events = fleet_take_number(&rows);
		cost.samples = fleet_take_number(&rows);
		cost.repeat.cycles.count = cursor_u64(&rows);
		cost.repeat.cycles.sum = cursor_u64(&rows);
		cost.repeat.cycles.sum_of_squares = cursor_u64(&rows);
		if (place == NO_INDEX || member == NO_INDEX)
			continue;
		cost.member = &search->members.items[member];
		vec_push(&search->costs, cost);
	}
	vec_sort(&search->costs, compare_member_costs);
	return fleet_check_rows(&rows);
}

/* Leaves the costs of all that the user's words name, in any build. */
static struct error *find_subject(struct fleet_search *search)
{
	const struct wanted *wanted = &search->request->wanted;
	CLEANUP(buffer_free) struct buffer condition = {0};
	if (wanted->id) {
		uint64_t low, high;
		TRY(id_prefix_parse(wanted->id, &low, &high));
		buffer_printf(&condition, "key >= %" PRIu64 " AND key <= %" PRIu64, low, high);
	} else {
		buffer_add_text(&condition, "has([name, symbol], ");
		sql_add_text(&condition, wanted->symbol);
		buffer_add_char(&condition, ')');
	}
	TRY(read_members(search, buffer_text(&condition), wanted->dsos));
	if (search->members.count)
		TRY(read_costs(search));
	if (!search->costs.count)
		return error_new("%s: no such %s was sampled in the fleet's runs%s; `hsdb report "
				 "TAG%s` lists them on a host",
				 wanted->id ? wanted->id : wanted->symbol, search->kind,
				 wanted->event || wanted->dsos ? ", as -e and -d narrow them" : "",
				 wanted->id ? "" : " --functions");
	AUTO_FREE chain_id_vec ids = {0};
	vec_for_each(cost, &search->costs)
		vec_push(&ids, cost->member->key);
	uint64_t id;
	return wanted->id ? id_prefix_pick(wanted->id, "the fleet", &ids, &id) : NULL;
}

/* Grows the members of one run to all that the series of any host join with them. */
static struct error *follow_from(struct fleet_search *search, size_t origin)
{
	AUTO_FREE VEC(struct series_member) first = {0};
	const struct series_member *last = NULL;
	vec_for_each(cost, &search->costs) {
		if (cost->run == origin && cost->member != last)
			vec_push(&first, *cost->member);
		last = cost->run == origin ? cost->member : NULL;
	}
	search->members.count = 0;
	vec_for_each(member, &first)
		vec_push(&search->members, *member);
	for (size_t known = 0; known < search->members.count;) {
		known = known ? search->members.count : 1;
		CLEANUP(buffer_free) struct buffer condition = {0};
		buffer_add_text(&condition,
				"series GLOBAL IN (SELECT series FROM hsdb.series WHERE ");
		add_members(&condition, search);
		buffer_add_char(&condition, ')');
		TRY(read_members(search, buffer_text(&condition), NULL));
	}
	return read_costs(search);
}

/* Adds a member's step from the run tagged `previous`; else, in a new build, its largest one. */
static void add_step(const struct fleet_search *search, const struct series_member *member,
		     const char *previous, bool is_rebuilt, struct track_point *point)
{
	const struct series_member *step = is_rebuilt ? member : NULL;
	const struct series_member *end = search->members.items + search->members.count;
	for (const struct series_member *row = member;
	     row < end && row->key == member->key && row->build == member->build; row++) {
		if (text_equal(row->previous, previous)) {
			step = row;
			break;
		}
	}
	if (step && step->status > point->status) {
		point->status = step->status;
		point->edits = step->edits;
		point->edit_count = step->edit_count;
	}
}

/* One member's sum in one run. */
struct member_sum {
	const struct series_member *member;
	double events;
};

typedef VEC(struct member_sum) member_sum_vec;

static int compare_member_sums(const void *left, const void *right)
{
	const struct member_sum *a = left, *b = right;
	return a->events != b->events ? COMPARE(b->events, a->events)
				      : COMPARE(a->member, b->member);
}

/* Sums the costs of the view's recordings, and lists their members, hottest first. */
static struct amount sum_costs(const struct view *view, const struct member_cost *costs,
			       size_t count, struct arena *arena, member_sum_vec *sums)
{
	AUTO_FREE size_t *place = xcalloc(view->run->profile_count, sizeof *place);
	for (size_t i = 0; i < view->recording_count; i++)
		place[view->profiles[i] - view->run->profiles] = i + 1;
	struct repeat *repeats = ARENA_NEW(arena, struct repeat, view->recording_count);
	struct amount amount = {.repeats = repeats};
	for (const struct member_cost *cost = costs; cost < costs + count; cost++) {
		if (!place[cost->profile])
			continue;
		struct repeat *repeat = &repeats[place[cost->profile] - 1];
		repeat->events += cost->repeat.events;
		timing_add(&repeat->cycles, &cost->repeat.cycles);
		amount.events += cost->repeat.events;
		amount.samples += cost->samples;
		timing_add(&amount.cycles, &cost->repeat.cycles);
		if (!sums->count || sums->items[sums->count - 1].member != cost->member)
			vec_push(sums, (struct member_sum){.member = cost->member});
		sums->items[sums->count - 1].events += cost->repeat.events;
	}
	vec_sort(sums, compare_member_sums);
	amount.hits = 100 * amount.events / fmax((double)view->events, 1);
	return amount;
}

static struct track_point *make_points(const struct fleet_search *search, struct arena *arena)
{
	const struct run_set *set = search->request->runs;
	struct track_point *points = ARENA_NEW(arena, struct track_point, run_set_count(set));
	const struct member_cost *costs = search->costs.items;
	const struct series_member *hottest = NULL; /* in the last run that had any */
	const char *previous = NULL;
	bool is_chain = search->request->wanted.id;
	for (size_t run = 0, start = 0, end = 0; run < run_set_count(set); run++, start = end) {
		while (end < search->costs.count && costs[end].run == run)
			end++;
		if (!set->bare[run])
			continue;
		struct track_point *point = &points[run];
		AUTO_FREE member_sum_vec sums = {0};
		point->amount = sum_costs(set->bare[run], costs + start, end - start, arena, &sums);
		struct track_key *keys = ARENA_NEW(arena, struct track_key, sums.count);
		bool keeps_id = !is_chain || !hottest, is_rebuilt = true;
		vec_for_each(sum, &sums)
			is_rebuilt &= hottest && sum->member->build != hottest->build;
		vec_for_each(sum, &sums) {
			const struct series_member *member = sum->member;
			size_t at = 0;
			while (at < point->key_count && keys[at].key != member->key)
				at++;
			keys[at] = (struct track_key){member->key, is_chain ? NULL : member->name};
			point->key_count += at == point->key_count;
			keeps_id |= hottest && member->key == hottest->key;
			add_step(search, member, previous, is_rebuilt, point);
		}
		point->keys = keys;
		point->status = MAX(point->status, keeps_id ? PAIR_SAME : PAIR_MOVED);
		hottest = sums.count ? sums.items[0].member : hottest;
		previous = run_set_run(set, run)->tag;
	}
	return points;
}

/* Reads each run's hottest functions, which vote on its scale. */
static struct error *read_voters(struct fleet *fleet, const struct run_set *set, const char *event,
				 struct run_totals *totals)
{
	struct buffer query = {0};
	buffer_printf(&query,
		      "SELECT tag, groupArray((key, spent, taken)) FROM (SELECT tag, key, "
		      "sum(events) AS spent, sum(samples) AS taken FROM hsdb.costs FINAL WHERE "
		      "kind = 'function' AND recording GLOBAL IN (SELECT recording %s AND event = ",
		      buffer_text(&fleet->chosen));
	sql_add_text(&query, event);
	buffer_add_text(&query, ") GROUP BY tag, key ORDER BY spent DESC, key LIMIT 1000 BY tag) "
				"AS sums GROUP BY tag");
	struct cursor rows;
	TRY(fleet_ask(fleet, &query, &rows));
	while (rows.left && !rows.overrun) {
		const char *tag = fleet_take_text(fleet, &rows);
		size_t run = 0;
		while (run < run_set_count(set) && !text_equal(run_set_run(set, run)->tag, tag))
			run++;
		for (uint64_t count = cursor_varint(&rows); count && !rows.overrun; count--) {
			struct function_sum sum = {.key = cursor_u64(&rows)};
			sum.amount.events = fleet_take_number(&rows);
			sum.amount.samples = fleet_take_number(&rows);
			if (run == run_set_count(set) || !set->bare[run])
				continue;
			sum.amount.hits =
				100 * sum.amount.events / fmax((double)set->bare[run]->events, 1);
			map_put(&totals[run].by_key, sum.key,
				(uint32_t)totals[run].functions.count);
			vec_push(&totals[run].functions, sum);
		}
	}
	return fleet_check_rows(&rows);
}

/* Brings every run to the scale of the first. */
static struct error *scale_runs(struct fleet *fleet, const char *event, struct series *series)
{
	const struct run_set *set = series->set;
	enum scale_mode mode = series->summaries.mode;
	AUTO_FREE struct run_totals *totals = xcalloc(series->run_count, sizeof *totals);
	struct error *error = mode == SCALE_MEDIAN ? read_voters(fleet, set, event, totals) : NULL;
	for (size_t run = 0, base = SIZE_MAX; !error && run < series->run_count; run++) {
		series->runs[run] =
			(struct series_run){set->bare[run], .scaling = {.mode = mode, .factor = 1}};
		base = set->bare[run] ? MIN(base, run) : base;
		if (!set->bare[run] || run == base)
			continue;
		AUTO_FREE VEC(struct verdict_input) rows = {0};
		vec_for_each(function, &totals[base].functions)
			vec_push(&rows,
				 (struct verdict_input){
					 .before = &function->amount,
					 .after = run_totals_find(&totals[run], function->key)});
		struct verdict_table table = {set->bare[base], set->bare[run], .rows = rows.items,
					      .count = rows.count};
		series->runs[run].scaling = scaling_find(&table, mode, &series->arena);
	}
	for (size_t run = 0; run < series->run_count; run++)
		run_totals_free(&totals[run]);
	return error;
}

/* Of the first run that has any, from the first that is shown on; else of the last before it. */
static const struct member_cost *first_cost(const struct fleet_search *search)
{
	const struct member_cost *cost = search->costs.items;
	while (cost < search->costs.items + search->costs.count - 1 &&
	       cost->run < search->request->first)
		cost++;
	return cost;
}

struct error *history_of_fleet(const struct history_request *request, struct fleet *fleet,
			       struct history **ret)
{
	struct run_set *set = request->runs;
	bool is_chain = request->wanted.id;
	CLEANUP(fleet_search_free)
	struct fleet_search search = {fleet, request, .kind = is_chain ? "chain" : "function"};
	TRY(find_subject(&search));
	const struct member_cost *found = first_cost(&search);
	size_t origin = found->run;
	CLEANUP(history_destroyp) struct history *history = xcalloc(1, sizeof *history);
	*history = (struct history){
		.event = run_set_run(set, origin)->profiles[found->profile].events->name,
		.id = found->member->key,
		.symbol = is_chain ? NULL : found->member->name,
		.where = is_chain ? found->member->name : found->member->dso,
		.origin = run_set_run(set, origin)->tag,
		.scale = request->scale,
		.series = xcalloc(1, sizeof *history->series),
	};
	TRY(follow_from(&search, origin));
	run_set_choose_event(set, (struct event_choice){history->event, .needs_chains = is_chain});
	for (size_t i = 0; i < run_set_count(set); i++)
		if (i < MIN(request->first, origin) || i > MAX(request->last, origin))
			view_destroy(STEAL(set->bare[i]));
	*history->series = (struct series){
		.set = set,
		.subject = is_chain ? SUBJECT_CHAINS : SUBJECT_FUNCTIONS,
		.runs = ARENA_NEW(&history->arena, struct series_run, run_set_count(set)),
		.run_count = run_set_count(set),
		.summaries.mode = request->scale,
	};
	TRY(scale_runs(fleet, history->event, history->series));
	history_fill(request, origin, make_points(&search, &history->arena), history);
	*ret = STEAL(history);
	return NULL;
}
