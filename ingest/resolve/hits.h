/* Divides the samples among the chains and ranges that were running, as docs/concepts.md says. */
#pragma once

#include "ingest/resolve/event_tables.h"

/*
 * Sets the `events` of the chains and ranges, and what is `unchained` in the spots and the event.
 */
void hits_divide(struct event_tables *tables);
