/* What the tests of the perf.data reader share: a fixture, and a reading of it. */
#pragma once

#include <string.h>

#include "tests/support/reading.h"
#include "tests/unit/unit.h"

struct scene {
	struct fixture fixture;
	struct reading reading;
	struct buffer bytes;
	uint64_t samples;
};

static inline void scene_free(struct scene *scene)
{
	fixture_free(&scene->fixture);
	reading_free(&scene->reading);
	buffer_free(&scene->bytes);
}

#define BARE_SCENE(name) CLEANUP(scene_free) struct scene name = {0}

/* With one event of the usual layout. */
#define SCENE(name)                                                                                \
	BARE_SCENE(name);                                                                          \
	fixture_event(&(name).fixture, fixture_attr(), "cycles")

static inline struct perf_origin at(int32_t pid, uint64_t time)
{
	return (struct perf_origin){pid, pid, time};
}

/* Periods count from 1, so the reading has the samples in the order in which they were added. */
static inline void add_sample(struct scene *scene, struct perf_origin origin, uint64_t ip)
{
	struct fixture_sample sample = {.origin = origin, .ip = ip, .period = ++scene->samples};
	fixture_sample(&scene->fixture, &sample);
}

static inline void read_cleanly(struct scene *scene, enum fixture_container container)
{
	read_fixture(&scene->reading, &scene->fixture,
		     (struct fixture_form){.container = container}, NULL);
	assert_string_equal(reading_complaints(&scene->reading), "");
}

/* Reads the scene as a file, and checks where each of its samples fell. */
#define assert_places(scene, ...)                                                                  \
	do {                                                                                       \
		const char *places_[] = {__VA_ARGS__};                                             \
		read_cleanly(scene, FIXTURE_FILE);                                                 \
		require((scene)->reading.samples.count == ARRAY_COUNT(places_));                   \
		for (size_t i_ = 0; i_ < ARRAY_COUNT(places_); i_++)                               \
			assert_string_equal(reading_place(&(scene)->reading, i_), places_[i_]);    \
	} while (0)

#define assert_contains(text, part)                                                                \
	do {                                                                                       \
		if (!strstr(text, part))                                                           \
			fail_msg("expected \"%s\" in \"%s\"", part, text);                         \
	} while (0)

#define assert_refused(reading, part)                                                              \
	do {                                                                                       \
		require((reading)->error != NULL);                                                 \
		assert_contains((reading)->error->message, part);                                  \
	} while (0)

#define assert_one_warning(reading, part)                                                          \
	do {                                                                                       \
		assert_ok((reading)->error);                                                       \
		assert_contains(reading_complaints(reading), part);                                \
		assert_int_equal((reading)->warnings.messages.count, 1);                           \
	} while (0)
