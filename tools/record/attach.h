/* Puts threads under ptrace without stopping them, or says what forbids it. */
#pragma once

#include "base/error.h"
#include "tools/record/proc.h"

/* Traces a child that waits to run `program`, and all that it will start. */
[[nodiscard]] struct error *attach_child(pid_t pid, const char *program);

/* Traces all threads of a running process, and all that they start. Appends them to `threads`. */
[[nodiscard]] struct error *attach_process(pid_t pid, pid_vec *threads);
