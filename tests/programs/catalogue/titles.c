/* The catalogue's library. */
#include <string.h>

unsigned count_capitals(const char *title);

unsigned count_capitals(const char *title)
{
	unsigned capitals = 0;
	size_t length = strlen(title);
	for (size_t i = 0; i < length; i++)
		capitals = capitals * 3 + (title[i] < 'a');
	return capitals;
}
