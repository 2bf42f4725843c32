/* What measure and bisect ask of git. */
#include "tools/measure/git.h"

#include <assert.h>
#include <unistd.h>

#include "base/text.h"

/*
 * Runs git with `words` and then `more`, and appends the lines that it prints to `lines`. Those two
 * may be NULL. The error is git's own first line.
 */
static struct error *git(const struct repository *repository, const char *const *words,
			 const text_vec *more, text_vec *lines)
{
	AUTO_FREE text_vec all = {0};
	vec_push(&all, "git");
	add_words(&all, words);
	for (size_t i = 0; more && i < more->count; i++)
		vec_push(&all, more->items[i]);
	vec_push(&all, NULL);
	CLEANUP(child_free) struct child child = {.words = all.items};
	TRY(child_run(repository->supervisor, &child));
	if (child.status) {
		const char *log = buffer_text(&child.log), *fatal = strstr(log, "fatal: ");
		log = fatal ? fatal + strlen("fatal: ") : log;
		return error_new("%.*s", (int)strcspn(log, "\n"), log);
	}
	char *rest = lines ? arena_strdup(repository->arena, buffer_text(&child.output)) : NULL;
	while (rest && *rest)
		vec_push(lines, strsep(&rest, "\n"));
	return NULL;
}

/* Gives git's own message a subject and a remedy. */
static struct error *explained(const struct repository *repository, struct error *error,
			       const char *subject, const char *remedy)
{
	if (!error || repository->supervisor->signal)
		return error;
	struct error *whole = error_new("%s: %s; %s", subject, error->message, remedy);
	error_destroy(error);
	return whole;
}

struct error *repository_open(struct supervisor *supervisor, struct arena *arena,
			      struct repository *ret)
{
	*ret = (struct repository){.supervisor = supervisor, .arena = arena};
	AUTO_FREE text_vec lines = {0};
	struct error *error = git(ret,
				  WORDS("rev-parse", "--absolute-git-dir", "--git-common-dir",
					"--show-prefix", "--local-env-vars"),
				  NULL, &lines);
	TRY(explained(ret, error, "git", "run this in a git repository, with git installed"));
	char *common_dir = lines.count > 3 ? realpath(lines.items[1], NULL) : NULL;
	if (!common_dir)
		return error_new("git: it names no repository; run this in one");
	ret->git_dir = lines.items[0];
	ret->common_dir = arena_own(arena, common_dir);
	ret->prefix = lines.items[2];
	for (size_t i = 3; i < lines.count; i++)
		if (!text_starts_with(lines.items[i], "GIT_CONFIG_"))
			unsetenv(lines.items[i]);
	return NULL;
}

/* `tags` is as in "grafted, tag: v1, tag: v2". A tag has no space in it. */
static const char *choose_tag(char *tags, const char *wanted)
{
	const char *chosen = NULL;
	while (tags && (tags = strstr(tags, "tag: "))) {
		char *tag = tags + strlen("tag: ");
		tags = strstr(tag, ", ");
		if (tags) {
			*tags = '\0';
			tags += strlen(", ");
		}
		if (!chosen || text_equal(tag, wanted))
			chosen = tag;
	}
	return chosen;
}

/* `walk` is the option of `git log` that says how far to go from `word`. */
static struct error *add_revisions(const struct repository *repository, const char *walk,
				   const char *word, revision_vec *revisions)
{
	AUTO_FREE text_vec lines = {0};
	struct error *error =
		git(repository,
		    WORDS("--git-dir", repository->git_dir, "log", walk, "--no-show-signature",
			  "--decorate=short", "--decorate-refs=refs/tags/", "--encoding=UTF-8",
			  "--format=%H%x09%h%x09%cI%x09%D%x09%s", "--end-of-options", word, "--"),
		    NULL, &lines);
	TRY(explained(repository, error, word, "name a commit or tag that `git log` knows"));
	if (!lines.count)
		return error_new("%s: it holds no commit; write a range as OLDER..NEWER", word);
	vec_for_each(line, &lines) {
		char *rest = arena_strdup(repository->arena, *line);
		struct revision revision = {.commit = strsep(&rest, "\t")};
		const char *short_hash = strsep(&rest, "\t");
		revision.date = strsep(&rest, "\t");
		const char *tag = choose_tag(strsep(&rest, "\t"), word);
		revision.name = tag ? tag : short_hash;
		revision.subject = rest;
		vec_push(revisions, revision);
	}
	return NULL;
}

struct error *repository_revision(const struct repository *repository, const char *word,
				  struct revision *ret)
{
	if (strstr(word, ".."))
		return error_new("%s: that is a range; name one commit", word);
	AUTO_FREE revision_vec found = {0};
	TRY(add_revisions(repository, "--max-count=1", word, &found));
	assert(found.count == 1);
	*ret = found.items[0];
	return NULL;
}

struct error *repository_expand(const struct repository *repository, const char *word,
				revision_vec *revisions)
{
	/* A merged branch's own commits lack what the main line gained meanwhile. */
	if (strstr(word, ".."))
		return add_revisions(repository, "--first-parent", word, revisions);
	if (!strpbrk(word, "*?["))
		return add_revisions(repository, "--max-count=1", word, revisions);

	AUTO_FREE text_vec tags = {0};
	TRY(git(repository,
		WORDS("--git-dir", repository->git_dir, "tag", "--no-column", "--list", "--", word),
		NULL, &tags));
	if (!tags.count)
		return error_new("%s: no tag matches; see `git tag`, or fetch the tags", word);
	vec_for_each(tag, &tags)
		TRY(add_revisions(repository, "--max-count=1", *tag, revisions));
	return NULL;
}

struct given_commit {
	const char *commit;
	size_t index;
};

static int compare_given(const void *left, const void *right)
{
	const struct given_commit *a = left, *b = right;
	int order = strcmp(a->commit, b->commit);
	return order ? order : COMPARE(a->index, b->index);
}

struct error *repository_order(const struct repository *repository, const text_vec *commits,
			       index_vec *order)
{
	if (!commits->count)
		return NULL;
	AUTO_FREE text_vec history = {0};
	TRY(git(repository,
		WORDS("--git-dir", repository->git_dir, "rev-list", "--topo-order", "--reverse",
		      "--ignore-missing", "--end-of-options"),
		commits, &history));
	AUTO_FREE VEC(struct given_commit) given = {0};
	for (size_t i = 0; i < commits->count; i++)
		vec_push(&given, (struct given_commit){commits->items[i], i});
	vec_sort(&given, compare_given);
	vec_for_each(commit, &history) {
		const struct given_commit key = {*commit, 0};
		size_t at = lower_bound(given.items, given.count, sizeof key, &key, compare_given);
		for (; at < given.count && text_equal(given.items[at].commit, *commit); at++)
			vec_push(order, given.items[at].index);
	}
	return NULL;
}

struct error *repository_between(const struct repository *repository, const text_vec *good,
				 const char *bad, text_vec *commits)
{
	AUTO_FREE text_vec lines = {0};
	TRY(git(repository,
		WORDS("--git-dir", repository->git_dir, "rev-list", "--bisect-all", bad, "--not"),
		good, &lines));
	vec_for_each(line, &lines)
		vec_push(commits, arena_strndup(repository->arena, *line, strcspn(*line, " ")));
	return NULL;
}

/* A partial clone lacks the files of older commits, which git gets from its promisor remotes. */
static struct error *copy_promisors(const struct repository *repository, const char *tree)
{
	AUTO_FREE text_vec keys = {0};
	TRY(git(repository,
		WORDS("--git-dir", repository->git_dir, "config", "--name-only", "--list"), NULL,
		&keys));
	vec_for_each(key, &keys) {
		if (!text_starts_with(*key, "remote.") || !text_ends_with(*key, ".promisor"))
			continue;
		AUTO_FREE char *url_key =
			xasprintf("%.*s.url", (int)(strlen(*key) - strlen(".promisor")), *key);
		AUTO_FREE text_vec url = {0};
		TRY(git(repository, WORDS("--git-dir", repository->git_dir, "config", url_key),
			NULL, &url));
		TRY(git(repository, WORDS("-C", tree, "config", url_key), &url, NULL));
		TRY(git(repository, WORDS("-C", tree, "config", *key, "true"), NULL, NULL));
	}
	return NULL;
}

/* Submodules come from the user's own copies where there are any, and else from their URLs. */
static struct error *check_out_submodules(const struct repository *repository, const char *tree)
{
	struct arena *arena = repository->arena;
	if (access(arena_printf(arena, "%s/.gitmodules", tree), F_OK))
		return NULL;
	AUTO_FREE text_vec keys = {0};
	TRY(git(repository,
		WORDS("-C", tree, "config", "--file", ".gitmodules", "--name-only", "--list"), NULL,
		&keys));
	vec_for_each(key, &keys) {
		if (!text_starts_with(*key, "submodule.") || !text_ends_with(*key, ".url"))
			continue;
		const char *name = *key + strlen("submodule.");
		const char *copy = arena_printf(arena, "%s/modules/%.*s", repository->git_dir,
						(int)(strlen(name) - strlen(".url")), name);
		if (access(copy, F_OK) == 0)
			TRY(git(repository, WORDS("-C", tree, "config", *key, copy), NULL, NULL));
	}
	return git(repository,
		   WORDS("-C", tree, "-c", "protocol.file.allow=always", "submodule", "update",
			 "--quiet", "--init", "--recursive"),
		   NULL, NULL);
}

struct error *repository_check_out(const struct repository *repository, const char *commit,
				   const char *tree)
{
	/* Unlike `git worktree add`, a clone leaves no entry behind if hsdb is killed. */
	TRY(git(repository,
		WORDS("clone", "--quiet", "--shared", "--no-checkout", repository->common_dir,
		      tree),
		NULL, NULL));
	/* A shallow repository is copied, not borrowed from, and only as far as its branches go. */
	TRY(git(repository,
		WORDS("-C", tree, "fetch", "--quiet", "--update-shallow", repository->common_dir,
		      commit),
		NULL, NULL));
	TRY(copy_promisors(repository, tree));
	TRY(git(repository, WORDS("-C", tree, "checkout", "--quiet", "--detach", commit), NULL,
		NULL));
	return check_out_submodules(repository, tree);
}
