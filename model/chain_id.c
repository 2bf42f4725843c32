/* Chain ids. */
#include "model/chain_id.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/text.h"

/* Threads take ranges, and then chains, in parts of this many. */
enum { PART_SIZE = 4096, PREFETCH_AHEAD = 4 };
/* Past this much text in a part, as deep stacks of long names give, a range is written each time.
 */
enum { PART_TEXT_LIMIT = 4 << 20 };

/* printf would take a tenth of a large ingest's time. */
static inline void add_number(struct buffer *text, char lead, uint64_t value, unsigned base)
{
	char digits[24];
	size_t at = sizeof digits;
	do
		digits[--at] = "0123456789abcdef"[value % base];
	while (value /= base);
	digits[--at] = lead;
	buffer_add(text, digits + at, sizeof digits - at);
}

static void add_decimal(struct buffer *text, char sign, uint64_t value)
{
	add_number(text, sign, value, 10);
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

/* `offset` is the address's offset in the module's file. `*last` is the function found last. */
static void add_site(struct buffer *text, const struct module *module, uint64_t address,
		     uint64_t offset, const struct function **last)
{
	const struct function *function = *last = module_function_near(module, *last, address);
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
		buffer_add_text(text, module->name);
		buffer_add_text(text, "+0");
		add_number(text, 'x', offset, 16);
	}
	buffer_add_char(text, '\n');
}

struct naming {
	const struct module *modules;
	const struct event_profile *event;
	const uint64_t *offsets;
	struct buffer *parts; /* the text of each part's ranges */
	size_t *ends;	      /* of each range's text in that */
	uint64_t *ids;	      /* by chain */
};

static void add_range(struct buffer *text, const struct naming *naming, size_t index,
		      const struct function **last)
{
	const struct range *range = &naming->event->ranges[index];
	const struct module *module = &naming->modules[range->start.module];
	uint64_t offset = naming->offsets[index];
	add_site(text, module, range->start.address, offset, last);
	add_site(text, module, range->end, offset + (range->end - range->start.address), last);
}

static void write_ranges(void *context, size_t part, unsigned worker)
{
	(void)worker;
	const struct naming *naming = context;
	struct buffer text = {0};
	const struct function *last = NULL;
	size_t first = part * PART_SIZE, end = MIN(first + PART_SIZE, naming->event->range_count);
	for (size_t i = first; i < end; i++) {
		const struct range *range = &naming->event->ranges[i];
		if (i && range[-1].start.module != range->start.module)
			last = NULL;
		if (text.size < PART_TEXT_LIMIT)
			add_range(&text, naming, i, &last);
		naming->ends[i] = text.size;
	}
	naming->parts[part] = text;
}

static void hash_chains(void *context, size_t part, unsigned worker)
{
	(void)worker;
	const struct naming *naming = context;
	CLEANUP(buffer_free) struct buffer text = {0};
	size_t first = part * PART_SIZE, end = MIN(first + PART_SIZE, naming->event->chain_count);
	for (size_t i = first; i < end; i++) {
		const struct chain *chain = &naming->event->chains[i];
		__builtin_prefetch(naming->event->chains[MIN(i + PREFETCH_AHEAD, end - 1)].ranges);
		text.size = 0;
		for (size_t step = 0; step < chain->range_count; step++) {
			uint32_t range = chain->ranges[step];
			size_t start = range % PART_SIZE ? naming->ends[range - 1] : 0;
			if (start == naming->ends[range])
				add_range(&text, naming, range, &(const struct function *){NULL});
			else
				buffer_add(&text, naming->parts[range / PART_SIZE].data + start,
					   naming->ends[range] - start);
		}
		naming->ids[i] = hash_bytes(text.data, text.size);
	}
}

static size_t parts_of(size_t count)
{
	return (count + PART_SIZE - 1) / PART_SIZE;
}

void chain_ids_assign(const struct module *modules, const struct event_profile *event,
		      const uint64_t *offsets, unsigned threads, struct chain *chains)
{
	AUTO_FREE struct buffer *parts = xcalloc(parts_of(event->range_count), sizeof *parts);
	AUTO_FREE size_t *ends = xreallocarray(NULL, event->range_count, sizeof *ends);
	AUTO_FREE uint64_t *ids = xreallocarray(NULL, event->chain_count, sizeof *ids);
	struct naming naming = {modules, event, offsets, parts, ends, ids};
	parallel_for(threads, parts_of(event->range_count), write_ranges, &naming);
	parallel_for(threads, parts_of(event->chain_count), hash_chains, &naming);
	for (size_t i = 0; i < parts_of(event->range_count); i++)
		buffer_free(&parts[i]);

	for (size_t i = 0; i < event->chain_count; i++)
		chains[i].id = ids[i];
	AUTO_FREE uint32_t *order = order_by_keys(ids, event->chain_count, NULL, NULL);
	permute(chains, event->chain_count, sizeof *chains, order);
}
