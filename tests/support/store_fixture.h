/* What the unit tests of the store share. Failures fail the running cmocka test. */
#pragma once

#include "store/upkeep.h"
#include "tests/support/seeded_run.h"

/* cmocka's setup and teardown: the test runs in an empty directory of its own. */
int store_test_setup(void **state);
int store_test_teardown(void **state);
#define STORE_TEST(test)                                                                           \
	cmocka_unit_test_setup_teardown(test, store_test_setup, store_test_teardown)

void remove_database(const char *dir);
/* Replaces the database `dir` by one whose data.mdb has these bytes. */
void write_database(const char *dir, const void *bytes, size_t size);
void read_database(const char *dir, struct buffer *bytes);

[[nodiscard]] struct error *put_run(const char *dir, const char *tag, enum put_mode mode,
				    const struct run *run);
[[nodiscard]] struct error *put_seeded(const char *dir, const char *tag, enum put_mode mode,
				       struct run_recipe recipe);
[[nodiscard]] struct error *load_run(const char *dir, const char *tag, struct run **ret);
[[nodiscard]] struct error *remove_run(const char *dir, const char *tag);

/* A hash of every field of the run's modules and recordings. */
uint64_t run_digest(const struct run *run);
uint64_t seeded_digest(struct run_recipe recipe);

/* Fails the test unless there is an error whose message has `part`, and destroys it. */
void assert_error(struct error *error, const char *part);
