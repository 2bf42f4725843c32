/* Says how far the recordings let an explanation go, and what would tell more. */
#include "query/findings/notes.h"

/* What the own code of one run has, by most of its samples. */
struct knowledge {
	bool lines, source, text, unsampled_files;
};

static struct knowledge knowledge_of(const struct own_tree *tree, enum side side)
{
	double own = 0, lines = 0, source = 0, text = 0, all_files = 0;
	vec_for_each(charge, &tree->charges) {
		const struct own_node *node = &tree->nodes.items[charge->node];
		const struct site *site = &node->sites[side];
		if (charge->side != side || node->is_runtime)
			continue;
		struct compared_file *file =
			site->frame
				? source_map_file(tree->map, side, site->module, site->frame->file)
				: NULL;
		own += charge->cost;
		lines += site->frame ? charge->cost : 0;
		source += file ? charge->cost : 0;
		text += source_line_text(file, 1) ? charge->cost : 0;
		all_files += site->module->has_all_sources ? charge->cost : 0;
	}
	return (struct knowledge){lines > own / 2, source > own / 2, text > own / 2,
				  all_files > own / 2};
}

/* Of the first thing that a run lacks; NULL if it has all. It takes the tag. */
static const char *source_note(struct knowledge has, const char *tag, struct arena *arena)
{
	if (!has.lines)
		return arena_printf(
			arena, "%s has no lines, so only functions are named; build with -g.", tag);
	if (!has.source)
		return arena_printf(
			arena,
			"%s has no source, so no edit is named; ingest with --source DIR, or give "
			"--before and --after.",
			tag);
	if (!has.text)
		return arena_printf(arena,
				    "%s keeps no source text, so edits are not shown, and those of "
				    "macros and types "
				    "are not found; give --before and --after.",
				    tag);
	if (!has.unsampled_files)
		return arena_printf(arena,
				    "%s may lack source files that have no samples, such as "
				    "headers, and so edits "
				    "in them; ingest it again.",
				    tag);
	return NULL;
}

static const char *caller_note(const struct own_tree *tree, const struct explanation *explanation)
{
	bool estimated = false;
	for (size_t i = 0; i < explanation->finding_count; i++)
		estimated |= explanation->findings[i].estimated;
	if (own_tree_callers(tree) == CALLERS_NONE)
		return "Without callers in both runs, time in libraries is not charged to the line "
		       "that called "
		       "them; "
		       "record with `hsdb record` or `perf record -g`.";
	if (estimated && own_tree_callers(tree) == CALLERS_BRANCHES)
		return "Some callers are estimated from the calls that branch stacks show; add -g "
		       "to "
		       "`perf record` for exact ones.";
	return NULL;
}

void explanation_add_notes(const struct own_tree *tree, struct explanation *explanation)
{
	struct arena *arena = &explanation->arena;
	AUTO_FREE VEC(const char *) notes = {0};
	const struct scaling *scaling = &tree->pair->scaling;
	for (size_t i = 0; i < scaling->note_count; i++)
		vec_push(&notes, arena_strdup(arena, scaling->notes[i]));
	const struct knowledge before = knowledge_of(tree, SIDE_OLD),
			       after = knowledge_of(tree, SIDE_NEW);
	explanation->knows_edits = before.source && after.source;
	const char *of_source = source_note(after, explanation->tags[SIDE_NEW], arena);
	if (!of_source)
		of_source = source_note(before, explanation->tags[SIDE_OLD], arena);
	const char *of_callers = caller_note(tree, explanation);
	if (of_source && explanation->finding_count)
		vec_push(&notes, of_source);
	if (of_callers && explanation->finding_count)
		vec_push(&notes, of_callers);
	explanation->notes = ARENA_COPY_VEC(arena, &notes);
	explanation->note_count = notes.count;
}
