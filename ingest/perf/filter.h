/* Selects samples as perf's --comms, --pid, --tid, --cpu and --time do. */
#pragma once

#include "ingest/perf/perf_sample.h"

struct filter;

/* Parses `options`, which may be NULL, and reads the files that they name. */
[[nodiscard]] struct error *filter_create(const struct sample_filter *options, struct filter **ret);
void filter_destroy(struct filter *filter);
DEFINE_CLEANUP(struct filter *, filter_destroy)

/* Whether --time has percentages. They need filter_set_span() before any sample is tested. */
bool filter_needs_span(const struct filter *filter);
void filter_set_span(struct filter *filter, uint64_t first_time, uint64_t last_time);

/* Fails if an option needs a field that the event's samples lack. */
[[nodiscard]] struct error *filter_check_event(const struct filter *filter, const char *recording,
					       const struct event_layout *layout);

/* Tests all but the thread's name, which is known only later. */
bool filter_selects(const struct filter *filter, const struct sample_fields *sample);

bool filter_has_comms(const struct filter *filter);
bool filter_selects_comm(const struct filter *filter, const char *comm);

/* The same for a thread that no record names. */
bool filter_selects_unnamed(const struct filter *filter, int32_t tid);
