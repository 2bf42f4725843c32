/* Findings as SARIF 2.1.0, which code hosts show as annotations on a pull request. */
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "model/symbol.h"
#include "query/print/findings.h"

struct sarif {
	struct document *doc;
	const char *root;
	struct arena arena;
};

static void field_text(struct document *doc, const char *key, const char *text)
{
	field_object(doc, key);
	field_name(doc, "text", text);
	field_end(doc);
}

static const char *uri_of(struct sarif *sarif, const char *path)
{
	CLEANUP(buffer_free) struct buffer uri = {0};
	if (sarif->root && text_starts_with(path, sarif->root) && path[strlen(sarif->root)] == '/')
		path += strlen(sarif->root) + 1;
	buffer_add_text(&uri, *path == '/' ? "file://" : "");
	for (; *path; path++) {
		if (*path > 0 && (is_identifier_byte(*path) || strchr("/.-~", *path)))
			buffer_add_char(&uri, *path);
		else
			buffer_printf(&uri, "%%%02X", (unsigned char)*path);
	}
	return arena_strdup(&sarif->arena, buffer_text(&uri));
}

/* `message` may be NULL. A line of the old source has no place in the tree that is annotated. */
static void field_location(struct sarif *sarif, const struct finding_line *line,
			   const char *message)
{
	struct document *doc = sarif->doc;
	field_object(doc, NULL);
	if (line->path) {
		field_object(doc, "physicalLocation");
		field_object(doc, "artifactLocation");
		field_name(doc, "uri", uri_of(sarif, line->path));
		field_end(doc);
		if (line->line && line->side == SIDE_NEW) {
			field_object(doc, "region");
			field_count(doc, "startLine", line->line);
			field_end(doc);
		}
		field_end(doc);
	}
	if (line->function) {
		field_list(doc, "logicalLocations");
		field_object(doc, NULL);
		field_name(doc, "name", line->function);
		field_end(doc);
		field_end(doc);
	}
	if (message)
		field_text(doc, "message", message);
	field_end(doc);
}

/* In a message, brackets make links and braces stand for arguments. */
static const char *escape_message(const char *text, struct arena *arena)
{
	CLEANUP(buffer_free) struct buffer escaped = {0};
	for (; *text; text++) {
		if (strchr("[]\\", *text))
			buffer_add_char(&escaped, '\\');
		else if (strchr("{}", *text))
			buffer_add_char(&escaped, *text);
		buffer_add_char(&escaped, *text);
	}
	return arena_strdup(arena, buffer_text(&escaped));
}

static const char *describe(const struct finding_list *list, const struct finding *finding,
			    struct arena *arena)
{
	const struct explanation *explanation = list->explanation;
	const char *position = finding_line_position(&finding->at, arena);
	const char *manner = finding_manner(&(struct output){0}, finding, arena);
	return escape_message(
		arena_printf(
			arena,
			"%+.1f%% (%+.1f to %+.1f) of the total from %s to %s, in %s at %s%s%s.",
			finding->growth.value, finding->growth.low, finding->growth.high,
			explanation->tags[SIDE_OLD], explanation->tags[SIDE_NEW], finding->function,
			position ? position : finding->dso, *manner ? ", " : "", manner),
		arena);
}

static void field_result(struct sarif *sarif, const struct finding_list *list,
			 const struct finding *finding, const char *level)
{
	struct document *doc = sarif->doc;
	bool grew = finding->growth.value > 0;
	field_object(doc, NULL);
	field_name(doc, "ruleId", grew ? "slower" : "faster");
	field_name(doc, "level", grew ? level : "note");
	field_text(doc, "message", describe(list, finding, &sarif->arena));
	field_list(doc, "locations");
	field_location(sarif, finding->edit_count ? &finding->edits->at : &finding->at, NULL);
	field_end(doc);
	field_list(doc, "relatedLocations");
	if (finding->edit_count)
		field_location(sarif, &finding->at, "Most of the change lands here.");
	for (size_t i = 1; i < finding->edit_count; i++)
		field_location(sarif, &finding->edits[i].at, "This edit may be the cause too.");
	field_end(doc);
	field_object(doc, "partialFingerprints");
	field_id(doc, "function/v1", hash_text(finding->function));
	field_end(doc);
	field_object(doc, "properties");
	finding_fields(doc, list, finding);
	field_end(doc);
	field_end(doc);
}

static void field_tool(struct document *doc)
{
	static const char *const rules[][2] = {
		{"slower", "Code costs more time than it did."},
		{"faster", "Code costs less time than it did."},
	};
	field_object(doc, "tool");
	field_object(doc, "driver");
	field_name(doc, "name", "hsdb");
	field_name(doc, "version", HSDB_VERSION);
	field_list(doc, "rules");
	for (size_t i = 0; i < ARRAY_COUNT(rules); i++) {
		field_object(doc, NULL);
		field_name(doc, "id", rules[i][0]);
		field_text(doc, "shortDescription", rules[i][1]);
		field_end(doc);
	}
	field_end(doc);
	field_end(doc);
	field_end(doc);
}

void findings_sarif(struct output *out, const struct finding_list *lists, size_t count,
		    const char *level, const char *root)
{
	out->format = FORMAT_JSON;
	struct sarif sarif = {.doc = document_open(out), .root = root};
	field_name(sarif.doc, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
	field_name(sarif.doc, "version", "2.1.0");
	field_list(sarif.doc, "runs");
	field_object(sarif.doc, NULL);
	field_tool(sarif.doc);
	field_list(sarif.doc, "results");
	for (const struct finding_list *list = lists; list < lists + count; list++)
		for (size_t i = 0; i < finding_list_shown(list); i++)
			field_result(&sarif, list, list->items[i], level);
	document_close(sarif.doc);
	arena_free(&sarif.arena);
}
