/* The checksum by which DWARF names a source file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MD5_SIZE = 16 };

void checksum_md5(const void *bytes, size_t size, uint8_t ret[MD5_SIZE]);

struct arena;

/* A checksum or a build id in lower-case hex. */
const char *hex_text(struct arena *arena, const unsigned char *bytes, size_t size);
