/* A finding in a page's data, with the source around its line and its edits. */
#pragma once

#include "query/print/findings.h"
#include "query/print/json.h"

/* Writes an object, whose form model.js describes. The pair is of the list's two runs. */
void finding_json(struct json *json, const struct run_pair *pair, const struct finding_list *list,
		  const struct finding *finding);

/* Writes [value, low, high], as text has them. */
void interval_json(struct json *json, const char *key, struct interval interval);
