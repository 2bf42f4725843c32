/* The bytes of the format, worked out from docs/format.md, and the payloads that are refused. */
#include <math.h>

#include "model/invariants.h"
#include "store/codec/code_codec.h"
#include "store/codec/header.h"
#include "store/codec/packed_columns.h"
#include "store/codec/record.h"
#include "store/codec/table_codec.h"
#include "tests/support/seeded_run.h"
#include "tests/unit/unit.h"

static void assert_column(const uint64_t *values, size_t count, struct buffer *bytes)
{
	CLEANUP(packed_writer_free) struct packed_writer writer = {0};
	for (size_t i = 0; i < count; i++)
		packed_put(&writer, 0, values[i]);
	packed_write(&writer, count, 1, 1, bytes);
	struct cursor cur = cursor_over(bytes->data, bytes->size);
	struct packed_reader reader;
	packed_open(&cur, 1, &reader);
	assert_int_equal(reader.rows, count);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(packed_get(&reader, 0), values[i]);
	assert_true(!reader.failed && !cur.left);
}

static void a_packed_table_has_the_documented_bits(void **state)
{
	(void)state;
	CLEANUP(buffer_free) struct buffer bytes = {0};
	/* At order 0, first bit first: 1, 1, 01, 1, 0001 10, 1. */
	assert_column((uint64_t[]){0, 0, 1, 0, 5, 0}, 6, &bytes);
	assert_int_equal(bytes.size, 6);
	assert_memory_equal(bytes.data, "\x06\x01\x00\x02\x1b\x0b", 6);
}

static void numbers_of_every_width_come_back(void **state)
{
	(void)state;
	for (unsigned usual = 0; usual < 64; usual++) {
		CLEANUP(buffer_free) struct buffer bytes = {0};
		uint64_t values[1000], seed = usual;
		for (size_t i = 0; i < ARRAY_COUNT(values); i++)
			values[i] = i < 64		 ? UINT64_MAX >> i
				    : usual % 2 && i % 3 ? UINT64_MAX - i % 5
							 : seeded_next(&seed) >> usual;
		assert_column(values, ARRAY_COUNT(values), &bytes);
	}
}

static void later_columns_are_ignored(void **state)
{
	(void)state;
	struct cursor cur = cursor_over("\x01\x02\x00\x01\x02\x00\x01\x01!", 9);
	struct packed_reader reader;
	packed_open(&cur, 1, &reader);
	assert_int_equal(packed_get(&reader, 0), 1);
	assert_int_equal(cursor_u8(&cur), '!');
	assert_false(reader.failed);
	packed_get(&reader, 0);
	assert_true(reader.failed);
}

static void a_record_has_no_bit_to_spare(void **state)
{
	(void)state;
	CLEANUP(buffer_free) struct buffer record = {0};
	CLEANUP(buffer_free) struct buffer payload = {0};
	struct key key = source_key(0x0102), other = manifest_key(0x0102);
	record_seal(&key, "abc", 3, EFFORT_QUICK, &record);
	assert_int_equal(record.size, 34);
	assert_memory_equal(record.data, "\xf5hsR\x22\0\0\0\3\0\0\0\x09s\0\0\0\0\0\0\1\2\60abc",
			    26);
	assert_true(record_unseal(&key, &record, &payload));
	assert_string_equal(buffer_text(&payload), "abc");
	assert_false(record_unseal(&other, &record, &payload));
	for (size_t bit = 0; bit < 8 * record.size; bit++) {
		char byte = record.data[bit / 8];
		record.data[bit / 8] = (char)(byte ^ 1 << bit % 8);
		assert_false(record_unseal(&key, &record, &payload));
		record.data[bit / 8] = byte;
	}
}

static struct run *small_run(void)
{
	return seeded_run((struct run_recipe){1, 1, .functions = 2});
}

static void a_cut_payload_is_refused(void **state)
{
	(void)state;
	CLEANUP(run_destroyp) struct run *run = small_run();
	CLEANUP(buffer_free) struct buffer bytes = {0};
	CLEANUP(intern_free) struct intern names = {0};
	CLEANUP(function_encoder_destroyp)
	struct function_encoder *encoder = function_encoder_create();
	struct function function;
	require(run->modules->function_count);
	/* Without what format 2 adds at its end, a function is one of format 1. */
	function = *run->modules->functions;
	function.detail_count = 0;
	function.local_number = 0;
	function.full_symbol = NULL;
	function_encode(encoder, &function, &bytes);
	size_t plain_size = bytes.size;
	bytes.size = 0;
	function = *run->modules->functions;
	function.full_symbol = function.symbol;
	function_encode(encoder, &function, &bytes);
	for (size_t size = 0; size <= bytes.size; size++)
		assert_int_equal(function_decode(bytes.data, size, &run->arena, &names, &function),
				 size == bytes.size || size == plain_size);

	struct event_profile event = run->profiles->events[0];
	chain_vec chains = {(struct chain *)event.chains, event.chain_count, event.chain_count};
	bytes.size = 0;
	tables_encode(&event, &bytes);
	for (struct buffer cut = {.data = bytes.data}; cut.size <= bytes.size; cut.size++)
		assert_int_equal(
			tables_decode(&cut, &chains, run->module_count, &run->arena, &event),
			cut.size == bytes.size);
	assert_false(tables_decode(&bytes, &chains, run->module_count - 1, &run->arena, &event));

	struct stored_recording recording = {*run->profiles, .event_hashes = (uint64_t[]){1, 2}};
	bytes.size = 0;
	header_encode(&(struct stored_run){*run, 1, &recording}, &bytes);
	for (struct buffer cut = {.data = bytes.data}; cut.size <= bytes.size; cut.size++) {
		CLEANUP(header_destroyp) struct stored_run *header = header_decode(&cut);
		assert_int_equal(header != NULL, cut.size == bytes.size);
	}
}

/* The run is flawed while the field has the value. */
#define assert_flaw(run, type, field, value)                                                       \
	do {                                                                                       \
		__typeof__(type) kept = (field);                                                   \
		*(__typeof__(type) *)&(field) = (value);                                           \
		assert_non_null(run_flaw(run));                                                    \
		*(__typeof__(type) *)&(field) = kept;                                              \
		assert_null(run_flaw(run));                                                        \
	} while (0)

static void broken_promises_are_found(void **state)
{
	(void)state;
	CLEANUP(run_destroyp)
	struct run *run = seeded_run((struct run_recipe){1, 1, .functions = 5});
	const struct event_profile *event = run->profiles->events;
	assert_flaw(run, uint32_t, event->spots[event->spot_count - 1].at.module, 3);
	assert_flaw(run, uint64_t, event->spots[1].at.address, event->spots[0].at.address);
	assert_flaw(run, uint64_t, event->ranges[0].end, 0);
	assert_flaw(run, enum branch_kind, event->ranges[0].kind, BRANCH_KIND_COUNT);
	assert_flaw(run, float, event->ranges[0].events, NAN);
	assert_flaw(run, uint32_t, event->chains[0].range_count, CHAIN_MAX_RANGES + 1);
	assert_flaw(run, uint32_t, event->chains[0].ranges[0], (uint32_t)event->range_count);
	assert_flaw(run, uint64_t, event->chains[0].id, UINT64_MAX);
	assert_flaw(run, uint32_t, event->history[3].parent, 3);

	const struct function *function = run->modules->functions;
	require(run->modules->function_count > 1 && function->row_count);
	assert_flaw(run, uint64_t, function[1].address, function->address + function->size - 1);
	assert_flaw(run, const char *, function->display, NULL);
	assert_flaw(run, uint32_t, function->blocks[0].last, function->size);
	assert_flaw(run, uint32_t, function->rows[0].offset, function->size);
	struct frame loop = {"f", "f", "f.c", .caller = &loop};
	assert_flaw(run, const struct frame *, function->rows[0].site, &loop);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_packed_table_has_the_documented_bits),
		cmocka_unit_test(numbers_of_every_width_come_back),
		cmocka_unit_test(later_columns_are_ignored),
		cmocka_unit_test(a_record_has_no_bit_to_spare),
		cmocka_unit_test(a_cut_payload_is_refused),
		cmocka_unit_test(broken_promises_are_found),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
