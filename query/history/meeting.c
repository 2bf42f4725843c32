/* Two pairings share nothing that changes, so each can have a thread. */
#include "query/history/meeting.h"

#include "base/parallel.h"
#include "query/compare/row_sides.h"

enum subject source_subject(const struct run_source *source)
{
	return source->request->symbol ? SUBJECT_FUNCTIONS : SUBJECT_CHAINS;
}

void meeting_end(struct meeting *meeting)
{
	pairing_destroy(meeting->pairing);
	*meeting = (struct meeting){0};
}

static bool is_between(const struct meeting *meeting, size_t one, size_t other)
{
	return meeting->pairing && meeting->runs[SIDE_OLD] == MIN(one, other) &&
	       meeting->runs[SIDE_NEW] == MAX(one, other);
}

static struct error *open_meeting(struct run_source *source, size_t one, size_t other,
				  struct warnings *warnings, struct meeting *ret)
{
	ret->runs[SIDE_OLD] = MIN(one, other);
	ret->runs[SIDE_NEW] = MAX(one, other);
	TRY(source_load(source, ret->runs, SIDE_COUNT));
	for (enum side side = 0; side < SIDE_COUNT; side++)
		TRY(source_view(source, ret->runs[side], &ret->views[side]));
	return pairing_create(ret->views[SIDE_OLD], ret->views[SIDE_NEW], NULL, warnings,
			      &ret->pairing);
}

struct error *meet(struct run_source *source, size_t one, size_t other, struct warnings *warnings,
		   struct meeting *ret)
{
	TRY(open_meeting(source, one, other, warnings, ret));
	ret->pairs = subject_rows(ret->pairing, source_subject(source));
	return NULL;
}

/* A run that is only guessed at must not fail the history, so this keeps errors to itself. */
static bool open_ahead(struct run_source *source, struct leg leg, struct warnings *warnings,
		       struct meeting *ahead)
{
	const size_t runs[] = {leg.from, leg.to, leg.next};
	CLEANUP(error_destroyp) struct error *error = source_load(source, runs, ARRAY_COUNT(runs));
	if (!error)
		error = open_meeting(source, leg.to, leg.next, warnings, ahead);
	return !error;
}

struct pairing_job {
	struct meeting *meetings[2];
	enum subject subject;
};

static void pair_meeting(void *context, size_t index, unsigned worker)
{
	(void)worker;
	const struct pairing_job *job = context;
	job->meetings[index]->pairs = subject_rows(job->meetings[index]->pairing, job->subject);
}

struct error *meet_on_the_way(struct run_source *source, struct leg leg, struct warnings *warnings,
			      struct meeting *ahead, struct meeting *ret)
{
	if (is_between(ahead, leg.from, leg.to)) {
		*ret = *ahead;
		*ahead = (struct meeting){0};
		return NULL;
	}
	meeting_end(ahead);
	if (leg.next == leg.to || parallel_processors() < 2 ||
	    !open_ahead(source, leg, warnings, ahead))
		return meet(source, leg.from, leg.to, warnings, ret);
	TRY(open_meeting(source, leg.from, leg.to, warnings, ret));
	struct pairing_job job = {{ret, ahead}, source_subject(source)};
	parallel_for(ARRAY_COUNT(job.meetings), ARRAY_COUNT(job.meetings), pair_meeting, &job);
	return NULL;
}
