// What an optimiser wants a profile for: virtual calls, inlined templates, and lopsided branches.
#include <algorithm>
#include <cstdio>

struct Shape {
	virtual unsigned area(unsigned scale) const = 0;
};

struct Square : Shape {
	unsigned area(unsigned scale) const override { return scale * scale; }
};

struct Strip : Shape {
	unsigned area(unsigned scale) const override { return scale % 3 ? scale : 1000 / (scale + 1); }
};

struct ByLowBits {
	bool operator()(unsigned a, unsigned b) const { return a % 64 < b % 64; }
};

static unsigned values[60];
static volatile unsigned rare;

__attribute__((noinline)) static unsigned checksum(unsigned count)
{
	unsigned sum = 0;
	for (unsigned i = 0; i < count; i++)
		if (values[i] % 16 == 0)
			rare = sum / (values[i] + 1);
		else
			sum = sum * 31 + values[i];
	return sum;
}

extern "C" __attribute__((noinline)) unsigned workload(const Shape *const *shapes, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		values[i] = shapes[i % 5 == 0]->area(i * 37 % 101);
	std::make_heap(values, values + count, ByLowBits());
	return checksum(count) + checksum(count / 2);
}

int main(int argc, char **)
{
	Square square;
	Strip strip;
	const Shape *shapes[] = {&square, &strip};
	std::printf("%u\n", workload(shapes, 59 + (argc == 1)));
}
