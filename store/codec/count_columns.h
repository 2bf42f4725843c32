/* The forms that locations, floats, periods and timings take in every packed table of counts. */
#pragma once

#include "model/profile.h"
#include "store/codec/packed_columns.h"

enum { LOCATION_MODULE, LOCATION_ADDRESS, LOCATION_COLUMNS };
enum { TIMING_UNTIMED, TIMING_MEAN, TIMING_REMAINDER, TIMING_SPREAD, TIMING_COLUMNS };

static inline void put_location(struct packed_writer *packed, unsigned at, struct location location,
				struct location near)
{
	packed_put_signed(packed, at + LOCATION_MODULE, (uint64_t)location.module - near.module);
	packed_put_signed(packed, at + LOCATION_ADDRESS, location.address - near.address);
}

static inline struct location get_location(struct packed_reader *packed, unsigned at,
					   struct location near)
{
	near.module =
		packed_u32(packed, near.module + packed_get_signed(packed, at + LOCATION_MODULE));
	near.address += packed_get_signed(packed, at + LOCATION_ADDRESS);
	return near;
}

static inline uint32_t bits_of(float value)
{
	uint32_t bits;
	memcpy(&bits, &value, sizeof bits);
	return bits;
}

static inline float float_of(struct packed_reader *packed, uint64_t code)
{
	uint32_t bits = packed_u32(packed, code);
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

static inline void put_timing(struct packed_writer *packed, unsigned at,
			      const struct timing *timing, uint64_t sightings)
{
	uint64_t mean = timing->count ? timing->sum / timing->count : 0;
	uint64_t remainder = timing->sum - mean * timing->count;
	packed_put_part(packed, at + TIMING_UNTIMED, sightings - timing->count, sightings);
	packed_put(packed, at + TIMING_MEAN, mean);
	packed_put(packed, at + TIMING_REMAINDER, remainder);
	packed_put(packed, at + TIMING_SPREAD,
		   timing->sum_of_squares - least_squares(timing->count, mean, remainder));
}

static inline struct timing get_timing(struct packed_reader *packed, unsigned at,
				       uint64_t sightings)
{
	uint64_t count = sightings - packed_get_part(packed, at + TIMING_UNTIMED, sightings);
	uint64_t mean = packed_get(packed, at + TIMING_MEAN);
	uint64_t remainder = packed_get(packed, at + TIMING_REMAINDER);
	uint64_t spread = packed_get(packed, at + TIMING_SPREAD);
	return (struct timing){count, count * mean + remainder,
			       least_squares(count, mean, remainder) + spread};
}
