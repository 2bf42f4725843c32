/* Where two runs spend their time: a flame graph of bounded size, and the hottest functions. */
#pragma once

#include "query/compare/run_pair.h"
#include "query/print/json.h"
#include "query/view/selection.h"

/* Writes the member "costs", whose form model.js describes. */
void costs_json(struct json *json, const struct run_pair *pair, const struct selection *selection);
