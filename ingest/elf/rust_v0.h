/* Rewrites Rust's v0 symbols without what changes from build to build. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/*
 * Appends the symbol without crate disambiguators and the instantiating crate, and with its back
 * references written out, as those count the bytes of disambiguators. The result is a valid v0
 * symbol. Returns false, and appends nothing, if `symbol` is not one or would pass `limit` bytes.
 */
bool rust_v0_add_stable(struct buffer *buffer, const char *symbol, size_t limit);
