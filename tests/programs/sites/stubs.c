/* A library that needs no other. Each call_NAME calls NAME through a stub. */
int first(void), second(void), also_in_got(void);

static int implementation(void)
{
	return 1;
}

static int (*resolve(void))(void)
{
	return implementation;
}

__attribute__((visibility("hidden"), ifunc("resolve"))) int chosen(void);

#define CALLER(name)                                                                               \
	int call_##name(void)                                                                      \
	{                                                                                          \
		return name() + 1;                                                                 \
	}

CALLER(second)
CALLER(first)
CALLER(chosen)
CALLER(also_in_got)

int (*address_of(int which))(void)
{
#ifndef __i386__
	if (which)
		return chosen;
#endif
	return also_in_got;
}
