/* Parses a verb's command line. */
#include "tools/cli/arguments.h"

#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"

struct argument_parser {
	const char *verb;
	const struct flag *const *tables;
	char *const *words;
	size_t count, next;
	struct arguments *arguments;
};

static const struct flag *find_name(const struct flag *const *tables, const char *name)
{
	for (; *tables; tables++)
		for (const struct flag *flag = *tables; flag->name; flag++)
			if (text_equal(flag->name, name) || text_equal(flag->alias, name))
				return flag;
	return NULL;
}

static const struct flag *find_letter(const struct flag *const *tables, char letter)
{
	for (const struct flag *const *table = tables; *table; table++)
		for (const struct flag *flag = *table; flag->name; flag++)
			if (flag->letter == letter)
				return find_name(tables, flag->name);
	return NULL;
}

static struct error *unknown_flag(const struct argument_parser *parser, const char *word,
				  const char *name)
{
	struct suggestion suggestion = {.typed = name};
	for (const struct flag *const *table = parser->tables; *table && strlen(name) > 1;
	     table++) {
		for (const struct flag *flag = *table; flag->name; flag++) {
			suggestion_offer(&suggestion, flag->name);
			if (flag->alias)
				suggestion_offer(&suggestion, flag->alias);
		}
	}
	if (suggestion.best)
		return error_new("%s: %s has no such option; did you mean --%s?", word,
				 parser->verb, suggestion.best);
	return error_new("%s: %s has no such option; see `hsdb %s --help`", word, parser->verb,
			 parser->verb);
}

static struct error *add_flag(struct argument_parser *parser, const struct flag *flag,
			      const char *value)
{
	if (value && !flag->value)
		return error_new("--%s: the option takes no value; leave out '=%s'", flag->name,
				 value);
	if (!value && flag->value) {
		if (parser->next == parser->count)
			return error_new("--%s: the option needs a value; write --%s %s",
					 flag->name, flag->name, flag->value);
		value = parser->words[parser->next++];
	}
	vec_push(&parser->arguments->flags, (struct given_flag){flag, value});
	return NULL;
}

static struct error *parse_long(struct argument_parser *parser, const char *word)
{
	size_t length = strcspn(word, "=");
	AUTO_FREE char *spelled = xasprintf("%.*s", (int)length, word);
	const struct flag *flag = find_name(parser->tables, spelled + 2);
	if (!flag)
		return unknown_flag(parser, spelled, spelled + 2);
	return add_flag(parser, flag, word[length] ? word + length + 1 : NULL);
}

static struct error *parse_letters(struct argument_parser *parser, const char *word)
{
	/* "-stream" is a slip for "--stream", not "-s tream". */
	if (strlen(word) > 3 && find_name(parser->tables, word + 1))
		return unknown_flag(parser, word, word + 1);
	for (const char *letter = word + 1; *letter; letter++) {
		const struct flag *flag = find_letter(parser->tables, *letter);
		if (!flag)
			return unknown_flag(parser, word, word + 1);
		if (flag->value)
			return add_flag(parser, flag, letter[1] ? letter + 1 : NULL);
		TRY(add_flag(parser, flag, NULL));
	}
	return NULL;
}

struct error *arguments_parse(const char *verb, const struct flag *const *tables,
			      bool operands_end_options, char *const *words, size_t count,
			      struct arguments *ret)
{
	struct argument_parser parser = {verb, tables, words, count, 0, ret};
	bool options_ended = false;
	while (parser.next < count) {
		const char *word = words[parser.next++];
		if (options_ended || word[0] != '-' || !word[1]) {
			vec_push(&ret->operands, word);
			options_ended |= operands_end_options;
		} else if (strcmp(word, "--") == 0) {
			options_ended = true;
			ret->after_dashes = count - parser.next;
		} else {
			TRY(word[1] == '-' ? parse_long(&parser, word)
					   : parse_letters(&parser, word));
		}
	}
	vec_push(&ret->operands, NULL);
	ret->operands.count--;
	return NULL;
}

void arguments_free(struct arguments *arguments)
{
	vec_free(&arguments->flags);
	vec_free(&arguments->operands);
}

static const struct given_flag *last_given(const struct arguments *arguments, const char *name)
{
	for (size_t i = arguments->flags.count; i--;)
		if (text_equal(arguments->flags.items[i].flag->name, name))
			return &arguments->flags.items[i];
	return NULL;
}

bool flag_given(const struct arguments *arguments, const char *name)
{
	return last_given(arguments, name) != NULL;
}

const char *flag_value(const struct arguments *arguments, const char *name)
{
	const struct given_flag *given = last_given(arguments, name);
	return given ? given->value : NULL;
}

const char *const *flag_values(const struct arguments *arguments, const char *name,
			       struct arena *arena, size_t *count)
{
	const char **values = ARENA_NEW(arena, const char *, arguments->flags.count);
	*count = 0;
	vec_for_each(given, &arguments->flags)
		if (text_equal(given->flag->name, name))
			values[(*count)++] = given->value;
	return values;
}

const char *flag_list(const struct arguments *arguments, const char *name, struct arena *arena)
{
	const char *list = NULL;
	vec_for_each(given, &arguments->flags)
		if (text_equal(given->flag->name, name))
			list = list ? arena_printf(arena, "%s,%s", list, given->value)
				    : given->value;
	return list;
}

struct error *flag_count(const struct arguments *arguments, const char *name, uint64_t low,
			 uint64_t high, uint64_t *ret)
{
	const char *text = flag_value(arguments, name);
	uint64_t value;
	if (!text)
		return NULL;
	if (text_to_u64(text, &value) && value >= low && value <= high) {
		*ret = value;
		return NULL;
	}
	if (high >= INT32_MAX)
		return error_new(
			"--%s: '%s' is not allowed; give a whole number, at least %" PRIu64, name,
			text, low);
	return error_new("--%s: '%s' is not allowed; give a whole number from %" PRIu64
			 " to %" PRIu64,
			 name, text, low, high);
}

struct error *flag_number(const struct arguments *arguments, const char *name, double low,
			  double high, double *ret)
{
	const char *text = flag_value(arguments, name);
	double value;
	if (!text)
		return NULL;
	if (!text_to_double(text, &value) || value < low || value > high)
		return error_new("--%s: '%s' is not allowed; give a plain number from %.15g to "
				 "%.15g, with a "
				 "point for decimals",
				 name, text, low, high);
	*ret = value;
	return NULL;
}

struct error *flag_choice(const struct arguments *arguments, const char *name, unsigned *ret)
{
	const struct given_flag *given = last_given(arguments, name);
	if (!given)
		return NULL;
	AUTO_FREE char *choices = xstrdup(given->flag->value);
	unsigned position = 0;
	for (char *rest = choices; rest; position++) {
		if (text_equal(strsep(&rest, "|"), given->value)) {
			*ret = position;
			return NULL;
		}
	}
	return error_new("--%s: '%s' is not known; give one of %s", name, given->value,
			 given->flag->value);
}

struct error *flags_exclusive(const struct arguments *arguments, const char *const *names)
{
	const char *first = NULL;
	for (; *names; names++) {
		if (!flag_given(arguments, *names))
			continue;
		if (first)
			return error_new("--%s: it cannot go with --%s; give one of them", *names,
					 first);
		first = *names;
	}
	return NULL;
}

struct error *refuse_flags(const struct arguments *arguments, const struct flag *flags,
			   const char *why)
{
	for (const struct flag *flag = flags; flag->name; flag++)
		if (flag_given(arguments, flag->name))
			return error_new("--%s: %s, or leave it out", flag->name, why);
	return NULL;
}
