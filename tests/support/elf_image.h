/*
 * What a loader and a test need of an ELF file. It shares no code with hsdb's own reading of one.
 */
#pragma once

#include "base/intern.h"
#include "ingest/maps/mapping.h"

/* Starts zeroed. */
struct elf_image {
	bool is_32_bit, is_fixed; /* a fixed file is loaded at its own addresses */
	struct build_id build_id;
	VEC(struct mapping) code; /* the executable segments, in whole pages, with no file */
	struct intern symbols;
	VEC(uint64_t) addresses; /* of each symbol's first definition */
};

[[nodiscard]] bool elf_image_read(const char *path, struct elf_image *image);
void elf_image_free(struct elf_image *image);
