/* hsdb compact: gives free pages back to the file system. */
#include "query/print/document.h"
#include "store/cache.h"
#include "store/upkeep.h"
#include "tools/cli/command.h"

static double megabytes(uint64_t bytes)
{
	return (double)bytes / 1e6;
}

static struct error *run_compact(struct invocation *call)
{
	struct compaction sizes;
	TRY(store_compact(call->database, &call->warnings, &sizes));
	store_cache_sweep(call->database);
	struct output *out = &call->out;
	if (out->format != FORMAT_TEXT) {
		CLEANUP(document_closep) struct document *doc = document_open(out);
		if (document_is_table(doc)) {
			field_rows(doc, "sizes", "bytes_before,bytes_after", NULL);
			field_object(doc, NULL);
		}
		field_count(doc, "bytes_before", sizes.before);
		field_count(doc, "bytes_after", sizes.after);
	} else if (sizes.after < sizes.before) {
		output_printf(out, "%s: compacted from %.2f MB to %.2f MB\n", call->database,
			      megabytes(sizes.before), megabytes(sizes.after));
	} else {
		output_printf(out, "%s: already compact, at %.2f MB\n", call->database,
			      megabytes(sizes.after));
	}
	return NULL;
}

const struct command compact_command = {
	.name = "compact",
	.operands = "",
	.summary = "give the space of removed runs back to the file system",
	.description = "Copies the database without its free pages, and swaps the copy in, so it "
		       "needs room for the copy. Queries go on meanwhile, and changes wait. If it "
		       "is interrupted, the database stays as it was.",
	.example = "hsdb compact",
	.flags = {format_flags},
	.run = run_compact,
};
