/* A history as JSON and as CSV. */
#include <inttypes.h>
#include <math.h>

#include "query/history/render.h"
#include "query/print/edit_json.h"
#include "query/print/table.h"

static void row_json(struct json *json, const struct history_row *row)
{
	json_open_object(json, NULL);
	json_string(json, "tag", row->tag);
	if (row->id_count)
		json_id(json, "id", row->ids[0]);
	else
		json_null(json, "id");
	json_open_array(json, "ids");
	for (size_t i = 0; i < row->id_count; i++)
		json_id(json, NULL, row->ids[i]);
	json_close_array(json);
	json_string(json, "symbol", row->symbol);
	json_string(json, "status", history_status_name(row));
	json_number(json, "hits", row->hits);
	json_number(json, "cycles", row->cycles);
	json_bool(json, "change_point", row->change != NULL);
	json_count(json, "recordings", row->recordings);
	json_number(json, "hits_min", row->lowest);
	json_number(json, "hits_max", row->highest);
	json_number(json, "samples", row->samples);
	json_number(json, "scaled", row->scaled);
	json_number(json, "factor", row->factor);
	edits_json(json, row->edits, row->edit_count);
	json_close_object(json);
}

static void levels_json(struct json *json, const char *key, const struct change_point *change,
			enum side side)
{
	json_open_object(json, key);
	json_number(json, "scaled", change->events[side]);
	json_number(json, "cycles", change->cycles[side]);
	json_close_object(json);
}

void history_json(const struct history *history, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct json json = {.text = &out->text};
	json_open_object(&json, NULL);
	json_string(&json, "event", history->event);
	if (history->symbol)
		json_null(&json, "id");
	else
		json_id(&json, "id", history->id);
	json_string(&json, "symbol", history->symbol);
	json_string(&json, "origin", history->origin);
	json_open_object(&json, "scale");
	json_string(&json, "mode", scale_mode_name(history->scale));
	json_close_object(&json);
	json_open_array(&json, "runs");
	for (size_t i = 0; i < history->row_count; i++)
		if (!history->rows[i].hidden)
			row_json(&json, &history->rows[i]);
	json_close_array(&json);
	json_open_array(&json, "changes");
	for (size_t i = 0; i < history->change_count; i++) {
		const struct change_point *change = &history->changes[i];
		json_open_object(&json, NULL);
		json_string(&json, "tag", history->rows[change->index].tag);
		json_string(&json, "verdict", verdict_name(change->kind));
		levels_json(&json, "old", change, SIDE_OLD);
		levels_json(&json, "new", change, SIDE_NEW);
		json_string(&json, "summary", history_describe_change(history, change, &arena));
		json_close_object(&json);
	}
	json_close_array(&json);
	json_string(&json, "summary", history_summary(history, &arena));
	json_open_array(&json, "notes");
	for (size_t i = 0; i < history->note_count; i++)
		json_string(&json, NULL, history->notes[i]);
	json_close_array(&json);
	json_close_object(&json);
}

void history_csv(const struct history *history, struct output *out)
{
	CLEANUP(table_free) struct table table = {0};
	table_add_columns(&table,
			  "tag,id,symbol,status,hits,cycles,change_point,verdict,recordings,"
			  "hits_min,hits_max,samples,scaled,factor");
	for (size_t i = 0; i < history->row_count; i++) {
		const struct history_row *row = &history->rows[i];
		if (row->hidden)
			continue;
		table_name(&table, row->tag);
		if (row->id_count)
			table_printf(&table, "%016" PRIx64, row->ids[0]);
		else
			table_name(&table, NULL);
		table_name(&table, row->symbol);
		table_name(&table, history_status_name(row));
		table_number(&table, "%.6f", row->hits);
		table_number(&table, "%.6f", row->cycles);
		table_name(&table, row->change ? "true" : "false");
		table_name(&table, row->change ? verdict_name(row->change->kind) : NULL);
		table_count(&table, row->recordings);
		table_number(&table, "%.6f", row->lowest);
		table_number(&table, "%.6f", row->highest);
		table_number(&table, "%.6f", row->samples);
		table_number(&table, "%.6f", row->scaled);
		table_number(&table, "%.6f", row->factor);
	}
	table_print(&table, out);
}
