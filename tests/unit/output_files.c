/* Output files, long output, and the words of suggested commands. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "query/print/output.h"
#include "tests/support/scratch_dir.h"

static void assert_file(const char *path, const char *expected)
{
	CLEANUP(buffer_free) struct buffer contents = {0};
	require(file_read(path, SIZE_MAX / 2, &contents));
	assert_true(text_equal(buffer_text(&contents), expected));
}

/* Returns the limit that held before. */
static rlim_t limit_file_size(rlim_t bytes)
{
	struct rlimit limit;
	require(getrlimit(RLIMIT_FSIZE, &limit) == 0);
	require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, limit.rlim_max}) == 0);
	return limit.rlim_cur;
}

static void a_failed_write_leaves_the_file_as_it_was(void **state)
{
	(void)state;
	CLEANUP(buffer_free) struct buffer contents = {0};
	buffer_add_repeated(&contents, 'x', 100);
	scratch_dir_write("page", "earlier");
	rlim_t before = limit_file_size(50);
	bool refused = !file_replace("page", &contents) && errno == EFBIG &&
		       !file_replace("other", &contents);
	limit_file_size(before);
	assert_true(refused);
	assert_file("page", "earlier");
	assert_int_equal(access("other", F_OK), -1);
	glob_t drafts;
	assert_int_equal(glob(".hsdb-*", 0, NULL, &drafts), GLOB_NOMATCH);
}

static void a_replaced_file_keeps_its_mode_and_its_links(void **state)
{
	(void)state;
	CLEANUP(buffer_free) struct buffer contents = {0};
	buffer_add_text(&contents, "later");
	scratch_dir_write("pages/today", "the earlier one");
	scratch_dir_link("latest", "pages/today");
	require(chmod("pages/today", 0640) == 0 && file_replace("latest", &contents));
	assert_file("pages/today", "later");
	struct stat status;
	require(stat("pages/today", &status) == 0);
	assert_int_equal(status.st_mode & 0777, 0640);
	assert_true(file_replace("/dev/null", &contents));
}

/* Returns the bytes that memory held in the end. */
static size_t print_long_output(rlim_t scratch_limit)
{
	CLEANUP(output_free) struct output out = {0};
	CLEANUP(buffer_free) struct buffer expected = {0};
	rlim_t before = limit_file_size(scratch_limit);
	for (int line = 0; line < 100000; line++) {
		buffer_printf(&expected, "%39d\n", line);
		output_printf(&out, "%39d  ", line);
		output_end_line(&out);
	}
	limit_file_size(before);
	CLEANUP(close_fd) int fd = open("printed", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	require(output_write(&out, fd));
	assert_file("printed", buffer_text(&expected));
	return out.text.size;
}

static void long_output_leaves_memory_while_there_is_room(void **state)
{
	(void)state;
	assert_in_range(print_long_output(5000000), 1, 1 << 20);
	assert_in_range(print_long_output(1500000), 2500000, 3000000);
	assert_int_equal(print_long_output(0), 4000000);
}

static void a_shell_reads_a_printed_word_back(void **state)
{
	(void)state;
	static const char *const words[] = {"v1.2",	  "",	    "a b",	   "it's",
					    "one\ntwo\n", "\033[1", "$(x)`y`\\n*", "\xff é"};
	for (size_t i = 0; i < ARRAY_COUNT(words); i++) {
		CLEANUP(arena_free) struct arena arena = {0};
		CLEANUP(buffer_free) struct buffer script = {0};
		buffer_add_printable(
			&script, arena_printf(&arena, "set -- %s; printf %%s%%s $# \"$1\" >word",
					      shell_word(&arena, words[i])));
		scratch_dir_write("script", buffer_text(&script));
		/* NOLINTNEXTLINE(cert-env33-c): a shell is the judge */
		int status = system("bash script");
		require(status == 0);
		assert_file("word", arena_printf(&arena, "1%s", words[i]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_dir_test(a_failed_write_leaves_the_file_as_it_was),
		scratch_dir_test(a_replaced_file_keeps_its_mode_and_its_links),
		scratch_dir_test(long_output_leaves_memory_while_there_is_room),
		scratch_dir_test(a_shell_reads_a_printed_word_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
