/* Errors and warnings as values. Their text has the form "FILE: cause; remedy". */
#pragma once

#include "base/alloc.h"
#include "base/vec.h"

/* A function that can fail returns NULL for success, or an error that the caller owns. */
struct error {
	char *message;
};

__attribute__((returns_nonnull)) PRINTF_LIKE(1, 2) struct error *error_new(const char *format, ...);

/* "path: strerror(number); remedy". */
__attribute__((returns_nonnull)) struct error *error_os(int number, const char *path,
							const char *remedy);

void error_destroy(struct error *error);
DEFINE_CLEANUP(struct error *, error_destroy)

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *error_ = (call);                                                     \
		if (error_)                                                                        \
			return error_;                                                             \
	} while (0)

/* Things that the user should know, collected for tools/ to print. Starts zeroed. No locking. */
struct warnings {
	VEC(char *) messages;
};

/* Adds a warning, unless the same text is there already. */
PRINTF_LIKE(2, 3) void warnings_add(struct warnings *warnings, const char *format, ...);

/* Moves all of `from` to the end of `into`. */
void warnings_move(struct warnings *into, struct warnings *from);
void warnings_free(struct warnings *warnings);
