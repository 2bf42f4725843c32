/*
 * An explanation as bytes. One walk over it serves both ways: each array is copied as it is in
 * memory, and then what its items point to.
 */
#include "query/findings/explanation_codec.h"

#include "base/cursor.h"

/* It writes if it has `out`, and else reads. The copies that it walks live in `arena`. */
struct transfer {
	struct buffer *out;
	struct cursor in;
	struct arena *arena;
};

/* Returns a copy of the items, or of those read in their place; NULL for none. */
static void *transfer_items(struct transfer *transfer, const void *items, size_t *count,
			    size_t size)
{
	if (transfer->out)
		buffer_add(transfer->out, items, *count * size);
	else
		items = cursor_take(&transfer->in, *count, size);
	*count = items ? *count : 0;
	return *count ? arena_copy(transfer->arena, items, *count, size) : NULL;
}

static void transfer_text(struct transfer *transfer, const char **text)
{
	if (*text && transfer->out)
		buffer_add(transfer->out, *text, strlen(*text) + 1);
	else if (*text)
		*text = arena_strdup(transfer->arena, cursor_string(&transfer->in));
}

static const char *const *transfer_texts(struct transfer *transfer, const char *const *texts,
					 size_t *count)
{
	const char **copies = transfer_items(transfer, texts, count, sizeof *texts);
	for (size_t i = 0; i < *count; i++)
		transfer_text(transfer, &copies[i]);
	return copies;
}

static void transfer_line(struct transfer *transfer, struct finding_line *line)
{
	transfer_text(transfer, &line->function);
	transfer_text(transfer, &line->path);
	transfer_text(transfer, &line->text);
}

static void transfer_edit(struct transfer *transfer, struct likely_edit *edit)
{
	transfer_line(transfer, &edit->at);
	struct hunk_line *diff =
		transfer_items(transfer, edit->diff, &edit->diff_count, sizeof *diff);
	for (size_t i = 0; i < edit->diff_count; i++)
		transfer_text(transfer, &diff[i].text);
	edit->diff = diff;
}

static void transfer_finding(struct transfer *transfer, struct finding *finding)
{
	transfer_text(transfer, &finding->function);
	transfer_text(transfer, &finding->dso);
	transfer_line(transfer, &finding->at);
	finding->functions = transfer_texts(transfer, finding->functions, &finding->function_count);
	finding->through = transfer_texts(transfer, finding->through, &finding->through_count);
	finding->chains = transfer_items(transfer, finding->chains, &finding->chain_count,
					 sizeof *finding->chains);
	struct likely_edit *edits =
		transfer_items(transfer, finding->edits, &finding->edit_count, sizeof *edits);
	for (size_t i = 0; i < finding->edit_count; i++)
		transfer_edit(transfer, &edits[i]);
	finding->edits = edits;
}

static void transfer_parts(struct transfer *transfer, struct explanation *explanation)
{
	explanation->functions = NULL;
	explanation->function_count = 0;
	transfer_text(transfer, &explanation->event);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		transfer_text(transfer, &explanation->tags[side]);
	explanation->notes = transfer_texts(transfer, explanation->notes, &explanation->note_count);
	struct finding *findings = transfer_items(transfer, explanation->findings,
						  &explanation->finding_count, sizeof *findings);
	for (size_t i = 0; i < explanation->finding_count; i++)
		transfer_finding(transfer, &findings[i]);
	explanation->findings = findings;
}

void explanation_encode(const struct explanation *explanation, struct buffer *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct explanation copy = *explanation;
	buffer_add(out, &copy, sizeof copy);
	transfer_parts(&(struct transfer){out, .arena = &arena}, &copy);
}

struct explanation *explanation_decode(const struct buffer *bytes)
{
	struct transfer transfer = {.in = cursor_over(bytes->data, bytes->size)};
	const void *head = cursor_take(&transfer.in, 1, sizeof(struct explanation));
	if (!head)
		return NULL;
	CLEANUP(explanation_destroyp)
	struct explanation *explanation = xmalloc(sizeof *explanation);
	memcpy(explanation, head, sizeof *explanation);
	explanation->arena = (struct arena){0};
	transfer.arena = &explanation->arena;
	transfer_parts(&transfer, explanation);
	return transfer.in.overrun || transfer.in.left ? NULL : STEAL(explanation);
}
