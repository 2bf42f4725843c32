/* What `explain` and `check` share: their flags, and turning two operands into explanations. */
#include "tools/cli/explaining.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "store/store.h"

const struct flag explaining_flags[] = {
	{.name = "own",
	 .value = "GLOB",
	 .help = "the source paths or modules that are own code (repeatable; default: all but the "
		 "system's and the toolchain's)"},
	{.name = "top",
	 .value = "N",
	 .help = "list at most N findings; 0 is all (default: 10, and all in JSON, CSV and SARIF)"},
	{.name = "format",
	 .value = "text|json|csv|markdown|sarif",
	 .help = "the form of the output (default: text)"},
	{0},
};

typedef VEC(struct run_names) run_names_vec;

/* What the "*" of `pattern` matches in `tag`, or NULL. */
static const char *starred_part(const char *pattern, const char *tag, struct arena *arena)
{
	size_t head = strcspn(pattern, "*"), tail = strlen(pattern + head + 1),
	       length = strlen(tag);
	if (length < head + tail || strncmp(tag, pattern, head) != 0 ||
	    !text_ends_with(tag, pattern + head + 1))
		return NULL;
	return arena_strndup(arena, tag + head, length - head - tail);
}

static const char *tag_for(const char *pattern, const char *part, struct arena *arena)
{
	size_t head = strcspn(pattern, "*");
	return arena_printf(arena, "%.*s%s%s", (int)head, pattern, part, pattern + head + 1);
}

static struct error *match_patterns(struct invocation *call, struct store *store,
				    run_names_vec *ret)
{
	const char *const *patterns = call->arguments.operands.items;
	CLEANUP(run_headers_free) struct run_headers headers = {0};
	TRY(store_headers(store, &headers));
	vec_for_each(run, &headers.runs) {
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
			const char *part = starred_part(patterns[side], (*run)->tag, &call->arena);
			/* Of "*" and "pr-*", the longer pattern has the tags that both match. */
			bool is_others = strlen(patterns[!side]) > strlen(patterns[side]) &&
					 starred_part(patterns[!side], (*run)->tag, &call->arena);
			if (!part || is_others)
				continue;
			struct run_names pair = {{tag_for(patterns[SIDE_OLD], part, &call->arena),
						  tag_for(patterns[SIDE_NEW], part, &call->arena)}};
			bool has_other;
			TRY(store_has_run(store, pair.sides[!side], &has_other));
			if (!has_other)
				warnings_add(&call->warnings,
					     "%s: not compared, since there is no run %s",
					     pair.sides[side], pair.sides[!side]);
			else if (side == SIDE_NEW)
				vec_push(ret, pair);
		}
	}
	if (!ret->count)
		return error_new(
			"%s: no run that it matches has a counterpart in %s; see `hsdb list`",
			patterns[SIDE_OLD], patterns[SIDE_NEW]);
	return NULL;
}

/* A tag or a file whose name has a star is itself. Leaves `*ret` empty if there are no patterns. */
static struct error *find_suite(struct invocation *call, run_names_vec *ret)
{
	const char *const *operands = call->arguments.operands.items;
	CLEANUP(store_closep) struct store *store = NULL;
	bool is_pattern[SIDE_COUNT] = {false};
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		if (!strchr(operands[side], '*') || access(operands[side], F_OK) == 0)
			continue;
		if (!store)
			TRY(store_open(call->database, STORE_READ, &call->warnings, &store));
		bool is_tag;
		TRY(store_has_run(store, operands[side], &is_tag));
		is_pattern[side] = !is_tag;
	}
	if (!is_pattern[SIDE_OLD] && !is_pattern[SIDE_NEW])
		return NULL;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		if (!is_pattern[side] ||
		    strchr(operands[side], '*') != strrchr(operands[side], '*'))
			return error_new("%s: a suite needs one * in each operand; write them as "
					 "in 'base/*' 'pr/*'",
					 operands[side]);
	return match_patterns(call, store, ret);
}

struct error *find_named_pairs(struct invocation *call, struct named_pairs *ret)
{
	const char *const *operands = call->arguments.operands.items;
	AUTO_FREE run_names_vec pairs = {0};
	TRY(find_suite(call, &pairs));
	const char *const *suite = pairs.count ? operands : NULL;
	if (!suite)
		vec_push(&pairs, (struct run_names){{operands[SIDE_OLD], operands[SIDE_NEW]}});
	*ret = (struct named_pairs){ARENA_COPY_VEC(&call->arena, &pairs), pairs.count, suite};
	return NULL;
}

static void unload_pair(struct explained_runs *runs)
{
	run_pair_destroy(STEAL(runs->pair));
	loaded_runs_free(&runs->loaded);
	runs->loaded = (struct loaded_runs){0};
}

struct error *explain_two(struct invocation *call, const char *const names[SIDE_COUNT],
			  double least_growth, struct explained_runs *runs)
{
	const struct arguments *arguments = &call->arguments;
	struct comparison_options comparing = {0};
	struct explanation_options options = {.least_growth = least_growth};
	TRY(parse_comparing(call, &comparing));
	TRY(parse_selection(call, DEFAULT_TOP_CHAINS, &options.selection));
	options.own = flag_values(arguments, "own", &call->arena, &options.own_count);
	const struct command_context context = {flag_value(arguments, "db"),
						flag_value(arguments, "event")};

	unload_pair(runs);
	TRY(load_runs(call, names, SIDE_COUNT, &runs->loaded));
	const struct view *const *views = runs->loaded.views;
	TRY(run_pair_create(views[SIDE_OLD], views[SIDE_NEW], &comparing.pairing, comparing.scale,
			    &call->warnings, &runs->pair));
	struct explanation *explanation = explanation_create(runs->pair, &options, &call->warnings);
	vec_push(&runs->explanations, explanation);
	vec_push(&runs->lists,
		 finding_list_of(explanation, options.selection.top, context, &call->arena));
	return NULL;
}

void explained_runs_free(struct explained_runs *runs)
{
	unload_pair(runs);
	vec_for_each(explanation, &runs->explanations)
		explanation_destroy(*explanation);
	vec_free(&runs->explanations);
	vec_free(&runs->lists);
}

void write_sarif(struct invocation *call, const struct finding_list *lists, size_t count,
		 const char *level)
{
	const char *tree = flag_value(&call->arguments, "after");
	AUTO_FREE char *root = realpath(tree ? tree : ".", NULL);
	findings_sarif(&call->out, lists, count, level, root);
}
