/* Chain ids are the hash of the text in docs/concepts.md, however much of it there is. */
#include "tests/unit/unit.h"

#include "base/hash.h"
#include "model/chain_id.h"

/* Together far more text than is kept at once. */
enum { RANGE_COUNT = 500, NAME_LENGTH = 16000 };

static void long_names_give_the_same_ids_as_short_ones_would(void **state)
{
	(void)state;
	CLEANUP(buffer_free) struct buffer name = {0};
	buffer_add_repeated(&name, 'x', NAME_LENGTH);
	const struct function function = {.symbol = buffer_text(&name), .size = RANGE_COUNT + 1};
	const struct module module = {.functions = &function, .function_count = 1};
	static struct range ranges[RANGE_COUNT];
	static const uint64_t offsets[RANGE_COUNT];
	for (uint32_t i = 0; i < RANGE_COUNT; i++)
		ranges[i] = (struct range){.start.address = i, .end = i + 1};
	struct chain chain = {.ranges = (const uint32_t[]){0, RANGE_COUNT - 1}, .range_count = 2};
	const struct event_profile event = {
		.ranges = ranges, .range_count = RANGE_COUNT, .chains = &chain, .chain_count = 1};
	chain_ids_assign(&module, &event, offsets, 1, &chain);

	const char *symbol = function.symbol;
	AUTO_FREE char *text =
		xasprintf("%s+0\n%s+1\n%s+499\n%s+500\n", symbol, symbol, symbol, symbol);
	assert_int_equal(chain.id, hash_text(text));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(long_names_give_the_same_ids_as_short_ones_would),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
