/*
 * Prints the source map of two recordings.
 *
 * usage: printmap [--no-source] OLD.data NEW.data
 *
 *   change|move|rename FILE:FIRST+COUNT FILE:FIRST+COUNT
 *   function OLD NEW edited|unedited CODE-CHANGED       a name is "lacked" or "unknown" if not held
 *   line FILE:LINE FILE:LINE CODE-CHANGED               for each line that has code
 * What a side does not have is "-".
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "ingest/ingest.h"
#include "query/pair/source_map.h"

static const char *const answers[] = {"unknown", "no", "yes"};

static void check(struct error *error)
{
	if (error)
		errx(2, "%s", error->message);
}

static void print_edits(struct source_map *map)
{
	static const char *const kinds[] = {"change", "move", "rename"};
	size_t count;
	const struct source_edit *edits = source_map_edits(map, &count);
	for (size_t i = 0; i < count; i++) {
		fputs(kinds[edits[i].kind], stdout);
		for (enum side side = 0; side < SIDE_COUNT; side++) {
			const struct line_span *span = &edits[i].spans[side];
			if (span->source)
				printf(" %s:%u+%u", path_base_name(span->path), span->first,
				       span->count);
			else
				fputs(" -", stdout);
		}
		putchar('\n');
	}
}

static void print_function(struct source_map *map, uint32_t number)
{
	const struct mapped_function *function = source_map_function(map, number);
	fputs("function", stdout);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct function_version *version = &function->sides[side];
		if (version->presence == PRESENCE_HELD)
			printf(" %s", version->display ? version->display : version->module->name);
		else
			fputs(version->presence == PRESENCE_LACKED ? " lacked" : " unknown",
			      stdout);
	}
	printf(" %s %s\n", function->edited ? "edited" : "unedited",
	       answers[source_map_function_code_changed(map, number)]);
}

static void print_line(struct source_map *map, uint32_t line)
{
	fputs("line", stdout);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const char *path;
		uint32_t number;
		if (source_map_line_at(map, line, side, &path, &number))
			printf(" %s:%u", path_base_name(path), number);
		else
			fputs(" -", stdout);
	}
	printf(" %s\n", answers[source_map_line_code_changed(map, line)]);
}

/* Numbers are dense, so the highest ones tell them all. */
static void locate_all(struct source_map *map, enum side side, const struct module *module,
		       struct source_position *highest)
{
	source_map_locate(map, side, module, NULL, NULL);
	for (size_t i = 0; i < module->function_count; i++) {
		const struct function *function = &module->functions[i];
		for (size_t row = 0; row < MAX(function->row_count, 1); row++) {
			const struct frame *frame =
				function->row_count ? function->rows[row].site : NULL;
			do {
				struct source_position at =
					source_map_locate(map, side, module, function, frame);
				highest->function = MAX(highest->function, at.function);
				highest->line = MAX(highest->line, at.line);
			} while (frame && (frame = frame->caller));
		}
	}
}

int main(int argc, char **argv)
{
	const bool no_source = argc > 1 && strcmp(argv[1], "--no-source") == 0;
	if (argc != 3 + no_source)
		errx(2, "usage: printmap [--no-source] OLD.data NEW.data");
	CLEANUP(warnings_free) struct warnings warnings = {0};
	struct run *runs[SIDE_COUNT];
	struct view *views[SIDE_COUNT];
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		check(ingest_recording(
			argv[1 + no_source + side],
			&(struct ingest_options){.threads = 1, .sources.hashes_only = no_source},
			&warnings, &runs[side]));
		check(view_create(runs[side], NULL, &views[side]));
	}
	struct pairing *pairing;
	check(pairing_create(views[SIDE_OLD], views[SIDE_NEW], NULL, &warnings, &pairing));
	struct source_map *map = pairing_source_map(pairing);
	struct source_position highest = {0};
	for (enum side side = 0; side < SIDE_COUNT; side++)
		for (size_t i = 0; i < runs[side]->module_count; i++)
			locate_all(map, side, &runs[side]->modules[i], &highest);
	print_edits(map);
	for (uint32_t i = 0; i <= highest.function; i++)
		print_function(map, i);
	for (uint32_t i = 0; i <= highest.line; i++)
		print_line(map, i);
	pairing_destroy(pairing);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		view_destroy(views[side]);
		run_destroy(runs[side]);
	}
	return 0;
}
