/* Takes a sample record apart. */
#include "ingest/perf/perf_sample.h"

static uint64_t optional_word(struct cursor *body, uint64_t present)
{
	return present ? cursor_u64(body) : 0;
}

static size_t bytes_of(uint64_t format, uint64_t fields)
{
	return sizeof(uint64_t) * (size_t)__builtin_popcountll(format & fields);
}

/* A group has its times before all the readings; a lone counter has them after its value. */
static void parse_readings(struct cursor *body, uint64_t format, struct sample_fields *ret)
{
	size_t times =
		bytes_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	uint64_t count = 1;
	ret->reading_id_offset = sizeof(uint64_t);
	if (format & PERF_FORMAT_GROUP) {
		count = cursor_u64(body);
		cursor_take(body, times, 1);
	} else {
		ret->reading_id_offset += times;
	}
	ret->reading_size =
		ret->reading_id_offset + bytes_of(format, PERF_FORMAT_ID | READ_FORMAT_LOST);
	ret->readings = cursor_take(body, count, ret->reading_size);
	ret->reading_count = format & PERF_FORMAT_ID ? (size_t)count : 0;
}

/*
 * The registers that perf asks for tell x86 from arm64. Those of any other processor come to
 * nothing, since no binary has their instruction set. A kernel thread has none.
 */
static void parse_user_state(struct cursor *body, uint64_t mask, struct user_state *ret)
{
	enum { X86_SP = 7, ARM64_SP = 31, ARM64_PC = 32 };
	uint64_t abi = cursor_u64(body);
	ret->register_mask = mask;
	ret->registers = cursor_take(body, abi ? bytes_of(mask, UINT64_MAX) : 0, 1);
	uint64_t size = cursor_u64(body);
	ret->stack = cursor_take(body, size, 1);
	uint64_t filled = optional_word(body, size);
	ret->stack_size = MIN(size, filled);

	bool is_arm64 = mask >> ARM64_PC & 1;
	uint64_t stack_pointer = UINT64_C(1) << (is_arm64 ? ARM64_SP : X86_SP);
	if (body->overrun || !abi || !(mask & stack_pointer))
		return;
	memcpy(&ret->stack_address, ret->registers + bytes_of(mask, stack_pointer - 1),
	       sizeof ret->stack_address);
	ret->isa = is_arm64 ? ISA_ARM64 : abi == PERF_SAMPLE_REGS_ABI_32 ? ISA_I386 : ISA_X86_64;
}

bool sample_parse(const struct event_layout *layout, const struct perf_record *record,
		  struct sample_fields *ret)
{
	uint64_t type = layout->sample_type;
	struct cursor body = perf_record_body(record);
	optional_word(&body, type & PERF_SAMPLE_IDENTIFIER);
	ret->ip = optional_word(&body, type & PERF_SAMPLE_IP);
	uint64_t ids = type & PERF_SAMPLE_TID ? cursor_u64(&body) : UINT64_MAX;
	ret->pid = (int32_t)(uint32_t)ids;
	ret->tid = (int32_t)(uint32_t)(ids >> 32);
	ret->time = optional_word(&body, type & PERF_SAMPLE_TIME);
	optional_word(&body, type & PERF_SAMPLE_ADDR);
	optional_word(&body, type & PERF_SAMPLE_ID);
	optional_word(&body, type & PERF_SAMPLE_STREAM_ID);
	ret->cpu = (uint32_t)optional_word(&body, type & PERF_SAMPLE_CPU);
	ret->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(&body) : MAX(layout->event.period, 1);

	ret->reading_count = 0;
	if (type & PERF_SAMPLE_READ)
		parse_readings(&body, layout->read_format, ret);
	uint64_t length = optional_word(&body, type & PERF_SAMPLE_CALLCHAIN);
	ret->chain = cursor_take(&body, length, sizeof(uint64_t));
	ret->chain_length = (uint32_t)length;
	if (type & PERF_SAMPLE_RAW)
		cursor_take(&body, cursor_u32(&body), 1);

	uint64_t count = optional_word(&body, type & PERF_SAMPLE_BRANCH_STACK);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		optional_word(&body, layout->branch_sample_type & BRANCH_SAMPLE_HW_INDEX);
	ret->branches = cursor_take(&body, count, sizeof *ret->branches);
	ret->branch_count = (uint32_t)count;
	ret->user.isa = ISA_UNKNOWN;
	if (type & PERF_SAMPLE_REGS_USER && type & PERF_SAMPLE_STACK_USER) {
		if (layout->branch_sample_type & BRANCH_SAMPLE_COUNTERS)
			cursor_take(&body, count, sizeof(uint64_t));
		parse_user_state(&body, layout->user_registers, &ret->user);
	}
	return !body.overrun;
}

struct counter_reading sample_reading(const struct sample_fields *fields, size_t index)
{
	const unsigned char *bytes = fields->readings + index * fields->reading_size;
	struct counter_reading reading;
	memcpy(&reading.value, bytes, sizeof reading.value);
	memcpy(&reading.id, bytes + fields->reading_id_offset, sizeof reading.id);
	return reading;
}
