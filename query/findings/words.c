/*
 * The words of source text, and the names that its lines declare. Nothing here parses: braces,
 * parentheses and "=" tell enough, and a word that many lines declare is a type or a keyword.
 */
#include "query/findings/words.h"

#include <math.h>
#include <string.h>

#include "base/hash.h"

/* The weight that a name keeps from one declaration to another that uses it. */
#define USE_WEIGHT 0.8
/* Of the name of the type, table, macro or function that a line is inside. */
#define OWNER_WEIGHT 0.6
/* Of a word in a function's body that stands on no more lines than RARE_LINES. */
#define BODY_WEIGHT 0.3

enum { RARE_LINES = 6, MOST_USES = 16, MOST_STEPS = 2 };

typedef VEC(uint32_t) word_vec;

struct word_facts {
	uint32_t lines, declarations; /* how many have it, and how many declare it */
	VEC(const char *) uses;	      /* the code of declarations of other names that have it */
};

struct file_outline {
	struct outlined_line {
		uint32_t owner; /* the line that heads the block that it is in, or 0 */
		bool in_body;	/* of a function */
	} * lines;		/* by number */
};

struct substring next_token(const char **code)
{
	*code += strspn(*code, " \t\r\f\v");
	struct substring token = {*code, MAX(identifier_length(*code), (size_t)(**code != '\0'))};
	*code += token.size;
	return token;
}

bool token_is_word(struct substring token)
{
	return token.size && is_identifier_byte(*token.text) &&
	       (*token.text < '0' || *token.text > '9');
}

static uint32_t word_of(struct words *words, struct substring token)
{
	uint32_t word = intern_add(&words->texts, token.text, token.size);
	vec_extend_to(&words->facts, word + 1);
	return word;
}

static void list_words(struct words *words, const char *code, word_vec *list)
{
	list->count = 0;
	for (struct substring token; code && (token = next_token(&code)).size;)
		if (token_is_word(token))
			vec_push(list, word_of(words, token));
}

/* A macro's name; else the words before "="; else those before a "("; else all. */
static void list_declared(struct words *words, const char *code, word_vec *list)
{
	AUTO_FREE word_vec called = {0};
	list->count = 0;
	bool is_macro = code && code[strspn(code, " \t")] == '#', after_word = false;
	int depth = 0;
	for (struct substring token; code && (token = next_token(&code)).size;) {
		if (*token.text == '{' && called.count)
			break;
		if (*token.text == '=' && !depth && !called.count)
			return;
		if (*token.text == '(' && after_word && !depth)
			vec_push(&called, list->items[list->count - 1]);
		depth += (strchr("({", *token.text) != NULL) - (strchr(")}", *token.text) != NULL);
		after_word = token_is_word(token);
		if (after_word)
			vec_push(list, word_of(words, token));
		if (is_macro && list->count == 2) {
			list->items[0] = list->items[--list->count];
			return;
		}
	}
	if (called.count) {
		list->count = 0;
		vec_for_each(word, &called)
			vec_push(list, *word);
	}
}

/* Follows the blocks of a file. A block is a function's body if parentheses lead up to it. */
struct block_reader {
	VEC(struct outlined_line) open;
	uint32_t parentheses, opened_on, closed_on, last_line;
	uint32_t continued; /* the first line of a macro that goes on */
};

static struct outlined_line current_block(const struct block_reader *reader)
{
	if (reader->continued)
		return (struct outlined_line){reader->continued, true};
	return reader->open.count ? reader->open.items[reader->open.count - 1]
				  : (struct outlined_line){0};
}

static void read_blocks(struct block_reader *reader, const char *code, uint32_t number)
{
	char last = 0;
	for (struct substring token; (token = next_token(&code)).size; last = *token.text) {
		if (*token.text == '(' && !reader->parentheses++)
			reader->opened_on = number;
		if (*token.text == ')' && reader->parentheses && !--reader->parentheses)
			reader->closed_on = number;
		if (*token.text == '}' && reader->open.count)
			reader->open.count--;
		if (*token.text != '{')
			continue;
		struct outlined_line block = current_block(reader);
		uint32_t heading = last ? number : reader->last_line;
		if (!block.in_body) {
			block.in_body = reader->closed_on && reader->closed_on >= heading;
			block.owner = block.in_body ? reader->opened_on : heading;
		}
		vec_push(&reader->open, block);
	}
	if (last)
		reader->last_line = number;
	reader->continued = last != '\\' ? 0 : reader->continued ? reader->continued : number;
}

static void count_words(struct words *words, const char *code, bool is_declaration)
{
	AUTO_FREE word_vec all = {0};
	AUTO_FREE word_vec declared = {0};
	list_words(words, code, &all);
	if (is_declaration)
		list_declared(words, code, &declared);
	vec_for_each(word, &declared)
		words->facts.items[*word].declarations++;
	vec_for_each(word, &all) {
		struct word_facts *facts = &words->facts.items[*word];
		facts->lines++;
		if (is_declaration && facts->uses.count <= MOST_USES)
			vec_push(&facts->uses, code);
	}
}

void words_read_file(struct words *words, struct compared_file *file, bool counts)
{
	uint32_t index = (uint32_t)words->files.count;
	if (!file || map_get_or_put(&words->file_index, (uintptr_t)file, index) != index)
		return;
	AUTO_FREE VEC(struct outlined_line) lines = {0};
	struct block_reader reader = {0};
	vec_extend_to(&lines, 1);
	for (const char *code; (code = source_line_code(file, (uint32_t)lines.count));) {
		vec_push(&lines, current_block(&reader));
		if (counts)
			count_words(words, code, !current_block(&reader).in_body);
		read_blocks(&reader, code, (uint32_t)lines.count - 1);
	}
	vec_free(&reader.open);
	vec_push(&words->files, (struct file_outline){ARENA_COPY_VEC(&words->arena, &lines)});
}

void words_free(struct words *words)
{
	vec_for_each(facts, &words->facts)
		vec_free(&facts->uses);
	sums_table_free(&words->passages);
	intern_free(&words->texts);
	vec_free(&words->facts);
	vec_free(&words->files);
	map_free(&words->file_index);
	arena_free(&words->arena);
}

/* They are listed once, since many edits may ask for them. */
const struct sums *words_in(struct words *words, struct passage passage)
{
	uint64_t key = hash_mix(hash_mix(0, (uintptr_t)passage.file),
				(uint64_t)passage.first << 32 | passage.last);
	const struct sums *known = sums_table_get(&words->passages, key);
	if (known)
		return known;
	struct sums *found = sums_table_at(&words->passages, key);
	AUTO_FREE word_vec all = {0};
	const char *code;
	for (uint32_t line = passage.first;
	     line <= passage.last && (code = source_line_code(passage.file, line)); line++) {
		list_words(words, code, &all);
		vec_for_each(word, &all)
			sums_at(found, *word, 0)->value = 1;
	}
	return found;
}

bool words_has(struct words *words, struct passage passage, struct substring word)
{
	return sums_get(words_in(words, passage), word_of(words, word)) > 0;
}

/* Of the words that a line may declare, those that the fewest lines declare are its names. */
static void weigh_declared(struct words *words, const char *code, double weight,
			   struct sums *weights)
{
	AUTO_FREE word_vec declared = {0};
	list_declared(words, code, &declared);
	double fewest = INFINITY;
	vec_for_each(word, &declared)
		fewest = fmin(fewest, fmax(words->facts.items[*word].declarations, 2));
	vec_for_each(word, &declared) {
		double count = fmax(words->facts.items[*word].declarations, 2);
		sums_raise(weights, *word, weight * fewest / count * fmin(4 / count, 1));
	}
}

static void weigh_users(struct words *words, struct sums *weights)
{
	size_t count = weights->list.count;
	for (size_t i = 0; i < count; i++) {
		struct keyed_sum name = weights->list.items[i];
		size_t uses = words->facts.items[name.key].uses.count;
		for (size_t use = 0; use < uses && uses <= MOST_USES; use++)
			weigh_declared(words, words->facts.items[name.key].uses.items[use],
				       name.value * USE_WEIGHT / fmax(sqrt((double)uses / 3), 1),
				       weights);
	}
}

void words_weigh_dependents(struct words *words, struct compared_file *file, uint32_t line,
			    struct sums *weights)
{
	const char *code = source_line_code(file, line);
	uint32_t index = map_get(&words->file_index, (uintptr_t)file);
	if (!code || index == NO_INDEX)
		return;
	struct outlined_line place = words->files.items[index].lines[line];
	CLEANUP(sums_free) struct sums names = {0};
	if (place.owner)
		weigh_declared(words, source_line_code(file, place.owner), OWNER_WEIGHT, &names);
	if (place.in_body) {
		AUTO_FREE word_vec all = {0};
		list_words(words, code, &all);
		vec_for_each(word, &all) {
			double lines = fmax(words->facts.items[*word].lines, RARE_LINES);
			sums_raise(&names, *word, BODY_WEIGHT * RARE_LINES / lines);
		}
	} else {
		weigh_declared(words, code, 1, &names);
		for (int step = 0; step < MOST_STEPS; step++)
			weigh_users(words, &names);
	}
	vec_for_each(name, &names.list)
		sums_raise(weights, name->key, name->value);
}
