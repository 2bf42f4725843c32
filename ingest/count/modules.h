/* The modules that a recording touches: opens each binary on first sight, and locates addresses. */
#pragma once

#include "ingest/elf/binary.h"
#include "model/profile.h"

/* Indices depend on which thread came first, so nothing that is stored may depend on them. */
struct seen_module {
	const char *name, *path; /* of its file with the first path in strcmp() order */
	struct build_id build_id;
	uint64_t key;
	const struct binary *binary; /* NULL if it is unresolved */
	const char *problem;	     /* why, as "cause; remedy"; NULL if there is nothing to say */
	bool discredited;	     /* its binary proved wrong after it had been used */
	uint64_t bias;		     /* its addresses less its file offsets */
};

/* An address of a process, in the terms of its module. */
struct located {
	struct location at;
	uint64_t offset; /* in the module's file */
	bool mapped, in_kernel;
	const struct binary *binary; /* its module's, or NULL */
};

struct seen_file {
	bool opened;
	struct binary *binary;
	uint32_t module;
};

/* Binaries that an earlier pass over the recording proved wrong, by key. Starts zeroed. */
struct rejections {
	VEC(struct rejection) list;
	struct arena arena;
};

struct rejection {
	uint64_t key;
	const char *problem;
};

/* Set `finder` and `rejections`, and zero the rest. Use it from one thread at a time. */
struct modules {
	struct binary_finder *finder;
	struct rejections *rejections;
	VEC(struct seen_module) list;
	VEC(struct seen_file) files; /* by the index of the mapped file */
	struct map by_key;
	struct warnings warnings;
	struct arena arena;
};

/* Opens the file, unless that has been done. */
struct seen_file modules_open(struct modules *modules, const struct mapped_file *file);

/* `mapping` holds the address, or is NULL. */
struct located modules_locate(struct modules *modules, const struct mapping *mapping,
			      uint64_t address);

/* The same for a file whose module is known. False if the address is outside its binary's code. */
bool place_in_file(const struct mapping *mapping, uint64_t address, uint32_t module,
		   const struct binary *binary, struct located *ret);

/*
 * Adds the module's binary to the rejections, because of `branches`, as a message names them. Its
 * `problem` is set, and its `binary` cleared, but its addresses stay ELF addresses.
 */
void modules_reject(struct modules *modules, struct seen_module *module, const char *branches);

void modules_free(struct modules *modules);
void rejections_free(struct rejections *rejections);
