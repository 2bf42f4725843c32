/* Estimated callers, where functions call each other. Each call is at its caller's number. */
#include "model/call_stacks.h"

#include "tests/unit/unit.h"

enum { MAIN, EXPRESSION, TERM, FACTOR, FUNCTION_COUNT };
enum { EVENTS = 10000 };

/* The events of a sample in `sampled` whose estimated stacks begin in `outermost`. */
static uint64_t events_under(uint32_t outermost, uint32_t sampled, double weight_of_main)
{
	AUTO_FREE seen_call_vec calls = {0};
	for (uint32_t caller = weight_of_main > 0 ? MAIN : EXPRESSION; caller < FUNCTION_COUNT;
	     caller++)
		vec_push(&calls,
			 (struct seen_call){.callee = caller == FACTOR ? EXPRESSION : caller + 1,
					    .caller = caller,
					    .at.address = caller,
					    .weight = caller == MAIN ? weight_of_main : 100});
	CLEANUP(call_stacks_free) struct call_stacks cut = {0}, whole = {0};
	call_stacks_add(
		&cut, (struct call_stack_node){NO_INDEX, .at.address = sampled, .events = EVENTS});
	call_stacks_estimate(&cut, &sampled, &calls, NULL, &whole);
	uint64_t events = 0;
	vec_for_each(node, &whole.nodes) {
		const struct call_stack_node *root = node;
		while (root->parent != NO_INDEX)
			root = &whole.nodes.items[root->parent];
		events += root->at.address == outermost ? node->events : 0;
	}
	return events;
}

static void the_only_caller_of_a_recursion_gets_all_its_cost(void **state)
{
	(void)state;
	for (uint32_t sampled = EXPRESSION; sampled < FUNCTION_COUNT; sampled++)
		assert_int_equal(events_under(MAIN, sampled, 1), EVENTS);
}

static void a_recursion_with_no_known_caller_is_not_repeated(void **state)
{
	(void)state;
	assert_int_equal(events_under(FACTOR, TERM, 0), EVENTS);
}

enum { HUB, FIRST_CALLER, CALLER_COUNT = 1000 };

/* The hub is called twice by each of many functions, and calls the sampled one among them. */
static void many_callers_share_by_weight_without_the_one_on_the_way(void **state)
{
	(void)state;
	const uint32_t sampled = FIRST_CALLER + CALLER_COUNT / 2;
	AUTO_FREE seen_call_vec calls = {0};
	vec_push(&calls, (struct seen_call){sampled, HUB, .weight = 1});
	uint64_t events = 0;
	for (uint32_t caller = FIRST_CALLER; caller < FIRST_CALLER + CALLER_COUNT; caller++) {
		for (uint32_t address = 2 * caller; address < 2 * caller + 2; address++) {
			vec_push(&calls, (struct seen_call){HUB, caller, .at.address = address,
							    .weight = 1 + address % 3});
			events += caller == sampled ? 0 : 1 + address % 3;
		}
	}
	assert_true(events < ESTIMATE_PIECES);
	CLEANUP(call_stacks_free) struct call_stacks cut = {0}, whole = {0};
	call_stacks_add(&cut, (struct call_stack_node){NO_INDEX, .events = events});
	call_stacks_estimate(&cut, &sampled, &calls, NULL, &whole);
	size_t stacks = 0;
	vec_for_each(node, &whole.nodes) {
		if (!node->events)
			continue;
		uint64_t address =
			whole.nodes.items[whole.nodes.items[node->parent].parent].at.address;
		assert_int_not_equal(address / 2, sampled);
		assert_int_equal(node->events, 1 + address % 3);
		stacks++;
	}
	assert_int_equal(stacks, 2 * (CALLER_COUNT - 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_only_caller_of_a_recursion_gets_all_its_cost),
		cmocka_unit_test(a_recursion_with_no_known_caller_is_not_repeated),
		cmocka_unit_test(many_callers_share_by_weight_without_the_one_on_the_way),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
