/* Puts a page together from its data and the embedded files. */
#include "query/html/page.h"

#include <assert.h>
#include <string.h>

#include "query/html/chain_data.h"
#include "query/html/overview_data.h"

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

static void assemble(const struct buffer *members, struct buffer *html)
{
	html->size = 0;
	const char *markup = copy_until(html, (const char *)html_page_markup, "@STYLE@");
	buffer_add_text(html, (const char *)html_page_style);
	markup = copy_until(html, markup, "@MEMBERS@");
	buffer_add(html, members->data, members->size);
	markup = copy_until(html, markup, "@SCRIPT@");
	buffer_add_text(html, (const char *)html_page_script);
	buffer_add_text(html, markup);
}

/* Adds to `members` as many chains as fit. */
static struct error *assemble_with_chains(struct page_content *content, struct buffer *members,
					  struct page *page)
{
	size_t limit = content->options->byte_limit, without = members->size;
	for (;;) {
		members->size = without;
		TRY(chain_data_write(content, members));
		assemble(members, &page->html);
		if (!limit || page->html.size <= limit || content->ranking.count <= 1)
			break;
		/* Aim low, since part of the page does not shrink with the chains. */
		double fraction = 0.92 * (double)limit / (double)page->html.size;
		content->ranking.count =
			MAX((size_t)((double)content->ranking.count * fraction), 1);
	}
	page->chains = content->ranking.count;
	page->all_chains = content->all_chains;
	return NULL;
}

static bool has_views(const struct run_set *runs)
{
	for (size_t run = 0; run < run_set_count(runs); run++)
		if (runs->bare[run])
			return true;
	return false;
}

struct error *page_create(struct run_set *runs, const char *event,
			  const struct page_options *options, struct warnings *warnings,
			  struct page *ret)
{
	run_set_choose_event(runs, (struct event_choice){.name = event});
	TRY(run_set_warn_of_unknown_names(runs, &options->selection, warnings));
	CLEANUP(overview_destroyp) struct overview *overview = NULL;
	TRY(overview_create(runs, &(struct overview_options){options->scale, options->explaining},
			    warnings, &overview));
	ret->changes = overview->changes.count;
	CLEANUP(buffer_free) struct buffer members = {0};
	TRY(overview_data_write(runs, overview, options, warnings, &members));

	run_set_choose_event(runs, (struct event_choice){.name = event, .needs_chains = true});
	if (!has_views(runs)) {
		assemble(&members, &ret->html);
		return NULL;
	}
	CLEANUP(page_content_free) struct page_content content = {0};
	TRY(page_content_choose(runs, overview, options, &content));
	return assemble_with_chains(&content, &members, ret);
}

void page_free(struct page *page)
{
	buffer_free(&page->html);
}
