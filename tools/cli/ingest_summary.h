/* What ingest tells of a recording when it is done. */
#pragma once

#include "model/profile.h"

/*
 * Prints, on standard error, what each event of a run of one recording gave and what was dropped.
 */
void ingest_summary_print(const struct run *run);
