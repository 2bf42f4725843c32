/* Values in ClickHouse's SQL. */
#pragma once

#include "base/buffer.h"

/* Appends a string literal. It is ASCII on one line, whatever the text holds. NULL is ''. */
void sql_add_text(struct buffer *sql, const char *text);
