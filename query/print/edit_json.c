/* The EDIT objects of a diff and of a history. */
#include "query/print/edit_json.h"

void edits_json(struct json *json, const struct edited_line *edits, size_t count)
{
	json_open_array(json, "edits");
	for (size_t i = 0; i < count; i++) {
		json_open_object(json, NULL);
		json_string(json, "side", edits[i].side == SIDE_OLD ? "old" : "new");
		json_string(json, "function", edits[i].function);
		source_file_json(json, edits[i].file);
		json_count(json, "line", edits[i].line);
		json_string(json, "text", edits[i].text);
		json_close_object(json);
	}
	json_close_array(json);
}
