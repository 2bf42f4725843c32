#include "directions.h"

#include <stdio.h>
#include <string.h>

static void add_text(struct page *page, const char *text)
{
	size_t length = strlen(text);
	if (page->length + length >= sizeof page->text)
		return;
	memcpy(page->text + page->length, text, length + 1);
	page->length += length;
}

static void add_number(struct page *page, int number)
{
	char digits[12], *at = digits + sizeof digits;
	*--at = '\0';
	do
		*--at = (char)('0' + number % 10);
	while (number /= 10);
	add_text(page, at);
}

void write_directions(struct page *page, const char *from, const char *to, const uint8_t *headings,
		      int count)
{
	static const char *const names[] = {"north", "east", "south", "west"};
	page->length = 0;
	add_text(page, "Leave ");
	add_text(page, from);
	while (count > 0) {
		int heading = headings[count - 1], steps = 0;
		for (; count > 0 && headings[count - 1] == heading; count--)
			steps++;
		add_text(page, ", go ");
		add_number(page, 100 * steps);
		add_text(page, " metres to the ");
		add_text(page, names[heading]);
	}
	add_text(page, ", and arrive at ");
	add_text(page, to);
}

uint32_t page_checksum(const struct page *page)
{
	uint32_t low = 1, high = 0;
	for (size_t i = 0; i < page->length; i++) {
		low += (uint8_t)page->text[i];
		high += low;
	}
	return high % 65521 << 16 | low % 65521;
}
