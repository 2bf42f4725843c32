/* A private view of a stopped process's memory. Writes change the view and never the process. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/map.h"
#include "base/vec.h"

/* A number that the emulator may have lost track of. `bits` mean nothing unless it is known. */
struct value {
	uint64_t bits;
	bool known;
};

#define UNKNOWN ((struct value){0})
#define KNOWN(number) ((struct value){(number), true})

/* Starts zeroed. */
struct shadow {
	pid_t tid;
	bool forgotten;
	bool refused;			 /* some read was not permitted; a reset leaves this */
	VEC(struct shadow_line *) lines; /* those in `by_address`, and spare ones after them */
	struct map by_address;
};

/* Starts again from what the thread's memory holds now. */
void shadow_reset(struct shadow *shadow, pid_t tid);

/* Copies bytes, even if they were forgotten, and returns how many bytes could be read. */
size_t shadow_fetch(struct shadow *shadow, uint64_t address, unsigned char *bytes, size_t size);

/* `size` is at most 8. */
struct value shadow_load(struct shadow *shadow, struct value address, size_t size);

/* `size` may exceed 8 if `value` is unknown. A store to an unknown address forgets everything. */
void shadow_store(struct shadow *shadow, struct value address, size_t size, struct value value);

/* Makes every byte unknown until it is stored again. */
void shadow_forget(struct shadow *shadow);
void shadow_free(struct shadow *shadow);
