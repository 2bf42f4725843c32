/* The phrases that every query words alike. */
#include "query/print/wording.h"

#include <inttypes.h>
#include <math.h>

const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

const char *short_count(struct arena *arena, double count)
{
	static const char units[] = "KMGTPE";
	if (isnan(count) || count < 999.5)
		return decimal_text(arena, count, 0);
	size_t unit = 0;
	for (count /= 1000; count >= 999.95 && units[unit + 1]; unit++)
		count /= 1000;
	return arena_printf(arena, "%.1f%c", count, units[unit]);
}

const char *decimal_text(struct arena *arena, double value, int decimals)
{
	if (isnan(value))
		return "-";
	return arena_printf(arena, "%.*f", decimals, value);
}

const char *amount_text(struct arena *arena, const struct amount *amount)
{
	return arena_printf(arena, "cycles: %s%s, hits: %.2f%%",
			    timing_is_lower_bound(&amount->cycles) ? "at least " : "",
			    decimal_text(arena, timing_mean(&amount->cycles), 0), amount->hits);
}

const char *samples_text(struct arena *arena, const struct view *view, bool with_event)
{
	const char *text =
		arena_printf(arena, "%" PRIu64 " sample%s", view->samples, plural(view->samples));
	if (with_event)
		text = arena_printf(arena, "%s of %s", text, view->event);
	if (view->recording_count > 1)
		text = arena_printf(arena, "%s in %zu recordings", text, view->recording_count);
	return text;
}

const char *untimed_reason(bool software)
{
	return software ? "the software recorder cannot time branches"
			: "the branches were not timed, as on AMD and on Intel before Skylake";
}

void print_left_out(size_t count, const char *noun, struct output *out)
{
	if (count)
		output_styled(out, STYLE_DIM, "# %zu more %s%s; --top 0 shows all\n", count, noun,
			      plural(count));
}
