/* Emulates the integer instructions that compilers emit, branches aside. */
#pragma once

#include "tools/record/operands.h"

/* False if it is none of those, and then the cpu is unchanged. */
[[nodiscard]] bool integer_emulate(struct operands *operands);
