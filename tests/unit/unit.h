/* cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/* Fails the test with the error's message. */
#define assert_ok(call)                                                                            \
	do {                                                                                       \
		struct error *error_ = (call);                                                     \
		if (error_) {                                                                      \
			fail_msg("%s", error_->message);                                           \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

/* Like assert_true(), and static analysis knows that nothing follows a failure. */
#define require(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fail_msg("%s", #condition);                                                \
			abort();                                                                   \
		}                                                                                  \
	} while (0)
