/* Reads names as gcc, clang, rustc and Go spell them. */
#include "model/symbol.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/code.h"

static const char digits[] = "0123456789";

size_t identifier_length(const char *text)
{
	size_t length = 0;
	while (is_identifier_byte(text[length]))
		length++;
	return length;
}

/* Whether `text` is `suffix` and then nothing but numbers, each after a dot. */
static bool is_numbered_suffix(const char *text, const char *suffix)
{
	if (!text_starts_with(text, suffix))
		return false;
	text += strlen(suffix);
	return !*text || (*text == '.' && !text[strspn(text, ".0123456789")]);
}

static size_t length_before(const char *symbol, const char *const *suffixes, size_t count)
{
	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; i < count; i++)
			if (is_numbered_suffix(dot, suffixes[i]))
				return (size_t)(dot - symbol);
	return 0;
}

/* The first is that of cold parts. */
static const char *const part_suffixes[] = {".cold", ".__part", ".eh"};

bool symbol_is_cold_part(const char *symbol)
{
	return symbol && length_before(symbol, part_suffixes, 1);
}

size_t symbol_owner_length(const char *symbol)
{
	if (!symbol)
		return 0;
	return length_before(symbol, part_suffixes, ARRAY_COUNT(part_suffixes));
}

static bool is_invented(struct substring name)
{
	static const char *const prefixes[] = {
		"_GLOBAL__",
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
		"_R",
		"omp_outlined",
		"MAIN__",
	};
	for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
		if (text_starts_with(name.text, prefixes[i]))
			return true;
	return false;
}

/* After a dot: the number of a clone, or Go's name for a closure or a wrapper. */
static bool is_numbered(struct substring name)
{
	static const char *const stems[] = {"func", "gowrap", "deferwrap", ""};
	for (size_t i = 0; i < ARRAY_COUNT(stems); i++) {
		size_t length = strlen(stems[i]);
		if (text_starts_with(name.text, stems[i]) && length < name.size &&
		    length + strspn(name.text + length, digits) == name.size)
			return true;
	}
	return false;
}

/* The length of an operator that could be taken for brackets, or 0. */
static size_t sign_length(const char *text)
{
	static const char *const signs[] = {"<=>", "<<=", ">>=", "<<", ">>",
					    "<=",  ">=",  "->",	 "<",  ">"};
	for (size_t i = 0; i < ARRAY_COUNT(signs); i++)
		if (text_starts_with(text, signs[i]))
			return strlen(signs[i]);
	return 0;
}

struct substring symbol_written_name(const char *display)
{
	const struct substring none = {display, 0};
	struct substring name = none;
	bool expects_name = true;
	unsigned depth = 0;
	for (const char *at = display; *at;) {
		struct substring word = {at, identifier_length(at)};
		if (word.size == strlen("operator") && text_starts_with(at, "operator")) {
			if (!depth && !memchr(display, '.', (size_t)(at - display)))
				return none;
			/* The signs of an operator in a template's arguments are no brackets. */
			word.size += sign_length(at + word.size);
		}
		if (!depth && expects_name && (word.size || *at == '{')) {
			name = word;
			expects_name = false;
		}
		if (strchr("<({[", *at))
			depth++;
		else if (depth && strchr(">)}]", *at) && !(at[0] == '>' && at[-1] == '-'))
			depth--;
		else if (!depth && strchr(": ./-", *at))
			expects_name = true;
		at += MAX(word.size, 1);
	}
	bool follows_dot = name.text > display && name.text[-1] == '.';
	bool is_wrapper = name.text > display && name.text[-1] == '-';
	return depth || is_wrapper || is_invented(name) || (follows_dot && is_numbered(name))
		       ? none
		       : name;
}

size_t symbol_function_length(const char *symbol)
{
	const size_t owner = symbol_owner_length(symbol), stem = symbol_stem_length(symbol);
	return owner ? MIN(owner, stem) : stem;
}
