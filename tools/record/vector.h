/* Vector instructions are not emulated: whatever they write outside their own registers is lost. */
#pragma once

#include "tools/record/operands.h"

/* Makes what the instruction may write unknown. False if that is not known either. */
[[nodiscard]] bool vector_skip(struct operands *operands);
