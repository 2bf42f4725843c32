/* The payloads of a build: functions, source files, and the manifests that list a recording's. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "model/code.h"

/* Remembers the names and frames that it has seen by their addresses, so they must outlive it. */
struct function_encoder;

struct function_encoder *function_encoder_create(void);
void function_encoder_destroy(struct function_encoder *encoder);
DEFINE_CLEANUP(struct function_encoder *, function_encoder_destroy)

/* Encoders append to `out`. Equal content gives equal bytes, however its frames are shared. */
void function_encode(struct function_encoder *encoder, const struct function *function,
		     struct buffer *out);
/* The path is not part of it, so that builds in different directories share their sources. */
void source_encode(const struct source_file *source, struct buffer *out);

/*
 * Decoders return false for a payload that is malformed. Names go to `names`, the rest to `arena`.
 */
[[nodiscard]] bool function_decode(const void *payload, size_t size, struct arena *arena,
				   struct intern *names, struct function *ret);
[[nodiscard]] bool source_decode(const struct buffer *payload, struct arena *arena,
				 struct source_file *ret);

struct listed_source {
	const char *path;
	uint64_t hash;
};

/* The hashes of the payloads of one module's functions and sources, in the module's order. */
struct module_listing {
	const uint64_t *functions;
	size_t function_count;
	const struct listed_source *sources;
	size_t source_count;
};

/* A manifest has one listing for each of a recording's modules. */
void manifest_encode(const struct module_listing *listings, size_t count, struct buffer *out);
[[nodiscard]] bool manifest_decode(const struct buffer *payload, size_t count, struct arena *arena,
				   const struct module_listing **ret);
