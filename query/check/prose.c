/* The gate's result as text, and as Markdown for a comment on a pull request. */
#include "query/check/check.h"
#include "query/print/wording.h"

/* "FAIL: " and the rest of the line; in Markdown, a heading of that level. */
static void print_result(struct output *out, const char *level, bool passed, const char *text)
{
	if (out->format == FORMAT_MARKDOWN) {
		output_printf(out, "%s hsdb check %s: %s\n\n", level, passed ? "passed" : "failed",
			      text);
		return;
	}
	output_styled(out, passed ? STYLE_BETTER : STYLE_WORSE, "%s: ", passed ? "PASS" : "FAIL");
	output_printf(out, "%s\n", text);
}

static const char *describe_result(const struct check *check, const struct gate *gate,
				   const struct output *out, struct arena *arena)
{
	const char *const *tags = check->failing.explanation->tags;
	size_t count = check->failing.count;
	const char *what = arena_printf(arena, "no regression of %g%% or more", gate->threshold);
	if (count)
		what = arena_printf(arena, "%zu regression%s of %g%% or more", count, plural(count),
				    gate->threshold);
	if (check->total_fails)
		what = arena_printf(arena, "%s%sthe total grew by %g%% or more", count ? what : "",
				    count ? ", and " : "", gate->total_limit);
	return arena_printf(arena, "%s from %s to %s", what, prose_name(out, tags[SIDE_OLD], arena),
			    prose_name(out, tags[SIDE_NEW], arena));
}

static void print_check(const struct check *check, const struct check_report *report,
			struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct explanation *explanation = check->failing.explanation;
	print_result(out, report->suite ? "####" : "###", check_passes(check),
		     describe_result(check, report->gate, out, &arena));
	output_paragraph(out, "", "%s", total_sentence(explanation, &arena));
	if (check->outside_growth > 0)
		output_paragraph(out, "",
				 "%+.1f%% grew outside the chosen code, and is not counted.",
				 check->outside_growth);
	print_findings(out, &check->failing);
	if (check->accepted.count)
		output_printf(out, "\nAccepted, and not counted:\n");
	print_findings(out, &check->accepted);
	print_even_change(out, explanation);
	if (report->suite && check_passes(check))
		return;
	size_t count;
	const char *const *notes = check_notes(check, report->gate, &arena, &count);
	print_notes(out, notes, count);
}

void check_write_prose(const struct check_report *report, struct output *out)
{
	if (!report->suite) {
		print_check(report->checks, report, out);
		return;
	}
	size_t failures = check_report_failures(report);
	AUTO_FREE char *summary = xasprintf("%zu of %zu benchmark%s regressed", failures,
					    report->count, plural(report->count));
	print_result(out, "###", !failures, summary);
	for (int passed = 0; passed <= 1; passed++) {
		for (size_t i = 0; i < report->count; i++) {
			if (check_passes(&report->checks[i]) != passed)
				continue;
			output_printf(out, "\n");
			print_check(&report->checks[i], report, out);
		}
	}
}
