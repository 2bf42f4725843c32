/* Chain ids. */
#include "ingest/chain_id.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/text.h"
#include "ingest/event_tables.h"

/* printf would take a tenth of a large ingest's time. */
static void add_decimal(struct buffer *text, char sign, uint64_t value)
{
	char digits[24];
	size_t at = sizeof digits;
	do
		digits[--at] = (char)('0' + value % 10);
	while (value /= 10);
	digits[--at] = sign;
	buffer_add(text, digits + at, sizeof digits - at);
}

static void add_frame(struct buffer *text, const struct frame *frame)
{
	buffer_add_text(text, frame->name);
	buffer_add_char(text, ' ');
	buffer_add_text(text, path_base_name(frame->file));
	if (!frame->first_line || !frame->line)
		add_decimal(text, ':', frame->line);
	else if (frame->line < frame->first_line)
		add_decimal(text, '-', frame->first_line - frame->line);
	else
		add_decimal(text, '+', frame->line - frame->first_line);
}

/* `offset` is the address's offset in the module's file. */
static void add_site(struct buffer *text, const struct module *module, uint64_t address,
		     uint64_t offset)
{
	const struct function *function = module_function_at(module, address);
	const struct frame *frame = function_site_at(function, address);
	if (function && function->is_plt) {
		buffer_add_text(text, function->symbol);
	} else if (frame) {
		for (; frame; frame = frame->caller) {
			add_frame(text, frame);
			buffer_add_text(text, frame->caller ? "\t" : "");
		}
	} else if (function && function->symbol) {
		buffer_add_text(text, function->symbol);
		add_decimal(text, '+', address - function->address);
	} else {
		buffer_printf(text, "%s+0x%" PRIx64, module->name, offset);
	}
	buffer_add_char(text, '\n');
}

static int compare_chains(const void *a, const void *b)
{
	const struct chain *left = a, *right = b;
	return left->id != right->id ? COMPARE(left->id, right->id)
				     : compare_chain_ranges(left, right);
}

void chain_ids_assign(const struct module *modules, const struct event_profile *event,
		      const uint64_t *offsets, struct chain *chains)
{
	CLEANUP(buffer_free) struct buffer sites = {0};
	AUTO_FREE size_t *starts = xcalloc(event->range_count + 1, sizeof *starts);
	for (size_t i = 0; i < event->range_count; i++) {
		const struct range *range = &event->ranges[i];
		const struct module *module = &modules[range->start.module];
		add_site(&sites, module, range->start.address, offsets[i]);
		add_site(&sites, module, range->end,
			 offsets[i] + (range->end - range->start.address));
		starts[i + 1] = sites.size;
	}

	CLEANUP(buffer_free) struct buffer text = {0};
	for (struct chain *chain = chains; chain < chains + event->chain_count; chain++) {
		text.size = 0;
		for (const uint32_t *range = chain->ranges;
		     range < chain->ranges + chain->range_count; range++)
			buffer_add(&text, sites.data + starts[*range],
				   starts[*range + 1] - starts[*range]);
		chain->id = hash_bytes(text.data, text.size);
	}
	sort_array(chains, event->chain_count, sizeof *chains, compare_chains);
}
