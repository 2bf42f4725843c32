/* The EDIT objects of a diff and of a history. */
#pragma once

#include "query/pair/pairing.h"

/* Writes the array "edits". */
void edits_json(struct json *json, const struct edited_line *edits, size_t count);
