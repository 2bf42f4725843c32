/*
 * The program behind the database in this folder. It is freestanding, so that the database holds
 * nobody else's code. Release 2 has a division in mix().
 */
static volatile unsigned divisor = 7, sink;

static inline unsigned scramble(unsigned value)
{
	return value * 2654435761U + 1;
}

__attribute__((noinline)) static unsigned mix(unsigned value)
{
	value = scramble(value);
	return value ^ value >> 9; /* the line that changes */
}

__attribute__((noinline)) static unsigned count_bits(unsigned value)
{
	unsigned count = 0;
	for (value &= 0xff; value; value &= value - 1)
		count++;
	return count;
}

__attribute__((noinline)) int main(void)
{
	unsigned value = divisor;
	for (int i = 0; i < 60; i++) {
		value = mix(value);
		if (value & 0x300)
			sink = count_bits(value);
	}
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
