/* What ingest tells of a recording when it is done. */
#include "tools/cli/ingest_summary.h"

#include <inttypes.h>

#include "query/view/site.h"
#include "tools/cli/command.h"

static double percent(double part, uint64_t whole)
{
	return whole ? 100 * part / (double)whole : 0;
}

static void print_resolution(const struct run *run, const struct event_profile *event)
{
	double lines = 0, symbols = 0, nothing = 0;
	for (size_t i = 0; i < event->spot_count; i++) {
		struct site site = site_at(run, event->spots[i].at);
		double *sum = site.frame ? &lines : site_function(&site) ? &symbols : &nothing;
		*sum += (double)event->spots[i].events;
	}
	notice("  resolved: %.1f%% to lines, %.1f%% to symbols only, %.1f%% not at all",
	       percent(lines, event->events), percent(symbols, event->events),
	       percent(nothing, event->events));
}

static void print_chains(const struct event_profile *event)
{
	static const char *const without_chains[] = {
		[STACKS_NONE] = "no branch stacks",
		[STACKS_FILTERED] = "only some kinds of branch were recorded",
		[STACKS_CALL_STACK] = "the stacks hold calls, not branches",
	};
	if (event->stack_mode != STACKS_ALL) {
		notice("  %s: hits by function and line are kept; chains need `perf record -b` or "
		       "`hsdb record`",
		       without_chains[event->stack_mode]);
		return;
	}
	size_t ids = 0;
	for (size_t i = 0; i < event->chain_count; i++)
		ids += i == 0 || event->chains[i].id != event->chains[i - 1].id;
	notice("  %zu chains and %zu blocks from %" PRIu64 " branches%s; %.1f%% of hits unchained",
	       ids, event->range_count, event->branches,
	       event->taken.cycles ? "" : " without cycles",
	       event->events ? percent(event->unchained, event->events) : 100);
}

static void print_drops(const struct event_profile *event)
{
	static const char *const reasons[DROP_REASON_COUNT] = {
		[DROP_WRONG_PATH] = "entries that were speculated and never retired",
		[DROP_DOUBLED] = "entries that the hardware wrote twice",
		[DROP_NO_BRANCH] = "entries that are no taken branch",
		[DROP_UNMAPPED] = "ranges with an end in no mapped file",
		[DROP_NOT_STRAIGHT] = "ranges that the code cannot run straight through",
		[DROP_INTERRUPTED] = "ranges that end in an interrupt",
		[DROP_UNDECODABLE] = "ranges with instructions that could not be decoded",
	};
	bool any = false;
	for (size_t i = 0; i < DROP_REASON_COUNT; i++) {
		if (event->dropped[i])
			notice("  dropped: %" PRIu64 " %s", event->dropped[i], reasons[i]);
		any |= event->dropped[i] > 0;
	}
	if (!any && event->stack_mode == STACKS_ALL)
		notice("  dropped: nothing");
}

void ingest_summary_print(const struct run *run)
{
	const struct profile *profile = run->profiles;
	for (size_t i = 0; i < profile->event_count; i++) {
		const struct event_profile *event = &profile->events[i];
		notice("%s: %" PRIu64 " samples of %s", profile->path, event->samples, event->name);
		print_chains(event);
		print_resolution(run, event);
		print_drops(event);
	}
	if (profile->lost || profile->throttled)
		notice("  while recording, the kernel lost %" PRIu64
		       " records and throttled %" PRIu64 " times",
		       profile->lost, profile->throttled);
}
