/* Files that a recording says were mapped, and where. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MEMFD_PREFIX "/memfd:"

enum { BUILD_ID_MAX = 20 };

/* Padded with zeros, as old recordings have it. Compare all the bytes and ignore `size`. */
struct build_id {
	uint8_t size; /* 0 if there is none */
	uint8_t bytes[BUILD_ID_MAX];
};

/* Which file a path named. All 0 where the record does not say. */
struct file_identity {
	uint64_t device, inode, generation;
};

/* The length of a recorded path, less " (deleted)". */
size_t length_before_deleted(const char *path);

/* Each kind says what an offset in such a file is. None depends on where a file was loaded. */
enum mapped_kind {
	MAPPED_FILE,	      /* the offset in the file */
	MAPPED_VDSO,	      /* the offset in the image */
	MAPPED_ANONYMOUS,     /* one process's JIT code: the address itself */
	MAPPED_KERNEL,	      /* the address less `load_address`, modulo 2^64 */
	MAPPED_KERNEL_MODULE, /* the address less `load_address` */
};

/*
 * One per distinct file, shared by all its mappings. It never changes once a sample can reach it.
 */
struct mapped_file {
	uint32_t index; /* dense, from 0 */
	enum mapped_kind kind;
	const char *path; /* as recorded, less " (deleted)" */
	const char *name; /* as perf's "Shared Object" column has it; "[JIT]" for anonymous code */
	bool deleted;	  /* the file was gone or replaced when it was recorded */
	bool compat;	  /* MAPPED_VDSO: it is the one for 32-bit processes */
	bool replaced;	  /* another file was mapped from its path later, and may be there now */
	struct file_identity identity; /* only if `replaced` */
	uint64_t offset; /* of one of its mappings, which tells the member of an archive
			  */
	struct build_id build_id;
	int32_t pid; /* MAPPED_ANONYMOUS: whose perf-PID.map names it */
	/* The kernel: where `reference_symbol` was, or 0 if hidden. A module: where it started. */
	uint64_t load_address;
	const char *reference_symbol; /* MAPPED_KERNEL: "_text" or "_stext" */
};

static inline bool is_kernel_file(const struct mapped_file *file)
{
	return file->kind == MAPPED_KERNEL || file->kind == MAPPED_KERNEL_MODULE;
}

struct mapping {
	uint64_t start, end; /* `end` is not part of it */
	uint64_t offset;     /* of `start`, in the sense of the file's kind */
	const struct mapped_file *file;
};

/* One process's mappings at one time, with the kernel's. It never changes: any thread may read. */
struct space;

/* Never 0, never reused within a recording, and the same for as long as the mappings are. */
uint64_t space_id(const struct space *space);

/* The mapping that holds `address`, or NULL. It lives as long as the space. */
const struct mapping *space_find(const struct space *space, uint64_t address);
