/* The files that a recording maps, and their build ids. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "ingest/maps/survey.h"

struct listed_build_id {
	struct build_id id;
	bool disputed; /* the recording gives the path two ids, so neither can be trusted */
	bool used;     /* a mapped_file has been made from this entry */
};

/*
 * Set `survey`, and zero the rest. A mapping first only mentions its file. The mapped_file is made
 * when a sample's space needs it, since a pipe gives a build id after the mapping.
 */
struct mapped_files {
	struct mapping_survey *survey;
	struct intern mentions;
	VEC(const struct mapped_file *) by_mention; /* NULL until it is needed */
	size_t mentioned_bytes;			    /* the length of the paths in all mentions */
	struct intern identities;
	VEC(const struct mapped_file *) by_identity;
	struct intern listed_names;
	VEC(struct listed_build_id) listed;
	struct buffer key;
	struct arena arena;
};

/* What a mapping's record says of its file. */
struct file_mention {
	enum mapped_kind kind;
	const char *path;
	struct build_id build_id;
	struct file_identity identity; /* for MAPPED_FILE without a build id only */
	uint64_t offset;	       /* likewise */
	int32_t pid;		       /* for MAPPED_ANONYMOUS only */
	uint64_t load_address;	       /* for the kernel and its modules only */
	bool compat;		       /* the vdso of a 32-bit process */
};

/* The kind of a mapping that has this path. */
enum mapped_kind mapped_kind_of(const char *path, bool in_kernel, bool has_build_id);

uint32_t mapped_files_mention(struct mapped_files *files, const struct file_mention *mention);

/* The file behind a mention. It lives as long as `files`. */
const struct mapped_file *mapped_files_get(struct mapped_files *files, uint32_t mention);

/* Adds an entry of the build-id table. False if the file has been handed out without this id. */
bool mapped_files_list_build_id(struct mapped_files *files, const char *path, bool in_kernel,
				const struct build_id *id);

/* Whether the table so far has an id for this path in user space. */
bool mapped_files_is_listed(const struct mapped_files *files, const char *path);

/* An id from BUILD_ID_MAX bytes, of which `size` count. Padding is taken off one of 20 bytes. */
struct build_id build_id_from_bytes(const void *bytes, size_t size);

void mapped_files_free(struct mapped_files *files);
