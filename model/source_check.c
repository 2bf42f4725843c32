/*
 * No parser and no table of languages: only identifiers and blank lines are looked at, whatever
 * their letter case and the underscores around them.
 */
#include "model/source_check.h"

#include <string.h>
#include <strings.h>

#include "base/intern.h"
#include "base/text.h"
#include "model/symbol.h"

enum {
	/* A name that is nowhere, as when a macro pastes it together, needs this many in place. */
	CONFIRMATIONS_PER_DOUBT = 4,
	/* #line directives are often a little off, so one line of code in this many may be blank.
	 */
	LINES_PER_BLANK = 50,
	QUALIFIER_LINES = 6,
	NEAR_LINES = 3,
	LINE_LIMIT = 1 << 20,
};

void source_evidence_add_line(struct source_evidence *evidence, uint32_t line)
{
	evidence->highest_line = MAX(evidence->highest_line, line);
	if (line > LINE_LIMIT)
		return;
	vec_extend_to(&evidence->has_code, (size_t)line + 1);
	evidence->has_code.items[line] = true;
}

void source_evidence_free(struct source_evidence *evidence)
{
	vec_free(&evidence->landmarks);
	vec_free(&evidence->has_code);
}

void source_evidence_vec_free(source_evidence_vec *all)
{
	vec_for_each(evidence, all)
		source_evidence_free(evidence);
	vec_free(all);
}

struct evidence_index {
	source_evidence_vec all;
	struct intern paths;   /* its indices are those of `all` */
	struct map by_pointer; /* the same, without hashing the text again */
};

static void add_frame(struct evidence_index *index, const struct frame *frame, bool is_entry)
{
	uint32_t file = map_get(&index->by_pointer, (uintptr_t)frame->file);
	if (file == NO_INDEX) {
		file = intern_add(&index->paths, frame->file, strlen(frame->file));
		map_put(&index->by_pointer, (uintptr_t)frame->file, file);
	}
	if (file == index->all.count)
		vec_push(&index->all, (struct source_evidence){.path = frame->file});
	struct source_evidence *evidence = &index->all.items[file];
	source_evidence_add_line(evidence, frame->line);
	size_t count = evidence->landmarks.count;
	const struct landmark *last = count ? &evidence->landmarks.items[count - 1] : NULL;
	if (!frame->first_line && frame->line && is_entry)
		vec_push(&evidence->landmarks,
			 (struct landmark){frame->line, true, frame->display});
	else if (frame->first_line &&
		 !(last && last->line == frame->first_line && last->display == frame->display))
		vec_push(&evidence->landmarks,
			 (struct landmark){frame->first_line, false, frame->display});
}

static void add_frames(struct evidence_index *index, const struct function *function)
{
	CLEANUP(map_free) struct map callers = {0};
	for (size_t i = 0; i < function->row_count; i++) {
		for (const struct frame *frame = function->rows[i].site;
		     frame && map_get(&callers, (uintptr_t)frame) == NO_INDEX;
		     frame = frame->caller) {
			if (frame != function->rows[i].site)
				map_put(&callers, (uintptr_t)frame, 0);
			add_frame(index, frame, i == 0);
		}
	}
}

source_evidence_vec module_source_evidence(const struct module *module)
{
	struct evidence_index index = {0};
	for (size_t i = 0; i < module->function_count; i++)
		add_frames(&index, &module->functions[i]);
	intern_free(&index.paths);
	map_free(&index.by_pointer);
	return index.all;
}

/* A text, and where each of its lines starts. The last start is its end. */
typedef VEC(const char *) line_starts;

static size_t line_count(const line_starts *lines)
{
	return lines->count - 1;
}

/* The lines from `first` to `last`, as far as there are any. */
static struct substring lines_between(const line_starts *lines, size_t first, size_t last)
{
	const char *start = lines->items[MIN(MAX(first, 1) - 1, line_count(lines))];
	return (struct substring){start,
				  (size_t)(lines->items[MIN(last, line_count(lines))] - start)};
}

static struct substring line_at(const line_starts *lines, size_t number)
{
	return lines_between(lines, number, number);
}

/* Takes the next identifier off `rest`. It is empty at the end. */
static struct substring take_word(struct substring *rest)
{
	const char *at = rest->text, *end = at + rest->size;
	while (at < end && !is_identifier_byte(*at))
		at++;
	struct substring word = {at, at < end ? identifier_length(at) : 0};
	*rest = (struct substring){at + word.size, (size_t)(end - at) - word.size};
	return word;
}

static char byte_after(struct substring word)
{
	return word.text[word.size + strspn(word.text + word.size, " \t")];
}

static struct substring without_underscores(struct substring word)
{
	while (word.size > 1 && word.text[0] == '_')
		word = (struct substring){word.text + 1, word.size - 1};
	while (word.size > 1 && word.text[word.size - 1] == '_')
		word.size--;
	return word;
}

static bool is_name(struct substring word, struct substring name)
{
	word = without_underscores(word);
	return word.size == name.size && strncasecmp(word.text, name.text, name.size) == 0;
}

/* Whether `name` is the word with a prefix or a suffix: "GI___open64" or "m_MOD_open" for "open".
 */
static bool is_decorated(struct substring word, struct substring name)
{
	word = without_underscores(word);
	for (size_t at = 0; at + word.size <= name.size; at++) {
		const char *end = name.text + at + word.size;
		if ((!at || name.text[at - 1] == '_') &&
		    (at + word.size == name.size || strchr("_0123456789", *end)) &&
		    strncasecmp(name.text + at, word.text, word.size) == 0)
			return true;
	}
	return false;
}

/* How a text has a name. The last that applies counts. */
enum name_mention { MENTION_NONE, MENTION_PLAIN, MENTION_QUOTED, MENTION_WITH_PARAMETERS };

static enum name_mention mention_in(struct substring text, struct substring name)
{
	enum name_mention best = MENTION_NONE;
	const char *start = text.text;
	for (struct substring word; (word = take_word(&text)).size;) {
		if (!is_name(word, name))
			continue;
		char next = byte_after(word);
		if (next && strchr("(<[", next))
			return MENTION_WITH_PARAMETERS;
		bool is_quoted =
			word.text > start && strchr("\"'", word.text[-1]) && next == word.text[-1];
		best = MAX(best, is_quoted ? MENTION_QUOTED : MENTION_PLAIN);
	}
	return best;
}

/* With `only_callable`, the word must be the last of its line or have parameters. */
static bool has_decorated(struct substring text, struct substring name, bool only_callable)
{
	for (struct substring word; (word = take_word(&text)).size;) {
		char next = byte_after(word);
		if ((strchr("(\r\n", next) || (!only_callable && is_identifier_byte(next))) &&
		    is_decorated(word, name))
			return true;
	}
	return false;
}

static bool is_macro(struct substring word, const char *text)
{
	bool has_lower = false;
	for (size_t i = 0; i < word.size; i++)
		has_lower |= word.text[i] >= 'a' && word.text[i] <= 'z';
	if (!has_lower)
		return true;
	for (const char *at = text; (at = strstr(at, "define"));) {
		at += strlen("define");
		at += strspn(at, " \t");
		if (identifier_length(at) == word.size && memcmp(at, word.text, word.size) == 0)
			return true;
	}
	return false;
}

/* Whether the line may define functions that it does not name: by a macro, or a `using`. */
static bool may_define_any(struct substring line, const char *text)
{
	if (memchr(line.text, '$', line.size) || memmem(line.text, line.size, "#[", 2))
		return true;
	for (struct substring word; (word = take_word(&line)).size;)
		if (text_starts_with(word.text, "using ") || word.text[word.size] == '!' ||
		    (byte_after(word) == '(' && is_macro(word, text)))
			return true;
	return false;
}

/* A return type or an attribute, on a line of its own. */
static bool only_leads_in(struct substring line)
{
	size_t indent = strspn(line.text, " \t");
	return indent < line.size && is_identifier_byte(line.text[indent]) &&
	       !strchr(";{}=", line.text[strcspn(line.text, ";{}=\n")]);
}

static bool line_ends_with(struct substring line, const char *suffix)
{
	size_t size = strlen(suffix);
	while (line.size && strchr(" \t\r\n", line.text[line.size - 1]))
		line.size--;
	return line.size >= size && memcmp(line.text + line.size - size, suffix, size) == 0;
}

/* gcc gives the line on which a qualified name starts. This adds the lines that it runs on to. */
static struct substring with_continuation(const line_starts *lines, size_t first)
{
	size_t last = first;
	for (ptrdiff_t open_brackets = 0; last - first < QUALIFIER_LINES; last++) {
		struct substring line = line_at(lines, last);
		for (size_t at = 0; at < line.size; at++)
			open_brackets += (line.text[at] == '<') - (line.text[at] == '>');
		if (!line_ends_with(line, "::") &&
		    !(open_brackets > 0 && line_ends_with(line, ",")))
			break;
	}
	return lines_between(lines, first, last);
}

enum name_place {
	NAME_UNTESTED,
	NAME_IN_PLACE,
	NAME_ON_NEXT_LINE,
	NAME_NEARBY,
	NAME_FAR_OFF,
	NAME_ABSENT,
	NAME_PLACES
};

static enum name_place find_name(const line_starts *lines, const struct landmark *landmark)
{
	struct substring name = without_underscores(symbol_written_name(landmark->display));
	if (!name.size)
		return NAME_UNTESTED;
	size_t number = landmark->line;
	struct substring line = line_at(lines, number);
	if (mention_in(with_continuation(lines, number), name))
		return NAME_IN_PLACE;
	/* Go has a whole symbol in its source only to give it to a function of another name. */
	bool is_dotted = strchr(landmark->display, '.');
	if (landmark->is_guess || may_define_any(line, lines->items[0]) ||
	    (is_dotted && strstr(lines->items[0], landmark->display)))
		return NAME_UNTESTED;
	struct substring around =
		lines_between(lines, number - MIN(number, NEAR_LINES), number + NEAR_LINES);
	bool is_nearby = mention_in(around, name) == MENTION_WITH_PARAMETERS;
	if (!is_nearby && has_decorated(line, name, false))
		return NAME_IN_PLACE;
	if (only_leads_in(line) && mention_in(line_at(lines, number + 1), name))
		return NAME_ON_NEXT_LINE;
	if (is_nearby)
		return NAME_NEARBY;
	enum name_mention mention = mention_in(lines_between(lines, 1, SIZE_MAX), name);
	/* A name in quotes is the linker's, as in __asm__("name"). */
	if (mention == MENTION_QUOTED)
		return NAME_UNTESTED;
	if (has_decorated(around, name, true))
		return NAME_NEARBY;
	if (mention == MENTION_WITH_PARAMETERS)
		return NAME_FAR_OFF;
	/* Many compilers write `main` themselves, and add parts to names after a dot. */
	return is_dotted || strcmp(landmark->display, "main") == 0 ? NAME_UNTESTED : NAME_ABSENT;
}

static bool has_code_on_blank_lines(const struct source_evidence *evidence,
				    const line_starts *lines)
{
	size_t count = 0, blank = 0;
	for (size_t number = 1; number < evidence->has_code.count; number++) {
		if (!evidence->has_code.items[number])
			continue;
		const char *text = line_at(lines, number).text;
		text += strspn(text, " \t\r\f");
		count++;
		blank += *text == '\n' || text_starts_with(text, "// ");
	}
	return blank * LINES_PER_BLANK > count;
}

static int compare_landmarks(const void *left_item, const void *right_item)
{
	const struct landmark *left = left_item, *right = right_item;
	if (left->line != right->line)
		return COMPARE(left->line, right->line);
	return left->display == right->display ? 0 : strcmp(left->display, right->display);
}

enum source_fit source_fit(struct source_evidence *evidence, const char *text, size_t size)
{
	const char *end = text + size;
	AUTO_FREE line_starts lines = {0};
	for (const char *at = text + byte_order_mark_size(text, size); at < end;) {
		vec_push(&lines, at);
		const char *newline = memchr(at, '\n', (size_t)(end - at));
		at = newline ? newline + 1 : end;
	}
	vec_push(&lines, end);

	size_t counts[NAME_PLACES] = {0};
	/* An edit shifts all that follows it, so a name in place excuses those before it that are
	 * far off. */
	bool ends_shifted = false;
	vec_sort(&evidence->landmarks, compare_landmarks);
	vec_for_each(landmark, &evidence->landmarks) {
		if (landmark != evidence->landmarks.items &&
		    !compare_landmarks(landmark - 1, landmark))
			continue;
		enum name_place place = find_name(&lines, landmark);
		counts[place]++;
		if (place == NAME_IN_PLACE || place == NAME_FAR_OFF)
			ends_shifted = place == NAME_FAR_OFF;
	}
	size_t doubts = counts[NAME_ON_NEXT_LINE] + counts[NAME_FAR_OFF] + counts[NAME_ABSENT];
	if (!counts[NAME_NEARBY] && !ends_shifted &&
	    doubts * CONFIRMATIONS_PER_DOUBT <= counts[NAME_IN_PLACE] &&
	    evidence->highest_line <= line_count(&lines) &&
	    !has_code_on_blank_lines(evidence, &lines))
		return counts[NAME_IN_PLACE] ? FIT_CONFIRMED : FIT_UNTESTED;
	bool has_names =
		counts[NAME_IN_PLACE] || counts[NAME_NEARBY] || doubts > counts[NAME_ABSENT];
	return has_names ? FIT_OTHER_VERSION : FIT_UNRELATED;
}
