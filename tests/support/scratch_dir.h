/* A folder of its own for each unit test. */
#pragma once

/* cmocka's setup and teardown. In between, it is the working directory and $HOME. */
int scratch_dir_enter(void **state);
int scratch_dir_leave(void **state);

#define scratch_dir_test(test)                                                                     \
	cmocka_unit_test_setup_teardown(test, scratch_dir_enter, scratch_dir_leave)

/* These create any missing folders, and end the program on failure. */
void scratch_dir_write(const char *path, const char *text);
void scratch_dir_link(const char *path, const char *target);
