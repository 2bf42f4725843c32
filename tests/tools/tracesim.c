/*
 * A deterministic stand-in for branch hardware. It single-steps one call of a function in a small,
 * single-threaded x86-64 program, and writes the perf.data that `perf record -b` might have.
 *
 * usage: tracesim [OPTION...] [--] PROGRAM [ARG...]
 *   -o FILE      the recording (perf.data)
 *   -f FUNCTION  follow the first call of this function of PROGRAM (main)
 *   -c PERIOD    mean cycles between samples (200); each gap is 0.5 to 1.5 times that
 *   -d DEPTH     branches per sample (32)
 *   -s SEED      of the gaps (1)
 *   -r TIMES     replay the trace this often (once; with -n, as often as it takes)
 *   -n SAMPLES   stop after this many
 *   -t           write branch types, like save_type
 *   -k           write call chains too, which are whole up to FUNCTION
 *   -C           write no cycles in the entries, like AMD
 *   -P           write no prediction flags, and charge nothing for a miss
 *   -g FILE      write the truth, a line for each instruction, by address:
 *                MODULE FUNCTION 0xELF-ADDRESS EXECUTIONS CYCLES, with tabs between
 *   -G FILE      write the truth, a line for each function: FUNCTION PERCENT-OF-CYCLES
 *
 * A step costs about 25 microseconds and a replay next to nothing. So keep the function to some
 * thousands of instructions, with printf outside it, and ask for many samples: -n 20000.
 *
 * Addresses are real. Cycles are MODELLED: 1 for an instruction, 24 more for a division, and 14
 * more for a mispredicted branch. A conditional branch is predicted by its own two-bit counter, an
 * indirect one by its last target, and a return always. An entry has the cycles since the entry
 * before it. Samples have no skid. Each replay starts with an empty stack. System calls are not
 * shown. The program runs without address randomisation and with LD_BIND_NOW=1.
 */
#include <stdio.h>

#ifdef __x86_64__

#include <elfutils/libdwelf.h>
#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "disasm/disasm.h"
#include "ingest/perf/perf_writer.h"
#include "tools/record/code_maps.h"

enum { DIVISION_CYCLES = 24, MISS_CYCLES = 14, MAX_DEPTH = 256, MAX_STEPS = 4000000, PID = 4242 };

struct options {
	const char *output, *function, *truth, *function_truth;
	uint64_t period, depth, seed, replays, samples;
	bool types, callers, no_cycles, no_prediction;
	char **command;
};

/* One instruction of the program, with its predictor and its truth. */
struct point {
	struct instruction instruction;
	unsigned cost, counter;
	uint64_t last_target, executions, cycles;
};

struct trace {
	VEC(struct point) points;
	VEC(uint32_t) steps; /* indices of points */
	uint64_t end;	     /* where the last step led */
	struct code_maps maps;
};

struct elf_function {
	const char *name;
	uint64_t address, size;
};

struct elf_module {
	uint64_t bias; /* from the ELF file's addresses to the process's */
	struct build_id build_id;
	VEC(struct elf_function) functions;
	struct arena names;
};

static void read_functions(Elf *elf, struct elf_module *module)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Sym symbol;
		for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
			if (name && symbol.st_value && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
				vec_push(&module->functions,
					 (struct elf_function){arena_strdup(&module->names, name),
							       symbol.st_value, symbol.st_size});
		}
	}
}

static struct elf_module module_read(const struct code_map *map)
{
	struct elf_module module = {.bias = map->start};
	int fd = *map->path == '/' ? open(map->path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return module;
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    segment.p_offset < map->offset + (map->end - map->start))
			module.bias = map->start - map->offset + segment.p_offset - segment.p_vaddr;
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
	if (size > 0) {
		module.build_id.size = (uint8_t)MIN(size, BUILD_ID_MAX);
		memcpy(module.build_id.bytes, id, module.build_id.size);
	}
	read_functions(elf, &module);
	elf_end(elf);
	close(fd);
	return module;
}

static void module_free(struct elf_module *module)
{
	vec_free(&module->functions);
	arena_free(&module->names);
}

static uint64_t find_function(struct code_maps *maps, const char *name)
{
	vec_for_each(map, &maps->maps) {
		CLEANUP(module_free) struct elf_module module = module_read(map);
		vec_for_each(function, &module.functions)
			if (!strcmp(function->name, name))
				return function->address + module.bias;
	}
	errx(2, "the program has no symbol %s", name);
}

static struct user_regs_struct await_trap(pid_t pid)
{
	int status;
	struct user_regs_struct registers;
	if (waitpid(pid, &status, 0) < 0 || !WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP ||
	    ptrace(PTRACE_GETREGS, pid, 0, &registers))
		errx(2, "the program ended, or got a signal, before the function returned");
	return registers;
}

/* The two processes take turns, which is twice as fast on one processor. */
static void stay_on_one_processor(void)
{
	int processor = sched_getcpu();
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET((size_t)MAX(processor, 0), &set);
	sched_setaffinity(0, sizeof set, &set);
}

static pid_t launch(char **command)
{
	pid_t pid = fork();
	if (pid < 0)
		err(2, "fork");
	if (pid == 0) {
		/* Some containers refuse this, and then only the load addresses vary. */
		personality(ADDR_NO_RANDOMIZE);
		setenv("LD_BIND_NOW", "1", true);
		if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
			execvp(command[0], command);
		warn("%s", command[0]);
		_exit(2);
	}
	await_trap(pid);
	ptrace(PTRACE_SETOPTIONS, pid, 0, (long)PTRACE_O_EXITKILL);
	return pid;
}

static struct user_regs_struct run_to(pid_t pid, uint64_t address)
{
	long word = ptrace(PTRACE_PEEKTEXT, pid, address, 0);
	ptrace(PTRACE_POKETEXT, pid, address, (word & ~0xffL) | 0xcc);
	ptrace(PTRACE_CONT, pid, 0, 0);
	struct user_regs_struct registers = await_trap(pid);
	ptrace(PTRACE_POKETEXT, pid, address, word);
	registers.rip = address;
	ptrace(PTRACE_SETREGS, pid, 0, &registers);
	return registers;
}

static struct point read_point(struct disasm *disasm, pid_t pid, uint64_t address)
{
	long words[] = {ptrace(PTRACE_PEEKTEXT, pid, address, 0),
			ptrace(PTRACE_PEEKTEXT, pid, address + sizeof(long), 0)};
	struct code code = {(const unsigned char *)words, sizeof words, address};
	struct point point = {.cost = 1};
	if (!disasm_decode(disasm, &code, address, &point.instruction))
		errx(2, "cannot decode the instruction at %#jx", (uintmax_t)address);
	CLEANUP(buffer_free) struct buffer text = {0};
	disasm_text(disasm, &code, &point.instruction, &text);
	if (strstr(buffer_text(&text), "div"))
		point.cost += DIVISION_CYCLES;
	return point;
}

static bool ends_the_program(const struct point *point, const struct user_regs_struct *registers)
{
	enum { EXIT_GROUP = 231 };
	return point->instruction.kind == BRANCH_SYSCALL && registers->rax == EXIT_GROUP;
}

static void capture(const struct options *options, struct trace *trace)
{
	stay_on_one_processor();
	pid_t pid = launch(options->command);
	code_maps_read(&trace->maps, pid);
	struct user_regs_struct now = run_to(pid, find_function(&trace->maps, options->function));

	CLEANUP(disasm_destroyp) struct disasm *disasm = disasm_create(ISA_X86_64);
	CLEANUP(map_free) struct map by_address = {0};
	for (uint64_t frame = now.rsp; now.rsp <= frame;) {
		uint64_t address = now.rip;
		uint32_t index =
			map_get_or_put(&by_address, address, (uint32_t)trace->points.count);
		if (index == trace->points.count)
			vec_push(&trace->points, read_point(disasm, pid, address));
		const struct point *point = &trace->points.items[index];
		if (ends_the_program(point, &now))
			break;
		if (trace->steps.count == MAX_STEPS)
			errx(2, "%s runs for over %d instructions", options->function, MAX_STEPS);
		vec_push(&trace->steps, index);
		do { /* A repeated string instruction stops after every item. */
			ptrace(PTRACE_SINGLESTEP, pid, 0, 0);
			now = await_trap(pid);
		} while (now.rip == address && point->instruction.kind == BRANCH_NONE);
	}
	trace->end = now.rip;
	code_maps_read(&trace->maps, pid);
	ptrace(PTRACE_DETACH, pid, 0, 0);
	waitpid(pid, NULL, 0);
}

struct hardware {
	const struct options *options;
	struct perf_writer *writer;
	struct branch_entry stack[MAX_DEPTH]; /* newest first */
	size_t depth;
	uint64_t callers[MAX_DEPTH]; /* innermost first */
	size_t caller_count;
	uint64_t now, last_branch, due, samples;
};

static void schedule_sample(struct hardware *hardware)
{
	uint64_t period = hardware->options->period;
	uint64_t random = hash_mix(hash_mix(0, hardware->options->seed), hardware->samples);
	hardware->due += period - period / 2 + random % (period / 2 * 2 + 1);
}

/* Trains the point's predictor, and tells whether it was wrong. */
static bool mispredicts(struct point *point, bool taken, uint64_t next)
{
	enum branch_kind kind = point->instruction.kind;
	bool wrong = false;
	if (kind == BRANCH_COND) {
		wrong = taken != (point->counter >= 2);
		if (taken ? point->counter < 3 : point->counter > 0)
			point->counter = taken ? point->counter + 1 : point->counter - 1;
	} else if (kind == BRANCH_INDIRECT_JUMP || kind == BRANCH_INDIRECT_CALL) {
		wrong = point->last_target != next;
		point->last_target = next;
	}
	return wrong;
}

static void push_branch(struct hardware *hardware, const struct instruction *branch, uint64_t to,
			bool missed)
{
	const struct options *options = hardware->options;
	uint64_t cycles = MIN(hardware->now - hardware->last_branch, UINT16_MAX);
	struct perf_branch_entry entry = {
		.from = branch->address,
		.to = to,
		.mispred = missed,
		.predicted = !missed && !options->no_prediction,
		.cycles = options->no_cycles ? 0 : (uint16_t)cycles,
		.type = (options->types ? perf_branch_type(branch->kind) : 0U) & 15U,
	};
	hardware->depth = MIN(hardware->depth + 1, options->depth);
	memmove(hardware->stack + 1, hardware->stack, (hardware->depth - 1) * sizeof entry);
	memcpy(hardware->stack, &entry, sizeof entry);
	hardware->last_branch = hardware->now;
}

static void follow_calls(struct hardware *hardware, const struct instruction *branch)
{
	uint64_t *callers = hardware->callers;
	if (branch->kind == BRANCH_CALL || branch->kind == BRANCH_INDIRECT_CALL) {
		hardware->caller_count = MIN(hardware->caller_count + 1, MAX_DEPTH);
		memmove(callers + 1, callers, (hardware->caller_count - 1) * sizeof *callers);
		callers[0] = branch->address + branch->size;
	} else if (branch->kind == BRANCH_RETURN && hardware->caller_count) {
		memmove(callers, callers + 1, --hardware->caller_count * sizeof *callers);
	}
}

static void execute(struct hardware *hardware, struct point *point, uint64_t next)
{
	const struct options *options = hardware->options;
	const struct instruction *instruction = &point->instruction;
	bool taken =
		instruction->kind == BRANCH_COND
			? next != instruction->address + instruction->size
			: instruction->kind != BRANCH_NONE && instruction->kind != BRANCH_SYSCALL;
	bool missed = !options->no_prediction && mispredicts(point, taken, next);
	unsigned cost = point->cost + (missed ? MISS_CYCLES : 0);
	point->executions++;
	point->cycles += cost;
	hardware->now += cost;
	while (hardware->due <= hardware->now && hardware->samples < options->samples) {
		perf_writer_sample(
			hardware->writer, (struct perf_origin){PID, PID, hardware->due},
			&(struct written_sample){instruction->address, options->period,
						 hardware->stack, .branch_count = hardware->depth,
						 .callers = hardware->callers,
						 .caller_count = hardware->caller_count});
		hardware->samples++;
		schedule_sample(hardware);
	}
	if (taken)
		push_branch(hardware, instruction, next, missed);
	if (options->callers)
		follow_calls(hardware, instruction);
}

static void replay(struct hardware *hardware, struct trace *trace)
{
	hardware->depth = hardware->caller_count = 0;
	hardware->last_branch = hardware->now;
	const uint32_t *steps = trace->steps.items;
	for (size_t i = 0; i < trace->steps.count && hardware->samples < hardware->options->samples;
	     i++)
		execute(hardware, &trace->points.items[steps[i]],
			i + 1 < trace->steps.count
				? trace->points.items[steps[i + 1]].instruction.address
				: trace->end);
}

static struct error *write_recording(const struct options *options, struct trace *trace)
{
	struct perf_writer_options format = {
		.event_type = PERF_TYPE_HARDWARE,
		.event_config = PERF_COUNT_HW_CPU_CYCLES,
		.event_name = "cycles:u",
		.period = options->period,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER |
				      (options->types ? PERF_SAMPLE_BRANCH_TYPE_SAVE : 0),
		.has_callers = options->callers,
		.arch = "x86_64",
		.processor = "tracesim (modelled)",
	};
	CLEANUP(perf_writer_closep) struct perf_writer *writer = NULL;
	TRY(perf_writer_open(options->output, &format, &writer));
	struct perf_origin origin = {PID, PID, 1};
	perf_writer_comm(writer, origin, path_base_name(options->command[0]), true);
	vec_for_each(map, &trace->maps.maps) {
		CLEANUP(module_free) struct elf_module module = module_read(map);
		perf_writer_mmap(writer, origin, map->start, map->end, map->offset, map->path,
				 module.build_id.size ? &module.build_id : NULL);
	}
	struct hardware hardware = {.options = options, .writer = writer, .now = 1, .due = 1};
	schedule_sample(&hardware);
	for (uint64_t i = 0; i < options->replays && hardware.samples < options->samples; i++)
		replay(&hardware, trace);
	return perf_writer_finish(writer);
}

static int compare_points(const void *left, const void *right)
{
	return COMPARE(((const struct point *)left)->instruction.address,
		       ((const struct point *)right)->instruction.address);
}

static const char *function_at(struct elf_module *module, uint64_t address)
{
	vec_for_each(function, &module->functions)
		if (address - function->address < function->size)
			return function->name;
	return "?";
}

/* The points must be sorted. */
static void write_truth(struct trace *trace, const char *path, bool by_function)
{
	FILE *out = fopen(path, "we");
	if (!out)
		err(2, "%s", path);
	uint64_t total = 0, cycles = 0;
	vec_for_each(point, &trace->points)
		total += point->cycles;
	const struct point *point = trace->points.items, *end = point + trace->points.count;
	vec_for_each(map, &trace->maps.maps) {
		CLEANUP(module_free) struct elf_module module = module_read(map);
		for (; point < end && point->instruction.address < map->end; point++) {
			uint64_t address = point->instruction.address - module.bias;
			const char *name = function_at(&module, address);
			cycles += point->cycles;
			if (!by_function) {
				fprintf(out, "%s\t%s\t%#jx\t%ju\t%ju\n", path_base_name(map->path),
					name, (uintmax_t)address, (uintmax_t)point->executions,
					(uintmax_t)point->cycles);
			} else if (point + 1 == end || point[1].instruction.address >= map->end ||
				   name != function_at(&module, point[1].instruction.address -
									module.bias)) {
				fprintf(out, "%s\t%.3f\n", name,
					100.0 * (double)cycles / (double)total);
				cycles = 0;
			}
		}
	}
	if (fclose(out))
		err(2, "%s", path);
}

static uint64_t number(int flag, uint64_t low, uint64_t high)
{
	uint64_t value;
	if (!text_to_u64(optarg, &value) || value < low || value > high)
		errx(2, "-%c %s: out of range", flag, optarg);
	return value;
}

static struct options parse_options(int argc, char **argv)
{
	struct options options = {"perf.data", "main", .period = 200, .depth = 32, .seed = 1};
	for (int flag; (flag = getopt(argc, argv, "+o:f:c:d:s:r:n:tkCPg:G:")) != -1;) {
		if (flag == '?')
			exit(2);
		options.output = flag == 'o' ? optarg : options.output;
		options.function = flag == 'f' ? optarg : options.function;
		options.truth = flag == 'g' ? optarg : options.truth;
		options.function_truth = flag == 'G' ? optarg : options.function_truth;
		options.period = flag == 'c' ? number(flag, 1, UINT32_MAX) : options.period;
		options.depth = flag == 'd' ? number(flag, 1, MAX_DEPTH) : options.depth;
		options.seed = flag == 's' ? number(flag, 0, UINT64_MAX) : options.seed;
		options.replays = flag == 'r' ? number(flag, 1, UINT32_MAX) : options.replays;
		options.samples = flag == 'n' ? number(flag, 1, UINT32_MAX) : options.samples;
		options.types |= flag == 't';
		options.callers |= flag == 'k';
		options.no_cycles |= flag == 'C';
		options.no_prediction |= flag == 'P';
	}
	if (optind == argc)
		errx(2, "usage: tracesim [OPTION...] PROGRAM [ARG...]; see tests/tools/tracesim.c");
	if (!options.replays)
		options.replays = options.samples ? UINT64_MAX : 1;
	if (!options.samples)
		options.samples = UINT64_MAX;
	options.command = argv + optind;
	return options;
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	elf_version(EV_CURRENT);
	struct trace trace = {0};
	capture(&options, &trace);
	if (!trace.steps.count)
		errx(2, "%s ran no instruction", options.function);
	struct error *error = write_recording(&options, &trace);
	if (error)
		errx(2, "%s", error->message);
	vec_sort(&trace.points, compare_points);
	if (options.truth)
		write_truth(&trace, options.truth, false);
	if (options.function_truth)
		write_truth(&trace, options.function_truth, true);
	vec_free(&trace.points);
	vec_free(&trace.steps);
	code_maps_free(&trace.maps);
	return 0;
}

#else

int main(void)
{
	fputs("tracesim: needs x86-64\n", stderr);
	return 2;
}

#endif
