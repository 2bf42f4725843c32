/* Inlining, a cold part, a static function, and a function that nothing calls. */
#include <stdio.h>
#include <stdlib.h>

#include "mix.h"

static volatile unsigned sink;

#define FOUR(step) step step step step

/* So large that, once a linker has moved it to address 0, it covers the live code. */
unsigned unused(unsigned state)
{
	FOUR(FOUR(FOUR(FOUR(sink = sink * state + rotate(sink, 3);))))
	return mix(state, sink);
}

__attribute__((cold, noinline)) static void complain(unsigned state)
{
	fprintf(stderr, "unlucky state %u\n", state);
}

__attribute__((noinline)) static unsigned step(unsigned state, unsigned round)
{
	return round % 3 ? mix(state, round) : mix(round, state + 1);
}

unsigned work(unsigned rounds)
{
	unsigned state = 1;
	for (unsigned round = 0; round < rounds; round++) {
		state = mix(step(state, round), sink);
		if (state == 12345) {
			complain(state);
			abort();
		}
	}
	return state;
}
