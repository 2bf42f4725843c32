/* No parser: only identifiers are looked at, so that it serves C, C++, Rust and their kin. */
#include "model/source_check.h"

#include <string.h>

#include "base/text.h"

/* A name that is nowhere, as when a macro pastes it together, needs this many that are in place. */
enum { CONFIRMATIONS_PER_DOUBT = 4 };
enum { QUALIFIER_LINES = 6 };

struct slice {
	const char *text;
	size_t size;
};

static bool is_lower(char byte)
{
	return byte >= 'a' && byte <= 'z';
}

static bool is_word_byte(char byte)
{
	return is_lower(byte) || (byte >= 'A' && byte <= 'Z') || (byte >= '0' && byte <= '9') ||
	       byte == '_' || byte & 0x80;
}

static size_t word_size(const char *text)
{
	size_t size = 0;
	while (is_word_byte(text[size]))
		size++;
	return size;
}

static bool is_word(struct slice word, const char *text)
{
	return word.size == strlen(text) && memcmp(word.text, text, word.size) == 0;
}

/* What the source calls the function: "c" for "a::b<x::y>::c<z>". Empty if it has no name there. */
static struct slice written_name(const char *display)
{
	struct slice name = {display, 0};
	bool expects_name = true;
	unsigned depth = 0;
	for (const char *at = display; *at;) {
		struct slice word = {at, word_size(at)};
		/* Lambdas, closures and the compiler's own functions do not spell their names. */
		if (!depth && (is_word(word, "operator") || *at == '.'))
			return (struct slice){display, 0};
		if (!depth && expects_name && (word.size || *at == '{')) {
			name = word;
			expects_name = false;
		}
		if (strchr("<({[", *at))
			depth++;
		else if (depth && strchr(">)}]", *at) && !(at[0] == '>' && at[-1] == '-'))
			depth--;
		else if (!depth && (*at == ':' || *at == ' '))
			expects_name = true;
		at += MAX(word.size, 1);
	}
	static const char *const invented[] = {"_GLOBAL__",
					       "__static_initialization_and_",
					       "__cxx_global_",
					       "__clang_",
					       "__tls_",
					       "__tcf_",
					       "_FUN",
					       "__invoke",
					       "__ct_",
					       "__dt_",
					       "__ct ",
					       "__dt ",
					       "_Z",
					       "_R"};
	for (size_t i = 0; i < ARRAY_COUNT(invented); i++)
		if (text_starts_with(name.text, invented[i]))
			name.size = 0;
	return name;
}

/* glibc and others give a function an assembler name that is its own with a prefix. */
static struct slice without_prefix(struct slice name)
{
	size_t prefix = text_starts_with(name.text, "__GI_") ? strlen("__GI_") : 0;
	prefix += strspn(name.text + prefix, "_");
	return prefix < name.size ? (struct slice){name.text + prefix, name.size - prefix} : name;
}

static bool has_word(struct slice text, struct slice word)
{
	const char *end = text.text + text.size;
	for (const char *at = text.text;
	     (at = memmem(at, (size_t)(end - at), word.text, word.size)); at++) {
		const char *start = at;
		while (start > text.text && start[-1] == '_')
			start--;
		if ((start == text.text || !is_word_byte(start[-1])) &&
		    !is_word_byte(at[word.size]))
			return true;
	}
	return false;
}

/* "open64" or "isoc99_scanf", for "open" or "scanf". */
static bool is_variant_of(struct slice name, struct slice word)
{
	word = without_prefix(word);
	const char *at = memmem(name.text, name.size, word.text, word.size);
	if (!at || (at != name.text && !text_starts_with(name.text, "isoc")))
		return false;
	struct slice rest = {at + word.size, word_size(at + word.size)};
	return !rest.size || is_word(rest, "64") || is_word(rest, "_time64") ||
	       is_word(rest, "64_time64");
}

static bool is_defined_in(struct slice text, struct slice word)
{
	for (const char *at = text.text; (at = strstr(at, "define"));) {
		at += strlen("define");
		at += strspn(at, " \t");
		if (word_size(at) == word.size && memcmp(at, word.text, word.size) == 0)
			return true;
	}
	return false;
}

/*
 * Whether the line could define the function without spelling its name: by a macro, by a `using`
 * that inherits a constructor, or under an assembler name, as "open" is "open64".
 */
static bool may_define(struct slice text, struct slice line, struct slice name)
{
	const char *end = line.text + line.size;
	if (memchr(line.text, '$', line.size) || memmem(line.text, line.size, "#[", 2))
		return true;
	for (const char *at = line.text; at < end;) {
		struct slice word = {at, word_size(at)};
		at += MAX(word.size, 1);
		if (is_word(word, "using"))
			return true;
		char next = at[strspn(at, " \t")];
		if (!word.size || (next != '(' && next != '!'))
			continue;
		if (next == '(' && is_variant_of(name, word))
			return true;
		bool has_lower = false;
		for (size_t i = 0; i < word.size; i++)
			has_lower |= is_lower(word.text[i]);
		if (*at == '!' || (next == '(' && (!has_lower || is_defined_in(text, word))))
			return true;
	}
	return false;
}

static struct slice line_at(const char *start)
{
	return (struct slice){start, strcspn(start, "\n")};
}

static struct slice next_line(struct slice text, struct slice line)
{
	const char *end = line.text + line.size;
	return line_at(end < text.text + text.size ? end + 1 : end);
}

/* A return type or an attribute, on a line of its own. */
static bool only_leads_in(struct slice line)
{
	size_t indent = strspn(line.text, " \t");
	return indent < line.size && is_word_byte(line.text[indent]) &&
	       strcspn(line.text, ";{}=\n") >= line.size;
}

static bool line_ends_with(struct slice line, const char *suffix)
{
	size_t size = strlen(suffix);
	while (line.size && strchr(" \t\r", line.text[line.size - 1]))
		line.size--;
	return line.size >= size && memcmp(line.text + line.size - size, suffix, size) == 0;
}

/* gcc gives the line on which a qualified name starts. This adds the lines that it runs on to. */
static struct slice with_qualifiers(struct slice text, struct slice first)
{
	struct slice line = first;
	ptrdiff_t open_brackets = 0;
	for (int i = 0; i < QUALIFIER_LINES; i++, line = next_line(text, line)) {
		for (size_t at = 0; at < line.size; at++)
			open_brackets += (line.text[at] == '<') - (line.text[at] == '>');
		if (!line_ends_with(line, "::") &&
		    !(open_brackets > 0 && line_ends_with(line, ",")))
			break;
	}
	return (struct slice){first.text, (size_t)(line.text - first.text) + line.size};
}

struct tally {
	size_t confirmed, doubtful, absent, misplaced;
};

static void judge(struct slice text, struct slice line, const char *display, struct tally *tally)
{
	struct slice name = without_prefix(written_name(display));
	if (!name.size)
		return;
	if (has_word(with_qualifiers(text, line), name))
		tally->confirmed++;
	else if (may_define(text, line, name))
		return;
	else if (only_leads_in(line) && has_word(next_line(text, line), name))
		tally->doubtful++;
	else if (has_word(text, name))
		tally->misplaced++;
	else
		tally->absent++;
}

enum source_fit source_fit(const char *text, size_t size, const struct landmark *landmarks,
			   size_t count, uint32_t highest_line)
{
	struct slice all = {text, size}, line = line_at(text);
	struct tally tally = {0};
	size_t next = 0;
	uint64_t number = 1;
	for (; line.text < text + size; line = next_line(all, line), number++)
		for (; next < count && landmarks[next].line <= number; next++)
			judge(all, line, landmarks[next].display, &tally);
	for (; next < count; next++)
		judge(all, line, landmarks[next].display, &tally);
	bool fits = !tally.misplaced && highest_line < number &&
		    (tally.doubtful + tally.absent) * CONFIRMATIONS_PER_DOUBT <= tally.confirmed;
	if (fits)
		return tally.confirmed ? FIT_CONFIRMED : FIT_UNTESTED;
	return tally.confirmed || tally.doubtful || tally.misplaced ? FIT_OTHER_VERSION
								    : FIT_UNRELATED;
}
