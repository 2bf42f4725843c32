/* The files of a database, and the locks that hsdb takes on them beside LMDB's own. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/*
 * Locks on data.mdb, always taken in this order. Whoever waits for one keeps later comers out, so
 * that a stream of sharers starves nobody.
 */
enum lock {
	LOCK_WRITERS, /* shared while open for writing; compact has it alone */
	LOCK_READERS, /* shared while open for reading; compact has it alone to swap files */
	LOCK_COMMIT,  /* a commit has it alone; shared by readers that cannot use lock.mdb */
};

enum lock_mode { LOCK_SHARED, LOCK_ALONE };

struct directory {
	char *path, *data_path, *lock_path;
	char *draft_path; /* where a new data.mdb is written before it is renamed */
	int fd, data_fd;  /* -1 while there is no database */
	bool made;	  /* by directory_claim() */
};

void directory_init(struct directory *directory, const char *path);
void directory_free(struct directory *directory);

/* Opens data.mdb and waits for `lock`. If it is missing, `data_fd` stays -1. */
[[nodiscard]] struct error *directory_attach(struct directory *directory, enum lock lock,
					     enum lock_mode mode);
/* Closes all, which gives up the locks. */
void directory_detach(struct directory *directory);

[[nodiscard]] struct error *directory_lock(const struct directory *directory, enum lock lock,
					   enum lock_mode mode);
void directory_unlock(const struct directory *directory, enum lock lock);

/* Between these, no other hsdb opens an environment here, or creates the database. */
void directory_enter(const struct directory *directory);
void directory_leave(const struct directory *directory);

/* Makes the directory if it is missing, and enters it. */
[[nodiscard]] struct error *directory_claim(struct directory *directory);
/* Renames the draft, which is on disk, over data.mdb. Nobody else may have that open. */
[[nodiscard]] struct error *directory_publish(struct directory *directory);
/* Removes the draft, and the directory if directory_claim() made it. */
void directory_discard(struct directory *directory);

/*
 * Sees that lock.mdb can be written and has its disk space, since LMDB faults otherwise. Returns 0
 * or an errno. No environment may be open here in this process.
 */
int directory_prepare_lock_file(const struct directory *directory, bool create);

bool directory_is_remote(const struct directory *directory);

/* Explains an errno from writing to the database, which left it as it was. */
struct error *directory_write_error(const struct directory *directory, int number);
