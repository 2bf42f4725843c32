/* A comparison of two runs as plain data. Only the same source reads its bytes back. */
#include "query/compare/summary.h"

#include "base/cursor.h"
#include "base/hash.h"
#include "model/symbol.h"

/*
 * A row is a byte of flags, the sizes of its parts if it has details, its keys, a signature if it
 * is unpaired, and the details. The flags are its status in three bits, its verdict in three, and
 * these.
 */
enum { HAS_DETAILS = 1 << 6, SAME_KEY = 1 << 7 };

uint64_t subject_key(const struct view *view, enum subject subject, uint32_t index)
{
	if (subject == SUBJECT_CHAINS)
		return view->chains[index].id;
	if (subject == SUBJECT_FUNCTIONS)
		return function_key(&view->functions[index]);
	const struct view_block *block = &view->blocks[index];
	const uint64_t place[] = {block->module->key, block->range.start.address, block->range.end};
	return hash_bytes(place, sizeof place);
}

/*
 * Once lines have shifted an id names another path. So a line counts by its text and by how often
 * that came shortly before in its function, or without source by its distance from the start.
 */
static uint64_t sign_line(const struct module *module, const struct frame *frame)
{
	enum { LINES_BACK = 256 };
	const struct source_file *source = frame->file ? module_source(module, frame->file) : NULL;
	if (!source || !frame->line || frame->line > source->line_count)
		return frame->line - frame->first_line;
	uint32_t hash = source->line_hashes[frame->line - 1], copies = 0;
	for (uint32_t i = MAX(frame->first_line, frame->line - MIN(frame->line, LINES_BACK));
	     i < frame->line; i++)
		copies += source->line_hashes[i] == hash;
	return (uint64_t)hash << 32 | copies;
}

/* What a site adds to a signature. */
struct site_sign {
	uint64_t name, place;
};

static struct site_sign sign_site(struct site site)
{
	const struct function *function = site.function;
	const char *name = site.frame ? site.frame->name : function ? function->symbol : NULL;
	return (struct site_sign){
		hash_text(name ? name : site.module->name),
		site.frame ? sign_line(site.module, site.frame)
			   : site.address - (function ? function->address : 0),
	};
}

/* `signs` has two for each of the view's blocks, which are zeroed until they are needed. */
static uint32_t signature_of(const struct view *view, enum subject subject, uint32_t index,
			     struct site_sign *signs)
{
	if (subject == SUBJECT_FUNCTIONS)
		return (uint32_t)subject_key(view, subject, index);
	const struct view_path block = {.blocks = &index, .block_count = 1};
	const struct view_path *path =
		subject == SUBJECT_CHAINS ? view->chains[index].paths : &block;
	uint64_t signature = 0;
	for (size_t i = 0; i < 2 * (size_t)path->block_count; i++) {
		struct site_sign *sign =
			&signs[2 * (size_t)(path_block_of_site(view, path, i) - view->blocks) +
			       i % 2];
		if (!sign->name)
			*sign = sign_site(site_of_path(view, path, i));
		signature =
			hash_bytes_seeded(&sign->place, sizeof sign->place, signature + sign->name);
	}
	return (uint32_t)signature;
}

static void add_text(struct buffer *out, const char *text)
{
	buffer_add_char(out, (char)(text != NULL));
	if (text)
		buffer_add(out, text, strlen(text) + 1);
}

static const char *take_text(struct cursor *cur)
{
	return cursor_u8(cur) ? cursor_string(cur) : NULL;
}

static void add_double(struct buffer *out, double value)
{
	buffer_add(out, &value, sizeof value);
}

static double take_double(struct cursor *cur)
{
	uint64_t bits = cursor_u64(cur);
	double value;
	memcpy(&value, &bits, sizeof value);
	return value;
}

/* A count of items that take a byte or more each. */
static uint32_t take_count(struct cursor *cur)
{
	uint64_t count = cursor_varint(cur);
	cur->overrun |= count > cur->left;
	return cur->overrun ? 0 : (uint32_t)count;
}

static void add_edit(struct buffer *out, const struct run *run, const struct edited_line *edit)
{
	uint32_t hash = 0;
	for (size_t i = 0; i < run->module_count && !hash; i++)
		hash = module_line_hash(&run->modules[i], edit->file, edit->line);
	buffer_add_char(out, (char)edit->side);
	buffer_add_u32(out, edit->line);
	buffer_add_u32(out, hash);
	add_text(out, edit->function);
	add_text(out, edit->file);
	add_text(out, edit->text);
}

static void add_details(struct buffer *out, const struct run_pair *pair, enum subject subject,
			const struct row_sides *sides, size_t index)
{
	CLEANUP(arena_free) struct arena arena = {0};
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const struct members *members = &sides->members[side][index];
		const char *name =
			subject == SUBJECT_FUNCTIONS && members->count
				? pair->views[side]->functions[members->indices[0]].display
				: NULL;
		add_double(out,
			   sides->table.verdicts[index].significant ? members->amount.hits : 0);
		add_text(out,
			 name ? arena_strndup(&arena, name, symbol_function_length(name)) : NULL);
	}
	const struct pair_row *row = &sides->pairs->rows[index];
	buffer_add_varint(out, row->edit_count);
	for (size_t i = 0; i < row->edit_count; i++)
		add_edit(out, pair->views[row->edits[i].side]->run, &row->edits[i]);
}

/* Rows of one form lie together, so that a scan over them takes the same branches. */
enum packed_form { FORM_DETAILED, FORM_ONE_KEY, FORM_TWO_KEYS, FORM_UNPAIRED, FORM_COUNT };

static void add_row(struct buffer *by_form, const struct run_pair *pair, enum subject subject,
		    const struct row_sides *sides, size_t index,
		    struct site_sign *const signs[SIDE_COUNT])
{
	const struct pair_row *row = &sides->pairs->rows[index];
	const struct verdict *verdict = &sides->table.verdicts[index];
	bool is_paired = row->status <= PAIR_CHANGED;
	bool is_single = row->member_count[SIDE_OLD] <= 1 && row->member_count[SIDE_NEW] <= 1;
	bool same_key =
		is_paired && is_single &&
		subject_key(pair->views[SIDE_OLD], subject, row->members[SIDE_OLD][0]) ==
			subject_key(pair->views[SIDE_NEW], subject, row->members[SIDE_NEW][0]);
	if (same_key && row->status == PAIR_SAME && verdict->kind == VERDICT_TOO_FEW)
		return;
	bool has_details = !is_single || verdict->significant || row->edit_count ||
			   (subject == SUBJECT_FUNCTIONS && !same_key);
	struct buffer *out = &by_form[has_details ? FORM_DETAILED
				      : same_key  ? FORM_ONE_KEY
				      : is_paired ? FORM_TWO_KEYS
						  : FORM_UNPAIRED];
	buffer_add_char(out, (char)(row->status | verdict->kind << 3 |
				    (has_details ? HAS_DETAILS : 0) | (same_key ? SAME_KEY : 0)));
	CLEANUP(buffer_free) struct buffer details = {0};
	if (has_details) {
		add_details(&details, pair, subject, sides, index);
		buffer_add_varint(out, row->member_count[SIDE_OLD]);
		buffer_add_varint(out, row->member_count[SIDE_NEW]);
		buffer_add_varint(out, details.size);
	}
	for (enum side side = SIDE_OLD; side < (same_key ? SIDE_NEW : SIDE_COUNT); side++) {
		for (size_t i = 0; i < row->member_count[side]; i++)
			buffer_add_u64(out, subject_key(pair->views[side], subject,
							row->members[side][i]));
		if (!is_paired && row->member_count[side])
			buffer_add_u32(out, signature_of(pair->views[side], subject,
							 row->members[side][0], signs[side]));
	}
	buffer_add(out, details.data, details.size);
}

void pair_summary_encode(const struct run_pair *pair, const enum subject *subject,
			 struct buffer *out)
{
	const struct scaling *scaling = &pair->scaling;
	buffer_add_char(out, (char)scaling->mode);
	buffer_add_char(out, (char)scaling->has_repeats);
	add_double(out, scaling->factor);
	add_double(out, scaling->error);
	add_double(out, scaling->total_change);
	buffer_add_varint(out, scaling->anchors);
	buffer_add_varint(out, scaling->note_count);
	for (size_t i = 0; i < scaling->note_count; i++)
		add_text(out, scaling->notes[i]);
	if (!subject)
		return;
	CLEANUP(arena_free) struct arena arena = {0};
	struct row_sides sides = row_sides_of(pair, *subject, &arena);
	verdicts_judge(&sides.table, 1);
	buffer_add_varint(out, sides.pairs->count);
	struct site_sign *signs[SIDE_COUNT] = {0};
	for (enum side side = SIDE_OLD; side < SIDE_COUNT && *subject != SUBJECT_FUNCTIONS; side++)
		signs[side] =
			ARENA_NEW(&arena, struct site_sign, 2 * pair->views[side]->block_count);
	struct buffer by_form[FORM_COUNT] = {0};
	for (size_t i = 0; i < sides.pairs->count; i++)
		add_row(by_form, pair, *subject, &sides, i, signs);
	for (enum packed_form form = FORM_DETAILED; form < FORM_COUNT; form++) {
		buffer_add(out, by_form[form].data, by_form[form].size);
		buffer_free(&by_form[form]);
	}
}

static void take_details(struct cursor *cur, struct arena *arena, struct summary_row *row)
{
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		row->hits[side] = (float)take_double(cur);
		row->names[side] = take_text(cur);
	}
	row->edit_count = take_count(cur);
	struct edited_line *edits = ARENA_NEW(arena, struct edited_line, row->edit_count);
	uint32_t *hashes = ARENA_NEW(arena, uint32_t, row->edit_count);
	for (size_t i = 0; i < row->edit_count; i++) {
		edits[i].side = cursor_u8(cur) ? SIDE_NEW : SIDE_OLD;
		edits[i].line = cursor_u32(cur);
		hashes[i] = cursor_u32(cur);
		edits[i].function = take_text(cur);
		edits[i].file = take_text(cur);
		edits[i].text = take_text(cur);
	}
	row->edits = edits;
	row->edit_hashes = hashes;
}

void key_filter_add(struct key_filter *filter, uint64_t key)
{
	uint64_t *word = &filter->words[key / 64 % ARRAY_COUNT(filter->words)];
	uint64_t bit = UINT64_C(1) << key % 64;
	filter->bits_set += !(*word & bit);
	*word |= bit;
}

static bool key_filter_has(const struct key_filter *filter, uint64_t key)
{
	return filter->words[key / 64 % ARRAY_COUNT(filter->words)] >> key % 64 & 1;
}

/* A row whose parts have been found, but not read. */
struct packed_row {
	uint8_t flags;
	uint32_t key_count[SIDE_COUNT], signature;
	const unsigned char *keys, *details;
	size_t key_bytes, detail_bytes;
};

static inline void take_packed_row(struct cursor *cur, struct packed_row *row)
{
	row->flags = cursor_u8(cur);
	enum pair_status status = row->flags & 7;
	row->key_count[SIDE_OLD] = status != PAIR_NEW_ONLY;
	row->key_count[SIDE_NEW] = status != PAIR_OLD_ONLY;
	row->detail_bytes = 0;
	if (row->flags & HAS_DETAILS) {
		row->key_count[SIDE_OLD] = take_count(cur);
		row->key_count[SIDE_NEW] = take_count(cur);
		row->detail_bytes = take_count(cur);
	}
	row->key_bytes =
		sizeof(uint64_t) * ((size_t)row->key_count[SIDE_OLD] +
				    (row->flags & SAME_KEY ? 0 : row->key_count[SIDE_NEW]));
	row->keys = cursor_take(cur, row->key_bytes, 1);
	row->signature = status > PAIR_CHANGED ? cursor_u32(cur) : 0;
	row->details = cursor_take(cur, row->detail_bytes, 1);
}

static inline bool passes(const struct key_filter *filter, const struct packed_row *row)
{
	bool found = !filter ||
		     ((row->flags & 7) > PAIR_CHANGED && key_filter_has(filter, row->signature));
	for (struct cursor keys = cursor_over(row->keys, row->key_bytes); !found && keys.left;)
		found = key_filter_has(filter, cursor_u64(&keys));
	return found;
}

static bool unpack_row(const struct packed_row *packed, struct pair_summary *summary)
{
	struct summary_row row = {
		.status = packed->flags & 7,
		.verdict = packed->flags >> 3 & 7,
		.key_count = {packed->key_count[SIDE_OLD], packed->key_count[SIDE_NEW]},
		.signature = packed->signature,
	};
	row.keys[SIDE_OLD] = row.keys[SIDE_NEW] =
		arena_copy(&summary->arena, packed->keys, packed->key_bytes, 1);
	if (packed->flags & SAME_KEY)
		row.key_count[SIDE_NEW] = row.key_count[SIDE_OLD];
	else
		row.keys[SIDE_NEW] += row.key_count[SIDE_OLD];
	struct cursor details = cursor_over(packed->details, packed->detail_bytes);
	if (packed->flags & HAS_DETAILS)
		take_details(&details, &summary->arena, &row);
	vec_push(&summary->rows, row);
	return !details.overrun && row.status <= PAIR_NEW_ONLY &&
	       !row.key_count[SIDE_OLD] == (row.status == PAIR_NEW_ONLY) &&
	       !row.key_count[SIDE_NEW] == (row.status == PAIR_OLD_ONLY);
}

static bool take_rows(struct cursor cur, const struct key_filter *filter,
		      struct pair_summary *summary)
{
	for (struct packed_row row; cur.left;) {
		take_packed_row(&cur, &row);
		if (cur.overrun || (passes(filter, &row) && !unpack_row(&row, summary)))
			return false;
	}
	return true;
}

bool pair_summary_decode(const struct buffer *bytes, const struct key_filter *filter,
			 struct pair_summary *ret)
{
	arena_free(&ret->arena);
	ret->rows.count = 0;
	struct cursor cur = cursor_over(bytes->data, bytes->size);
	struct scaling *scaling = &ret->scaling;
	scaling->mode = cursor_u8(&cur);
	scaling->has_repeats = cursor_u8(&cur);
	scaling->factor = take_double(&cur);
	scaling->error = take_double(&cur);
	scaling->total_change = take_double(&cur);
	scaling->anchors = cursor_varint(&cur);
	scaling->note_count = take_count(&cur);
	const char **notes = ARENA_NEW(&ret->arena, const char *, scaling->note_count);
	for (size_t i = 0; i < scaling->note_count; i++)
		notes[i] = take_text(&cur);
	scaling->notes = notes;
	ret->all_rows = cur.left ? cursor_varint(&cur) : 0;
	return !cur.overrun && scaling->mode <= SCALE_NONE && take_rows(cur, filter, ret);
}

void pair_summary_free(struct pair_summary *summary)
{
	vec_free(&summary->rows);
	arena_free(&summary->arena);
}
