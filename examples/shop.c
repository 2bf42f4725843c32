/* The demo's program: it prices baskets of goods, and prints a checksum of the bills. */
#include <stdio.h>
#include <stdlib.h>

enum { GOODS = 256, BASKET = 48 };

static unsigned prices[GOODS];

__attribute__((noinline)) static unsigned next_good(unsigned *seed)
{
	*seed = *seed * 1664525U + 1013904223U;
	return *seed >> 24;
}

__attribute__((noinline)) static unsigned with_tax(unsigned price, unsigned good)
{
	if (good < GOODS / 8)
		return price;
	return price + price / 4;
}

__attribute__((noinline)) static unsigned bill(unsigned *seed)
{
	unsigned total = 0;
	for (int item = 0; item < BASKET; item++) {
		unsigned good = next_good(seed);
		total += with_tax(prices[good], good);
	}
	return total;
}

__attribute__((noinline)) static unsigned sign(unsigned checksum, unsigned total)
{
	checksum ^= total;
	for (int round = 0; round < 160; round++)
		checksum = (checksum >> 1) ^ (0xedb88320U & -(checksum & 1));
	return checksum;
}

int main(int argc, char **argv)
{
	long baskets = argc > 1 ? strtol(argv[1], NULL, 10) : 1000000;
	unsigned seed = 1, checksum = 0;
	for (unsigned good = 0; good < GOODS; good++)
		prices[good] = 100 + 7 * good;
	for (long basket = 0; basket < baskets; basket++)
		checksum = sign(checksum, bill(&seed));
	printf("%08x\n", checksum);
	return 0;
}
