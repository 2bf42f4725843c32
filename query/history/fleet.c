/* Reads a fleet's runs from ClickHouse. */
#include "query/history/fleet.h"

#include "base/text.h"
#include "query/print/sql.h"

struct error *fleet_ask(struct fleet *fleet, struct buffer *query, struct cursor *ret)
{
	/* Whatever the user's profile says, a sum over some of the shards is no answer. */
	buffer_add_text(query, " SETTINGS skip_unavailable_shards = 0 FORMAT RowBinary\n");
	struct buffer answer = {0};
	struct error *error = fleet->ask(fleet->client, buffer_text(query), &answer);
	buffer_free(query);
	size_t size = answer.size;
	*ret = cursor_over(arena_own(&fleet->arena, buffer_steal(&answer)), size);
	return error;
}

const char *fleet_take_text(struct fleet *fleet, struct cursor *rows)
{
	uint64_t size = cursor_varint(rows);
	const char *text = cursor_take(rows, size, 1);
	return text ? arena_strndup(&fleet->arena, text, (size_t)size) : "";
}

double fleet_take_number(struct cursor *rows)
{
	uint64_t bits = cursor_u64(rows);
	double number;
	memcpy(&number, &bits, sizeof number);
	return number;
}

struct error *fleet_check_rows(const struct cursor *rows)
{
	if (!rows->overrun)
		return NULL;
	return error_new("--fleet: the client's output is not the rows that were asked for; give "
			 "a command that prints nothing else, such as 'clickhouse-client -h HOST'");
}

static struct profile take_profile(struct fleet *fleet, struct cursor *rows)
{
	struct event_profile *event = ARENA_NEW(&fleet->arena, struct event_profile, 1);
	struct profile profile = {
		.path = "", .host = "", .command = "", .events = event, .event_count = 1};
	profile.fingerprint = cursor_u64(rows); /* here, the id that its costs have */
	profile.recorded_at = (int64_t)cursor_u64(rows);
	profile.processor = fleet_take_text(fleet, rows);
	profile.software = cursor_u8(rows);
	event->name = fleet_take_text(fleet, rows);
	event->period = cursor_u64(rows);
	event->frequency = cursor_u64(rows);
	event->stack_mode = cursor_u8(rows) == STACKS_ALL ? STACKS_ALL : STACKS_NONE;
	event->stack_depth = cursor_u32(rows);
	event->samples = cursor_u64(rows);
	event->events = cursor_u64(rows);
	return profile;
}

struct error *fleet_open(struct fleet *fleet, struct run_set *set)
{
	buffer_add_text(&fleet->chosen, "FROM hsdb.recordings FINAL WHERE 1");
	for (size_t i = 0; i < fleet->condition_count; i++) {
		buffer_add_text(&fleet->chosen, " AND has(meta, ");
		sql_add_text(&fleet->chosen, fleet->conditions[i]);
		buffer_add_char(&fleet->chosen, ')');
	}
	struct buffer query = {0};
	buffer_printf(&query,
		      "SELECT tag, arraySort(fields -> (fields.2, fields.1), "
		      "groupArray((recording, date, "
		      "processor, software, event, period, frequency, stack_mode, stack_depth, "
		      "samples, events))) %s GROUP BY tag "
		      "ORDER BY min(ingested_at), max(sequence), tag",
		      buffer_text(&fleet->chosen));
	struct cursor rows;
	TRY(fleet_ask(fleet, &query, &rows));
	while (rows.left && !rows.overrun) {
		struct run *run = run_create();
		vec_push(&set->list.runs, run);
		run->sequence = run_set_count(set);
		run->tag = fleet_take_text(fleet, &rows);
		AUTO_FREE VEC(struct profile) profiles = {0};
		for (uint64_t count = cursor_varint(&rows); count && !rows.overrun; count--)
			vec_push(&profiles, take_profile(fleet, &rows));
		rows.overrun |= !profiles.count;
		run->profiles = ARENA_COPY_VEC(&run->arena, &profiles);
		run->profile_count = profiles.count;
	}
	TRY(fleet_check_rows(&rows));
	if (run_set_count(set))
		return NULL;
	if (fleet->condition_count)
		return error_new("--where: no recording of the fleet meets %s; write it as in "
				 "--where host=web1",
				 fleet->condition_count > 1 ? "all conditions" : "the condition");
	return error_new("--fleet: the fleet has no runs; load some with `hsdb export --to "
			 "clickhouse | clickhouse-client --multiquery`");
}

void fleet_free(struct fleet *fleet)
{
	buffer_free(&fleet->chosen);
	arena_free(&fleet->arena);
}
