/*
 * Eight small loops, for tests of noise. usage: kernels SEED ROUNDS SIZE
 * The seed picks the data, the hash function and, within 3%, each loop's length, so that repeats
 * vary as real ones do. tests/support/kernels.bash plants regressions by editing this text.
 */
#include <stdint.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) static uint32_t

enum { DATA = 4096, SLOTS = 256, KERNELS = 8 };

static uint32_t data[DATA], slots[SLOTS], sizes[KERNELS], salt;
static volatile uint32_t divisor = 7, sink;

KERNEL checksum(uint32_t size, uint32_t state)
{
	for (uint32_t i = 0; i < size; i++) {
		state = (state ^ data[i % DATA]) * 16777619;
		state += state >> 7;
	}
	return state;
}

KERNEL classify(uint32_t size, uint32_t state)
{
	for (uint32_t i = 0; i < size; i++) {
		if (data[(i + state) % DATA] % 8 == 0)
			sink = state;
		state += 3;
	}
	return state;
}

KERNEL probe(uint32_t size, uint32_t state)
{
	for (uint32_t i = 0; i < size; i++) {
		uint32_t slot = (data[i % DATA] + state) * salt >> 24;
		while (slots[slot])
			slot = (slot + 1) % SLOTS;
		state += slot;
	}
	return state;
}

KERNEL scramble(uint32_t size, uint32_t state)
{
	for (uint32_t i = 0; i < size; i++) {
		state ^= state << 13;
		state ^= state >> 17;
		state += data[state % DATA];
	}
	return state;
}

KERNEL divide(uint32_t size, uint32_t state)
{
	for (uint32_t i = 0; i < size; i++) {
		state += data[i % DATA];
		state += state / divisor;
	}
	return state;
}

KERNEL count_bits(uint32_t size, uint32_t state)
{
	for (uint32_t i = 0; i < size; i++) {
		for (uint32_t bits = data[(i + state) % DATA] % 16; bits; bits >>= 1)
			state += bits & 1;
	}
	return state;
}

KERNEL chase(uint32_t size, uint32_t state)
{
	for (uint32_t i = 0; i < size; i++) {
		state = data[state % DATA] + i;
		state = data[state % DATA] - i;
	}
	return state;
}

KERNEL polynomial(uint32_t size, uint32_t state)
{
	for (uint32_t i = 0; i < size; i++) {
		state = (state * state + 3) * state + data[i % DATA];
		state = (state * state + 5) * state + i;
	}
	return state;
}

__attribute__((noinline)) uint32_t work(uint32_t rounds, uint32_t state)
{
	for (uint32_t round = 0; round < rounds; round++) {
		state = checksum(sizes[0], state);
		state = classify(sizes[1], state);
		state = probe(sizes[2], state);
		state = scramble(sizes[3], state);
		state = divide(sizes[4], state);
		state = count_bits(sizes[5], state);
		state = chase(sizes[6], state);
		state = polynomial(sizes[7], state);
	}
	return state;
}

static uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(*state >> 32);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	uint64_t state = strtoul(argv[1], NULL, 10);
	uint32_t size = (uint32_t)strtoul(argv[3], NULL, 10);
	for (size_t i = 0; i < DATA; i++)
		data[i] = next_random(&state);
	for (size_t i = 0; i < SLOTS / 8; i++)
		slots[next_random(&state) % SLOTS] = 1;
	for (size_t i = 0; i < KERNELS; i++)
		sizes[i] = size * (970 + next_random(&state) % 61) / 1000;
	salt = next_random(&state) | 1;
	sink = work((uint32_t)strtoul(argv[2], NULL, 10), salt);
	return 0;
}
