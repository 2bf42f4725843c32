/* Names an event from its attr, for recordings that give no names. */
#include "ingest/perf/perf_event_name.h"

#include <inttypes.h>
#include <stdbool.h>

#include "base/buffer.h"

static const char *const hardware_events[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_events[] = {
	"cpu-clock",	"task-clock",	"page-faults",	    "context-switches", "cpu-migrations",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
				     "iTLB",	  "branch",    "node"};

static const char *const cache_outcomes[][2] = {
	{"loads", "load-misses"},
	{"stores", "store-misses"},
	{"prefetches", "prefetch-misses"},
};

static bool add_generic_name(struct buffer *name, uint32_t type, uint32_t config)
{
	uint32_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;
	if (type == PERF_TYPE_HARDWARE && config < ARRAY_COUNT(hardware_events))
		buffer_add_text(name, hardware_events[config]);
	else if (type == PERF_TYPE_SOFTWARE && config < ARRAY_COUNT(software_events))
		buffer_add_text(name, software_events[config]);
	else if (type == PERF_TYPE_HW_CACHE && cache < ARRAY_COUNT(caches) &&
		 operation < ARRAY_COUNT(cache_outcomes) && result < 2)
		buffer_printf(name, "%s-%s", caches[cache], cache_outcomes[operation][result]);
	else
		return false;
	return true;
}

/* Returns whether the name is in the form PMU/EVENT/, which takes its modifiers with no colon. */
static bool add_base_name(struct buffer *name, const struct perf_event_attr *attr)
{
	uint64_t config = attr->config;
	/* On a hybrid processor the upper half says which kind of core counts a generic event. */
	uint32_t core_pmu = (uint32_t)(config >> 32);
	if (attr->type == PERF_TYPE_RAW) {
		buffer_printf(name, "raw 0x%" PRIx64, config);
		return false;
	}
	if (core_pmu)
		buffer_printf(name, "pmu%" PRIu32 "/", core_pmu);
	if (add_generic_name(name, attr->type, (uint32_t)config)) {
		buffer_add_text(name, core_pmu ? "/" : "");
		return core_pmu != 0;
	}
	name->size = 0;
	buffer_printf(name, "pmu%" PRIu32 "/config=0x%" PRIx64 "/", attr->type, config);
	return true;
}

static void add_modifiers(struct buffer *name, const struct perf_event_attr *attr)
{
	if (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv) {
		buffer_add_text(name, attr->exclude_kernel ? "" : "k");
		buffer_add_text(name, attr->exclude_user ? "" : "u");
		buffer_add_text(name, attr->exclude_hv ? "" : "h");
	}
	buffer_add_repeated(name, 'p', attr->precise_ip);
	buffer_add_text(name, attr->exclude_host ? "G" : "");
}

const char *perf_event_name(const struct perf_event_attr *attr, struct arena *arena)
{
	CLEANUP(buffer_free) struct buffer name = {0};
	CLEANUP(buffer_free) struct buffer modifiers = {0};
	bool has_pmu = add_base_name(&name, attr);
	add_modifiers(&modifiers, attr);
	return arena_printf(arena, "%s%s%s", buffer_text(&name),
			    modifiers.size && !has_pmu ? ":" : "", buffer_text(&modifiers));
}
