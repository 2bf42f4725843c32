/* Chooses among a run's events. */
#include "query/view/event.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

struct span {
	const char *text;
	size_t length;
};

static bool span_is(struct span span, const char *word)
{
	return span.length == strlen(word) && strncasecmp(span.text, word, span.length) == 0;
}

/* Modifiers follow the last colon. A tracepoint's name, as in "sched:sched_switch", has one too. */
static struct span without_modifiers(const char *name)
{
	const char *colon = strrchr(name, ':');
	if (colon && colon[1 + strspn(colon + 1, "ukhIGHpPSDWebR")] == '\0')
		return (struct span){name, (size_t)(colon - name)};
	return (struct span){name, strlen(name)};
}

/* "cpu_core/cycles/P" and "cycles/period=1000/" are "cycles". A raw event keeps all its terms. */
static struct span without_unit(struct span name)
{
	const char *open = memchr(name.text, '/', name.length);
	if (!open)
		return name;
	struct span before = {name.text, (size_t)(open - name.text)};
	struct span inside = {open + 1, strcspn(open + 1, ",/=:")};
	if (inside.length && inside.text[inside.length] != '=')
		return inside;
	if (span_is(before, "cpu") || text_starts_with(name.text, "cpu_") ||
	    strstr(open, "event=") || strstr(open, "config="))
		return (struct span){name.text, (size_t)(strrchr(open, '/') - name.text)};
	return before;
}

static struct span what_is_counted(const char *name)
{
	static const char *const aliases[][2] = {
		{"cpu-cycles", "cycles"},
		{"cpu_cycles", "cycles"},
		{"cpu_clk_unhalted.thread", "cycles"},
		{"cpu_clk_unhalted.thread_p", "cycles"},
		{"branch-instructions", "branches"},
		{"task-clock", "cpu-clock"},
	};
	struct span span = without_unit(without_modifiers(name));
	for (size_t i = 0; i < ARRAY_COUNT(aliases); i++)
		if (span_is(span, aliases[i][0]))
			return (struct span){aliases[i][1], strlen(aliases[i][1])};
	return span;
}

bool events_compare(const char *left, const char *right)
{
	struct span one = what_is_counted(left), other = what_is_counted(right);
	return one.length == other.length && strncasecmp(one.text, other.text, one.length) == 0;
}

bool event_counts_cycles(const char *name)
{
	return span_is(what_is_counted(name), "cycles");
}

/*
 * An event's own name beats one that only lacks its modifiers, as "cpu_atom/cycles/" for ".../P".
 */
static int closeness(const char *wanted, const char *name)
{
	if (strcmp(wanted, name) == 0)
		return 3;
	if (!events_compare(wanted, name))
		return 0;
	return strchr(wanted, '/') && text_starts_with(name, wanted) ? 2 : 1;
}

size_t event_find(const struct profile *profile, const char *name)
{
	size_t best = profile->event_count;
	int best_closeness = 0;
	for (size_t i = 0; i < profile->event_count; i++) {
		int close = closeness(name, profile->events[i].name);
		if (close > best_closeness ||
		    (close && close == best_closeness &&
		     profile->events[i].samples > profile->events[best].samples)) {
			best = i;
			best_closeness = close;
		}
	}
	return best;
}

static struct error *no_such_event(const struct run *run, const char *wanted)
{
	CLEANUP(buffer_free) struct buffer names = {0};
	const struct profile *first = &run->profiles[0];
	for (size_t i = 0; i < first->event_count; i++)
		buffer_printf(&names, "%s%s", i ? ", " : "", first->events[i].name);
	if (!wanted || !names.size)
		return error_new("%s: the run has no samples; record it again, for longer",
				 run->tag);
	return error_new("%s: the run has no event '%s'; pass -e with one of: %s", run->tag, wanted,
			 buffer_text(&names));
}

struct error *event_choose(const struct run *run, const char *wanted, const char **ret)
{
	uint64_t most = 0;
	bool any = false;
	for (size_t i = 0; i < run->profile_count; i++) {
		const struct profile *profile = &run->profiles[i];
		size_t found = wanted ? event_find(profile, wanted) : 0;
		for (size_t j = found; j < profile->event_count && (!wanted || j == found); j++) {
			if (any && profile->events[j].samples <= most)
				continue;
			any = true;
			most = profile->events[j].samples;
			*ret = profile->events[j].name;
		}
	}
	return any ? NULL : no_such_event(run, wanted);
}
