/* Survives the faults that reading a mapped file gives when the file is damaged, cut or failing. */
#pragma once

#include <stdbool.h>

/*
 * Takes over SIGSEGV, SIGBUS and SIGFPE, unless it has them already. Faults outside a guard go to
 * whoever handled them before. It also ignores SIGXFSZ, so that a write past `ulimit -f` is an
 * error like any other.
 */
void guard_install(void);

/* Calls `work`. Returns false if a fault or guard_escape() cut it short, with no cleanup. */
[[nodiscard]] bool guard_call(void (*work)(void *context), void *context);

/* Leaves this thread's guard_call(). Returns only if there is none. */
void guard_escape(void);
