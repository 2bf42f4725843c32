/* Answers about two of a set's runs, in the database's cache. */
#pragma once

#include "base/buffer.h"
#include "query/pair/pairing.h"
#include "query/view/run_set.h"

struct cached_question {
	const struct run_set *set;
	size_t runs[SIDE_COUNT]; /* both have the chosen event */
	const char *text;	 /* all else that the answer depends on */
};

/* Replaces `*answer`. False if there is none that this version of hsdb made. */
[[nodiscard]] bool cached_read(const struct cached_question *question, struct buffer *answer);

/* False if it is not kept, as for a run that is not stored. Any thread may call these two. */
bool cached_write(const struct cached_question *question, const struct buffer *answer);
