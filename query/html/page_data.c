/* The JSON inside a page. */
#include "query/html/page_data.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "query/html/code_pool.h"
#include "query/html/trend.h"
#include "query/view/source_text.h"

enum {
	MAX_LISTED_MEMBERS = 3, /* of one track in one run */
	MAX_LISTED_EDITS = 24,	/* of one step */
	VERDICT_KINDS = VERDICT_COLDER + 1,
};

/* A stand-in whose track is shown. */
struct shown_stand_in {
	const struct stand_in *row;
	uint32_t rank;
	struct buffer cells; /* as those of a track */
};

struct writer {
	const struct page_content *content;
	struct json json;
	struct code_pool pool;
	struct buffer *cells; /* for each track shown: its cells so far, separated by commas */
	VEC(struct shown_stand_in) stand_ins;
	struct arena arena;
};

static const struct track *shown_track(const struct page_content *content, size_t rank)
{
	return &content->series->tracks[content->judgement.ranking[rank]];
}

static void rounded_json(struct json *json, double value, double scale)
{
	json_number(json, NULL, round(value * scale) / scale);
}

static void three_digits_json(struct json *json, double value)
{
	double unit = value >= 1000 ? pow(10, floor(log10(value)) - 2) : 1;
	json_number(json, NULL, round(value / unit) * unit);
}

static void spread_json(struct json *json, const struct view *view, const struct amount *amount)
{
	double lowest = INFINITY, highest = 0;
	for (size_t i = 0; i < view->recording_count; i++) {
		double hits = 100 * amount->repeats[i].events /
			      fmax((double)view->recordings[i]->events, 1);
		lowest = fmin(lowest, hits);
		highest = fmax(highest, hits);
	}
	rounded_json(json, lowest, 1e3);
	rounded_json(json, highest, 1e3);
}

static void member_json(struct writer *writer, struct json *json, struct lister *lister,
			const struct view *view, const struct view_chain *chain)
{
	struct listing listing = listing_of_path(lister, &chain->paths[0]);
	json_open_array(json, NULL);
	json_count(json, NULL, code_pool_path(&writer->pool, chain->id, &listing));
	for (size_t i = 0; view->has_cycles && i < listing.count; i++)
		rounded_json(json, timing_mean(&listing.parts[i].range->range.cycles), 10);
	json_close_array(json);
}

static void cell_json(struct writer *writer, struct json *json, struct lister *lister,
		      const struct view *view, const struct track_cell *cell)
{
	if (!cell->member_count) {
		json_count(json, NULL, 0);
		return;
	}
	json_open_array(json, NULL);
	json_open_array(json, NULL);
	for (size_t i = 0; i < MIN(cell->member_count, MAX_LISTED_MEMBERS); i++)
		member_json(writer, json, lister, view, &view->chains[cell->members[i]]);
	json_close_array(json);
	json_count(json, NULL, cell->member_count);
	rounded_json(json, cell->amount.hits, 1e3);
	rounded_json(json, timing_mean(&cell->amount.cycles), 10);
	three_digits_json(json,
			  amount_executions(view, &cell->amount) / (double)view->recording_count);
	if (view->recording_count > 1)
		spread_json(json, view, &cell->amount);
	json_close_array(json);
}

static struct error *add_cells(struct writer *writer, size_t run)
{
	const struct page_content *content = writer->content;
	CLEANUP(open_run_close) struct open_run open = {0};
	TRY(content->source->open(content->source->context, run, &open));
	CLEANUP(lister_destroyp) struct lister *lister = lister_create(open.view);
	for (size_t rank = 0; rank < content->shown; rank++) {
		struct json json = json_piece_writer(&writer->cells[rank]);
		cell_json(writer, &json, lister, open.view,
			  &shown_track(content, rank)->cells[run]);
	}
	vec_for_each(shown, &writer->stand_ins) {
		const struct stand_in *row = shown->row;
		bool is_new = run == row->step.to;
		struct json json = json_piece_writer(&shown->cells);
		if (is_new || run == row->step.from)
			cell_json(writer, &json, lister, open.view,
				  &row->cells[is_new ? SIDE_NEW : SIDE_OLD]);
	}
	return NULL;
}

static void choose_stand_ins(struct writer *writer)
{
	const struct page_content *content = writer->content;
	CLEANUP(map_free) struct map rank_of = {0};
	for (uint32_t rank = 0; rank < content->shown; rank++)
		map_put(&rank_of, content->judgement.ranking[rank], rank);
	for (size_t i = 0; i < content->series->direct_count; i++) {
		const struct direct_pair *pair = &content->series->direct[i];
		for (size_t j = 0; j < pair->stand_in_count; j++) {
			uint32_t rank = map_get(&rank_of, pair->stand_ins[j].track);
			if (rank != NO_INDEX)
				vec_push(&writer->stand_ins,
					 (struct shown_stand_in){.row = &pair->stand_ins[j],
								 .rank = rank});
		}
	}
}

static unsigned finding_code(struct finding finding)
{
	return (unsigned)finding.status * VERDICT_KINDS + finding.kind;
}

/* A letter for each pair. A number after a letter is how often it comes. */
static void findings_json(struct writer *writer, size_t rank)
{
	const struct judgement *judgement = &writer->content->judgement;
	uint32_t track = judgement->ranking[rank];
	AUTO_FREE char *letters = xcalloc(judgement->pair_count + 1, 1);
	for (size_t i = 0; i < judgement->pair_count; i++) {
		unsigned code = finding_code(judgement->pairs[i].findings[track]);
		letters[i] = (char)(code < 26 ? 'A' + code : 'a' + code - 26);
	}
	CLEANUP(buffer_free) struct buffer text = {0};
	for (size_t i = 0, length; i < judgement->pair_count; i += length) {
		for (length = 1; letters[i + length] == letters[i];)
			length++;
		buffer_add_char(&text, letters[i]);
		if (length > 1)
			buffer_printf(&text, "%zu", length);
	}
	json_string(&writer->json, "findings", buffer_text(&text));
}

static void edit_json(struct writer *writer, const struct track_edit *edit)
{
	struct json *json = &writer->json;
	json_open_array(json, NULL);
	json_count(json, NULL, edit->line.side);
	code_pool_text_json(&writer->pool, json,
			    edit->line.file ? path_base_name(edit->line.file) : "??");
	json_count(json, NULL, edit->line.line);
	json_count(json, NULL, edit->hash);
	const char *text = edit->line.text;
	code_pool_text_json(&writer->pool, json,
			    text ? source_text_tidy(&writer->arena, text, strlen(text)) : NULL);
	json_close_array(json);
}

static void step_json(struct writer *writer, const struct track_step *step)
{
	struct json *json = &writer->json;
	size_t listed = MIN(step->edit_count, MAX_LISTED_EDITS);
	json_open_array(json, NULL);
	json_count(json, NULL, step->from);
	json_count(json, NULL, step->to);
	json_count(json, NULL, step->edit_count - listed);
	for (size_t i = 0; i < listed; i++)
		edit_json(writer, &step->edits[i]);
	json_close_array(json);
}

static void steps_json(struct writer *writer, const struct track *track)
{
	json_open_array(&writer->json, "steps");
	for (size_t i = 0; i < track->step_count; i++)
		if (track->steps[i].status == PAIR_CHANGED)
			step_json(writer, &track->steps[i]);
	json_close_array(&writer->json);
}

static void stand_ins_json(struct writer *writer)
{
	struct json *json = &writer->json;
	json_open_array(json, "standIns");
	vec_for_each(shown, &writer->stand_ins) {
		json_open_array(json, NULL);
		json_count(json, NULL, shown->rank);
		json_count(json, NULL, finding_code(shown->row->finding));
		step_json(writer, &shown->row->step);
		json_piece(json, shown->cells.data, shown->cells.size);
		json_close_array(json);
	}
	json_close_array(json);
}

static void chains_json(struct writer *writer)
{
	const struct page_content *content = writer->content;
	const struct series *series = content->series;
	struct json *json = &writer->json;
	const struct series_run *scaled =
		trend_scale(series, &content->judgement, content->options->scale, &writer->arena);
	struct change_point *changes =
		ARENA_NEW(&writer->arena, struct change_point, series->run_count);
	json_open_array(json, "chains");
	for (size_t rank = 0; rank < content->shown; rank++) {
		const struct track *track = shown_track(content, rank);
		json_open_object(json, NULL);
		json_open_array(json, "cells");
		json_piece(json, writer->cells[rank].data, writer->cells[rank].size);
		json_close_array(json);
		findings_json(writer, rank);
		steps_json(writer, track);
		json_open_array(json, "changes");
		for (size_t i = 0, count = trend_changes(series, scaled, track, changes); i < count;
		     i++) {
			json_open_array(json, NULL);
			json_count(json, NULL, changes[i].index);
			json_count(json, NULL, changes[i].kind);
			json_close_array(json);
		}
		json_close_array(json);
		json_close_object(json);
	}
	json_close_array(json);
}

static void pairs_json(struct writer *writer)
{
	const struct judgement *judgement = &writer->content->judgement;
	struct json *json = &writer->json;
	json_open_array(json, "pairs");
	for (size_t i = 0; i < judgement->pair_count; i++) {
		const struct pair_judgement *pair = &judgement->pairs[i];
		json_open_array(json, NULL);
		json_count(json, NULL, pair->significant);
		json_count(json, NULL, pair->direct != NULL);
		for (size_t note = 0; note < pair->scaling.note_count; note++)
			code_pool_text_json(&writer->pool, json, pair->scaling.notes[note]);
		json_close_array(json);
	}
	json_close_array(json);
}

static void runs_json(struct json *json, const struct series *series)
{
	json_open_array(json, "runs");
	for (size_t i = 0; i < series->run_count; i++) {
		const struct view *view = series->outlines[i];
		json_open_object(json, NULL);
		json_printable(json, "tag", view->run->tag);
		json_count(json, "recordings", view->recording_count);
		json_count(json, "samples", view->samples);
		json_number(json, "unchained", view->unchained);
		json_bool(json, "timed", view->has_cycles);
		json_open_array(json, "meta");
		for (size_t m = 0; m < view->run->meta_count; m++) {
			const struct meta *meta = &view->run->meta[m];
			AUTO_FREE char *text = xasprintf("%s=%s", meta->key, meta->value);
			json_printable(json, NULL, text);
		}
		json_close_array(json);
		json_close_object(json);
	}
	json_close_array(json);
}

static void words_json(struct json *json, const struct page_options *options)
{
	json_open_array(json, "statuses");
	for (enum pair_status status = PAIR_SAME; status <= PAIR_NEW_ONLY; status++)
		json_string(json, NULL, pair_status_name(status));
	json_close_array(json);
	json_open_array(json, "verdicts");
	for (enum verdict_kind kind = VERDICT_TOO_FEW; kind <= VERDICT_COLDER; kind++) {
		json_open_object(json, NULL);
		json_string(json, "name", verdict_name(kind));
		json_string(json, "phrase", verdict_phrase(kind));
		json_close_object(json);
	}
	json_close_array(json);
	json_open_array(json, "notes");
	for (size_t i = 0; i < options->note_count; i++)
		json_printable(json, NULL, options->notes[i]);
	json_close_array(json);
}

static void writer_free(struct writer *writer)
{
	for (size_t rank = 0; rank < writer->content->shown; rank++)
		buffer_free(&writer->cells[rank]);
	vec_for_each(shown, &writer->stand_ins)
		buffer_free(&shown->cells);
	vec_free(&writer->stand_ins);
	code_pool_free(&writer->pool);
	arena_free(&writer->arena);
}

struct error *page_data_write(const struct page_content *content, struct buffer *text)
{
	const struct series *series = content->series;
	const struct selection *selection = &content->options->selection;
	CLEANUP(writer_free) struct writer writer = {.content = content, .json = {.text = text}};
	writer.cells = ARENA_NEW(&writer.arena, struct buffer, content->shown);
	choose_stand_ins(&writer);
	for (size_t run = 0; run < series->run_count; run++)
		TRY(add_cells(&writer, run));

	struct json *json = &writer.json;
	json_open_object(json, NULL);
	json_string(json, "version", HSDB_VERSION);
	json_printable(json, "title", content->options->title);
	json_printable(json, "event", series->outlines[series->run_count - 1]->event);
	json_printable(json, "chosenEvent", content->options->event);
	json_string(json, "scale", scale_mode_name(content->options->scale));
	json_count(json, "allChains", series->all_tracks);
	json_bool(json, "filtered",
		  selection->dsos || selection->symbols || selection->percent_limit > 0);
	words_json(json, content->options);
	runs_json(json, series);
	pairs_json(&writer);
	chains_json(&writer);
	stand_ins_json(&writer);
	code_pool_json(&writer.pool, json);
	json_close_object(json);
	return NULL;
}
