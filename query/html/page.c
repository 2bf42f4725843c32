/* Puts a page together from its data and the embedded files. */
#include "query/html/page.h"

#include <assert.h>
#include <string.h>

#include "query/html/page_data.h"

/* mk/html.mk makes these from page.html, page.css and the scripts. Each is terminated. */
extern const unsigned char html_page_markup[], html_page_style[], html_page_script[];

/* Copies the markup up to `marker`, and returns what follows that. */
static const char *copy_until(struct buffer *html, const char *markup, const char *marker)
{
	const char *found = strstr(markup, marker);
	assert(found);
	buffer_add(html, markup, (size_t)(found - markup));
	return found + strlen(marker);
}

static struct error *assemble(const struct page_content *content, struct buffer *html)
{
	html->size = 0;
	const char *markup = copy_until(html, (const char *)html_page_markup, "@STYLE@");
	buffer_add_text(html, (const char *)html_page_style);
	markup = copy_until(html, markup, "@DATA@");
	TRY(page_data_write(content, html));
	markup = copy_until(html, markup, "@SCRIPT@");
	buffer_add_text(html, (const char *)html_page_script);
	buffer_add_text(html, markup);
	return NULL;
}

struct error *page_create(struct run_set *runs, const struct page_options *options,
			  struct warnings *warnings, struct page *ret)
{
	CLEANUP(page_content_free) struct page_content content = {0};
	TRY(page_content_choose(runs, options, warnings, &content));
	TRY(assemble(&content, &ret->html));
	while (options->byte_limit && ret->html.size > options->byte_limit &&
	       content.ranking.count > 1) {
		/* Aim low, since part of the page does not shrink with the chains. */
		double fraction = 0.92 * (double)options->byte_limit / (double)ret->html.size;
		content.ranking.count = MAX((size_t)((double)content.ranking.count * fraction), 1);
		TRY(assemble(&content, &ret->html));
	}
	ret->chains = content.ranking.count;
	ret->all_chains = content.all_chains;
	return NULL;
}

void page_free(struct page *page)
{
	buffer_free(&page->html);
}
