/* MD5 as in RFC 1321. */
#include "ingest/elf/checksum.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"

struct md5 {
	uint32_t state[4];
	uint32_t sines[64];
};

static void md5_add_block(struct md5 *md5, const unsigned char *block)
{
	static const uint8_t rotations[4][4] = {
		{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
	static const uint8_t first_word[4] = {0, 1, 5, 0}, word_step[4] = {1, 5, 3, 7};
	uint32_t words[16];
	memcpy(words, block, sizeof words);
	uint32_t a = md5->state[0], b = md5->state[1], c = md5->state[2], d = md5->state[3];
	for (unsigned i = 0; i < 64; i++) {
		unsigned round = i / 16, rotation = rotations[round][i % 4];
		uint32_t mixed = round == 0   ? (b & c) | (~b & d)
				 : round == 1 ? (d & b) | (~d & c)
				 : round == 2 ? b ^ c ^ d
					      : c ^ (b | ~d);
		mixed += a + md5->sines[i] + words[(first_word[round] + word_step[round] * i) % 16];
		a = d;
		d = c;
		c = b;
		b += mixed << rotation | mixed >> (32 - rotation);
	}
	md5->state[0] += a;
	md5->state[1] += b;
	md5->state[2] += c;
	md5->state[3] += d;
}

void checksum_md5(const void *bytes, size_t size, uint8_t ret[MD5_SIZE])
{
	struct md5 md5 = {.state = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476}};
	for (int i = 0; i < 64; i++)
		md5.sines[i] = (uint32_t)(fabs(sin(i + 1)) * 0x1p32);
	size_t left = size % 64;
	for (size_t at = 0; at < size - left; at += 64)
		md5_add_block(&md5, (const unsigned char *)bytes + at);
	unsigned char tail[128] = {0};
	if (left)
		memcpy(tail, (const unsigned char *)bytes + size - left, left);
	tail[left] = 0x80;
	size_t tail_size = left < 56 ? 64 : 128;
	uint64_t bits = (uint64_t)size * 8;
	memcpy(tail + tail_size - sizeof bits, &bits, sizeof bits);
	for (size_t at = 0; at < tail_size; at += 64)
		md5_add_block(&md5, tail + at);
	memcpy(ret, md5.state, MD5_SIZE);
}

const char *hex_text(struct arena *arena, const unsigned char *bytes, size_t size)
{
	char *text = arena_alloc(arena, size + 1, 2);
	for (size_t i = 0; i < 2 * size; i++)
		text[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
	return text;
}
