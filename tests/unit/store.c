/* What goes into a database comes out again, whatever else is there. */
#include <lmdb.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "model/invariants.h"
#include "store/edit.h"
#include "tests/support/store_fixture.h"
#include "tests/unit/unit.h"

static struct run_recipe recipe(uint64_t build, uint64_t recording)
{
	return (struct run_recipe){build, recording, .functions = 30};
}

static void assert_holds(const char *dir, const char *tag, struct run_recipe expected)
{
	CLEANUP(run_destroyp) struct run *run = NULL;
	assert_ok(load_run(dir, tag, &run));
	assert_string_equal(run->tag, tag);
	assert_int_equal(run_digest(run), seeded_digest(expected));
}

static void assert_tags(const char *dir, const char *expected)
{
	CLEANUP(store_closep) struct store *store = NULL;
	CLEANUP(run_headers_free) struct run_headers headers = {0};
	CLEANUP(buffer_free) struct buffer tags = {0};
	assert_ok(store_open(dir, STORE_READ, NULL, &store));
	assert_ok(store_headers(store, &headers));
	vec_for_each(run, &headers.runs)
		buffer_printf(&tags, "%s:%zu ", (*run)->tag, (*run)->profile_count);
	assert_string_equal(buffer_text(&tags), expected);
}

/* Packs count as the functions in them. */
static size_t count_keys(const char *dir, enum key_kind kind)
{
	CLEANUP(store_closep) struct store *store = NULL;
	assert_ok(store_open(dir, STORE_READ, NULL, &store));
	size_t count = 0;
	for (struct key from = {1, {(unsigned char)kind}}, key;; from = key_after(&key)) {
		assert_ok(store_seek(store, &from, &key));
		if (!key.size || key.bytes[0] != kind)
			return count;
		CLEANUP(function_set_free) struct function_set pack = {0};
		assert_ok(store_fetch(store, key));
		require(kind != KEY_PACK || pack_decode(&store->payload, &pack));
		count += kind == KEY_PACK ? pack.functions.count : 1;
	}
}

static void runs_come_back_field_for_field(void **state)
{
	(void)state;
	struct run_recipe recipes[] = {
		recipe(1, 1),
		recipe(1, 2),
		{1, 3, .functions = 30, .reversed = true},
		{2, 4, .functions = 100, .wild = true},
		{3, 5, .functions = 1, .wild = true},
		{4, 6, .functions = 0},
	};
	const char *tags[] = {"a", "b", "c", "d", "e", "f"};
	for (size_t i = 0; i < ARRAY_COUNT(recipes); i++)
		assert_ok(put_seeded("db", tags[i], PUT_NEW, recipes[i]));
	for (size_t i = 0; i < ARRAY_COUNT(recipes); i++)
		assert_holds("db", tags[i], recipes[i]);
}

static void several_runs_load_together_or_not_at_all(void **state)
{
	(void)state;
	/* Large enough for threads to be started. */
	const struct run_recipe recipes[] = {{1, 1, .functions = 1000},
					     {2, 2, .functions = 1000, .reversed = true},
					     recipe(3, 3)};
	const char *const tags[] = {"a", "b", "c", "a", "unknown"};
	for (size_t i = 0; i < ARRAY_COUNT(recipes); i++)
		assert_ok(put_seeded("db", tags[i], PUT_NEW, recipes[i]));
	CLEANUP(store_closep) struct store *store = NULL;
	assert_ok(store_open("db", STORE_READ, NULL, &store));
	struct load_request requests[ARRAY_COUNT(tags)] = {0};
	for (size_t i = 0; i < ARRAY_COUNT(tags); i++)
		requests[i].tag = tags[i];
	struct run *runs[ARRAY_COUNT(tags)] = {0};
	assert_error(store_load_several(store, requests, ARRAY_COUNT(tags), runs), "'unknown'");
	for (size_t i = 0; i < ARRAY_COUNT(tags); i++)
		assert_null(runs[i]);
	assert_ok(store_load_several(store, requests, ARRAY_COUNT(tags) - 1, runs));
	for (size_t i = 0; i < ARRAY_COUNT(tags) - 1; i++) {
		assert_string_equal(runs[i]->tag, tags[i]);
		assert_int_equal(run_digest(runs[i]),
				 seeded_digest(recipes[i % ARRAY_COUNT(recipes)]));
		run_destroy(runs[i]);
	}
}

static void only_the_events_asked_for_are_loaded(void **state)
{
	(void)state;
	assert_ok(put_seeded("db", "a", PUT_NEW, recipe(1, 1)));
	assert_ok(put_seeded("db", "a", PUT_APPEND, recipe(1, 2)));
	CLEANUP(store_closep) struct store *store = NULL;
	CLEANUP(run_destroyp) struct run *whole = NULL, *part = NULL;
	assert_ok(store_open("db", STORE_READ, NULL, &store));
	assert_ok(store_load(store, "a", &whole));
	size_t first = whole->profiles[0].event_count;
	AUTO_FREE bool *wanted = xcalloc(first + whole->profiles[1].event_count, sizeof *wanted);
	wanted[first] = true;
	assert_ok(store_load_several(store, &(struct load_request){"a", wanted}, 1, &part));

	const struct event_profile *left_out = part->profiles[0].events;
	assert_int_equal(left_out->spot_count + left_out->range_count + left_out->chain_count, 0);
	assert_int_equal(left_out->samples, whole->profiles[0].events->samples);
	const struct event_profile *loaded = part->profiles[1].events;
	require(loaded->spot_count && loaded->spot_count == whole->profiles[1].events->spot_count);
	assert_int_equal(loaded->spots->events, whole->profiles[1].events->spots->events);
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Of the recording's rows in any order. */
static uint64_t unordered_digest(const struct run *run, size_t index)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	AUTO_FREE VEC(char *) lines = {0};
	describe_profile(run, index, &text);
	for (char *rest = (char *)buffer_text(&text); rest;)
		vec_push(&lines, strsep(&rest, "\n"));
	vec_sort(&lines, compare_lines);
	uint64_t digest = 0;
	vec_for_each(line, &lines)
		digest = hash_mix(digest, hash_text(*line));
	return digest;
}

static const struct module *module_by_key(const struct run *run, uint64_t key)
{
	for (size_t m = 0; m < run->module_count; m++)
		if (run->modules[m].key == key)
			return &run->modules[m];
	fail();
	abort();
}

static void assert_same_function(const struct function *left, const struct function *right)
{
	CLEANUP(buffer_free) struct buffer a = {0};
	CLEANUP(buffer_free) struct buffer b = {0};
	require(left && right);
	describe_function(left, &a);
	describe_function(right, &b);
	assert_string_equal(buffer_text(&a), buffer_text(&b));
}

static void assert_union(const struct module *all, const struct module *a, const struct module *b)
{
	size_t functions = a->function_count, sources = a->source_count;
	for (size_t i = 0; i < a->function_count; i++)
		assert_same_function(&a->functions[i],
				     module_function_at(all, a->functions[i].address));
	for (size_t i = 0; i < b->function_count; i++) {
		assert_same_function(&b->functions[i],
				     module_function_at(all, b->functions[i].address));
		functions += !module_function_at(a, b->functions[i].address);
	}
	for (size_t i = 0; i < b->source_count; i++) {
		assert_non_null(module_source(all, b->sources[i].path));
		sources += !module_source(a, b->sources[i].path);
	}
	assert_int_equal(all->function_count, functions);
	assert_int_equal(all->source_count, sources);
}

static void repeats_share_modules(void **state)
{
	(void)state;
	CLEANUP(run_destroyp) struct run *first = seeded_run(recipe(1, 1));
	CLEANUP(run_destroyp)
	struct run *second = seeded_run((struct run_recipe){1, 2, 30, .reversed = true});
	assert_ok(put_seeded("db", "other", PUT_NEW, recipe(1, 3)));
	assert_ok(put_run("db", "a", PUT_APPEND, first));
	assert_ok(put_run("db", "a", PUT_APPEND, second));
	CLEANUP(run_destroyp) struct run *run = NULL;
	assert_ok(load_run("db", "a", &run));
	assert_null(run_flaw(run));
	assert_int_equal(run->module_count, 3);
	for (const struct module *all = run->modules; all < run->modules + 3; all++)
		assert_union(all, module_by_key(first, all->key), module_by_key(second, all->key));
	assert_int_equal(unordered_digest(run, 0), unordered_digest(first, 0));
	assert_int_equal(unordered_digest(run, 1), unordered_digest(second, 0));
}

static void one_address_may_hold_other_code(void **state)
{
	(void)state;
	CLEANUP(run_destroyp) struct run *first = seeded_run(recipe(1, 1));
	CLEANUP(run_destroyp) struct run *second = seeded_run(recipe(1, 1));
	((struct profile *)second->profiles)->fingerprint++;
	struct function *changed = (struct function *)second->modules[0].functions;
	changed->symbol = changed->display = "another";
	assert_ok(put_run("db", "a", PUT_NEW, first));
	assert_ok(put_run("db", "b", PUT_NEW, second));
	CLEANUP(run_destroyp) struct run *alone = NULL;
	assert_ok(load_run("db", "b", &alone));
	assert_int_equal(run_digest(alone), run_digest(second));
	assert_holds("db", "a", recipe(1, 1));

	assert_ok(put_run("db", "a", PUT_APPEND, second));
	CLEANUP(run_destroyp) struct run *both = NULL;
	assert_ok(load_run("db", "a", &both));
	assert_null(run_flaw(both));
	assert_int_equal(both->module_count, 4);
	assert_same_function(both->modules[0].functions, first->modules[0].functions);
	assert_same_function(both->modules[3].functions, changed);
	assert_int_equal(unordered_digest(both, 1), unordered_digest(second, 0));
}

static void assert_chain_totals(struct store *store, struct event_ref ref,
				const struct event_profile *event)
{
	AUTO_FREE chain_id_vec ids = {0};
	assert_ok(store_chain_ids(store, ref, 0, UINT64_MAX, &ids));
	size_t distinct = 0;
	for (size_t i = 0; i < event->chain_count;) {
		uint64_t id = event->chains[i].id;
		struct chain_total expected = {0}, total;
		for (; i < event->chain_count && event->chains[i].id == id; i++) {
			expected.events += event->chains[i].events;
			expected.count += event->chains[i].count;
			timing_add(&expected.cycles, &event->chains[i].cycles);
		}
		assert_ok(store_chain_total(store, ref, id, &total));
		assert_true(total.events == expected.events && total.count == expected.count);
		assert_memory_equal(&total.cycles, &expected.cycles, sizeof total.cycles);
		assert_ok(store_chain_total(store, ref, id ^ 1, &total));
		assert_int_equal(total.count, 0);
		require(distinct < ids.count);
		assert_int_equal(ids.items[distinct++], id);
	}
	assert_int_equal(ids.count, distinct);
	if (distinct) {
		AUTO_FREE chain_id_vec some = {0};
		assert_ok(store_chain_ids(store, ref, ids.items[9] + 1, ids.items[500], &some));
		assert_int_equal(some.count, 491);
		assert_memory_equal(some.items, ids.items + 10, 491 * sizeof *some.items);
	}
}

static void assert_function_totals(struct store *store, struct event_ref ref, const struct run *run)
{
	const struct event_profile *event = &run->profiles[0].events[ref.event];
	AUTO_FREE function_total_vec totals = {0};
	assert_ok(store_function_totals(store, ref, &totals));
	for (size_t i = 0; i < event->spot_count; i++) {
		const struct spot *spot = &event->spots[i];
		const struct module *module = &run->modules[spot->at.module];
		const struct function *function = module_function_at(module, spot->at.address);
		uint64_t name = function && function->display ? hash_text(function->display) : 0;
		size_t matches = 0;
		vec_for_each(total, &totals) {
			if (total->name_hash == name &&
			    ref.header->modules[total->module].key == module->key) {
				total->samples -= spot->samples;
				total->events -= spot->events;
				matches++;
			}
		}
		assert_int_equal(matches, 1);
	}
	vec_for_each(total, &totals) {
		assert_true(!total->samples && !total->events);
		assert_true(total == totals.items || total[-1].name_hash < total->name_hash ||
			    total[-1].module < total->module);
	}
}

static void look_ups_agree_with_the_tables(void **state)
{
	(void)state;
	CLEANUP(run_destroyp)
	struct run *run = seeded_run((struct run_recipe){1, 2, 60, .reversed = true});
	assert_ok(put_seeded("db", "a", PUT_NEW, recipe(1, 1)));
	assert_ok(put_run("db", "a", PUT_APPEND, run));
	CLEANUP(store_closep) struct store *store = NULL;
	CLEANUP(run_headers_free) struct run_headers headers = {0};
	assert_ok(store_open("db", STORE_READ, NULL, &store));
	assert_ok(store_headers(store, &headers));
	for (size_t event = 0; event < 2; event++) {
		struct event_ref ref = {headers.runs.items[0], 1, event};
		assert_chain_totals(store, ref, &run->profiles[0].events[event]);
		assert_function_totals(store, ref, run);
	}
}

static void a_refused_put_changes_nothing(void **state)
{
	(void)state;
	CLEANUP(run_destroyp) struct run *run = seeded_run(recipe(1, 1));
	CLEANUP(store_closep) struct store *store = NULL;
	assert_ok(store_open("db", STORE_CREATE, NULL, &store));
	const struct run *twins[] = {run, run};
	assert_error(store_put(store, &(struct put_request){"a", .parts = twins, .part_count = 2}),
		     "twice");
	store_close(STEAL(store));
	assert_int_equal(access("db", F_OK), -1);

	CLEANUP(buffer_free) struct buffer before = {0};
	CLEANUP(buffer_free) struct buffer after = {0};
	assert_ok(put_run("db", "a", PUT_NEW, run));
	read_database("db", &before);
	assert_error(put_seeded("db", "a", PUT_NEW, recipe(2, 2)), "already exists");
	assert_error(put_run("db", "a", PUT_APPEND, run), "twice");
	((struct chain *)run->profiles[0].events[0].chains)->range_count = 0;
	assert_error(put_run("db", "b", PUT_NEW, run), "a chain is malformed");
	read_database("db", &after);
	assert_int_equal(after.size, before.size);
	assert_memory_equal(after.data, before.data, before.size);
}

static void tags_are_printable(void **state)
{
	(void)state;
	char longest[TAG_MAX_BYTES + 2] = {0};
	memset(longest, 'x', TAG_MAX_BYTES);
	const char *good[] = {"v1.0-rc1", "release/2 (arm)", "\xc3\xa9", "a\\b", longest};
	const char *bad[] = {"", "-a", " a", "a ", "a\nb", "\x1b[m", "\xff", "\xc2\x9b", "\x7f"};
	for (size_t i = 0; i < ARRAY_COUNT(good); i++)
		assert_ok(store_check_tag("db", good[i], PUT_NEW));
	for (size_t i = 0; i < ARRAY_COUNT(bad); i++)
		assert_error(store_check_tag("db", bad[i], PUT_NEW), "not allowed");
	longest[TAG_MAX_BYTES] = 'x';
	assert_error(store_check_tag("db", longest, PUT_NEW), "not allowed");
	assert_int_equal(access("db", F_OK), -1);
}

static void assert_same_keys(const char *left, const char *right)
{
	const enum key_kind kinds[] = {KEY_EVENT, KEY_PACK, KEY_MANIFEST, KEY_RUN, KEY_SOURCE};
	for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
		assert_int_equal(count_keys(left, kinds[i]), count_keys(right, kinds[i]));
}

static void removing_frees_what_no_other_run_uses(void **state)
{
	(void)state;
	assert_ok(put_seeded("db", "a", PUT_NEW, recipe(1, 1)));
	size_t functions = count_keys("db", KEY_PACK);
	assert_ok(put_seeded("db", "twin", PUT_NEW, recipe(1, 1)));
	assert_int_equal(count_keys("db", KEY_PACK), functions);
	assert_ok(put_seeded("db", "b", PUT_NEW, recipe(2, 2)));
	assert_ok(put_seeded("db", "c", PUT_NEW, recipe(1, 3)));
	assert_ok(put_seeded("db", "b", PUT_REPLACE, recipe(1, 4)));
	assert_tags("db", "a:1 twin:1 b:1 c:1 ");
	assert_ok(remove_run("db", "a"));
	assert_ok(remove_run("db", "c"));
	assert_holds("db", "twin", recipe(1, 1));
	assert_holds("db", "b", recipe(1, 4));

	assert_ok(put_seeded("fresh", "twin", PUT_NEW, recipe(1, 1)));
	assert_ok(put_seeded("fresh", "b", PUT_NEW, recipe(1, 4)));
	assert_same_keys("db", "fresh");
	assert_ok(remove_run("db", "twin"));
	assert_ok(remove_run("db", "b"));
	assert_tags("db", "");
	assert_int_equal(count_keys("db", KEY_EVENT) + count_keys("db", KEY_PACK), 0);
}

static struct error *merge_into(const char *into, const char *source, enum put_mode mode)
{
	CLEANUP(warnings_free) struct warnings warnings = {0};
	CLEANUP(merge_result_free) struct merge_result result = {0};
	return store_merge(&(struct merge_request){into, &source, 1, mode}, &warnings, &result);
}

static void merging_equals_ingesting(void **state)
{
	(void)state;
	assert_ok(put_seeded("other", "a", PUT_NEW, recipe(1, 1)));
	assert_ok(put_seeded("other", "a", PUT_APPEND, recipe(1, 2)));
	assert_ok(put_seeded("other", "b", PUT_NEW, recipe(2, 3)));
	assert_ok(put_seeded("db", "a", PUT_NEW, recipe(1, 1)));
	assert_error(merge_into("db", "other", PUT_NEW), "already exists");
	assert_ok(merge_into("db", "other", PUT_APPEND));
	assert_ok(merge_into("db", "other", PUT_APPEND));
	assert_tags("db", "a:2 b:1 ");
	assert_same_keys("db", "other");
	assert_holds("db", "b", recipe(2, 3));

	assert_ok(put_seeded("db", "b", PUT_REPLACE, recipe(3, 4)));
	assert_ok(merge_into("db", "other", PUT_REPLACE));
	assert_same_keys("db", "other");
	assert_holds("db", "b", recipe(2, 3));
}

struct growth {
	struct database *database;
	unsigned attempts;
};

static struct error *put_much(void *context)
{
	struct growth *growth = context;
	CLEANUP(buffer_free) struct buffer record = {0};
	buffer_add_repeated(&record, 'x', 100000);
	growth->attempts++;
	for (uint64_t i = 0; i < 60; i++) {
		struct key key = source_key(i);
		TRY(database_put(growth->database, &key, &record));
	}
	return NULL;
}

static struct error *put_nothing(void *context)
{
	(void)context;
	return NULL;
}

static void the_map_grows(void **state)
{
	(void)state;
	assert_ok(put_seeded("db", "a", PUT_NEW, recipe(1, 1)));
	struct growth growth = {0};
	assert_ok(database_open("db", DATABASE_WRITE, NULL, &growth.database));
	assert_ok(database_change(growth.database,
				  &(struct change){put_much, put_nothing, .context = &growth}));
	assert_true(growth.attempts > 1);
	struct key last = source_key(59), found;
	assert_ok(database_seek(growth.database, &last, &found, NULL));
	assert_int_equal(key_compare(&found, &last), 0);
	database_close(growth.database);
}

static void put_with_lmdb(const char *dir, const char *key, const struct buffer *value)
{
	MDB_env *env;
	MDB_txn *txn;
	MDB_dbi dbi;
	mkdir(dir, 0777);
	require(!mdb_env_create(&env) && !mdb_env_open(env, dir, 0, 0666) &&
		!mdb_txn_begin(env, NULL, 0, &txn) && !mdb_dbi_open(txn, NULL, 0, &dbi) &&
		!mdb_put(txn, dbi, &(MDB_val){strlen(key), (char *)key},
			 &(MDB_val){value->size, value->data}, 0) &&
		!mdb_txn_commit(txn));
	mdb_env_close(env);
}

static void set_versions(const char *dir, uint64_t read_version, uint64_t write_version)
{
	CLEANUP(store_closep) struct store *store = NULL;
	CLEANUP(buffer_free) struct buffer payload = {0};
	CLEANUP(buffer_free) struct buffer record = {0};
	assert_ok(store_open(dir, STORE_READ, NULL, &store));
	store->catalog.read_version = read_version;
	store->catalog.write_version = write_version;
	store->catalog.transaction++;
	catalog_encode(&store->catalog, &payload);
	buffer_add_text(&payload, "a field of the future");
	store_close(STEAL(store));
	struct key key = catalog_key();
	record_seal(&key, payload.data, payload.size, EFFORT_QUICK, &record);
	put_with_lmdb(dir, "catalog", &record);
}

static void assert_refused_untouched(const char *dir, const char *part)
{
	CLEANUP(buffer_free) struct buffer before = {0};
	CLEANUP(buffer_free) struct buffer after = {0};
	CLEANUP(verification_free) struct verification verification = {0};
	struct compaction sizes;
	read_database(dir, &before);
	assert_error(put_seeded(dir, "b", PUT_NEW, recipe(1, 2)), part);
	assert_error(remove_run(dir, "a"), part);
	assert_error(store_compact(dir, NULL, &sizes), part);
	assert_error(store_verify(dir, &verification), part);
	assert_error(merge_into("new", dir, PUT_NEW), part);
	assert_int_equal(access("new", F_OK), -1);
	read_database(dir, &after);
	assert_int_equal(after.size, before.size);
	assert_memory_equal(after.data, before.data, before.size);
}

static void a_newer_format_is_refused(void **state)
{
	(void)state;
	struct run *run;
	assert_ok(put_seeded("db", "a", PUT_NEW, recipe(1, 1)));
	set_versions("db", 1, 3);
	assert_holds("db", "a", recipe(1, 1));
	assert_refused_untouched("db", "has format 3");
	set_versions("db", 4, 4);
	assert_error(load_run("db", "a", &run), "has format 4");
	assert_refused_untouched("db", "has format 4");
}

static void another_programs_lmdb_is_refused(void **state)
{
	(void)state;
	struct run *run;
	struct buffer value = {.data = "a value of theirs", .size = 17};
	const char *keys[] = {"zebra", "catalog"};
	for (size_t i = 0; i < ARRAY_COUNT(keys); i++) {
		put_with_lmdb("db", keys[i], &value);
		assert_error(load_run("db", "a", &run), "not one of hsdb's");
		assert_refused_untouched("db", "not one of hsdb's");
	}
}

static void a_copy_by_lmdb_works(void **state)
{
	(void)state;
	assert_ok(put_seeded("db", "a", PUT_NEW, recipe(1, 1)));
	MDB_env *env;
	require(!mkdir("copy", 0777) && !mdb_env_create(&env) &&
		!mdb_env_open(env, "db", MDB_RDONLY, 0) &&
		!mdb_env_copy2(env, "copy", MDB_CP_COMPACT));
	mdb_env_close(env);
	assert_holds("copy", "a", recipe(1, 1));
	assert_int_equal(access("copy/lock.mdb", F_OK), -1);
	assert_ok(put_seeded("copy", "b", PUT_NEW, recipe(1, 2)));
	assert_tags("copy", "a:1 b:1 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(runs_come_back_field_for_field),
		STORE_TEST(only_the_events_asked_for_are_loaded),
		STORE_TEST(several_runs_load_together_or_not_at_all),
		STORE_TEST(repeats_share_modules),
		STORE_TEST(one_address_may_hold_other_code),
		STORE_TEST(look_ups_agree_with_the_tables),
		STORE_TEST(a_refused_put_changes_nothing),
		STORE_TEST(tags_are_printable),
		STORE_TEST(removing_frees_what_no_other_run_uses),
		STORE_TEST(merging_equals_ingesting),
		STORE_TEST(the_map_grows),
		STORE_TEST(a_newer_format_is_refused),
		STORE_TEST(another_programs_lmdb_is_refused),
		STORE_TEST(a_copy_by_lmdb_works),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
