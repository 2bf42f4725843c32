/*
 * Takes the place of tools/record/probe.c in hsdb-with-branch-stacks. The machine has BRS if
 * $HARDWARE is "brs", and its processor's flags are in ./cpuinfo.
 */
#include "tools/record/probe.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"

int probe_branch_stacks(enum branch_hardware hardware)
{
	bool has_brs = text_equal(getenv("HARDWARE"), "brs");
	return has_brs == (hardware == HARDWARE_ON_BRANCHES) ? 0 : EINVAL;
}

const char *probe_processor_file(void)
{
	return "cpuinfo";
}
