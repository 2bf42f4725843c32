/* The orders in which runs can be listed. */
#pragma once

#include "store/store.h"

/* In the order of the words of --order: ingest|version|date. */
enum run_order { ORDER_INGEST, ORDER_VERSION, ORDER_DATE };

/* A run's date: its `date` meta value if that is an ISO 8601 date, else its first recording's. */
int64_t run_date(const struct run *run);

/* ORDER_VERSION puts v1.9 before v1.10-rc1 before v1.10. Ties keep the order ingested. */
void runs_sort(struct run_headers *headers, enum run_order order);
