/* The formats of `hsdb export`. Each exporter is one file, and a row in tools/cmd/export.c. */
#pragma once

#include "query/compare/run_pair.h"
#include "query/print/output.h"
#include "query/view/run_set.h"
#include "query/view/selection.h"

struct export_request {
	const struct view *view;     /* the run, or the later of two */
	const struct run_pair *pair; /* to export a difference; else NULL */
	struct selection selection;  /* only `dsos` is set */
	struct warnings *warnings;
};

typedef struct error *exporter(const struct export_request *request, struct output *out);

exporter export_pprof, export_folded, export_llvm, export_bolt;

/* All of the set's runs that have the event, which is each one's busiest if it is NULL. */
[[nodiscard]] struct error *export_clickhouse(struct run_set *set, const char *event,
					      struct output *out);
