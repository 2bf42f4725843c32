/* Splits a recording into records, and inflates those that perf record -z compressed. */
#include "ingest/perf/perf_stream.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <zstd.h>

#include "base/file.h"

enum {
	/* Small enough that the bytes are still in the processor's cache when they are parsed. */
	READ_STEP = 256 * 1024,
	HEADER_SIZE = sizeof(struct perf_event_header),
	/* Types are given out one by one and have not reached 100. This much is not a type. */
	TYPE_LIMIT = 1 << 16,
};

/* Bytes in a block: those before `pos` have been handed out, and those up to `end` are next. */
struct stream_window {
	unsigned char *data;
	size_t pos, end;
	struct buffer carry; /* what is next, while no block is attached */
};

struct perf_stream {
	const struct perf_source *source;
	struct warnings *warnings;
	struct record_block *block;
	struct stream_window plain, inflated;
	bool ended;
	uint64_t progress;

	const struct source_part *part;
	int part_fd;		/* for a part other than the first, once it is open */
	uint64_t offset;	/* in the part's file, of the end of `plain` */
	uint64_t record_offset; /* of the last record, or of the one that it was compressed in */
	uint64_t to_skip;	/* bytes that belong to the last record and lie beyond its size */

	/* One zstd stream runs through all the compressed records of a part. */
	ZSTD_DCtx *zstd;
	struct buffer payload;
	ZSTD_inBuffer input;
	bool inflating;		/* zstd may have more to give for this payload */
	uint64_t inflated_size; /* what it has given */
};

void record_block_free(struct record_block *block)
{
	free(STEAL(block->plain));
	free(STEAL(block->inflated));
}

struct perf_stream *perf_stream_create(const struct perf_source *source, struct warnings *warnings)
{
	struct perf_stream *stream = xcalloc(1, sizeof *stream);
	stream->source = source;
	stream->warnings = warnings;
	stream->part = source->parts.items;
	stream->part_fd = -1;
	stream->offset = stream->part->start;
	return stream;
}

void perf_stream_destroy(struct perf_stream *stream)
{
	if (!stream)
		return;
	close_fd(&stream->part_fd);
	ZSTD_freeDCtx(stream->zstd);
	buffer_free(&stream->payload);
	buffer_free(&stream->plain.carry);
	buffer_free(&stream->inflated.carry);
	free(stream);
}

bool perf_stream_ended(const struct perf_stream *stream)
{
	return stream->ended;
}

uint64_t perf_stream_progress(const struct perf_stream *stream)
{
	return stream->progress;
}

struct error *perf_stream_damage(const struct perf_stream *stream, const char *format, ...)
{
	CLEANUP(buffer_free) struct buffer fault = {0};
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&fault, format, arguments);
	va_end(arguments);
	return error_new("%s: damaged at offset %" PRIu64 ": %s; copy or record it again, or keep "
			 "what comes before with head -c %" PRIu64,
			 stream->part->name, stream->record_offset, buffer_text(&fault),
			 stream->record_offset);
}

struct error *perf_stream_excess(const struct perf_stream *stream, uint64_t limit, const char *what)
{
	return error_new("%s: at offset %" PRIu64 " it passes the limit of %" PRIu64
			 " %s; unless it is damaged, record less at a time",
			 stream->part->name, stream->record_offset, limit, what);
}

static size_t window_left(const struct stream_window *window)
{
	return window->end - window->pos;
}

static void window_attach(struct stream_window *window, unsigned char **memory, size_t size)
{
	if (!*memory)
		*memory = xmalloc(size);
	window->data = *memory;
	window->end = window->carry.size;
	if (window->carry.size)
		memcpy(window->data, window->carry.data, window->carry.size);
}

static void window_detach(struct stream_window *window)
{
	window->carry.size = 0;
	if (window_left(window))
		buffer_add(&window->carry, window->data + window->pos, window_left(window));
	*window = (struct stream_window){.carry = window->carry};
}

void perf_stream_attach(struct perf_stream *stream, struct record_block *block)
{
	stream->block = block;
	window_attach(&stream->plain, &block->plain, block->size);
	if (stream->zstd)
		window_attach(&stream->inflated, &block->inflated, block->size);
}

static void detach(struct perf_stream *stream)
{
	stream->block->used = stream->plain.end + stream->inflated.end;
	stream->block = NULL;
	window_detach(&stream->plain);
	window_detach(&stream->inflated);
}

/* Fills in `ret` from the next header, if all of that is there. */
static bool window_peek(const struct stream_window *window, struct perf_record *ret)
{
	struct perf_event_header header;
	if (window_left(window) < sizeof header)
		return false;
	memcpy(&header, window->data + window->pos, sizeof header);
	*ret = (struct perf_record){window->data + window->pos, header.type, header.misc,
				    header.size};
	return true;
}

static bool is_plausible(const struct perf_record *record)
{
	return record->size >= HEADER_SIZE && record->type && record->type < TYPE_LIMIT;
}

/* Records that the stream deals with itself. */
static bool is_container(uint32_t type)
{
	return type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
}

static bool has_tail(uint32_t type)
{
	return type == RECORD_AUXTRACE || type == RECORD_TRACING_DATA;
}

static struct error *not_a_record(const struct perf_stream *stream,
				  const struct perf_record *record, const char *where)
{
	return perf_stream_damage(stream, "no record%s has type %" PRIu32 " and size %u", where,
				  record->type, record->size);
}

static struct error *start_inflating(struct perf_stream *stream, const struct perf_record *record)
{
	struct cursor body = perf_record_body(record);
	uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&body) : body.left;
	const void *bytes = cursor_take(&body, size, 1);
	if (!bytes)
		return perf_stream_damage(stream, "compressed data overruns its record");
	if (!stream->zstd) {
		stream->zstd = ZSTD_createDCtx();
		if (!stream->zstd)
			out_of_memory();
		window_attach(&stream->inflated, &stream->block->inflated, stream->block->size);
	}
	/* A copy, since the block may be full before all of it is inflated. */
	stream->payload.size = 0;
	buffer_add(&stream->payload, bytes, size);
	stream->input = (ZSTD_inBuffer){stream->payload.data, size, 0};
	stream->inflating = size != 0;
	stream->inflated_size = 0;
	return NULL;
}

static struct error *inflate_more(struct perf_stream *stream)
{
	struct stream_window *window = &stream->inflated;
	ZSTD_outBuffer output = {window->data + window->end,
				 MIN(stream->block->size - window->end, READ_STEP), 0};
	size_t result = ZSTD_decompressStream(stream->zstd, &output, &stream->input);
	if (ZSTD_isError(result))
		return perf_stream_damage(stream, "zstd cannot inflate the record (%s)",
					  ZSTD_getErrorName(result));
	window->end += output.pos;
	stream->inflated_size += output.pos;
	stream->inflating = stream->input.pos < stream->input.size || output.pos == output.size;
	if (stream->inflated_size > LIMIT_INFLATED_SIZE)
		return perf_stream_excess(stream, LIMIT_INFLATED_SIZE,
					  "bytes inflated from one record");
	return NULL;
}

static void advance(struct perf_stream *stream, uint64_t bytes)
{
	stream->offset += bytes;
	stream->progress += bytes;
}

/* Adds to the plain window, which has room. Nothing is added at the end of the part. */
static struct error *read_more(struct perf_stream *stream, size_t *ret)
{
	const struct perf_source *source = stream->source;
	struct stream_window *window = &stream->plain;
	void *into = window->data + window->end;
	size_t room = MIN(stream->block->size - window->end, READ_STEP);
	size_t wanted = (size_t)MIN(room, stream->part->end - stream->offset);
	ssize_t got;
	if (stream->part_fd >= 0)
		got = pread_fully(stream->part_fd, into, wanted, stream->offset);
	else if (source->seekable)
		got = pread_fully(source->fd, into, wanted, source->base + stream->offset);
	else
		got = read_fully(source->fd, into, wanted);
	if (got < 0)
		return error_os(errno, stream->part->name,
				"check the disk or the command that supplies it");
	if (source->seekable && (size_t)got < wanted)
		return error_new("%s: shrank while it was read; wait until perf has ended",
				 stream->part->name);
	window->end += (size_t)got;
	advance(stream, (uint64_t)got);
	*ret = (size_t)got;
	return NULL;
}

static void skip_tail(struct perf_stream *stream)
{
	size_t buffered = (size_t)MIN(stream->to_skip, window_left(&stream->plain));
	stream->plain.pos += buffered;
	stream->to_skip -= buffered;
	if (stream->source->seekable) {
		uint64_t unread = MIN(stream->to_skip, stream->part->end - stream->offset);
		advance(stream, unread);
		stream->to_skip -= unread;
	}
}

static struct error *note_tail(struct perf_stream *stream, const struct perf_record *record)
{
	struct cursor body = perf_record_body(record);
	stream->to_skip = cursor_number(&body, record->type == RECORD_AUXTRACE ? 8 : 4);
	if (body.overrun)
		return not_a_record(stream, record, "");
	/* Older versions of simpleperf have the data inside the record. */
	if (record->type == RECORD_TRACING_DATA && stream->to_skip <= body.left)
		stream->to_skip = 0;
	skip_tail(stream);
	return NULL;
}

/* Whether what is left is a few lines of text, as when perf's messages went into its pipe. */
static bool text_remains(const struct perf_stream *stream)
{
	const struct stream_window *window = &stream->plain;
	if (!stream->source->pipe_format || window_left(window) > RECORD_MAX_SIZE)
		return false;
	for (size_t i = window->pos; i < window->end; i++) {
		if (window->data[i] < ' ' && !isspace(window->data[i]))
			return false;
	}
	return true;
}

/* Accounts for bytes at the end of a part that make no whole record. */
static struct error *check_remainder(struct perf_stream *stream)
{
	const char *name = stream->part->name;
	size_t left = window_left(&stream->plain);
	if (stream->part->complete && (left || stream->to_skip))
		return perf_stream_damage(stream, "a record runs past the end of the data");

	/* Where the header shows the cut, perf_source_open() has said how large it is. */
	bool known_cut = stream->part == stream->source->parts.items &&
			 !stream->source->pipe_format && !stream->part->complete;
	struct perf_record last = {.size = HEADER_SIZE};
	bool has_header = window_peek(&stream->plain, &last);
	if (known_cut)
		return NULL;
	if (has_header && !is_plausible(&last))
		warnings_add(stream->warnings,
			     "%s: ends with %zu bytes of text, which were left out; keep perf's "
			     "standard error out of the pipe",
			     name, left);
	else if (left || stream->to_skip)
		warnings_add(stream->warnings,
			     "%s: cut short in the record at offset %" PRIu64 ": at least %" PRIu64
			     " bytes are missing; the whole records were kept",
			     name, stream->record_offset,
			     left ? (uint64_t)(last.size - left) : stream->to_skip);
	else if (window_left(&stream->inflated))
		warnings_add(stream->warnings,
			     "%s: cut short %zu bytes into a compressed record; the whole records "
			     "were kept",
			     name, window_left(&stream->inflated));
	return NULL;
}

static struct error *end_part(struct perf_stream *stream)
{
	TRY(check_remainder(stream));
	stream->plain.pos = stream->plain.end;
	stream->inflated.pos = stream->inflated.end;
	stream->to_skip = 0;
	close_fd(&stream->part_fd);
	if (stream->part + 1 == stream->source->parts.items + stream->source->parts.count) {
		stream->ended = true;
		return NULL;
	}
	if (stream->zstd)
		ZSTD_DCtx_reset(stream->zstd, ZSTD_reset_session_only);
	stream->part++;
	stream->offset = stream->part->start;
	stream->part_fd = open_regular(stream->part->name);
	if (stream->part_fd < 0)
		return error_os(errno, stream->part->name, "copy the whole directory");
	return NULL;
}

static struct error *refill(struct perf_stream *stream)
{
	size_t got = 0;
	TRY(read_more(stream, &got));
	if (!got)
		return end_part(stream);
	skip_tail(stream);
	return NULL;
}

/* Sets `ret->bytes` to NULL unless a whole record has been inflated. */
static struct error *take_inflated(struct perf_stream *stream, struct perf_record *ret)
{
	bool has_header = window_peek(&stream->inflated, ret);
	if (has_header && (!is_plausible(ret) || is_container(ret->type) || has_tail(ret->type)))
		return not_a_record(stream, ret, " in compressed data");
	if (has_header && ret->size <= window_left(&stream->inflated))
		stream->inflated.pos += ret->size;
	else
		ret->bytes = NULL;
	return NULL;
}

/* Sets `ret->bytes` to NULL unless a whole record has been read. */
static struct error *take_plain(struct perf_stream *stream, struct perf_record *ret)
{
	size_t left = window_left(&stream->plain);
	if (left)
		stream->record_offset = stream->offset - left;
	bool has_header = window_peek(&stream->plain, ret);
	if (has_header && !is_plausible(ret) && !text_remains(stream))
		return not_a_record(stream, ret, "");
	if (!has_header || !is_plausible(ret) || ret->size > left) {
		ret->bytes = NULL;
		return NULL;
	}
	stream->plain.pos += ret->size;
	return has_tail(ret->type) ? note_tail(stream, ret) : NULL;
}

struct error *perf_stream_next(struct perf_stream *stream, struct perf_record *ret)
{
	while (!stream->ended) {
		TRY(take_inflated(stream, ret));
		if (ret->bytes)
			return NULL;
		if (stream->inflating) {
			if (stream->inflated.end == stream->block->size)
				break;
			TRY(inflate_more(stream));
			continue;
		}
		TRY(take_plain(stream, ret));
		if (ret->bytes && !is_container(ret->type))
			return NULL;
		if (ret->bytes)
			TRY(start_inflating(stream, ret));
		else if (stream->plain.end == stream->block->size)
			break;
		else
			TRY(refill(stream));
	}
	detach(stream);
	ret->bytes = NULL;
	return NULL;
}
