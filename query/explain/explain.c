/* What `hsdb explain` prints. */
#include "query/explain/explain.h"

#include "query/print/objects.h"

#define CSV_COLUMNS                                                                                \
	"old,new,growth,low,high,verdict,function,dso,file=at.file,line=at.line,"                  \
	"edit_file=edits.0.file,edit_line=edits.0.line,through,chains,show"

static void run_fields(struct document *doc, const char *const *tags)
{
	field_name(doc, "old", tags[SIDE_OLD]);
	field_name(doc, "new", tags[SIDE_NEW]);
}

static void explanation_fields(struct document *doc, const struct finding_list *list)
{
	const struct explanation *explanation = list->explanation;
	field_name(doc, "event", explanation->event);
	run_fields(doc, explanation->tags);
	field_total(doc, explanation);
	field_findings(doc, list);
	field_number(doc, "rest", finding_list_rest(list));
	field_scale(doc, &explanation->scaling);
	field_names(doc, "notes", explanation->notes, explanation->note_count);
}

static void write_json(const struct finding_list *lists, size_t count, const char *const *suite,
		       struct output *out)
{
	CLEANUP(document_closep) struct document *doc = document_open(out);
	if (!suite) {
		explanation_fields(doc, lists);
		return;
	}
	run_fields(doc, suite);
	field_list(doc, "suite");
	for (size_t i = 0; i < count; i++) {
		field_object(doc, NULL);
		explanation_fields(doc, &lists[i]);
		field_end(doc);
	}
}

static void write_csv(const struct finding_list *lists, size_t count, struct output *out)
{
	CLEANUP(document_closep) struct document *doc = document_open(out);
	field_rows(doc, "findings", CSV_COLUMNS, NULL);
	for (const struct finding_list *list = lists; list < lists + count; list++) {
		for (size_t i = 0; i < finding_list_shown(list); i++) {
			field_object(doc, NULL);
			run_fields(doc, list->explanation->tags);
			finding_fields(doc, list, list->items[i]);
			field_end(doc);
		}
	}
}

static const char *count_sentence(const struct finding_list *list, struct arena *arena)
{
	size_t slower = 0;
	for (size_t i = 0; i < list->count; i++)
		slower += list->items[i]->growth.value > 0;
	if (!list->count)
		return list->explanation->finding_count ? "No finding in the chosen code."
							: "No finding.";
	return arena_printf(arena, "%zu slower, %zu faster.", slower, list->count - slower);
}

static void print_rest(const struct finding_list *list, struct output *out)
{
	const struct explanation *explanation = list->explanation;
	size_t shown = finding_list_shown(list);
	const char *nature = shown < explanation->finding_count ? ", with the findings not shown"
			     : explanation->rest_is_noise	? ", within noise"
							  : ", in changes too small to tell apart";
	output_printf(out, "\n");
	output_paragraph(out, "", "Everything else: %+.1f%%%s.", finding_list_rest(list), nature);
}

static void write_prose(const struct finding_list *list, bool in_suite, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct explanation *explanation = list->explanation;
	if (in_suite || out->format == FORMAT_MARKDOWN)
		output_styled(out, STYLE_HEADING, "%s%s to %s\n%s",
			      out->format == FORMAT_MARKDOWN ? "### From " : "",
			      prose_name(out, explanation->tags[SIDE_OLD], &arena),
			      prose_name(out, explanation->tags[SIDE_NEW], &arena),
			      out->format == FORMAT_MARKDOWN ? "\n" : "");
	output_paragraph(out, "", "%s %s", total_sentence(explanation, &arena),
			 count_sentence(list, &arena));
	print_findings(out, list);
	if (explanation->finding_count || !explanation->rest_is_noise)
		print_rest(list, out);
	print_even_change(out, explanation);
	print_notes(out, explanation->notes, explanation->note_count);
}

void explain_write(const struct finding_list *lists, size_t count, const char *const *suite,
		   struct output *out)
{
	if (out->format == FORMAT_JSON)
		write_json(lists, count, suite, out);
	else if (out->format == FORMAT_CSV)
		write_csv(lists, count, out);
	else
		for (size_t i = 0; i < count; i++) {
			output_printf(out, "%s", i ? "\n" : "");
			write_prose(&lists[i], suite != NULL, out);
		}
}
