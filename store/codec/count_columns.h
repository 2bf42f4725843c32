/* The forms that floats, periods and timings take in every sheet of counts. */
#pragma once

#include "model/profile.h"
#include "store/codec/packed_columns.h"

enum { TIMING_UNTIMED, TIMING_MEAN, TIMING_REMAINDER, TIMING_SPREAD, TIMING_COLUMNS };

static inline uint32_t bits_of(float value)
{
	uint32_t bits;
	memcpy(&bits, &value, sizeof bits);
	return bits;
}

static inline float float_of(struct sheet_reader *sheet, uint64_t code)
{
	uint32_t bits = sheet_u32(sheet, code);
	float value;
	memcpy(&value, &bits, sizeof value);
	return value;
}

static inline uint64_t mean_period(const struct event_profile *event)
{
	return event->samples ? event->events / event->samples : 0;
}

/* The least sum of squares that `count` whole numbers with this mean and remainder can have. */
static inline uint64_t least_squares(uint64_t count, uint64_t mean, uint64_t remainder)
{
	return count * mean * mean + remainder * (2 * mean + 1);
}

static inline void put_timing(struct sheet_writer *sheet, unsigned at, const struct timing *timing,
			      uint64_t sightings)
{
	uint64_t mean = timing->count ? timing->sum / timing->count : 0;
	uint64_t remainder = timing->sum - mean * timing->count;
	sheet_put_part(sheet, at + TIMING_UNTIMED, sightings - timing->count, sightings);
	sheet_put(sheet, at + TIMING_MEAN, mean);
	sheet_put(sheet, at + TIMING_REMAINDER, remainder);
	sheet_put(sheet, at + TIMING_SPREAD,
		  timing->sum_of_squares - least_squares(timing->count, mean, remainder));
}

static inline struct timing get_timing(struct sheet_reader *sheet, unsigned at, uint64_t sightings)
{
	uint64_t count = sightings - sheet_get_part(sheet, at + TIMING_UNTIMED, sightings);
	uint64_t mean = sheet_get(sheet, at + TIMING_MEAN);
	uint64_t remainder = sheet_get(sheet, at + TIMING_REMAINDER);
	uint64_t spread = sheet_get(sheet, at + TIMING_SPREAD);
	return (struct timing){count, count * mean + remainder,
			       least_squares(count, mean, remainder) + spread};
}
