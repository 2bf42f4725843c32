/* Copies a v0 symbol along its grammar, which "The rustc book" gives under "Symbol Mangling". */
#include "ingest/elf/rust_v0.h"

#include <string.h>

#include "base/text.h"

enum { DEPTH_LIMIT = 500 };

static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

struct copier {
	const char *text; /* what follows "_R", from where back references count */
	size_t at, size;
	struct buffer *out;
	size_t out_limit;
	unsigned depth;
	bool failed;
};

typedef void rule(struct copier *copier);
static rule copy_path, copy_type, copy_constant;

static char peek(const struct copier *copier)
{
	if (copier->failed)
		return '\0';
	return copier->text[copier->at];
}

static void copy_bytes(struct copier *copier, size_t count)
{
	copier->failed |=
		count > copier->size - copier->at || copier->out->size > copier->out_limit;
	if (copier->failed)
		return;
	buffer_add(copier->out, copier->text + copier->at, count);
	copier->at += count;
}

static char copy_tag(struct copier *copier)
{
	char tag = peek(copier);
	copy_bytes(copier, 1);
	return tag;
}

static bool copy_if(struct copier *copier, char tag)
{
	return peek(copier) == tag && copy_tag(copier);
}

/* Steps over a base-62 number and its terminator. */
static uint64_t skip_number(struct copier *copier)
{
	uint64_t value = 0;
	size_t start = copier->at;
	for (const char *digit; peek(copier) && (digit = strchr(digits, peek(copier)));
	     copier->at++)
		value = value * 62 + (uint64_t)(digit - digits);
	copier->failed |= peek(copier) != '_';
	return copier->failed ? 0 : value + (copier->at++ > start);
}

static void copy_number(struct copier *copier)
{
	size_t start = copier->at;
	skip_number(copier);
	buffer_add(copier->out, copier->text + start, copier->at - start);
}

static void copy_tagged_number(struct copier *copier, char tag)
{
	if (copy_if(copier, tag))
		copy_number(copier);
}

static void copy_identifier(struct copier *copier)
{
	copy_if(copier, 'u');
	copier->failed |= peek(copier) < '0' || peek(copier) > '9';
	size_t length = 0;
	if (!copy_if(copier, '0'))
		while (peek(copier) >= '0' && peek(copier) <= '9' && length <= copier->size)
			length = length * 10 + (size_t)(copy_tag(copier) - '0');
	copy_if(copier, '_');
	copy_bytes(copier, length);
}

/* Applies a rule here, or where a back reference points. */
static void apply(struct copier *copier, rule *copy)
{
	copier->failed |= ++copier->depth > DEPTH_LIMIT;
	if (peek(copier) == 'B') {
		size_t reference = copier->at++;
		uint64_t target = skip_number(copier);
		size_t resume = copier->at;
		copier->failed |= target >= reference;
		copier->at = copier->failed ? resume : (size_t)target;
		apply(copier, copy);
		copier->at = resume;
	} else if (!copier->failed) {
		copy(copier);
	}
	copier->depth--;
}

static void copy_list(struct copier *copier, rule *copy)
{
	while (!copier->failed && !copy_if(copier, 'E'))
		copy(copier);
}

static void one_type(struct copier *copier)
{
	apply(copier, copy_type);
}

static void one_constant(struct copier *copier)
{
	apply(copier, copy_constant);
}

static void one_argument(struct copier *copier)
{
	if (copy_if(copier, 'L'))
		copy_number(copier);
	else
		apply(copier, copy_if(copier, 'K') ? copy_constant : copy_type);
}

static void one_trait(struct copier *copier)
{
	apply(copier, copy_path);
	while (copy_if(copier, 'p')) {
		copy_identifier(copier);
		one_argument(copier);
	}
}

static void one_field(struct copier *copier)
{
	copy_tagged_number(copier, 's');
	copy_identifier(copier);
	one_constant(copier);
}

static void copy_path(struct copier *copier)
{
	char tag = copy_tag(copier);
	if (tag == 'C') {
		if (peek(copier) == 's') {
			copier->at++;
			skip_number(copier);
		}
		copy_identifier(copier);
	} else if (tag == 'N') {
		copy_tag(copier);
		apply(copier, copy_path);
		copy_tagged_number(copier, 's');
		copy_identifier(copier);
	} else if (tag == 'I') {
		apply(copier, copy_path);
		copy_list(copier, one_argument);
	} else if (tag == 'M' || tag == 'X' || tag == 'Y') {
		if (tag != 'Y') {
			copy_tagged_number(copier, 's');
			apply(copier, copy_path);
		}
		one_type(copier);
		if (tag != 'M')
			apply(copier, copy_path);
	} else {
		copier->failed = true;
	}
}

static void copy_signature(struct copier *copier)
{
	copy_tagged_number(copier, 'G');
	copy_if(copier, 'U');
	if (copy_if(copier, 'K') && !copy_if(copier, 'C'))
		copy_identifier(copier);
	copy_list(copier, one_type);
	one_type(copier);
}

static void copy_type(struct copier *copier)
{
	if (peek(copier) && strchr("CNIMXY", peek(copier))) {
		copy_path(copier);
		return;
	}
	char tag = copy_tag(copier);
	if (tag && strchr("RQPOSA", tag)) {
		copy_tagged_number(copier, 'L');
		one_type(copier);
		if (tag == 'A')
			one_constant(copier);
	} else if (tag == 'T') {
		copy_list(copier, one_type);
	} else if (tag == 'F') {
		copy_signature(copier);
	} else if (tag == 'D') {
		copy_tagged_number(copier, 'G');
		copy_list(copier, one_trait);
		copy_tagged_number(copier, 'L');
	} else {
		copier->failed |= tag < 'a' || tag > 'z';
	}
}

static void copy_constant(struct copier *copier)
{
	char tag = copy_tag(copier);
	if (tag == 'R' || tag == 'Q') {
		one_constant(copier);
	} else if (tag == 'A' || tag == 'T') {
		copy_list(copier, one_constant);
	} else if (tag == 'V') {
		apply(copier, copy_path);
		if (!copy_if(copier, 'U'))
			copy_list(copier, copy_tag(copier) == 'S' ? one_field : one_constant);
	} else if (tag != 'p') {
		copier->failed |= tag < 'a' || tag > 'z';
		copy_number(copier);
	}
}

bool rust_v0_add_stable(struct buffer *buffer, const char *symbol, size_t limit)
{
	if (!text_starts_with(symbol, "_R"))
		return false;
	size_t start = buffer->size;
	struct copier copier = {.text = symbol + 2,
				.size = strlen(symbol + 2),
				.out = buffer,
				.out_limit = start + limit};
	buffer_add_text(buffer, "_R");
	apply(&copier, copy_path);
	if (peek(&copier) >= 'A' && peek(&copier) <= 'Z') {
		size_t end = buffer->size;
		apply(&copier, copy_path);
		buffer->size = end;
	}
	if (copier.failed || !strchr(".$@", peek(&copier))) {
		buffer->size = start;
		return false;
	}
	buffer_add_text(buffer, copier.text + copier.at);
	return true;
}
