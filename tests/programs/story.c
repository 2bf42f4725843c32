/* The program of the report's tests, which edit it with sed. */
#define LEAF __attribute__((noipa)) static unsigned
#define INLINED __attribute__((always_inline)) static inline unsigned

volatile unsigned seen[4];

LEAF count_words(unsigned x)
{
	/* </script><b>bold</b> */
	return x * 3;
}

LEAF creep(unsigned x)
{
	return x + 100;
}
LEAF flicker(unsigned x)
{
	return x ^ 5;
}
LEAF steady_a(unsigned x)
{
	return x + 7;
}
LEAF steady_b(unsigned x)
{
	return x + 9;
}
LEAF steady_c(unsigned x)
{
	return x + 11;
}
LEAF steady_d(unsigned x)
{
	return x + 13;
}
LEAF a_name_that_is_much_too_long_for_the_width_of_any_phone(unsigned x)
{
	return x + 15;
}

INLINED innermost(unsigned x)
{
	seen[0] = x;
	return x * 1103515245 + 12345;
}

INLINED in_between(unsigned x)
{
	return innermost(x);
}

LEAF parse(unsigned x)
{
	return count_words(x) + 1;
}

LEAF walk(unsigned x)
{
	for (int i = 0; i < 60; i++) {
		x = in_between(x);
		if (x >> 16 & 1)
			seen[1] = x;
		seen[2] = a_name_that_is_much_too_long_for_the_width_of_any_phone(x);
	}
	return x;
}

int main(void)
{
	seen[3] = steady_a(steady_b(steady_c(steady_d(flicker(creep(parse(walk(1))))))));
	return 0;
}
