/* Gets the explanations of pairs of a set's runs. */
#include "query/series/explanations.h"

#include "query/findings/explanation_codec.h"
#include "query/series/cached.h"

static void add_option(struct buffer *text, const char *value)
{
	buffer_printf(text, " %zu:%s", value ? strlen(value) + 1 : 0, value ? value : "");
}

static void describe_options(const struct overview_options *options, struct buffer *text)
{
	const struct explanation_options *explaining = &options->explaining;
	buffer_printf(text, "explanation %d %a %a", (int)options->scale, explaining->least_growth,
		      explaining->selection.percent_limit);
	add_option(text, explaining->selection.dsos);
	add_option(text, explaining->selection.symbols);
	for (size_t i = 0; i < explaining->own_count; i++)
		add_option(text, explaining->own[i]);
}

struct error *explain_runs(struct run_set *set, size_t before, size_t after,
			   const struct overview_options *options, struct warnings *warnings,
			   struct explanation **ret)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	describe_options(options, &text);
	const struct cached_question question = {set, {before, after}, buffer_text(&text)};
	CLEANUP(buffer_free) struct buffer answer = {0};
	*ret = cached_read(&question, &answer) ? explanation_decode(&answer) : NULL;
	if (*ret)
		return NULL;

	const struct view *views[SIDE_COUNT];
	TRY(run_set_load(set, question.runs, SIDE_COUNT, views));
	CLEANUP(run_pair_destroyp)
	struct run_pair *pair = run_pair_of(views[SIDE_OLD], views[SIDE_NEW], options->scale);
	CLEANUP(warnings_free) struct warnings raised = {0};
	*ret = explanation_create(pair, &options->explaining, &raised);
	answer.size = 0;
	explanation_encode(*ret, &answer);
	/* The cache would lose them. */
	if (!raised.messages.count)
		cached_write(&question, &answer);
	warnings_move(warnings, &raised);
	return NULL;
}
