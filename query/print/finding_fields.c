/* Lists of findings, and their fields in JSON and CSV. */
#include "base/text.h"
#include "query/print/findings.h"
#include "query/print/objects.h"

struct finding_list finding_list_of(const struct explanation *explanation, size_t top,
				    struct command_context context, struct arena *arena)
{
	struct finding_list list = {
		.explanation = explanation,
		.items = arena_alloc(arena, explanation->finding_count, sizeof(struct finding *)),
		.top = top,
		.context = context,
	};
	for (size_t i = 0; i < explanation->finding_count; i++)
		if (explanation->findings[i].selected)
			list.items[list.count++] = &explanation->findings[i];
	return list;
}

size_t finding_list_shown(const struct finding_list *list)
{
	return list->top ? MIN(list->top, list->count) : list->count;
}

double finding_list_rest(const struct finding_list *list)
{
	double rest = list->explanation->scaled_total;
	for (size_t i = 0; i < finding_list_shown(list); i++)
		rest -= list->items[i]->growth.value;
	return rest;
}

const char *with_option(const char *command, const char *flag, const char *value,
			struct arena *arena)
{
	return value ? arena_printf(arena, "%s %s %s", command, flag, shell_word(arena, value))
		     : command;
}

const char *command_for_run(const char *start, const char *tag, struct command_context context,
			    struct arena *arena)
{
	const char *command = arena_printf(arena, "%s %s", start, shell_word(arena, tag));
	return with_option(with_option(command, "-e", context.event, arena), "--db",
			   context.database, arena);
}

const char *finding_command(const struct finding_list *list, const struct finding *finding,
			    struct arena *arena)
{
	const char *start =
		finding->has_symbol
			? with_option("hsdb show", "--symbol", finding->function, arena)
			: with_option("hsdb report --functions", "-d", finding->dso, arena);
	return command_for_run(start, list->explanation->tags[finding->sampled_in], list->context,
			       arena);
}

const char *finding_line_position(const struct finding_line *line, struct arena *arena)
{
	return line->path ? arena_printf(arena, "%s:%u", path_base_name(line->path), line->line)
			  : NULL;
}

static const char *side_name(enum side side)
{
	return side == SIDE_OLD ? "old" : "new";
}

void finding_line_fields(struct document *doc, const struct finding_line *line)
{
	field_name(doc, "function", line->function);
	field_source_file(doc, line->path);
	field_known(doc, "line", line->line);
	field_bool(doc, "changed", line->changed);
	field_number(doc, "growth", line->growth);
	field_name(doc, "text", line->text);
	field_name(doc, "side", side_name(line->side));
}

static void field_edit(struct document *doc, const struct likely_edit *edit)
{
	field_object(doc, NULL);
	finding_line_fields(doc, &edit->at);
	field_list(doc, "diff");
	for (size_t i = 0; i < edit->diff_count; i++) {
		field_object(doc, NULL);
		field_name(doc, "side", side_name(edit->diff[i].side));
		field_count(doc, "line", edit->diff[i].number);
		field_name(doc, "text", edit->diff[i].text);
		field_end(doc);
	}
	field_end(doc);
	field_end(doc);
}

void finding_fields(struct document *doc, const struct finding_list *list,
		    const struct finding *finding)
{
	CLEANUP(arena_free) struct arena arena = {0};
	field_number(doc, "growth", finding->growth.value);
	field_number(doc, "low", finding->growth.low);
	field_number(doc, "high", finding->growth.high);
	field_name(doc, "verdict", verdict_name(finding->verdict));
	field_name(doc, "function", finding->function);
	field_name(doc, "dso", finding->dso);
	field_object(doc, "at");
	finding_line_fields(doc, &finding->at);
	field_end(doc);
	field_list(doc, "edits");
	for (size_t i = 0; i < finding->edit_count; i++)
		field_edit(doc, &finding->edits[i]);
	field_end(doc);
	field_names(doc, "through", finding->through, finding->through_count);
	field_list(doc, "chains");
	for (size_t i = 0; i < finding->chain_count; i++)
		field_id(doc, NULL, finding->chains[i].id);
	field_end(doc);
	field_names(doc, "functions", finding->functions, finding->function_count);
	field_bool(doc, "runtime", finding->is_runtime);
	field_bool(doc, "estimated", finding->estimated);
	field_name(doc, "show", finding_command(list, finding, &arena));
}

void field_findings(struct document *doc, const struct finding_list *list)
{
	field_list(doc, "findings");
	for (size_t i = 0; i < finding_list_shown(list); i++) {
		field_object(doc, NULL);
		finding_fields(doc, list, list->items[i]);
		field_end(doc);
	}
	field_end(doc);
}

void field_total(struct document *doc, const struct explanation *explanation)
{
	field_object(doc, "total");
	field_number(doc, "change", explanation->total.value);
	field_number(doc, "low", explanation->total.low);
	field_number(doc, "high", explanation->total.high);
	field_number(doc, "scaled", explanation->scaled_total);
	field_end(doc);
}
