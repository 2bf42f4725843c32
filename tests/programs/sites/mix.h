/* Functions that are inlined into two files, and into each other. */
#pragma once

static inline unsigned rotate(unsigned value, unsigned by)
{
	return value << by | value >> (32 - by);
}

static inline unsigned mix(unsigned state, unsigned value)
{
	state ^= rotate(value, 5);
	if (state % 7 == 3)
		state += rotate(state, 11);
	return state * 31;
}

unsigned work(unsigned rounds);
unsigned unused(unsigned state);
