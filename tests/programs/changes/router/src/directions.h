/* A route in words. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct page {
	char text[4096];
	size_t length;
};

/* `headings` has the last step first. */
void write_directions(struct page *page, const char *from, const char *to, const uint8_t *headings,
		      int count);
uint32_t page_checksum(const struct page *page);
