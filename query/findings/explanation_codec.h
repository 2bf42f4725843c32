/* An explanation as bytes, for the cache. Only the same source reads them back. */
#pragma once

#include "base/buffer.h"
#include "query/findings/explanation.h"

/* Appends all but the list of functions. */
void explanation_encode(const struct explanation *explanation, struct buffer *out);

/* NULL if the bytes are malformed. The caller owns the result. */
struct explanation *explanation_decode(const struct buffer *bytes);
