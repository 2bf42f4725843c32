/* Records by key, in LMDB. This is the one user of LMDB, and no damage gets past it as a signal. */
#pragma once

#include "base/error.h"
#include "store/codec/record.h"

enum database_use { DATABASE_READ, DATABASE_WRITE, DATABASE_COMPACT };

struct database;

/* Takes the locks for `use`, and reads nothing yet. A missing database is no error. */
[[nodiscard]] struct error *database_open(const char *dir, enum database_use use,
					  struct warnings *warnings, struct database **ret);
void database_close(struct database *database);

/* The descriptor of data.mdb, or -1 if there is none yet. */
int database_fd(const struct database *database);

/* An error that says that the database is damaged, and how. */
PRINTF_LIKE(2, 3)
struct error *database_damaged(struct database *database, const char *format, ...);
/* What such an error has said was wrong since the last call, or NULL. The caller frees it. */
char *database_take_damage(struct database *database);

/*
 * Sets `*found` to the first key at or after `from`, or to none, and replaces `*record`, unless
 * that is NULL, by its value. The record is left empty if it is plainly none. Outside a change, all
 * reads see one snapshot. In a damaged file, keys may be missing with no error.
 */
[[nodiscard]] struct error *database_seek(struct database *database, const struct key *from,
					  struct key *found, struct buffer *record);

/* LMDB's id of the commit that the latest seek saw, and of the one that a change will make. */
uint64_t database_last_commit(const struct database *database);
uint64_t database_next_commit(const struct database *database);

/* As pages_check(). */
[[nodiscard]] struct error *database_check(struct database *database, const struct key *keys,
					   size_t key_count);

typedef struct error *change_step(void *context);

/* A step is called again if the map turns out too small, so it must start afresh each time. */
struct change {
	change_step *apply;
	/*
	 * A second commit that changes no content. LMDB falls back on the commit before the last
	 * when a meta page is damaged, and this makes that harmless. Its failure is ignored.
	 */
	change_step *confirm;
	void *context;
	size_t bytes; /* about what `apply` will put */
};

/* Ends the snapshot, and commits the change whole or not at all. Creates a missing database. */
[[nodiscard]] struct error *database_change(struct database *database, const struct change *change);

/* For the steps of a change. */
[[nodiscard]] struct error *database_put(struct database *database, const struct key *key,
					 const struct buffer *record);
[[nodiscard]] struct error *database_delete(struct database *database, const struct key *key);

/*
 * Replaces the file by a copy without free pages, if that is smaller, and gives its size before and
 * after. Nothing but closing may follow.
 */
[[nodiscard]] struct error *database_compact(struct database *database, change_step *confirm,
					     void *context, uint64_t *before, uint64_t *after);
