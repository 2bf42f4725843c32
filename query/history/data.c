/* A history as JSON and as CSV. */
#include "query/history/render.h"
#include "query/print/objects.h"

static void row_json(struct document *doc, const struct history_row *row)
{
	static const struct track_point absent = {0};
	const struct track_point *point = row->point ? row->point : &absent;
	const char *symbol = point->key_count ? point->keys[0].name : NULL;
	size_t id_count = symbol ? 0 : point->key_count;
	field_object(doc, NULL);
	field_name(doc, "tag", row->tag);
	if (id_count)
		field_id(doc, "id", point->keys[0].key);
	else
		field_absent(doc, "id");
	field_list(doc, "ids");
	for (size_t i = 0; i < id_count; i++)
		field_id(doc, NULL, point->keys[i].key);
	field_end(doc);
	field_name(doc, "symbol", symbol);
	field_name(doc, "status", history_status_name(row));
	field_number(doc, "hits", row->hits);
	field_number(doc, "cycles", row->cycles);
	field_bool(doc, "change_point", row->change != NULL);
	if (document_is_table(doc) && row->change)
		field_name(doc, "verdict", verdict_name(row->change->kind));
	field_count(doc, "recordings", row->recordings);
	field_number(doc, "hits_min", row->lowest);
	field_number(doc, "hits_max", row->highest);
	field_number(doc, "samples", point->amount.samples);
	field_number(doc, "scaled", row->scaled);
	field_number(doc, "factor", row->factor);
	field_edits(doc, point->edits, point->edit_count);
	field_end(doc);
}

static void levels_json(struct document *doc, const char *key, const struct change_point *change,
			enum side side)
{
	field_object(doc, key);
	field_number(doc, "scaled", change->events[side]);
	field_number(doc, "cycles", change->cycles[side]);
	field_end(doc);
}

void history_data(const struct history *history, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	CLEANUP(document_closep) struct document *doc = document_open(out);
	field_name(doc, "event", history->event);
	if (history->symbol)
		field_absent(doc, "id");
	else
		field_id(doc, "id", history->id);
	field_name(doc, "symbol", history->symbol);
	field_name(doc, "origin", history->origin);
	field_object(doc, "scale");
	field_name(doc, "mode", scale_mode_name(history->scale));
	field_end(doc);
	field_rows(doc, "runs",
		   "tag,id,symbol,status,hits,cycles,change_point,verdict,recordings,"
		   "hits_min,hits_max,samples,scaled,factor",
		   NULL);
	for (size_t i = 0; i < history->row_count; i++)
		if (!history->rows[i].hidden)
			row_json(doc, &history->rows[i]);
	field_end(doc);
	field_list(doc, "changes");
	for (size_t i = 0; i < history->change_count; i++) {
		const struct change_point *change = &history->changes[i];
		field_object(doc, NULL);
		field_name(doc, "tag", history->rows[change->index].tag);
		field_name(doc, "kind", change_shape_name(change->shape));
		field_name(doc, "from", history->rows[change->from].tag);
		field_name(doc, "verdict", verdict_name(change->kind));
		levels_json(doc, "old", change, SIDE_OLD);
		levels_json(doc, "new", change, SIDE_NEW);
		field_findings(doc, &history->findings[i]);
		field_name(doc, "summary", history_describe_change(history, change, &arena));
		field_end(doc);
	}
	field_end(doc);
	field_bool(doc, "unstable", history->is_unstable);
	field_name(doc, "summary", history_summary(history, &arena));
	field_list(doc, "notes");
	for (size_t i = 0; i < history->note_count; i++)
		field_name(doc, NULL, history->notes[i]);
}
