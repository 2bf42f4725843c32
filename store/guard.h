/* Survives the faults that reading a mapped file gives when the file is damaged, cut or failing. */
#pragma once

#include <stdbool.h>

/*
 * Calls `work`, and returns false if SIGSEGV, SIGBUS, SIGFPE or guard_escape() cut it short.
 * Nothing in it is cleaned up then. Faults outside a guard go to whoever handled them before.
 *
 * The first call also ignores SIGXFSZ, so that a write past `ulimit -f` is an error like any other.
 */
[[nodiscard]] bool guard_call(void (*work)(void *context), void *context);

/* Leaves this thread's guard_call(). Returns only if there is none. */
void guard_escape(void);
