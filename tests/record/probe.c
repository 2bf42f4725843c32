/* Takes the place of tools/record/probe.c in hsdb-with-branch-stacks. */
#include "tools/record/probe.h"

int probe_branch_stacks(void)
{
	return 0;
}
