/* hsdb ingest: adds a run to the database. */
#include "tools/cli/ingesting.h"

static struct error *run_ingest(struct invocation *call)
{
	return ingest_and_store(call, call->arguments.operands.items,
				call->arguments.operands.count);
}

const struct command ingest_command = {
	.name = "ingest",
	.operands = "FILE... --tag TAG",
	.summary = "add recordings to the database as one run",
	.description =
		"Reads perf.data files or directories (- is standard input), and stores their "
		"chains, code and source as one run. Several files are repeats of one workload on "
		"one build, which let hsdb tell a change from noise. Queries need neither the "
		"recordings nor the binaries afterwards.",
	.example = "hsdb ingest perf.data --tag v2 --meta commit=1a2b3c\n"
		   "hsdb ingest again.data --tag v2 --append",
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.flags = {tagging_flags, reading_flags},
	.run = run_ingest,
};
