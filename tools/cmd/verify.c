/* hsdb verify: checks a whole database, and names the damaged runs. */
#include "base/text.h"
#include "query/print/document.h"
#include "query/print/wording.h"
#include "store/upkeep.h"
#include "tools/cli/command.h"

static const char *const health_words[] = {
	[RUN_SOUND] = "sound",
	[RUN_RECOVERABLE] = "recoverable",
	[RUN_LOST] = "lost",
};

static size_t count_runs(const struct verification *found, enum run_health health)
{
	size_t count = 0;
	vec_for_each(run, &found->runs)
		count += run->health == health;
	return count;
}

static bool is_sound(const struct verification *found)
{
	return !found->problem && count_runs(found, RUN_SOUND) == found->runs.count;
}

static void write_data(const struct verification *found, struct output *out)
{
	CLEANUP(document_closep) struct document *doc = document_open(out);
	field_bool(doc, "sound", is_sound(found));
	field_name(doc, "problem", found->problem);
	field_rows(doc, "runs", "tag,status,problem", NULL);
	vec_for_each(run, &found->runs) {
		field_object(doc, NULL);
		field_name(doc, "tag", run->tag);
		field_name(doc, "status", health_words[run->health]);
		field_name(doc, "problem", run->problem);
		field_end(doc);
	}
}

static void write_text(const struct verification *found, const char *dir, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	size_t count = found->runs.count, lost = count_runs(found, RUN_LOST);
	if (is_sound(found)) {
		output_printf(out, "%s: sound, with %zu run%s\n", dir, count, plural(count));
		return;
	}
	output_styled(out, STYLE_WORSE, "%s: damaged%s%s\n", dir, found->problem ? ": " : "",
		      found->problem ? found->problem : "");
	vec_for_each(run, &found->runs)
		if (run->health != RUN_SOUND)
			output_printf(out, "  run %s is damaged, %s: %s\n", run->tag,
				      run->health == RUN_LOST ? "and lost" : "but recoverable",
				      run->problem);
	if (found->list_recovered && count)
		output_printf(out,
			      "The list of runs was recovered, and may lack the last changes.\n");
	if (lost == count)
		output_printf(out, "No run is whole. Restore the database from a backup.\n");
	else
		output_printf(out, "To rescue %zu of %zu run%s: hsdb merge %s --db NEW-DIRECTORY\n",
			      count - lost, count, plural(count), shell_word(&arena, dir));
}

static struct error *run_verify(struct invocation *call)
{
	CLEANUP(verification_free) struct verification found = {0};
	TRY(store_verify(call->database, &found));
	if (call->out.format == FORMAT_TEXT)
		write_text(&found, call->database, &call->out);
	else
		write_data(&found, &call->out);
	if (call->out.format == FORMAT_CSV && found.problem)
		warnings_add(
			&call->warnings,
			"%s: the database is damaged (%s); hsdb merge copies the sound runs to "
			"a new one",
			call->database, found.problem);
	if (!is_sound(&found))
		call->exit_status = EXIT_FOUND;
	return NULL;
}

const struct command verify_command = {
	.name = "verify",
	.operands = "",
	.summary = "check the whole database, and name the damaged runs",
	.description =
		"Checks every record of every run against its checksum, decodes it, and checks "
		"the structure of the file. It exits with 1 if it finds damage. A damaged run "
		"is recoverable if hsdb merge can still copy it to a new database, and lost "
		"if not. Nothing is written.",
	.example = "hsdb verify\nhsdb verify --format json",
	.flags = {format_flags},
	.run = run_verify,
};
