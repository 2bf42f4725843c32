/*
 * A damaged database gives the right answer, or an error that says that it is damaged. TRIALS in
 * the environment multiplies the number of random trials.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"
#include "store/lmdb/database.h"
#include "tests/support/store_fixture.h"
#include "tests/unit/unit.h"

enum { RUNS = 3, LMDB_META_BYTES = 152 };

static const char *const tags[RUNS] = {"a", "b", "c"};
static const struct run_recipe recipes[RUNS] = {
	{1, 1, .functions = 4},
	{1, 2, .functions = 4},
	{2, 3, .functions = 24},
};

/* A sound database with a past, so that its free pages hold answers that were right once. */
struct original {
	struct buffer bytes;
	size_t page_size;
	uint64_t digests[RUNS], look_ups;
};

static void original_free(struct original *original)
{
	buffer_free(&original->bytes);
}

/* A hash of all that history and list ask for. */
static struct error *look_up_all(struct store *store, uint64_t *ret)
{
	CLEANUP(run_headers_free) struct run_headers headers = {0};
	TRY(store_headers(store, &headers));
	*ret = 0;
	vec_for_each(run, &headers.runs) {
		struct event_ref ref = {*run, 0, 0};
		AUTO_FREE chain_id_vec ids = {0};
		AUTO_FREE function_total_vec totals = {0};
		TRY(store_chain_ids(store, ref, 0, UINT64_MAX, &ids));
		TRY(store_function_totals(store, ref, &totals));
		*ret = hash_mix(*ret, hash_text((*run)->tag) + ids.count);
		for (size_t i = 0; i < ids.count; i += 50) {
			struct chain_total chain;
			TRY(store_chain_total(store, ref, ids.items[i], &chain));
			*ret = hash_mix(*ret, ids.items[i] + chain.count + chain.cycles.sum);
		}
		vec_for_each(total, &totals)
			*ret = hash_mix(*ret, total->name_hash + total->events);
	}
	return NULL;
}

static struct error *look_up_in(const char *dir, uint64_t *ret)
{
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(dir, STORE_READ, NULL, &store));
	return look_up_all(store, ret);
}

static void make_original(struct original *original)
{
	for (size_t i = 0; i < RUNS; i++) {
		assert_ok(put_seeded("db", tags[i], PUT_NEW,
				     (struct run_recipe){1, 9 + i, .functions = 4}));
		assert_ok(put_seeded("db", tags[i], PUT_REPLACE, recipes[i]));
		original->digests[i] = seeded_digest(recipes[i]);
	}
	assert_ok(look_up_in("db", &original->look_ups));
	read_database("db", &original->bytes);
	original->page_size = MIN((size_t)sysconf(_SC_PAGESIZE), 32768U);
}

/* Returns whether there was an answer. */
static bool right_or_damaged(struct error *error)
{
	if (error)
		assert_error(error, "the database is damaged");
	return !error;
}

static bool run_is_readable(const struct original *original, const char *dir, size_t index)
{
	CLEANUP(run_destroyp) struct run *run = NULL;
	if (!right_or_damaged(load_run(dir, tags[index], &run)))
		return false;
	assert_int_equal(run_digest(run), original->digests[index]);
	return true;
}

static bool look_ups_work(const struct original *original)
{
	uint64_t answers = 0;
	if (!right_or_damaged(look_up_in("db", &answers)))
		return false;
	assert_int_equal(answers, original->look_ups);
	return true;
}

/* Merging brings exactly the runs that verify did not call lost. Returns how many. */
static size_t check_rescue(const struct original *original, const struct verification *found)
{
	const char *source = "db";
	CLEANUP(warnings_free) struct warnings warnings = {0};
	CLEANUP(merge_result_free) struct merge_result result = {0};
	remove_database("rescued");
	bool merged = right_or_damaged(store_merge(
		&(struct merge_request){"rescued", &source, 1, PUT_NEW}, &warnings, &result));
	size_t rescued = 0;
	for (size_t i = 0; i < found->runs.count; i++) {
		if (found->runs.items[i].health == RUN_LOST) {
			assert_true(!merged || warnings.messages.count);
			continue;
		}
		assert_true(merged);
		/* An old list may lead to what a run was before it was replaced, with a warning. */
		CLEANUP(run_destroyp) struct run *run = NULL;
		assert_ok(load_run("rescued", found->runs.items[i].tag, &run));
		bool is_latest = run_digest(run) == original->digests[*run->tag - 'a'];
		assert_true(is_latest || (found->list_recovered && warnings.messages.count));
		rescued += is_latest;
	}
	return rescued;
}

/* A change is refused, or else loses nothing that could be read before. */
static void check_change(const struct original *original, const bool readable[static RUNS],
			 uint64_t choice)
{
	struct compaction sizes;
	size_t kept = RUNS;
	if (choice % 3 == 0)
		right_or_damaged(put_seeded("db", "new", PUT_NEW,
					    (struct run_recipe){3, 4, .functions = 4}));
	else if (choice % 3 == 1)
		right_or_damaged(store_compact("db", NULL, &sizes));
	else
		kept -= right_or_damaged(remove_run("db", tags[RUNS - 1]));
	for (size_t i = 0; i < kept; i++)
		assert_true(run_is_readable(original, "db", i) || !readable[i]);
}

struct tally {
	size_t trials, noticed, rescued;
};

static void try_damage(const struct original *original, const char *bytes, size_t size,
		       struct tally *tally)
{
	write_database("db", bytes, size);
	CLEANUP(verification_free) struct verification found = {0};
	assert_ok(store_verify("db", &found));
	assert_true(found.list_recovered || found.runs.count == RUNS);
	bool readable[RUNS], sound = !found.problem;
	for (size_t i = 0; i < RUNS; i++) {
		readable[i] = run_is_readable(original, "db", i);
		bool passed = !found.list_recovered && found.runs.items[i].health == RUN_SOUND;
		assert_true(readable[i] || !passed);
		sound &= passed;
	}
	assert_true(look_ups_work(original) || !sound);
	if (!sound) {
		tally->noticed++;
		tally->rescued += check_rescue(original, &found);
	}
	check_change(original, readable, tally->trials++);
}

static size_t scaled(size_t trials)
{
	const char *text = getenv("TRIALS");
	uint64_t factor;
	return text && text_to_u64(text, &factor) ? trials * factor : trials;
}

static void report(const struct tally *tally)
{
	print_message("%zu trials, %zu noticed, in which %zu of %zu runs were rescued\n",
		      tally->trials, tally->noticed, tally->rescued, RUNS * tally->noticed);
	assert_true(tally->noticed > 0 && tally->rescued > 0);
}

static void flip(char *bytes, size_t bit)
{
	bytes[bit / 8] = (char)(bytes[bit / 8] ^ 1 << bit % 8);
}

/* Half of them go to where a page has its header and offsets, as few would by chance. */
static void flipped_bits(void **state)
{
	(void)state;
	CLEANUP(original_free) struct original original = {0};
	make_original(&original);
	struct tally tally = {0};
	for (uint64_t seed = 1; tally.trials < scaled(200);) {
		size_t bit = seeded_next(&seed) % (8 * original.bytes.size);
		if (tally.trials % 2)
			bit = bit - bit % (8 * original.page_size) + bit % (8 * 40);
		flip(original.bytes.data, bit);
		try_damage(&original, original.bytes.data, original.bytes.size, &tally);
		flip(original.bytes.data, bit);
	}
	report(&tally);
}

static void zeroed_pages(void **state)
{
	(void)state;
	CLEANUP(original_free) struct original original = {0};
	make_original(&original);
	struct tally tally = {0};
	AUTO_FREE char *bytes = xmalloc(original.bytes.size);
	size_t pages = original.bytes.size / original.page_size;
	/* Every page in turn, and then with a second one. */
	for (uint64_t seed = 1; tally.trials < MAX(pages, scaled(200));) {
		memcpy(bytes, original.bytes.data, original.bytes.size);
		size_t page = tally.trials % pages;
		size_t other = tally.trials < pages ? page : seeded_next(&seed) % pages;
		memset(bytes + page * original.page_size, 0, original.page_size);
		memset(bytes + other * original.page_size, 0, original.page_size);
		try_damage(&original, bytes, original.bytes.size, &tally);
	}
	report(&tally);
}

static void truncation(void **state)
{
	(void)state;
	CLEANUP(original_free) struct original original = {0};
	make_original(&original);
	struct tally tally = {0};
	const size_t sizes[] = {0, 100, 4096, 8192, original.bytes.size - 1};
	for (size_t i = 0; i < ARRAY_COUNT(sizes); i++)
		try_damage(&original, original.bytes.data, sizes[i], &tally);
	for (uint64_t seed = 1; tally.trials < scaled(30);)
		try_damage(&original, original.bytes.data, seeded_next(&seed) % original.bytes.size,
			   &tally);
	report(&tally);
}

/* These bits choose the commit and the root, so they can bring a whole older state back. */
static void every_bit_of_the_meta_pages(void **state)
{
	(void)state;
	CLEANUP(original_free) struct original original = {0};
	make_original(&original);
	FILE *file = fopen("db/data.mdb", "r+");
	require(file);
	size_t answered = 0;
	for (size_t i = 0; i < 2 * 8 * LMDB_META_BYTES; i++) {
		size_t bit = i / 2 + i % 2 * 8 * original.page_size;
		for (int pass = 0; pass < 2; pass++) {
			flip(original.bytes.data, bit);
			require(pwrite(fileno(file), original.bytes.data + bit / 8, 1,
				       (off_t)(bit / 8)) == 1);
			answered += !pass && look_ups_work(&original);
		}
	}
	fclose(file);
	assert_in_range(answered, 1, 2 * 8 * LMDB_META_BYTES - 1);
}

/* Spoils every copy of every record whose key starts with `kind`. */
static void spoil_records(struct buffer *bytes, enum key_kind kind)
{
	const char *end = bytes->data + bytes->size;
	for (char *at = bytes->data;
	     (at = memmem(at, (size_t)(end - at), RECORD_MAGIC, RECORD_MAGIC_SIZE)); at++) {
		struct key key;
		size_t size = record_claimed_size(at);
		if (size <= (size_t)(end - at) && record_is_sound(at, size, &key) &&
		    key.bytes[0] == kind)
			flip(at + size - 1, 0);
	}
}

static void runs_outlive_every_catalog(void **state)
{
	(void)state;
	CLEANUP(original_free) struct original original = {0};
	make_original(&original);
	spoil_records(&original.bytes, KEY_CATALOG);
	struct tally tally = {0};
	try_damage(&original, original.bytes.data, original.bytes.size, &tally);
	assert_int_equal(tally.rescued, RUNS);
}

static void ingesting_again_mends_shared_code(void **state)
{
	(void)state;
	CLEANUP(original_free) struct original original = {0};
	make_original(&original);
	spoil_records(&original.bytes, KEY_PACK);
	write_database("db", original.bytes.data, original.bytes.size);
	assert_false(run_is_readable(&original, "db", 0));
	assert_ok(put_seeded("db", "again", PUT_NEW, recipes[0]));
	assert_true(run_is_readable(&original, "db", 0));
	assert_false(run_is_readable(&original, "db", 2));
	assert_ok(remove_run("db", tags[2]));
}

enum { MANY_RECORDS = 6000 };

static struct error *put_many(void *database)
{
	for (uint64_t i = 0; i < MANY_RECORDS; i++) {
		struct key key = source_key(i);
		TRY(database_put(database, &key, &(struct buffer){.data = "value", .size = 5}));
	}
	return NULL;
}

static struct error *put_nothing(void *context)
{
	(void)context;
	return NULL;
}

static void a_large_tree_is_checked_where_it_is_written(void **state)
{
	(void)state;
	struct database *database;
	assert_ok(database_open("db", DATABASE_WRITE, NULL, &database));
	assert_ok(database_change(database,
				  &(struct change){put_many, put_nothing, .context = database}));
	database_close(database);

	CLEANUP(buffer_free) struct buffer bytes = {0};
	read_database("db", &bytes);
	struct key spoiled = source_key(MANY_RECORDS / 2), far = source_key(0);
	char node[KEY_PREFIX_SIZE + sizeof "value"];
	memcpy(node, spoiled.bytes, KEY_PREFIX_SIZE);
	memcpy(node + KEY_PREFIX_SIZE, "value", sizeof "value");
	char *at = memmem(bytes.data, bytes.size, node, sizeof node - 1);
	require(at);
	/* The size of a key comes just before it. */
	at[-2] += 2;
	write_database("db", bytes.data, bytes.size);

	assert_ok(database_open("db", DATABASE_WRITE, NULL, &database));
	assert_ok(database_check(database, &far, 1));
	assert_error(database_check(database, &spoiled, 1), "a page of LMDB's tree");
	assert_error(database_check(database, NULL, 0), "a page of LMDB's tree");
	database_close(database);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(flipped_bits),
		STORE_TEST(zeroed_pages),
		STORE_TEST(truncation),
		STORE_TEST(every_bit_of_the_meta_pages),
		STORE_TEST(runs_outlive_every_catalog),
		STORE_TEST(ingesting_again_mends_shared_code),
		STORE_TEST(a_large_tree_is_checked_where_it_is_written),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
