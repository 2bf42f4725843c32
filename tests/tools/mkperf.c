/*
 * Writes a perf.data from a script on standard input.
 *
 * usage: mkperf [--pipe | --killed | --threads] [--zstd | --zstd2] [--shuffle=SEED] [--no-rounds]
 *               OUTPUT
 *
 *   mkperf run.data <<EOF
 *   elf ./program
 *   sample main+0x10 repeat=100 main+0x20>main+8,cycles=3 helper+4>main+0x15,mispredicted
 *   EOF
 *
 * A line is a command and its words; # starts a comment. Numbers are as in C. Each record is
 * 1000 ns after the one before, from 1 s on, and belongs to process 100 unless `task` says so.
 *
 * Before any record; with no `event` there is one, "cycles":
 *   event NAME [type=N] [config=N] [period=N | frequency=N] [branches=MODE] [software] [no-cpu]
 *        [callchain] [dwarf [registers=MASK]]
 *        MODE is any (the default), none, any_call, cond, call_stack, or a branch_sample_type.
 *        The period is 1000 by default. `software` is the mark of hsdb's software recorder.
 *        `callchain` is -g. `dwarf` adds the registers and the stack of --call-graph dwarf.
 * Anywhere:
 *   processor TEXT, host TEXT, release TEXT, arch TEXT (x86_64 by default), command TEXT
 *   use NAME                  the event of the samples that follow; at first, the first
 *   task PID [TID], cpu N     whose records follow
 *   time NANOSECONDS          of the next record
 *   comm NAME [exec]
 *   fork PID [TID] [synthesized]    a child or thread of the current task, which it then replaces
 *   mmap START LENGTH OFFSET PATH [id=HEX] [deleted] [id-in-record]
 *   elf PATH [base=N] [as=PATH] [id=HEX | id=none] [deleted] [id-in-record] [inode-of=PATH]
 *        Maps the executable segments, under the file's absolute path or the one given by `as`.
 *        `base` is added to the file's addresses. By default it is 0 for a file with a fixed
 *        address, and otherwise a new one for each file. The file's own build id goes in the
 *        header's table, or with id-in-record in the MMAP2 records.
 *   kernel START LENGTH [symbol=_text] [id=HEX]     START is also where the symbol is
 *   module START LENGTH PATH [id=HEX]
 *   sample IP [period=N] [repeat=N] [callers=LIST] [registers=LIST] [stack=LIST] ENTRY...
 *        A LIST is addresses with commas between. The callers are return addresses, innermost
 *        first; after a kernel's, the first of user code is its IP. Entries are newest first.
 *        ENTRY is FROM>TO, then any of ,cycles=N ,predicted ,mispredicted ,abort ,type=N ,spec=N
 *        ,flags=N (more bits) and ,times=N (the entry N times over).
 *        An address is a number or [FILE:]SYMBOL[+OFFSET], where FILE is a base name; the symbol
 *        is sought in the `elf` files, last first. FILE:NUMBER is one of that file's own addresses.
 *   record TYPE                                     of any type, with three words in it
 *   lost COUNT, throttle, round                     a round also ends every 1000 samples
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/text.h"
#include "tests/support/elf_image.h"
#include "tests/support/perf_fixture.h"

enum { TIME_STEP = 1000, SAMPLES_IN_ROUND = 1000, MAX_ENTRIES = 2700 };

struct elf_input {
	const char *name;
	uint64_t base;
	struct elf_image image;
};

struct script {
	struct fixture fixture;
	size_t line;
	VEC(char *) words; /* what is left of the line, or of a branch entry */
	VEC(struct elf_input) files;
	struct perf_origin origin;
	size_t event, samples;
};

PRINTF_LIKE(2, 3) _Noreturn static void fail(const struct script *script, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	fprintf(stderr, "mkperf: line %zu: ", script->line);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	exit(2);
}

static uint64_t to_number(const struct script *script, const char *text)
{
	char *end;
	uint64_t value = strtoull(text, &end, 0);
	if (end == text || *end)
		fail(script, "'%s' is not a number", text);
	return value;
}

static void split(struct script *script, char *text, const char *separators)
{
	for (char *rest, *word = strtok_r(text, separators, &rest); word && *word != '#';
	     word = strtok_r(NULL, separators, &rest))
		vec_push(&script->words, word);
}

static char *take_at(struct script *script, size_t index)
{
	if (index >= script->words.count)
		fail(script, "a word is missing");
	char **words = script->words.items, *word = words[index];
	memmove(words + index, words + index + 1, (--script->words.count - index) * sizeof *words);
	return word;
}

static char *take_word(struct script *script)
{
	return take_at(script, 0);
}

static uint64_t take_number(struct script *script)
{
	return to_number(script, take_word(script));
}

/* Takes the word NAME or NAME=VALUE from wherever it is, and returns "" or VALUE, or NULL. */
static const char *take_option(struct script *script, const char *name)
{
	size_t length = strlen(name);
	for (size_t i = 0; i < script->words.count; i++) {
		const char *word = script->words.items[i];
		if (text_starts_with(word, name) && (!word[length] || word[length] == '='))
			return take_at(script, i) + length + (word[length] == '=');
	}
	return NULL;
}

static uint64_t take_value(struct script *script, const char *name, uint64_t otherwise)
{
	const char *value = take_option(script, name);
	return value ? to_number(script, value) : otherwise;
}

static void expect_end(const struct script *script)
{
	if (script->words.count)
		fail(script, "unexpected '%s'", script->words.items[0]);
}

static void ensure_event(struct script *script)
{
	if (!script->fixture.events.count)
		fixture_event(&script->fixture, fixture_attr(), "cycles");
}

static struct perf_origin next_origin(struct script *script)
{
	struct perf_origin origin = script->origin;
	ensure_event(script);
	script->origin.time += TIME_STEP;
	return origin;
}

static void set_branch_mode(const struct script *script, const char *mode,
			    struct perf_event_attr *attr)
{
	if (text_equal(mode, "none")) {
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = 0;
	} else if (text_equal(mode, "any_call")) {
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY_CALL;
	} else if (text_equal(mode, "cond")) {
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_COND;
	} else if (text_equal(mode, "call_stack")) {
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK;
	} else if (mode && !text_equal(mode, "any")) {
		attr->branch_sample_type = to_number(script, mode);
	}
}

static void do_event(struct script *script)
{
	if (script->fixture.records.size)
		fail(script, "events come before all records");
	const char *name = take_word(script);
	struct perf_event_attr attr = fixture_attr();
	attr.type = (uint32_t)take_value(script, "type", 0);
	attr.config = take_value(script, "config", 0);
	uint64_t frequency = take_value(script, "frequency", 0);
	attr.freq = frequency != 0;
	attr.sample_period = frequency ? frequency : take_value(script, "period", 1000);
	attr.config2 = take_option(script, "software") ? SOFTWARE_RECORDER_MARK : 0;
	if (take_option(script, "no-cpu"))
		attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CPU;
	if (take_option(script, "callchain"))
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (take_option(script, "dwarf")) {
		attr.sample_type |=
			PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = take_value(script, "registers", 7);
	}
	set_branch_mode(script, take_option(script, "branches"), &attr);
	fixture_event(&script->fixture, attr, name);
}

static void do_use(struct script *script)
{
	const char *name = take_word(script);
	for (script->event = 0; script->event < script->fixture.events.count; script->event++) {
		if (text_equal(script->fixture.events.items[script->event].name, name))
			return;
	}
	fail(script, "no event is named '%s'", name);
}

static void do_task(struct script *script)
{
	script->origin.pid = (int32_t)take_number(script);
	script->origin.tid =
		script->words.count ? (int32_t)take_number(script) : script->origin.pid;
}

static void do_cpu(struct script *script)
{
	script->fixture.cpu = (uint32_t)take_number(script);
}

static void do_time(struct script *script)
{
	script->origin.time = take_number(script);
}

static void do_comm(struct script *script)
{
	const char *name = take_word(script);
	fixture_comm(&script->fixture, next_origin(script), name,
		     take_option(script, "exec") != NULL);
}

static void do_fork(struct script *script)
{
	struct perf_origin parent = script->origin;
	uint16_t misc = take_option(script, "synthesized") ? PERF_RECORD_MISC_FORK_EXEC : 0;
	do_task(script);
	struct perf_stamp stamp = fixture_stamp(&script->fixture, next_origin(script));
	perf_encode_task(&script->fixture.records, PERF_RECORD_FORK, misc, &stamp, parent.pid,
			 parent.tid);
}

/* What the mappings of one file have in common. */
struct map_options {
	struct file_identity identity;
	const char *path;
	struct build_id id;
	bool id_in_record;
	uint16_t cpumode;
};

static struct map_options take_map_options(struct script *script, const char *path,
					   struct build_id id, uint16_t cpumode)
{
	const char *hex = take_option(script, "id");
	if (hex)
		id = (struct build_id){0};
	for (; hex && *hex && !text_equal(hex, "none"); hex += 2) {
		if (id.size == BUILD_ID_MAX || !hex[1])
			fail(script, "an id is at most 20 pairs of hex digits");
		id.bytes[id.size++] =
			(uint8_t)to_number(script, (char[]){'0', 'x', hex[0], hex[1], 0});
	}
	struct map_options options = {
		.path = arena_printf(&script->fixture.arena, "%s%s", path,
				     take_option(script, "deleted") ? " (deleted)" : ""),
		.id = id,
		.id_in_record = take_option(script, "id-in-record") != NULL,
		.cpumode = cpumode,
	};
	const char *inode_of = take_option(script, "inode-of");
	struct stat status = {0};
	if (inode_of && stat(inode_of, &status) != 0)
		fail(script, "inode-of takes a file");
	options.identity = (struct file_identity){.device = status.st_dev, .inode = status.st_ino};
	bool is_kernel = text_starts_with(path, "[kernel.kallsyms]");
	if (id.size && !options.id_in_record)
		fixture_build_id(&script->fixture, cpumode,
				 is_kernel ? "[kernel.kallsyms]" : options.path, &id);
	return options;
}

static void add_map(struct script *script, const struct map_options *options, uint64_t start,
		    uint64_t length, uint64_t offset)
{
	struct perf_origin origin = next_origin(script);
	if (options->cpumode == PERF_RECORD_MISC_KERNEL)
		origin = (struct perf_origin){-1, 0, origin.time};
	struct perf_stamp stamp = fixture_stamp(&script->fixture, origin);
	struct perf_mmap map = {start,
				start + length,
				offset,
				options->path,
				options->id_in_record ? &options->id : NULL,
				options->cpumode};
	struct buffer *records = &script->fixture.records;
	size_t device_at = records->size + sizeof(struct perf_event_header) + 4 * sizeof(uint64_t);
	perf_encode_mmap2(records, &stamp, &map);
	const struct file_identity *file = &options->identity;
	uint64_t fields[] = {major(file->device) | (uint64_t)minor(file->device) << 32,
			     file->inode};
	if (file->inode)
		memcpy(records->data + device_at, fields, sizeof fields);
}

static void do_mmap(struct script *script)
{
	uint64_t start = take_number(script), length = take_number(script);
	uint64_t offset = take_number(script);
	struct map_options options = take_map_options(script, take_word(script),
						      (struct build_id){0}, PERF_RECORD_MISC_USER);
	add_map(script, &options, start, length, offset);
}

static void do_kernel(struct script *script)
{
	uint64_t start = take_number(script), length = take_number(script);
	const char *symbol = take_option(script, "symbol");
	AUTO_FREE char *path = xasprintf("[kernel.kallsyms]%s", symbol ? symbol : "_text");
	struct map_options options =
		take_map_options(script, path, (struct build_id){0}, PERF_RECORD_MISC_KERNEL);
	add_map(script, &options, start, length, start);
}

static void do_module(struct script *script)
{
	uint64_t start = take_number(script), length = take_number(script);
	struct map_options options = take_map_options(
		script, take_word(script), (struct build_id){0}, PERF_RECORD_MISC_KERNEL);
	add_map(script, &options, start, length, 0);
}

static void do_elf(struct script *script)
{
	const char *given = take_word(script), *recorded = take_option(script, "as");
	AUTO_FREE char *path = realpath(given, NULL);
	struct elf_input file = {
		.name = arena_strdup(&script->fixture.arena, path_base_name(given)),
	};
	if (!path || !elf_image_read(path, &file.image))
		fail(script, "cannot read %s as an ELF file", given);
	uint64_t first = file.image.is_32_bit ? 0x50000000 : 0x555500000000;
	file.base = take_value(script, "base",
			       file.image.is_fixed ? 0 : first + script->files.count * 0x10000000);
	vec_push(&script->files, file);

	struct map_options options = take_map_options(script, recorded ? recorded : path,
						      file.image.build_id, PERF_RECORD_MISC_USER);
	vec_for_each(code, &file.image.code)
		add_map(script, &options, file.base + code->start, code->end - code->start,
			code->offset);
}

static char *cut_at(char *text, char separator)
{
	char *at = strchr(text, separator);
	if (at)
		*at++ = '\0';
	return at;
}

static uint64_t to_address(const struct script *script, char *text)
{
	const char *symbol = cut_at(text, ':');
	const char *name = symbol ? text : NULL;
	const char *plus = cut_at(symbol ? text + strlen(text) + 1 : text, '+');
	uint64_t offset = plus ? to_number(script, plus) : 0;
	symbol = symbol ? symbol : text;
	bool is_number = isdigit((unsigned char)*symbol);
	if (is_number && !name)
		return to_number(script, symbol) + offset;
	for (size_t i = script->files.count; i--;) {
		const struct elf_input *file = &script->files.items[i];
		uint32_t index = intern_find(&file->image.symbols, symbol, strlen(symbol));
		if (name && !text_equal(name, file->name))
			continue;
		if (is_number)
			return file->base + to_number(script, symbol) + offset;
		if (index != NO_INDEX)
			return file->base + file->image.addresses.items[index] + offset;
	}
	fail(script, "no file has the symbol '%s'", symbol);
}

/* Parses the entry whose parts are the script's words. */
static struct branch_entry take_entry(struct script *script)
{
	char *from = take_word(script), *to = cut_at(from, '>');
	if (!to)
		fail(script, "'%s' is not FROM>TO", from);
	struct branch_entry entry = {to_address(script, from), to_address(script, to), 0};
	entry.flags |= take_option(script, "mispredicted") ? 1 : 0;
	entry.flags |= take_option(script, "predicted") ? 2 : 0;
	entry.flags |= take_option(script, "abort") ? 8 : 0;
	entry.flags |= (take_value(script, "cycles", 0) & 0xffff) << 4;
	entry.flags |= (take_value(script, "type", 0) & 15) << 20;
	entry.flags |= (take_value(script, "spec", 0) & 3) << 24;
	entry.flags |= take_value(script, "flags", 0);
	return entry;
}

static struct fixture_words take_addresses(struct script *script, const char *option)
{
	char *list = arena_strdup(&script->fixture.arena, take_option(script, option));
	AUTO_FREE VEC(uint64_t) words = {0};
	for (char *word; (word = strsep(&list, ","));)
		vec_push(&words, to_address(script, word));
	return (struct fixture_words){ARENA_COPY_VEC(&script->fixture.arena, &words), words.count};
}

static struct fixture_words take_chain(struct script *script, uint64_t ip)
{
	struct fixture_words callers = take_addresses(script, "callers");
	AUTO_FREE VEC(uint64_t) words = {0};
	for (size_t i = 0; i <= callers.count; i++) {
		uint64_t address = i ? callers.items[i - 1] : ip;
		if (!i || (words.items[words.count - 1] >> 63 && !(address >> 63)))
			vec_push(&words, address >> 63 ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
		vec_push(&words, address);
	}
	return (struct fixture_words){ARENA_COPY_VEC(&script->fixture.arena, &words), words.count};
}

static void do_sample(struct script *script)
{
	ensure_event(script);
	const struct perf_event_attr *attr = &script->fixture.events.items[script->event].attr;
	struct fixture_sample sample = {
		.event = script->event,
		.ip = to_address(script, take_word(script)),
		.period = take_value(script, "period", attr->freq ? 1000 : attr->sample_period),
	};
	uint64_t repeat = take_value(script, "repeat", 1);
	sample.chain = take_chain(script, sample.ip);
	sample.registers = take_addresses(script, "registers");
	sample.stack = take_addresses(script, "stack");

	AUTO_FREE VEC(struct branch_entry) entries = {0};
	size_t count = script->words.count;
	char **texts = ARENA_COPY_VEC(&script->fixture.arena, &script->words);
	script->words.count = 0;
	for (size_t i = 0; i < count; i++) {
		split(script, texts[i], ",");
		struct branch_entry entry = take_entry(script);
		for (uint64_t times = take_value(script, "times", 1); times; times--) {
			if (entries.count == MAX_ENTRIES)
				fail(script, "too many entries for one record");
			vec_push(&entries, entry);
		}
		expect_end(script);
	}
	sample.branches = entries.items;
	sample.branch_count = entries.count;
	for (; repeat; repeat--) {
		sample.origin = next_origin(script);
		fixture_sample(&script->fixture, &sample);
		if (++script->samples % SAMPLES_IN_ROUND == 0)
			fixture_round(&script->fixture);
	}
}

static void add_counts(struct script *script, uint32_t type, const uint64_t *words, size_t count)
{
	struct perf_stamp stamp = fixture_stamp(&script->fixture, next_origin(script));
	struct buffer *out = &script->fixture.records;
	size_t start = perf_record_begin(out, type, 0);
	buffer_add(out, words, count * sizeof *words);
	perf_encode_trailer(out, &stamp);
	perf_record_end(out, start);
}

static void do_lost(struct script *script)
{
	add_counts(script, PERF_RECORD_LOST, (uint64_t[]){0, take_number(script)}, 2);
}

static void do_throttle(struct script *script)
{
	add_counts(script, PERF_RECORD_THROTTLE, (uint64_t[]){script->origin.time, 0, 0}, 3);
}

static void do_record(struct script *script)
{
	add_counts(script, (uint32_t)take_number(script), (uint64_t[]){1, 2, 3}, 3);
}

static void do_round(struct script *script)
{
	fixture_round(&script->fixture);
}

static void describe(struct script *script, enum perf_feature feature)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	while (script->words.count) {
		buffer_add_text(&text, text.size ? " " : "");
		buffer_add_text(&text, take_word(script));
	}
	struct buffer *body = perf_feature_body(&script->fixture.features, feature);
	body->size = 0;
	if (feature == FEATURE_COMMAND)
		buffer_add_u32(body, 1);
	perf_encode_string(body, buffer_text(&text));
}

static const struct {
	const char *name;
	void (*run)(struct script *script); /* or NULL, to describe() the feature */
	enum perf_feature feature;
} commands[] = {
	{"event", do_event, 0},	      {"use", do_use, 0},
	{"task", do_task, 0},	      {"cpu", do_cpu, 0},
	{"time", do_time, 0},	      {"comm", do_comm, 0},
	{"fork", do_fork, 0},	      {"mmap", do_mmap, 0},
	{"elf", do_elf, 0},	      {"kernel", do_kernel, 0},
	{"module", do_module, 0},     {"sample", do_sample, 0},
	{"lost", do_lost, 0},	      {"throttle", do_throttle, 0},
	{"round", do_round, 0},	      {"processor", NULL, FEATURE_PROCESSOR},
	{"host", NULL, FEATURE_HOST}, {"release", NULL, FEATURE_KERNEL_RELEASE},
	{"arch", NULL, FEATURE_ARCH}, {"command", NULL, FEATURE_COMMAND},
	{"record", do_record, 0},
};

static void run_line(struct script *script, char *line)
{
	split(script, line, " \t\n");
	if (!script->words.count)
		return;
	const char *name = take_word(script);
	for (size_t i = 0; i < ARRAY_COUNT(commands); i++) {
		if (!text_equal(commands[i].name, name))
			continue;
		if (commands[i].run)
			commands[i].run(script);
		else
			describe(script, commands[i].feature);
		expect_end(script);
		return;
	}
	fail(script, "there is no command '%s'", name);
}

static struct fixture_form take_form(struct script *script)
{
	struct fixture_form form = {0};
	if (take_option(script, "--pipe"))
		form.container = FIXTURE_PIPE;
	else if (take_option(script, "--killed"))
		form.container = FIXTURE_KILLED;
	else if (take_option(script, "--threads"))
		form.container = FIXTURE_DIRECTORY;
	if (take_option(script, "--zstd"))
		form.compressed_type = RECORD_COMPRESSED;
	else if (take_option(script, "--zstd2"))
		form.compressed_type = RECORD_COMPRESSED2;
	form.shuffle = take_value(script, "--shuffle", 0);
	form.no_rounds = take_option(script, "--no-rounds") != NULL;
	return form;
}

static void script_free(struct script *script)
{
	vec_for_each(file, &script->files)
		elf_image_free(&file->image);
	vec_free(&script->files);
	vec_free(&script->words);
	fixture_free(&script->fixture);
}

int main(int argc, char **argv)
{
	CLEANUP(script_free) struct script script = {.origin = {100, 100, 1000000000}};
	for (int i = 1; i < argc; i++)
		vec_push(&script.words, argv[i]);
	struct fixture_form form = take_form(&script);
	const char *output = take_word(&script);
	expect_end(&script);

	perf_encode_string(perf_feature_body(&script.fixture.features, FEATURE_ARCH), "x86_64");
	AUTO_FREE char *line = NULL;
	for (size_t capacity = 0; script.line++, getline(&line, &capacity, stdin) >= 0;)
		run_line(&script, line);
	ensure_event(&script);
	struct error *error = fixture_write(&script.fixture, form, output);
	if (error)
		fail(&script, "%s", error->message);
	return 0;
}
