/* hsdb rename: gives a run another tag. */
#include "store/upkeep.h"
#include "tools/cli/command.h"

static struct error *run_rename(struct invocation *call)
{
	const char *const *tags = call->arguments.operands.items;
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(call->database, STORE_WRITE, &call->warnings, &store));
	return store_rename(store, tags[0], tags[1]);
}

const struct command rename_command = {
	.name = "rename",
	.operands = "OLD NEW",
	.summary = "give a run another tag",
	.description = "The run keeps its place in the order of ingesting. The new tag must not be "
		       "in use.",
	.example = "hsdb rename candidate v2.0",
	.min_operands = 2,
	.max_operands = 2,
	.run = run_rename,
};
