/* The words that the gate's renderers share. */
#include "query/check/wording.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

const char *finding_kind(const struct finding *finding)
{
	return finding->subject == SUBJECT_CHAINS ? "chain" : "function";
}

const char *finding_id(const struct check *check, const struct finding *finding,
		       struct arena *arena)
{
	if (finding->subject != SUBJECT_CHAINS)
		return NULL;
	uint32_t hottest = finding->members[SIDE_NEW].indices[0];
	return arena_printf(arena, "%016" PRIx64, check->views[SIDE_NEW]->chains[hottest].id);
}

const char *finding_symbol(const struct finding *finding)
{
	return finding->function ? finding->function->display : NULL;
}

static void add_word(struct buffer *command, const char *word)
{
	CLEANUP(arena_free) struct arena arena = {0};
	buffer_printf(command, " %s", shell_word(&arena, word));
}

static void add_option(struct buffer *command, const char *flag, const char *value)
{
	if (value) {
		add_word(command, flag);
		add_word(command, value);
	}
}

const char *finding_command(const struct check_report *report, const struct finding *finding,
			    struct arena *arena)
{
	CLEANUP(buffer_free) struct buffer command = {0};
	if (finding->subject == SUBJECT_CHAINS) {
		buffer_printf(&command, "hsdb show %s", finding_id(report->check, finding, arena));
	} else if (finding->function->symbol) {
		buffer_add_text(&command, "hsdb show");
		add_option(&command, "--symbol", finding->function->display);
	} else {
		buffer_add_text(&command, report->check->has_chains ? "hsdb report"
								    : "hsdb report --functions");
		add_option(&command, "-d", finding->function->dso);
	}
	add_word(&command, report->check->views[SIDE_NEW]->run->tag);
	add_option(&command, "-e", report->event);
	add_option(&command, "--db", report->database);
	return arena_strdup(arena, buffer_text(&command));
}

const char *line_position(const struct check_line *line, struct arena *arena)
{
	return arena_printf(arena, "%s:%u", path_base_name(line->frame->file), line->frame->line);
}

const char *excuse_name(enum excuse excuse)
{
	static const char *const names[] = {NULL, "inlining", "replaces"};
	return names[excuse];
}

static struct finding_list list_of(const struct check_report *report, size_t start, size_t end)
{
	size_t count = end - start;
	return (struct finding_list){report->check->findings + start,
				     report->top ? MIN(count, report->top) : count, count};
}

struct finding_list regressions_of(const struct check_report *report)
{
	return list_of(report, 0, report->check->regression_count);
}

struct finding_list excused_of(const struct check_report *report)
{
	return list_of(report, report->check->regression_count, report->check->finding_count);
}
