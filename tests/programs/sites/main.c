/* Calls work.c and, through the PLT, the C library. */
#include <stdlib.h>
#include <string.h>

#include "mix.h"

int main(int argc, char **argv)
{
	unsigned rounds = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 100;
	unsigned state = work(rounds);
	for (int i = 0; i < argc; i++)
		state = mix(state, (unsigned)strlen(argv[i]));
	return state == 42;
}
