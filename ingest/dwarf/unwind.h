/* Finds the calls under way in a thread, from its registers, its stack and call frame information.
 */
#pragma once

#include "ingest/elf/binary.h"

/* Keeps what it has read of binaries, which must outlive it. Use it from one thread at a time. */
struct unwinder;

struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder);
DEFINE_CLEANUP(struct unwinder *, unwinder_destroy)

/* A stopped thread, or a copy of one. */
struct unwind_target {
	enum isa isa;
	/* As in a perf sample: a word, perhaps unaligned, for each PERF_REG_* bit of the mask. */
	const void *registers;
	uint64_t register_mask;
	/* Copies `size` bytes, at most 8, of its memory. False if they cannot be read. */
	bool (*read)(void *context, uint64_t address, size_t size, void *ret);
	/* The binary whose code is at `address`, with the address in its own terms; or NULL. */
	const struct binary *(*locate)(void *context, uint64_t address, uint64_t *ret);
	void *context;
};

/*
 * Writes the thread's IP and then the return addresses, innermost first, as a perf call chain has
 * them, and returns how many. Code without call frame information is taken to have frame pointers.
 */
size_t unwind_stack(struct unwinder *unwinder, const struct unwind_target *target,
		    uint64_t *addresses, size_t most);

/* What the frame pointer register holds at an instruction. */
enum frame_pointer {
	FRAME_POINTER_UNKNOWN,
	FRAME_POINTER_OWN,	 /* the frame of the function that is running */
	FRAME_POINTER_INHERITED, /* what it held in the caller */
	FRAME_POINTER_REUSED,	 /* it was saved, and may now hold anything */
};

enum frame_pointer unwind_frame_pointer(struct unwinder *unwinder, const struct binary *binary,
					uint64_t address);
