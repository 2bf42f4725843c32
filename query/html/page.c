/* Puts a page together from its data and the embedded files. */
#include "query/html/page.h"

#include <assert.h>
#include <string.h>

#include "query/html/page_data.h"
#include "query/html/unknown_names.h"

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

struct error *page_create(const struct run_source *source, const struct page_options *options,
			  struct warnings *warnings, struct page *ret)
{
	TRY(series_warn_of_unknown(source, &options->selection, warnings));
	CLEANUP(series_destroyp) struct series *series = NULL;
	TRY(series_create(source, &options->selection, options->scale, warnings, &series));
	struct page_content content = {
		source, options, series,
		.judgement = judgement_of(series, options->scale, &series->arena)};
	content.shown = selection_cut(&options->selection, content.judgement.ranked);
	TRY(assemble(&content, &ret->html));
	while (options->byte_limit && ret->html.size > options->byte_limit && content.shown > 1) {
		/* Aim low, since part of the page does not shrink with the chains. */
		double fraction = 0.92 * (double)options->byte_limit / (double)ret->html.size;
		content.shown = MAX((size_t)((double)content.shown * fraction), 1);
		TRY(assemble(&content, &ret->html));
	}
	ret->chains = content.shown;
	ret->all_chains = series->all_tracks;
	return NULL;
}

void page_free(struct page *page)
{
	buffer_free(&page->html);
}
