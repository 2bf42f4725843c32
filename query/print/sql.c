/* Values in ClickHouse's SQL. */
#include "query/print/sql.h"

void sql_add_text(struct buffer *sql, const char *text)
{
	buffer_add_char(sql, '\'');
	for (; text && *text; text++) {
		unsigned char byte = (unsigned char)*text;
		if (byte < ' ' || byte > '~' || byte == '\'' || byte == '\\')
			buffer_printf(sql, "\\x%02x", byte);
		else
			buffer_add_char(sql, *text);
	}
	buffer_add_char(sql, '\'');
}
