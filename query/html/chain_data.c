/* The chains in a page's data. */
#include "query/html/chain_data.h"

#include <string.h>

#include "base/text.h"
#include "query/html/code_pool.h"
#include "query/view/source_text.h"

enum {
	MAX_LISTED_MEMBERS = 3, /* of one track in one run */
	MAX_LISTED_EDITS = 24,	/* of one step */
	VERDICT_KINDS = VERDICT_COLDER + 1,
};

/* As a status: in these two runs, stand-ins take the track's place. */
enum { STATUS_STOOD_IN = PAIR_NEW_ONLY + 1 };

/*
 * Pairing is not transitive, so a pair's rows can group chains otherwise than the tracks do. Such a
 * row stands in for the track.
 */
struct stand_in {
	const size_t *runs;
	const uint64_t *ids[SIDE_COUNT];
	uint32_t id_count[SIDE_COUNT];
	struct buffer json; /* so far, without its brackets */
};

/* The pieces of one shown track's JSON, each with commas between its values. */
struct track_pieces {
	struct buffer cells, steps;
	char *findings; /* a letter for each pair */
};

struct page_writer {
	const struct page_content *content;
	struct json json;
	struct code_pool pool;
	struct map rank_of; /* by track */
	struct track_pieces *pieces;
	VEC(struct stand_in) stand_ins;
	struct arena arena;
};

static const struct track_point *point_of(const struct page_content *content, size_t rank,
					  size_t run)
{
	return &content->points[rank * content->series->run_count + run];
}

static void member_json(struct page_writer *writer, struct json *json, struct lister *lister,
			const struct view *view, const struct view_chain *chain)
{
	struct listing listing = listing_of_path(lister, &chain->paths[0]);
	json_open_array(json, NULL);
	json_count(json, NULL, code_pool_path(&writer->pool, chain->id, &listing));
	for (size_t i = 0; view->has_cycles && i < listing.count; i++)
		json_rounded(json, NULL, timing_mean(&listing.parts[i].range->range.cycles), 1);
	json_close_array(json);
}

static void cell_json(struct page_writer *writer, struct buffer *piece, struct lister *lister,
		      const struct view *view, const uint64_t *ids, size_t count)
{
	struct json piece_writer = json_piece_writer(piece), *json = &piece_writer;
	if (!count) {
		json_count(json, NULL, 0);
		return;
	}
	CLEANUP(arena_free) struct arena arena = {0};
	uint32_t *indices = ARENA_NEW(&arena, uint32_t, count);
	for (size_t i = 0; i < count; i++)
		indices[i] = view_find_chain(view, ids[i]);
	struct amount amount = members_of(view, SUBJECT_CHAINS, indices, count, &arena).amount;
	json_open_array(json, NULL);
	json_open_array(json, NULL);
	for (size_t i = 0; i < MIN(count, MAX_LISTED_MEMBERS); i++)
		member_json(writer, json, lister, view, &view->chains[indices[i]]);
	json_close_array(json);
	json_count(json, NULL, count);
	json_exact(json, amount.hits);
	json_rounded(json, NULL, timing_mean(&amount.cycles), 1);
	json_rounded(json, NULL, amount_executions(view, &amount) / (double)view->recording_count,
		     0);
	if (view->recording_count > 1) {
		double lowest, highest;
		amount_spread(view, &amount, &lowest, &highest);
		json_rounded(json, NULL, lowest, 3);
		json_rounded(json, NULL, highest, 3);
	}
	json_close_array(json);
}

static struct error *add_cells(struct page_writer *writer, size_t run)
{
	const struct page_content *content = writer->content;
	if (!content->series->runs[run].view) {
		for (size_t rank = 0; rank < content->ranking.count; rank++)
			cell_json(writer, &writer->pieces[rank].cells, NULL, NULL, NULL, 0);
		return NULL;
	}
	const struct view *view;
	TRY(run_set_next(content->series->set, run, &view));
	CLEANUP(lister_destroyp) struct lister *lister = lister_create(view);
	for (size_t rank = 0; rank < content->ranking.count; rank++) {
		const struct track_point *point = point_of(content, rank, run);
		AUTO_FREE uint64_t *ids = xcalloc(point->key_count, sizeof *ids);
		for (size_t i = 0; i < point->key_count; i++)
			ids[i] = point->keys[i].key;
		cell_json(writer, &writer->pieces[rank].cells, lister, view, ids, point->key_count);
	}
	vec_for_each(row, &writer->stand_ins)
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
			if (row->runs[side] == run)
				cell_json(writer, &row->json, lister, view, row->ids[side],
					  row->id_count[side]);
	return NULL;
}

static unsigned finding_code(unsigned status, enum verdict_kind verdict)
{
	return status * VERDICT_KINDS + verdict;
}

static char finding_letter(unsigned status, enum verdict_kind verdict)
{
	unsigned code = finding_code(status, verdict);
	return (char)(code < 26 ? 'A' + code : 'a' + code - 26);
}

static void step_json(struct page_writer *writer, struct buffer *piece, const size_t *runs,
		      const struct summary_row *row)
{
	struct json json = json_piece_writer(piece);
	size_t listed = MIN(row->edit_count, MAX_LISTED_EDITS);
	json_open_array(&json, NULL);
	json_count(&json, NULL, runs[SIDE_OLD]);
	json_count(&json, NULL, runs[SIDE_NEW]);
	json_count(&json, NULL, row->edit_count - listed);
	for (size_t i = 0; i < listed; i++) {
		const struct edited_line *edit = &row->edits[i];
		json_open_array(&json, NULL);
		json_count(&json, NULL, edit->side);
		code_pool_text_json(&writer->pool, &json,
				    edit->file ? path_base_name(edit->file) : "??");
		json_count(&json, NULL, edit->line);
		json_count(&json, NULL, row->edit_hashes[i]);
		code_pool_text_json(&writer->pool, &json,
				    edit->text ? source_text_tidy(&writer->arena, edit->text,
								  strlen(edit->text))
					       : NULL);
		json_close_array(&json);
	}
	json_close_array(&json);
}

static void add_stand_in(struct page_writer *writer, uint32_t rank, const size_t *runs,
			 const struct summary_row *row)
{
	struct stand_in stand_in = {.runs = runs};
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		stand_in.id_count[side] = row->key_count[side];
		stand_in.ids[side] = arena_copy(&writer->arena, row->keys[side],
						row->key_count[side], sizeof(uint64_t));
	}
	buffer_printf(&stand_in.json, "%u,%u", rank, finding_code(row->status, row->verdict));
	step_json(writer, &stand_in.json, runs, row);
	vec_push(&writer->stand_ins, stand_in);
}

/* The rank of a chain's track, or NO_INDEX if that is not shown. */
static uint32_t rank_of(const struct page_writer *writer, size_t run, uint64_t id)
{
	return map_get(&writer->rank_of, tracks_find(writer->content->tracks, run, id));
}

/* Gives the row to its track, or else to a stand-in. `listed` gets its ids in the older run. */
static void place_row(struct page_writer *writer, size_t pair, const struct summary_row *row,
		      struct map *listed)
{
	const size_t *runs = writer->content->pairs.items[pair].question.runs;
	uint32_t rank = NO_INDEX;
	bool is_whole_track = true;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < row->key_count[side]; i++) {
			uint32_t other = rank_of(writer, runs[side], row->keys[side][i]);
			rank = rank == NO_INDEX ? other : rank;
			is_whole_track &= other == rank && other != NO_INDEX;
			if (other == NO_INDEX)
				continue;
			writer->pieces[other].findings[pair] =
				finding_letter(STATUS_STOOD_IN, VERDICT_TOO_FEW);
			if (side == SIDE_OLD)
				map_put(listed, row->keys[side][i], 0);
		}
	}
	if (rank == NO_INDEX)
		return;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		is_whole_track &= point_of(writer->content, rank, runs[side])->key_count ==
				  row->key_count[side];
	/* Only a stand-in has room for the edits between runs that are not neighbours. */
	bool are_neighbours = !writer->content->pairs.items[pair].question.is_rare;
	if (is_whole_track && (are_neighbours || row->status != PAIR_CHANGED))
		writer->pieces[rank].findings[pair] = finding_letter(row->status, row->verdict);
	else
		add_stand_in(writer, rank, runs, row);
	if (are_neighbours && row->status == PAIR_CHANGED)
		step_json(writer, &writer->pieces[rank].steps, runs, row);
}

/* A chain that the summary does not list is a row of its own: `same`, and too small to test. */
static void place_unlisted(struct page_writer *writer, size_t pair, uint32_t rank,
			   const struct map *listed)
{
	const size_t *runs = writer->content->pairs.items[pair].question.runs;
	const struct track_point *point = point_of(writer->content, rank, runs[SIDE_OLD]);
	char *letter = &writer->pieces[rank].findings[pair];
	if (!*letter && point->key_count <= 1) {
		*letter = finding_letter(PAIR_SAME, VERDICT_TOO_FEW);
		return;
	}
	for (const struct track_key *key = point->keys; key < point->keys + point->key_count;
	     key++) {
		if (map_get(listed, key->key) != NO_INDEX)
			continue;
		*letter = finding_letter(STATUS_STOOD_IN, VERDICT_TOO_FEW);
		add_stand_in(
			writer, rank, runs,
			&(struct summary_row){.keys = {&key->key, &key->key}, .key_count = {1, 1}});
	}
}

static struct error *pair_json(struct page_writer *writer, size_t index)
{
	const struct page_content *content = writer->content;
	const struct page_pair *pair = &content->pairs.items[index];
	const struct pair_summary *summary;
	TRY(summaries_get(&content->series->summaries, pair->question, NULL, &summary));
	CLEANUP(map_free) struct map listed = {0};
	vec_for_each(row, &summary->rows)
		place_row(writer, index, row, &listed);
	for (uint32_t rank = 0; rank < content->ranking.count; rank++)
		place_unlisted(writer, index, rank, &listed);

	struct json *json = &writer->json;
	json_open_array(json, NULL);
	json_count(json, NULL, pair->question.runs[SIDE_OLD]);
	json_count(json, NULL, pair->question.runs[SIDE_NEW]);
	json_count(json, NULL, pair->significant);
	json_number(json, NULL, summary->scaling.factor);
	for (size_t note = 0; note < summary->scaling.note_count; note++)
		code_pool_text_json(&writer->pool, json, summary->scaling.notes[note]);
	json_close_array(json);
	return NULL;
}

/* A number after a letter is how often it comes. */
static void findings_json(struct json *json, const char *letters)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	for (size_t length; *letters; letters += length) {
		length = strspn(letters, (const char[]){*letters, 0});
		buffer_add_char(&text, *letters);
		if (length > 1)
			buffer_printf(&text, "%zu", length);
	}
	json_string(json, "findings", buffer_text(&text));
}

static void piece_json(struct json *json, const char *key, const struct buffer *piece)
{
	json_open_array(json, key);
	json_piece(json, piece->data, piece->size);
	json_close_array(json);
}

static void chain_json(struct page_writer *writer, size_t rank)
{
	const struct series *series = writer->content->series;
	struct json *json = &writer->json;
	json_open_object(json, NULL);
	piece_json(json, "cells", &writer->pieces[rank].cells);
	findings_json(json, writer->pieces[rank].findings);
	piece_json(json, "steps", &writer->pieces[rank].steps);
	AUTO_FREE struct change_point *changes = xcalloc(series->run_count, sizeof *changes);
	size_t count = track_changes(series, point_of(writer->content, rank, 0), 0,
				     series->run_count, changes);
	json_open_array(json, "changes");
	for (size_t i = 0; i < count; i++) {
		json_open_array(json, NULL);
		json_count(json, NULL, changes[i].index);
		json_count(json, NULL, changes[i].kind);
		json_close_array(json);
	}
	json_close_array(json);
	json_close_object(json);
}

static void words_json(struct json *json)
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
}

static void writer_free(struct page_writer *writer)
{
	for (size_t rank = 0; rank < writer->content->ranking.count; rank++) {
		buffer_free(&writer->pieces[rank].cells);
		buffer_free(&writer->pieces[rank].steps);
	}
	vec_for_each(row, &writer->stand_ins)
		buffer_free(&row->json);
	map_free(&writer->rank_of);
	vec_free(&writer->stand_ins);
	code_pool_free(&writer->pool);
	arena_free(&writer->arena);
}

struct error *chain_data_write(const struct page_content *content, struct buffer *text)
{
	const struct series *series = content->series;
	CLEANUP(writer_free)
	struct page_writer writer = {.content = content, .json = json_piece_writer(text)};
	writer.pieces = ARENA_NEW(&writer.arena, struct track_pieces, content->ranking.count);
	for (uint32_t rank = 0; rank < content->ranking.count; rank++) {
		map_put(&writer.rank_of, content->ranking.items[rank], rank);
		writer.pieces[rank].findings =
			ARENA_NEW(&writer.arena, char, content->pairs.count + 1);
	}

	struct json *json = &writer.json;
	json_count(json, "allChains", content->all_chains);
	words_json(json);
	json_open_array(json, "factors");
	for (size_t run = 0; run < content->series->run_count; run++)
		json_number(json, NULL, content->series->runs[run].scaling.factor);
	json_close_array(json);
	json_open_array(json, "pairs");
	for (size_t i = 0; i < content->pairs.count; i++)
		TRY(pair_json(&writer, i));
	json_close_array(json);
	for (size_t run = 0; run < series->run_count; run++)
		TRY(add_cells(&writer, run));
	json_open_array(json, "chains");
	for (size_t rank = 0; rank < content->ranking.count; rank++)
		chain_json(&writer, rank);
	json_close_array(json);
	json_open_array(json, "standIns");
	vec_for_each(row, &writer.stand_ins)
		piece_json(json, NULL, &row->json);
	json_close_array(json);
	code_pool_json(&writer.pool, json);
	return NULL;
}
