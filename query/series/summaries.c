/* Gets the comparisons of pairs of a set's runs. */
#include "query/series/summaries.h"

#include <assert.h>

#include "base/parallel.h"
#include "query/series/cached.h"

static uint64_t kind_of(struct question question)
{
	return question.scale_only ? 0 : 1 + (uint64_t)question.subject;
}

static uint64_t index_key(struct question question)
{
	return (uint64_t)question.runs[SIDE_OLD] << 34 | question.runs[SIDE_NEW] << 4 |
	       kind_of(question);
}

static bool use_cache(const struct summaries *summaries, struct question question,
		      struct buffer *answer, bool writes)
{
	AUTO_FREE char *text =
		xasprintf("summary %ju %d", (uintmax_t)kind_of(question), (int)summaries->mode);
	const struct cached_question cached = {
		summaries->set, {question.runs[SIDE_OLD], question.runs[SIDE_NEW]}, text};
	return !question.is_rare &&
	       (writes ? cached_write(&cached, answer) : cached_read(&cached, answer));
}

/* Leaves it in `latest`. */
static bool read_cached(struct summaries *summaries, struct question question)
{
	return use_cache(summaries, question, &summaries->latest, false);
}

/* `uncached` is the answer if the cache could not keep it, and else empty. It is taken over. */
static void remember(struct summaries *summaries, struct question question, struct buffer uncached)
{
	map_put(&summaries->index, index_key(question), (uint32_t)summaries->answers.count);
	vec_push(&summaries->answers, uncached);
}

struct made_summary {
	struct question question;
	size_t places[SIDE_COUNT]; /* in the batch's runs */
	struct buffer bytes;
	bool is_cached;
};

/* Questions whose runs can all be loaded at once. */
struct question_batch {
	const struct summaries *summaries;
	size_t runs[RUN_SET_LOADED], run_count;
	const struct view *views[RUN_SET_LOADED];
	VEC(struct made_summary) answers;
};

/* The rows of functions cost next to nothing once the runs are loaded and their chains paired. */
static void cache_functions(const struct summaries *summaries, struct question question,
			    const struct run_pair *pair)
{
	question.subject = SUBJECT_FUNCTIONS;
	CLEANUP(buffer_free) struct buffer bytes = {0};
	pair_summary_encode(pair, &question.subject, &bytes);
	use_cache(summaries, question, &bytes, true);
}

static void make_answer(void *context, size_t index, unsigned worker)
{
	(void)worker;
	const struct question_batch *batch = context;
	struct made_summary *answer = &batch->answers.items[index];
	CLEANUP(run_pair_destroyp)
	struct run_pair *pair =
		run_pair_of(batch->views[answer->places[SIDE_OLD]],
			    batch->views[answer->places[SIDE_NEW]], batch->summaries->mode);
	const struct question *question = &answer->question;
	pair_summary_encode(pair, question->scale_only ? NULL : &question->subject, &answer->bytes);
	answer->is_cached = use_cache(batch->summaries, *question, &answer->bytes, true);
	if (answer->is_cached && !question->scale_only && question->subject == SUBJECT_CHAINS)
		cache_functions(batch->summaries, *question, pair);
}

/* Does nothing if the batch has no room for its runs. */
static void add_question(struct question_batch *batch, struct question question)
{
	struct made_summary answer = {.question = question};
	size_t count = batch->run_count;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		size_t place = 0;
		while (place < count && batch->runs[place] != question.runs[side])
			place++;
		if (place == RUN_SET_LOADED)
			return;
		batch->runs[place] = question.runs[side];
		count = MAX(count, place + 1);
		answer.places[side] = place;
	}
	batch->run_count = count;
	vec_push(&batch->answers, answer);
}

static void add_if_missing(struct summaries *summaries, struct question_batch *batch,
			   struct question question)
{
	if (map_get(&summaries->index, index_key(question)) != NO_INDEX)
		return;
	if (read_cached(summaries, question))
		remember(summaries, question, (struct buffer){0});
	else
		add_question(batch, question);
}

static void add_neighbours(struct summaries *summaries, struct question_batch *batch,
			   struct question question)
{
	/* A batch has at most all pairs of its runs. */
	enum { REACH = RUN_SET_LOADED * (RUN_SET_LOADED - 1) / 2 };
	const struct question *expected = summaries->expected.items;
	size_t at = 0, count = summaries->expected.count;
	while (at < count && index_key(expected[at]) != index_key(question))
		at++;
	for (size_t distance = 1; at < count && distance < REACH; distance++) {
		if (at + distance < count)
			add_if_missing(summaries, batch, expected[at + distance]);
		if (at >= distance)
			add_if_missing(summaries, batch, expected[at - distance]);
	}
}

static int longest_first(const void *left, const void *right)
{
	return COMPARE(((const struct made_summary *)left)->question.scale_only,
		       ((const struct made_summary *)right)->question.scale_only);
}

/* Leaves the question's answer in `latest`. */
static struct error *answer_with_neighbours(struct summaries *summaries, struct question question)
{
	struct question_batch batch = {.summaries = summaries};
	add_question(&batch, question);
	add_neighbours(summaries, &batch, question);
	vec_sort(&batch.answers, longest_first);
	struct error *error =
		run_set_load(summaries->set, batch.runs, batch.run_count, batch.views);
	if (!error)
		parallel_for(parallel_default_threads(), batch.answers.count, make_answer, &batch);
	for (size_t i = 0; !error && i < batch.answers.count; i++) {
		struct made_summary *answer = &batch.answers.items[i];
		if (index_key(answer->question) == index_key(question)) {
			summaries->latest.size = 0;
			buffer_add(&summaries->latest, answer->bytes.data, answer->bytes.size);
		}
		if (answer->is_cached)
			buffer_free(&answer->bytes);
		remember(summaries, answer->question, answer->bytes);
	}
	vec_free(&batch.answers);
	return error;
}

void summaries_expect(struct summaries *summaries, const struct question *questions, size_t count)
{
	summaries->expected.count = 0;
	for (size_t i = 0; i < count; i++)
		vec_push(&summaries->expected, questions[i]);
}

struct error *summaries_get(struct summaries *summaries, struct question question,
			    const struct key_filter *filter, const struct pair_summary **ret)
{
	struct pair_summary *summary = &summaries->summary;
	*ret = summary;
	uint32_t at = map_get(&summaries->index, index_key(question));
	bool is_held = at != NO_INDEX && summaries->answers.items[at].size;
	if ((is_held || read_cached(summaries, question)) &&
	    pair_summary_decode(is_held ? &summaries->answers.items[at] : &summaries->latest,
				filter, summary))
		return NULL;
	TRY(answer_with_neighbours(summaries, question));
	bool is_sound = pair_summary_decode(&summaries->latest, filter, summary);
	assert(is_sound);
	(void)is_sound;
	return NULL;
}

void summaries_free(struct summaries *summaries)
{
	vec_for_each(answer, &summaries->answers)
		buffer_free(answer);
	vec_free(&summaries->answers);
	vec_free(&summaries->expected);
	map_free(&summaries->index);
	buffer_free(&summaries->latest);
	pair_summary_free(&summaries->summary);
}
