/* Orders runs by version or by date. */
#include "query/view/run_order.h"

#include <string.h>
#include <strings.h>
#include <time.h>

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static bool is_letter(char byte)
{
	return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || (byte & 0x80);
}

/* Steps over one of `bytes`, if that is next. */
static bool skip_one(const char **text, const char *bytes)
{
	bool found = **text && strchr(bytes, **text);
	*text += found;
	return found;
}

/* Steps over exactly `digits` digits that make a number from `low` to `high`. */
static bool take_number(const char **text, int digits, int low, int high, int *ret)
{
	for (*ret = 0; digits; digits--, ++*text) {
		if (!is_digit(**text))
			return false;
		*ret = 10 * *ret + **text - '0';
	}
	return *ret >= low && *ret <= high;
}

static bool take_time(const char **text, struct tm *moment)
{
	if (!take_number(text, 2, 0, 23, &moment->tm_hour))
		return false;
	skip_one(text, ":");
	if (!take_number(text, 2, 0, 59, &moment->tm_min))
		return false;
	if ((skip_one(text, ":") || is_digit(**text)) &&
	    !take_number(text, 2, 0, 60, &moment->tm_sec))
		return false;
	if (skip_one(text, ".,"))
		*text += strspn(*text, "0123456789");
	return true;
}

/* Seconds east of UTC. The space is for git's "2024-05-01 10:00:00 +0200". */
static bool take_zone(const char **text, int *ret)
{
	skip_one(text, " ");
	if (!**text || skip_one(text, "Z"))
		return true;
	int sign = **text == '-' ? -1 : 1, hours, minutes = 0;
	if (!skip_one(text, "+-") || !take_number(text, 2, 0, 23, &hours))
		return false;
	if ((skip_one(text, ":") || **text) && !take_number(text, 2, 0, 59, &minutes))
		return false;
	*ret = sign * 60 * (60 * hours + minutes);
	return true;
}

static bool parse_date(const char *text, int64_t *ret)
{
	int year, month, day, zone = 0;
	if (!take_number(&text, 4, 0, 9999, &year))
		return false;
	bool dashes = skip_one(&text, "-");
	if (!take_number(&text, 2, 1, 12, &month) || skip_one(&text, "-") != dashes ||
	    !take_number(&text, 2, 1, 31, &day))
		return false;
	struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day}, time = {0};
	if (skip_one(&text, "T ") && (!take_time(&text, &time) || !take_zone(&text, &zone)))
		return false;
	*ret = timegm(&date) + 60 * (60 * time.tm_hour + time.tm_min) + time.tm_sec - zone;
	/* timegm() turns 30 February into March. */
	return !*text && date.tm_mday == day;
}

int64_t run_date(const struct run *run)
{
	int64_t date;
	for (size_t i = 0; i < run->meta_count; i++)
		if (strcmp(run->meta[i].key, "date") == 0 && parse_date(run->meta[i].value, &date))
			return date;
	return run->profiles[0].recorded_at;
}

/* In their order: 1.2-rc1, 1.2, 1.2-patched, 1.2.1. */
enum token_kind { TOKEN_PRERELEASE, TOKEN_END, TOKEN_WORD, TOKEN_NUMBER };

struct token {
	enum token_kind kind;
	const char *text;
	size_t length;
	size_t stage; /* of a prerelease */
};

static void classify_word(struct token *token)
{
	/* One letter counts only before a number, as in 3.13.0a1; 1.1.1a comes after 1.1.1. */
	static const char *const stages[] = {"dev", "snapshot", "alpha",   "a", "beta",
					     "b",   "pre",	"preview", "rc"};
	if (token->length == 1 && !is_digit(token->text[1]))
		return;
	for (size_t i = 0; i < ARRAY_COUNT(stages); i++) {
		if (strlen(stages[i]) == token->length &&
		    strncasecmp(stages[i], token->text, token->length) == 0) {
			token->kind = TOKEN_PRERELEASE;
			token->stage = i;
		}
	}
}

static struct token next_token(const char **text, bool after_number)
{
	const char *at = *text;
	while (*at && !is_digit(*at) && !is_letter(*at))
		at++;
	struct token token = {.kind = !*at ? TOKEN_END : is_digit(*at) ? TOKEN_NUMBER : TOKEN_WORD};
	while (*at == '0' && is_digit(at[1]))
		at++;
	token.text = at;
	while (token.kind == TOKEN_NUMBER ? is_digit(*at) : is_letter(*at))
		at++;
	token.length = (size_t)(at - token.text);
	if (token.kind == TOKEN_WORD && after_number)
		classify_word(&token);
	*text = at;
	return token;
}

static int compare_tokens(const struct token *a, const struct token *b)
{
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->kind == TOKEN_PRERELEASE)
		return COMPARE(a->stage, b->stage);
	int by_length = COMPARE(a->length, b->length);
	if (a->kind == TOKEN_NUMBER && by_length)
		return by_length;
	int order = memcmp(a->text, b->text, MIN(a->length, b->length));
	return order ? order : by_length;
}

static const char *without_v(const char *tag)
{
	return tag + ((*tag == 'v' || *tag == 'V') && is_digit(tag[1]));
}

static int compare_versions(const char *left, const char *right)
{
	left = without_v(left);
	right = without_v(right);
	for (bool after_number = false;;) {
		struct token a = next_token(&left, after_number);
		struct token b = next_token(&right, after_number);
		int order = compare_tokens(&a, &b);
		if (order || a.kind == TOKEN_END)
			return order;
		after_number = a.kind == TOKEN_NUMBER;
	}
}

static int compare_runs(const void *left, const void *right, void *context)
{
	const struct run *a = *(const struct run *const *)left;
	const struct run *b = *(const struct run *const *)right;
	enum run_order by = *(const enum run_order *)context;
	int order = by == ORDER_VERSION ? compare_versions(a->tag, b->tag)
		    : by == ORDER_DATE	? COMPARE(run_date(a), run_date(b))
					: 0;
	return order ? order : COMPARE(a->sequence, b->sequence);
}

void runs_sort(struct run_headers *headers, enum run_order order)
{
	sort_array_with(headers->runs.items, headers->runs.count, sizeof *headers->runs.items,
			compare_runs, &order);
}
