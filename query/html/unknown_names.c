/* Warns of names in a selection that no run of a series has. */
#include "query/html/unknown_names.h"

/* The last run, and each earlier one that has a name which the later ones lack. */
struct witnesses {
	VEC(struct open_run) runs;
	VEC(const struct view *) views;
};

static void witnesses_free(struct witnesses *witnesses)
{
	vec_for_each(run, &witnesses->runs)
		open_run_close(run);
	vec_free(&witnesses->runs);
	vec_free(&witnesses->views);
}

static size_t count_unknown(const struct selection *selection, const struct witnesses *witnesses)
{
	CLEANUP(warnings_free) struct warnings trial = {0};
	selection_warn_of_unknown(selection, witnesses->views.items, witnesses->views.count,
				  &trial);
	return trial.messages.count;
}

struct error *series_warn_of_unknown(const struct run_source *source,
				     const struct selection *selection, struct warnings *warnings)
{
	if (!selection->dsos && !selection->symbols)
		return NULL;
	CLEANUP(witnesses_free) struct witnesses witnesses = {0};
	size_t unknown = SIZE_MAX;
	for (size_t run = source->count; unknown && run--;) {
		CLEANUP(open_run_close) struct open_run open = {0};
		TRY(source->open(source->context, run, &open));
		vec_push(&witnesses.views, open.view);
		size_t left = count_unknown(selection, &witnesses);
		if (left < unknown) {
			unknown = left;
			vec_push(&witnesses.runs, open);
			open = (struct open_run){0};
		} else {
			witnesses.views.count--;
		}
	}
	selection_warn_of_unknown(selection, witnesses.views.items, witnesses.views.count,
				  warnings);
	return NULL;
}
