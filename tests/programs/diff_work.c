/* Spends as many milliseconds of processor time in each of six functions as its arguments say. */
#include <stdlib.h>
#include <time.h>

#define SPIN(name)                                                                                 \
	__attribute__((noinline)) static void name(long milliseconds)                              \
	{                                                                                          \
		clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);                    \
		while (milliseconds && clock() < end)                                              \
			for (volatile int i = 0; i < 200000; i++)                                  \
				continue;                                                          \
	}

SPIN(spin_one)
SPIN(spin_two)
SPIN(spin_three)
SPIN(spin_four)
SPIN(spin_five)
SPIN(spin_six)

int main(int argc, char **argv)
{
	void (*const spins[])(long) = {spin_one,  spin_two,  spin_three,
				       spin_four, spin_five, spin_six};
	for (int i = 1; i < argc && i <= 6; i++)
		spins[i - 1](strtol(argv[i], NULL, 10));
	return 0;
}
