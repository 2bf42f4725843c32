/* Shows up a wrong binary that has no build id, by the recorded branches that it contradicts. */
#pragma once

#include "ingest/count/counts.h"

/* Calls modules_reject() for each such binary. Returns whether there was one. */
bool reject_contradicted_binaries(struct counts *counts);
