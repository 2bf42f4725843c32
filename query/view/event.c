/* Chooses among a run's events. */
#include "query/view/event.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

struct name_part {
	const char *text;
	size_t length;
};

static bool part_is(struct name_part part, const char *word)
{
	return part.length == strlen(word) && strncasecmp(part.text, word, part.length) == 0;
}

/* Modifiers follow the last colon. A tracepoint's name, as in "sched:sched_switch", has one too. */
static struct name_part without_modifiers(const char *name)
{
	const char *colon = strrchr(name, ':');
	if (colon && colon[1 + strspn(colon + 1, "ukhIGHpPSDWebR")] == '\0')
		return (struct name_part){name, (size_t)(colon - name)};
	return (struct name_part){name, strlen(name)};
}

/* "cpu_core/cycles/P" and "cycles/period=1000/" are "cycles". A raw event keeps all its terms. */
static struct name_part without_unit(struct name_part name)
{
	const char *open = memchr(name.text, '/', name.length);
	if (!open)
		return name;
	struct name_part before = {name.text, (size_t)(open - name.text)};
	struct name_part inside = {open + 1, strcspn(open + 1, ",/=:")};
	if (inside.length && inside.text[inside.length] != '=')
		return inside;
	if (part_is(before, "cpu") || text_starts_with(name.text, "cpu_") ||
	    strstr(open, "event=") || strstr(open, "config="))
		return (struct name_part){name.text, (size_t)(strrchr(open, '/') - name.text)};
	return before;
}

static struct name_part what_is_counted(const char *name)
{
	static const char *const aliases[][2] = {
		{"cpu-cycles", "cycles"},
		{"cpu_cycles", "cycles"},
		{"cpu_clk_unhalted.thread", "cycles"},
		{"cpu_clk_unhalted.thread_p", "cycles"},
		{"branch-instructions", "branches"},
		{"task-clock", "cpu-clock"},
	};
	struct name_part part = without_unit(without_modifiers(name));
	for (size_t i = 0; i < ARRAY_COUNT(aliases); i++)
		if (part_is(part, aliases[i][0]))
			return (struct name_part){aliases[i][1], strlen(aliases[i][1])};
	return part;
}

bool events_compare(const char *left, const char *right)
{
	struct name_part one = what_is_counted(left), other = what_is_counted(right);
	return one.length == other.length && strncasecmp(one.text, other.text, one.length) == 0;
}

bool event_counts_cycles(const char *name)
{
	return part_is(what_is_counted(name), "cycles");
}

static bool names_a_kind_of_core(const char *name)
{
	CLEANUP(arena_free) struct arena scratch = {0};
	return name && event_whole_name(name, &scratch);
}

const char *event_name_for(const struct event_profile *event, const char *wanted)
{
	return event->whole_name && !names_a_kind_of_core(wanted) ? event->whole_name : event->name;
}

/* An event's own name beats one that only lacks its modifiers, as "cpu/cycles/" for ".../P". */
static int closeness(const char *wanted, const struct event_profile *event)
{
	const char *name = event_name_for(event, wanted);
	if (strcmp(wanted, name) == 0)
		return 3;
	bool on_other_cores = event->whole_name && name == event->name &&
			      strncmp(wanted, name, strcspn(name, "/") + 1) != 0;
	if (on_other_cores || !events_compare(wanted, name))
		return 0;
	return strchr(wanted, '/') && text_starts_with(name, wanted) ? 2 : 1;
}

static bool is_summed_with(const struct event_profile *event, const struct event_profile *other,
			   const char *wanted)
{
	return event == other ||
	       (other->whole_name && event_name_for(event, wanted) != event->name &&
		strcmp(event->whole_name, other->whole_name) == 0);
}

static uint64_t samples_of(const struct profile *profile, size_t index, const char *wanted)
{
	const struct event_profile *event = &profile->events[index];
	if (!event->whole_name)
		return event->samples;
	uint64_t samples = 0;
	for (size_t i = 0; i < profile->event_count; i++)
		if (is_summed_with(event, &profile->events[i], wanted))
			samples += profile->events[i].samples;
	return samples;
}

size_t event_find(const struct profile *profile, const char *name)
{
	size_t best = profile->event_count;
	int best_closeness = 0;
	for (size_t i = 0; i < profile->event_count; i++) {
		int close = closeness(name, &profile->events[i]);
		if (close > best_closeness ||
		    (close && close == best_closeness &&
		     samples_of(profile, i, name) > samples_of(profile, best, name))) {
			best = i;
			best_closeness = close;
		}
	}
	return best;
}

size_t event_next_selected(const struct profile *profile, const char *name, size_t start)
{
	size_t found = event_find(profile, name);
	for (size_t i = start; i < profile->event_count && found < profile->event_count; i++)
		if (is_summed_with(&profile->events[found], &profile->events[i], name))
			return i;
	return profile->event_count;
}

bool event_selects(const struct profile *profile, const char *name, size_t index)
{
	return event_next_selected(profile, name, index) == index;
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
			uint64_t samples = samples_of(profile, j, wanted);
			if (any && samples <= most)
				continue;
			any = true;
			most = samples;
			*ret = event_name_for(&profile->events[j], wanted);
		}
	}
	return any ? NULL : no_such_event(run, wanted);
}
