/* hsdb rm: removes runs. */
#include "store/cache.h"
#include "store/upkeep.h"
#include "tools/cli/command.h"

static struct error *run_rm(struct invocation *call)
{
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(call->database, STORE_WRITE, &call->warnings, &store));
	TRY(store_remove(store, call->arguments.operands.items, call->arguments.operands.count));
	store_close(STEAL(store));
	store_cache_sweep(call->database);
	return NULL;
}

const struct command rm_command = {
	.name = "rm",
	.operands = "TAG...",
	.summary = "remove runs",
	.description =
		"Removes the runs, with the code and source that no other run uses. If a tag "
		"is unknown, none is removed. Later ingests use the space again; hsdb compact "
		"gives it back to the file system.",
	.example = "hsdb rm v1.0-rc1 v1.0-rc2",
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = run_rm,
};
