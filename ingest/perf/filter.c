/* Selects samples as perf's --comms, --pid, --tid, --cpu and --time do. */
#include "ingest/perf/filter.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"

#define LIST_FILE_PREFIX "file://"
#define NANOSECONDS UINT64_C(1000000000)

enum { LIST_FILE_LIMIT = 64 << 20 };

/* Both ends are part of it. */
struct filter_range {
	uint64_t first, last;
};

struct intervals {
	VEC(struct filter_range) all;
};

/* Of the time from the first sample to the last, from 0 to 1. */
struct time_slice {
	double start, end;
};

/* An option that was not given leaves its part empty. */
struct filter {
	struct intern comms;
	struct map pids, tids;
	struct intervals cpus, times;
	VEC(struct time_slice) slices;
};

/* Adds one item of a list, which it may cut up, or returns false if the item is malformed. */
typedef bool item_parser(struct filter *filter, char *item);

struct list_syntax {
	const char *option, *example;
	const char *separators;
	bool takes_files;
	item_parser *parse;
};

static bool parse_comm(struct filter *filter, char *item)
{
	intern_text(&filter->comms, item);
	return true;
}

static bool add_id(struct map *ids, const char *item)
{
	uint64_t id;
	if (!text_to_u64(item, &id) || id > INT32_MAX)
		return false;
	map_put(ids, id, 0);
	return true;
}

static bool parse_pid(struct filter *filter, char *item)
{
	return add_id(&filter->pids, item);
}

static bool parse_tid(struct filter *filter, char *item)
{
	return add_id(&filter->tids, item);
}

/* Ends `text` at `separator`, and returns what followed, or NULL if there is none. */
static char *cut_at(char *text, char separator)
{
	char *at = strchr(text, separator);
	if (at)
		*at++ = '\0';
	return at;
}

static bool parse_cpus(struct filter *filter, char *item)
{
	struct filter_range cpus;
	const char *last = cut_at(item, '-');
	if (!text_to_u64(item, &cpus.first) || !text_to_u64(last ? last : item, &cpus.last))
		return false;
	vec_push(&filter->cpus.all, cpus);
	return cpus.first <= cpus.last;
}

/* SECONDS[.FRACTION], as perf script prints it. Nothing at all is 0. */
static bool parse_timestamp(char *text, uint64_t *ret)
{
	const char *fraction = cut_at(text, '.');
	uint64_t seconds = 0, nanoseconds = 0;
	size_t digits = fraction ? strlen(fraction) : 0;
	if ((*text && !text_to_u64(text, &seconds)) || seconds >= UINT64_MAX / NANOSECONDS ||
	    digits > 9 || (digits && !text_to_u64(fraction, &nanoseconds)))
		return false;
	for (; digits < 9; digits++)
		nanoseconds *= 10;
	*ret = seconds * NANOSECONDS + nanoseconds;
	return true;
}

static bool parse_times(struct filter *filter, char *item)
{
	struct filter_range times = {0};
	char *last = cut_at(item, ',');
	if (!parse_timestamp(item, &times.first) || (last && !parse_timestamp(last, &times.last)))
		return false;
	if (!times.last)
		times.last = UINT64_MAX;
	vec_push(&filter->times.all, times);
	return times.first <= times.last;
}

static bool parse_percent(char *text, double *ret)
{
	const char *rest = cut_at(text, '%');
	return rest && !*rest && text_to_double(text, ret);
}

/* A%-B%, or the Nth slice of that size as P%/N, or the first one as P%. */
static bool parse_slice(struct filter *filter, char *item)
{
	double start, end;
	char *second = cut_at(item, '-');
	if (second) {
		if (!parse_percent(item, &start) || !parse_percent(second, &end))
			return false;
	} else {
		const char *ordinal = cut_at(item, '/');
		uint64_t number = 1;
		if (!parse_percent(item, &end) || (ordinal && !text_to_u64(ordinal, &number)) ||
		    !number)
			return false;
		start = end * (double)(number - 1);
		end *= (double)number;
	}
	vec_push(&filter->slices, (struct time_slice){start / 100, MIN(end / 100, 1)});
	return start < end && start < 100 && end < 100 + 1e-9;
}

static struct error *parse_item(struct filter *filter, const struct list_syntax *syntax,
				const char *item)
{
	AUTO_FREE char *copy = xstrdup(item);
	if (syntax->parse(filter, copy))
		return NULL;
	return error_new("%s: cannot use '%s'; write it like %s", syntax->option, item,
			 syntax->example);
}

static struct error *parse_list_file(struct filter *filter, const struct list_syntax *syntax,
				     const char *path, size_t *count)
{
	CLEANUP(buffer_free) struct buffer contents = {0};
	if (!file_read(path, LIST_FILE_LIMIT, &contents)) {
		int number = errno;
		AUTO_FREE char *remedy =
			xasprintf("give %s a file with one item a line, of at most %d MiB",
				  syntax->option, LIST_FILE_LIMIT >> 20);
		return error_os(number, path, remedy);
	}
	AUTO_FREE char *text = buffer_steal(&contents);
	for (char *rest = text, *line; (line = take_line(&rest));) {
		TRY(parse_item(filter, syntax, line));
		++*count;
	}
	return NULL;
}

static struct error *parse_list(struct filter *filter, const struct list_syntax *syntax,
				const char *list)
{
	if (!list)
		return NULL;
	AUTO_FREE char *text = xstrdup(list);
	size_t count = 0;
	char *rest;
	for (char *item = strtok_r(text, syntax->separators, &rest); item;
	     item = strtok_r(NULL, syntax->separators, &rest)) {
		if (syntax->takes_files && text_starts_with(item, LIST_FILE_PREFIX)) {
			TRY(parse_list_file(filter, syntax, item + strlen(LIST_FILE_PREFIX),
					    &count));
		} else {
			TRY(parse_item(filter, syntax, item));
			count++;
		}
	}
	if (!count)
		return error_new("%s: the list is empty; write it like %s", syntax->option,
				 syntax->example);
	return NULL;
}

struct error *filter_create(const struct sample_filter *options, struct filter **ret)
{
	static const char time_example[] = "12.5,13.25 in seconds, or 10%/2, or 0%-10%,30%-40%";
	static const struct list_syntax comms = {"--comms", "cc1,as or file://LIST", ",", true,
						 parse_comm},
					pids = {"--pid", "812,815", ", ", true, parse_pid},
					tids = {"--tid", "812,815", ", ", true, parse_tid},
					cpus = {"--cpu", "0,2,4-7", ", ", false, parse_cpus},
					times = {"--time", time_example, " \t", false, parse_times},
					slices = {"--time", time_example, ", \t", false,
						  parse_slice};

	CLEANUP(filter_destroyp) struct filter *filter = xcalloc(1, sizeof *filter);
	if (options) {
		bool in_percent = options->time && strchr(options->time, '%');
		TRY(parse_list(filter, &comms, options->comms));
		TRY(parse_list(filter, &pids, options->pids));
		TRY(parse_list(filter, &tids, options->tids));
		TRY(parse_list(filter, &cpus, options->cpus));
		TRY(parse_list(filter, in_percent ? &slices : &times, options->time));
	}
	*ret = STEAL(filter);
	return NULL;
}

void filter_destroy(struct filter *filter)
{
	if (!filter)
		return;
	intern_free(&filter->comms);
	map_free(&filter->pids);
	map_free(&filter->tids);
	vec_free(&filter->cpus.all);
	vec_free(&filter->times.all);
	vec_free(&filter->slices);
	free(filter);
}

bool filter_needs_span(const struct filter *filter)
{
	return filter->slices.count != 0;
}

static uint64_t part_of(uint64_t span, double share)
{
	return share >= 1 ? span : (uint64_t)roundl((long double)span * share);
}

void filter_set_span(struct filter *filter, uint64_t first_time, uint64_t last_time)
{
	uint64_t span = last_time > first_time ? last_time - first_time : 0;
	filter->times.all.count = 0;
	vec_for_each(slice, &filter->slices) {
		uint64_t start = part_of(span, slice->start), end = part_of(span, slice->end);
		/* A sample on the border of two slices belongs to the later one. */
		if (end && end != span)
			end--;
		vec_push(&filter->times.all,
			 (struct filter_range){first_time + start, first_time + end});
	}
}

struct error *filter_check_event(const struct filter *filter, const char *recording,
				 const struct event_layout *layout)
{
	const struct {
		bool given;
		uint64_t field;
		const char *option, *lacking, *remedy;
	} needs[] = {
		{filter_has_comms(filter), PERF_SAMPLE_TID, "--comms", "thread", "leave it out"},
		{filter->pids.count != 0, PERF_SAMPLE_TID, "--pid", "process", "leave it out"},
		{filter->tids.count != 0, PERF_SAMPLE_TID, "--tid", "thread", "leave it out"},
		{filter->cpus.all.count != 0, PERF_SAMPLE_CPU, "--cpu", "CPU",
		 "record with --sample-cpu"},
		{filter->times.all.count != 0, PERF_SAMPLE_TIME, "--time", "time",
		 "record with --timestamp"},
	};
	for (size_t i = 0; i < ARRAY_COUNT(needs); i++) {
		if (needs[i].given && !(layout->sample_type & needs[i].field))
			return error_new(
				"%s: samples of %s do not give their %s, which %s needs; %s",
				recording, layout->event.name, needs[i].lacking, needs[i].option,
				needs[i].remedy);
	}
	return NULL;
}

static bool intervals_select(const struct intervals *intervals, uint64_t value)
{
	for (size_t i = 0; i < intervals->all.count; i++) {
		const struct filter_range *interval = &intervals->all.items[i];
		if (interval->first <= value && value <= interval->last)
			return true;
	}
	return !intervals->all.count;
}

static bool ids_select(const struct map *ids, int32_t id)
{
	return !ids->count || map_get(ids, (uint32_t)id) != NO_INDEX;
}

bool filter_selects(const struct filter *filter, const struct sample_fields *sample)
{
	return ids_select(&filter->pids, sample->pid) && ids_select(&filter->tids, sample->tid) &&
	       intervals_select(&filter->cpus, sample->cpu) &&
	       intervals_select(&filter->times, sample->time);
}

bool filter_has_comms(const struct filter *filter)
{
	return filter->comms.entries.count != 0;
}

bool filter_selects_comm(const struct filter *filter, const char *comm)
{
	return !filter_has_comms(filter) ||
	       intern_find(&filter->comms, comm, strlen(comm)) != NO_INDEX;
}

bool filter_selects_unnamed(const struct filter *filter, int32_t tid)
{
	char name[sizeof ":-2147483648"];
	snprintf(name, sizeof name, ":%" PRId32, tid);
	return filter_selects_comm(filter, tid ? name : "swapper");
}
