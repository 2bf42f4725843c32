/* What measure and bisect ask of git. Nothing here writes to the user's repository. */
#pragma once

#include "base/arena.h"
#include "tools/measure/child.h"

typedef VEC(size_t) index_vec;

struct revision {
	const char *commit; /* the whole hash */
	const char *name;   /* a tag that it has, else its short hash */
	const char *date;   /* the committer's, in ISO 8601 */
	const char *subject;
};

typedef VEC(struct revision) revision_vec;

/* All that is returned here lives in `arena`. */
struct repository {
	struct supervisor *supervisor;
	struct arena *arena;
	const char *git_dir;	/* absolute; that of the user's worktree */
	const char *common_dir; /* absolute; what all worktrees share */
	const char *prefix;	/* the current folder below the top of the tree: "" or "a/b/" */
};

/*
 * Finds the repository of the current folder. It then takes $GIT_DIR, $GIT_INDEX_FILE and their
 * like out of the environment, so that no build reaches the user's repository through them.
 */
[[nodiscard]] struct error *repository_open(struct supervisor *supervisor, struct arena *arena,
					    struct repository *ret);

/* The commit that `word` names. If `word` is a tag, that is its name. */
[[nodiscard]] struct error *repository_revision(const struct repository *repository,
						const char *word, struct revision *ret);

/* Appends what `word` names: a commit, the first parents of a range, or a pattern's tags. */
[[nodiscard]] struct error *repository_expand(const struct repository *repository, const char *word,
					      revision_vec *revisions);

/*
 * Appends the indices of the commits that the repository has: ancestors first, a branch at a time,
 * and equal commits as they were given.
 */
[[nodiscard]] struct error *repository_order(const struct repository *repository,
					     const text_vec *commits, index_vec *order);

/*
 * Appends the commits that `bad` has and none of `good` has, itself included. Those that best halve
 * them come first.
 */
[[nodiscard]] struct error *repository_between(const struct repository *repository,
					       const text_vec *good, const char *bad,
					       text_vec *commits);

/* Makes the new folder `tree` a clone that borrows the objects, with the commit checked out. */
[[nodiscard]] struct error *repository_check_out(const struct repository *repository,
						 const char *commit, const char *tree);
