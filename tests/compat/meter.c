/*
 * The program behind the runs of ./make-release, which edits the lines that end in a comment. It is
 * freestanding, so that its database holds nobody else's code.
 */
enum { READINGS = 24 };

static volatile unsigned seed = 11, tariff = 7, sink;
static unsigned readings[READINGS];

static inline unsigned next_random(unsigned value)
{
	return value * 1103515245U + 12345;
}

__attribute__((noinline)) static void take_readings(void)
{
	unsigned value = seed;
	for (int i = 0; i < READINGS; i++) {
		value = next_random(value);
		readings[i] = value >> 20;
	}
}

__attribute__((noinline)) static unsigned highest(void)
{
	unsigned most = 0;
	for (int i = 0; i < READINGS; i++)
		if (readings[i] > most)
			sink = most = readings[i];
	return most;
}

__attribute__((noinline)) static unsigned charge(void)
{
	unsigned sum = 0;
	for (int i = 0; i < READINGS; i++)
		sum += readings[i] >> 3; /* slower */
	return sum;
}

__attribute__((noinline)) static unsigned parity(unsigned value)
{
	unsigned odd = 0;
	for (value &= 15; value; value >>= 1)
		odd ^= value & 1;
	return odd;
}

__attribute__((noinline)) static unsigned checksum(void)
{
	unsigned sum = 0;
	for (int i = 0; i < READINGS; i += 2)
		sum = sum * 31 + parity(readings[i]);
	return sum;
}

__attribute__((noinline)) static void smooth(void)
{
	for (int i = 1; i < READINGS; i++)
		readings[i] = (readings[i - 1] + 3 * readings[i]) / 4;
}

__attribute__((noinline)) int main(void)
{
	take_readings();
	smooth(); /* removed */
	sink = highest();
	sink = charge();
	sink = checksum();
	return 0;
}

_Noreturn void start(void);

_Noreturn void start(void)
{
#ifdef __x86_64__
	__asm__ volatile("syscall" : : "a"(60), "D"(main()));
#endif
	__builtin_trap();
}
