/* The cases in which the simple ways of ranking chains go wrong. Each is traced on its own. */
#include <stdlib.h>

#define SEPARATE __attribute__((noinline, used))
/* A taken branch, and a division, which the tracer's model makes slow. */
#define HOP __asm__ volatile("jmp 1f; nop; 1:")
#define FOUR(x)                                                                                    \
	x;                                                                                         \
	x;                                                                                         \
	x;                                                                                         \
	x
#define DIVIDE                                                                                     \
	__asm__ volatile("mov $7, %%ecx; xor %%edx, %%edx; div %%ecx" ::: "eax", "ecx", "edx")

static volatile int sink;

SEPARATE static void slow_range(void)
{
	FOUR(FOUR(DIVIDE));
}

SEPARATE static void fast_ranges(void)
{
	FOUR(HOP; HOP);
}

SEPARATE void one_slow_range(void)
{
	for (int i = 0; i < 8; i++) {
		for (int j = 0; j < 12; j++)
			fast_ranges();
		slow_range();
	}
}

SEPARATE static void shared(void)
{
	FOUR(DIVIDE);
}

SEPARATE static void left(void)
{
	shared();
}

SEPARATE static void right(void)
{
	shared();
}

/* Most stacks that show the call from left() are taken in here. */
SEPARATE static void unrelated(void)
{
#ifdef SLOWER
	FOUR(FOUR(DIVIDE; DIVIDE; DIVIDE));
#endif
}

SEPARATE void two_callers(void)
{
	for (int i = 0; i < 10; i++) {
		left();
		unrelated();
		for (int j = 0; j < 4; j++)
			fast_ranges();
		right();
		for (int j = 0; j < 4; j++)
			fast_ranges();
	}
}

SEPARATE static void rare_exit(void)
{
}

/* Every step takes as long as any other. One call in ten returns after four of the twenty-four. */
SEPARATE static void long_path(int i)
{
	FOUR(DIVIDE; HOP);
	if (i % 10 == 5) {
		DIVIDE;
		rare_exit();
		return;
	}
	FOUR(FOUR(DIVIDE; HOP); DIVIDE; HOP);
}

SEPARATE void early_return(void)
{
	for (int i = 0; i < 60; i++)
		long_path(i);
}

SEPARATE static int helper(void)
{
	return rand() & 1; /* NOLINT(cert-msc30-c,cert-msc50-cpp): a call into libc is the point */
}

SEPARATE void into_libc(void)
{
	for (int i = 0; i < 20; i++)
		sink += helper();
}

int main(void)
{
	one_slow_range();
	two_callers();
	early_return();
	into_libc();
	return 0;
}
