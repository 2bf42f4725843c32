/* Where calls that the dynamic linker completes can go: a file's GOT, and what it offers others. */
#pragma once

#include "base/map.h"
#include "ingest/elf/binary.h"

/* What a slot of the GOT is filled with: a name from any module, or else an address in this one. */
struct slot_value {
	const char *name;
	uint64_t address;
};

struct exported_function {
	uint64_t name_hash; /* hash_bytes() of its name, less any version */
	uint64_t address;
	bool is_ifunc; /* the address is that of its resolver */
};

/* Starts zeroed. It borrows from the binary. */
struct linkage {
	VEC(struct exported_function) exports; /* by the hash */
	VEC(struct slot_value) slots;
	struct map slot_index; /* by the slot's address */
};

/* No other thread may be opening or reading the binary's ELF file. */
void linkage_read(const struct binary *binary, struct linkage *ret);
void linkage_free(struct linkage *linkage);

/* The slot that the instruction of `size` bytes at `address` calls or jumps through, or NULL. */
const struct slot_value *linkage_slot_used(const struct linkage *linkage,
					   const struct binary *binary, uint64_t address,
					   size_t size);

typedef VEC(uint64_t) address_vec;

/* Appends the functions that `name` may stand for: several for an ifunc or for several versions. */
void linkage_find(const struct linkage *linkage, const struct binary *binary, const char *name,
		  address_vec *addresses);
