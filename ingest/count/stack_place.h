/* Places a sample's IP in its stack, and traces the history that led to it. */
#pragma once

#include "ingest/count/stack.h"

/* Adds the sample, whose stack has been counted, to the digest. */
void stack_place(const struct stack *stack, const struct sample *sample,
		 const struct step_slot *probe, struct batch_digest *digest);
