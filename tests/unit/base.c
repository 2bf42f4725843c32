/* The base library. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "base/intern.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/text.h"
#include "model/code.h"

static void varints_round_trip(void **state)
{
	(void)state;
	static const int64_t values[] = {0, 1, -1, 63, -64, 64, 300, INT64_MAX, INT64_MIN};
	CLEANUP(buffer_free) struct buffer bytes = {0};
	buffer_add_varint(&bytes, 300);
	assert_memory_equal(bytes.data, "\xac\x02", 2);
	for (size_t i = 0; i < ARRAY_COUNT(values); i++)
		buffer_add_signed_varint(&bytes, values[i]);
	struct cursor cur = cursor_over(bytes.data, bytes.size);
	assert_int_equal(cursor_varint(&cur), 300);
	for (size_t i = 0; i < ARRAY_COUNT(values); i++)
		assert_true(cursor_signed_varint(&cur) == values[i]);
	assert_true(cur.left == 0 && !cur.overrun);
}

static void an_overrun_is_sticky(void **state)
{
	(void)state;
	struct cursor cur = cursor_over("abc", 3);
	assert_null(cursor_take(&cur, UINT64_MAX / 2 + 1, 2));
	assert_int_equal(cursor_u8(&cur), 0);
	cur = cursor_over("abc", 3);
	assert_string_equal(cursor_string(&cur), "");
	assert_true(cur.overrun);
}

static void the_map_keeps_every_key(void **state)
{
	(void)state;
	CLEANUP(map_free) struct map map = {0};
	for (uint32_t i = 0; i < 5000; i++)
		assert_int_equal(map_get_or_put(&map, (uint64_t)i << 40, i), i);
	for (uint32_t i = 0; i < 5000; i++)
		assert_int_equal(map_get_or_put(&map, (uint64_t)i << 40, 9), i);
	assert_int_equal(map_get(&map, 1), NO_INDEX);
	/* Cleared when it is full, when it is nearly empty, and when it is small. */
	for (uint32_t round = 0; round < 3; round++) {
		map_clear(&map);
		assert_int_equal(map_get_or_put(&map, UINT64_C(1) << 40, round + 5), round + 5);
		assert_int_equal(map.count, 1);
	}
	assert_true(map_add_key(&map, 1));
	assert_false(map_add_key(&map, 1));
}

struct keyed {
	uint64_t key, tie, index;
};

static int by_tie(uint32_t left, uint32_t right, const void *items)
{
	return COMPARE(((const struct keyed *)items)[left].tie,
		       ((const struct keyed *)items)[right].tie);
}

static int by_all_fields(const void *a, const void *b)
{
	const struct keyed *left = a, *right = b;
	if (left->key != right->key)
		return COMPARE(left->key, right->key);
	return left->tie != right->tie ? COMPARE(left->tie, right->tie)
				       : COMPARE(left->index, right->index);
}

static void expect_as_qsort(size_t count, uint64_t key_bits, uint64_t tie_bits)
{
	AUTO_FREE struct keyed *items = xcalloc(count, sizeof *items);
	AUTO_FREE struct keyed *expected = xcalloc(count, sizeof *expected);
	AUTO_FREE uint64_t *keys = xcalloc(count, sizeof *keys);
	for (size_t i = 0; i < count; i++) {
		keys[i] = hash_mix(1, i) & key_bits;
		expected[i] = items[i] = (struct keyed){keys[i], hash_mix(2, i) & tie_bits, i};
	}
	sort_array(expected, count, sizeof *expected, by_all_fields);
	AUTO_FREE uint32_t *order = order_by_keys(keys, count, by_tie, items);
	if (tie_bits)
		permute(items, count, sizeof *items, order);
	else
		sort_by_leading_key(items, count, sizeof *items);
	assert_memory_equal(items, expected, count * sizeof *items);
}

static void the_radix_sort_agrees_with_qsort(void **state)
{
	(void)state;
	static const size_t counts[] = {0, 1, 24, 25, 3000};
	static const uint64_t key_bits[] = {0, 7, 0x8001000000fff000, UINT64_MAX};
	for (size_t i = 0; i < ARRAY_COUNT(counts); i++) {
		for (size_t j = 0; j < ARRAY_COUNT(key_bits); j++) {
			expect_as_qsort(counts[i], key_bits[j], 0);
			expect_as_qsort(counts[i], key_bits[j], 3);
		}
	}
}

static void equal_strings_share_a_copy(void **state)
{
	(void)state;
	CLEANUP(intern_free) struct intern table = {0};
	const char *first = intern_text(&table, "main");
	assert_int_equal(intern_add(&table, "ma", 2), 1);
	assert_ptr_equal(intern_text(&table, "main"), first);
	assert_int_equal(intern_find(&table, "m", 1), NO_INDEX);
}

static void the_hash_is_xxh3(void **state)
{
	(void)state;
	assert_int_equal(hash_bytes("", 0), 0x2d06800538d394c2U); /* xxhsum -H3 </dev/null */
	static const char zeros[1000];
	assert_int_equal(hash_bytes(zeros, sizeof zeros), 0x24c1ea6074dd588cU);
}

static void unsafe_text_is_escaped(void **state)
{
	(void)state;
	CLEANUP(buffer_free) struct buffer text = {0};
	/* An escape, a C1 control, an overlong slash, a surrogate, and a sequence cut short. */
	buffer_add_printable(&text, "\xc3\xa9\x1b\xc2\x9b\xc0\xaf\xed\xa0\x80\xe2\x82");
	assert_string_equal(buffer_text(&text),
			    "\xc3\xa9\\x1b\\xc2\\x9b\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82");
	assert_int_equal(text_width("a\xc3\xa9\xe6\xbc\xa2"), 4);
}

static void only_close_words_are_suggested(void **state)
{
	(void)state;
	struct suggestion swapped = {.typed = "lsit"}, far = {.typed = "frobnicate"};
	static const char *const words[] = {"diff", "list", "ingest"};
	for (size_t i = 0; i < ARRAY_COUNT(words); i++) {
		suggestion_offer(&swapped, words[i]);
		suggestion_offer(&far, words[i]);
	}
	assert_string_equal(swapped.best, "list");
	assert_null(far.best);
}

static void count_call(void *calls, size_t index, unsigned worker)
{
	((unsigned *)calls)[index] += worker < 3;
}

static void each_index_is_worked_once(void **state)
{
	(void)state;
	unsigned calls[100] = {0};
	parallel_for(3, ARRAY_COUNT(calls), count_call, calls);
	for (size_t i = 0; i < ARRAY_COUNT(calls); i++)
		assert_int_equal(calls[i], 1);
}

static void compiler_suffixes_are_dropped(void **state)
{
	(void)state;
	static const char *const clones[] = {"f",	    "f.cold",
					     "f.cold.1",    "f.part.0.cold",
					     "f.llvm.123",  "f.isra.0.constprop.12",
					     "f.lto_priv.0"};
	for (size_t i = 0; i < ARRAY_COUNT(clones); i++)
		assert_int_equal(symbol_stem_length(clones[i]), 1);
	assert_int_equal(symbol_stem_length("main.colder"), strlen("main.colder"));
	assert_int_equal(symbol_stem_length("pkg.part.x"), strlen("pkg.part.x"));
}

static void line_hashes_ignore_spacing_and_line_ends(void **state)
{
	(void)state;
	static const char unix_text[] = "a = 1;\n\nb = 2;\n",
			  windows[] = "\xef\xbb\xbf\ta=1;\r\n \r\nb = 3;";
	CLEANUP(arena_free) struct arena arena = {0};
	struct source_file one, other;
	source_file_init(&arena, "x.c", unix_text, strlen(unix_text), true, &one);
	source_file_init(&arena, "x.c", windows, strlen(windows), false, &other);
	require(one.line_count == 3 && other.line_count == 3 && !other.text);
	assert_int_equal(one.line_hashes[0], other.line_hashes[0]);
	assert_int_equal(other.line_hashes[1], 0);
	assert_int_not_equal(one.line_hashes[2], other.line_hashes[2]);
}

/* That of a kernel which knows no advice. */
int madvise(void *addr, size_t len, int advice)
{
	(void)addr, (void)len, (void)advice;
	errno = EINVAL;
	return -1;
}

static void a_growing_heap_leaves_errno_alone(void **state)
{
	(void)state;
	void *blocks[100];
	heap_keep_freed_memory();
	for (size_t i = 0; i < ARRAY_COUNT(blocks); i++) {
		errno = ENOENT;
		blocks[i] = xmalloc(100000);
		assert_int_equal(errno, ENOENT);
	}
	for (size_t i = 0; i < ARRAY_COUNT(blocks); i++)
		free(blocks[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(varints_round_trip),
		cmocka_unit_test(an_overrun_is_sticky),
		cmocka_unit_test(the_map_keeps_every_key),
		cmocka_unit_test(the_radix_sort_agrees_with_qsort),
		cmocka_unit_test(equal_strings_share_a_copy),
		cmocka_unit_test(the_hash_is_xxh3),
		cmocka_unit_test(unsafe_text_is_escaped),
		cmocka_unit_test(only_close_words_are_suggested),
		cmocka_unit_test(each_index_is_worked_once),
		cmocka_unit_test(compiler_suffixes_are_dropped),
		cmocka_unit_test(line_hashes_ignore_spacing_and_line_ends),
		cmocka_unit_test(a_growing_heap_leaves_errno_alone),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
