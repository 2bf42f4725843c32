/*
 * Pairs the chains of two recordings of tests/programs/edited.awk's programs, and holds the rows
 * against the truth that it wrote.
 *
 * usage: judgepairs [-v] OLD.data OLD-TRUTH NEW.data NEW-TRUTH
 *
 * It prints a line for each amount of knowledge that a run can have, with sums of both runs' hits:
 *   text|hashes|lines|symbols CHAINED PAIRED WRONG EDITS-MISSED EDITS-INVENTED
 * A row is wrong if at some choice one of its chains takes a way that the other side does not, or
 * if its sides have no function in common. -v lists such rows on standard error.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "base/intern.h"
#include "base/text.h"
#include "ingest/ingest.h"
#include "query/pair/pairing.h"

enum { CHOICE_LIMIT = 256, WORD_SIZE = 64 };
/* The first choices are always these. */
enum { CHOICE_EDIT, CHOICE_KERNEL, CHOICE_HELPER };

struct fact {
	char file[WORD_SIZE];
	uint32_t line, choice, way;
};

/* For each choice, a bit for each way whose lines are on the path. */
struct ways {
	uint32_t of[CHOICE_LIMIT];
};

struct version {
	struct run *run;
	struct view *view;
	VEC(struct fact) facts;
	struct ways *chains;
};

static void check(struct error *error)
{
	if (error)
		errx(2, "%s", error->message);
}

static void read_truth(const char *path, struct intern *choices, struct version *version)
{
	FILE *file = fopen(path, "r");
	if (!file)
		err(2, "%s", path);
	struct fact fact;
	char line[WORD_SIZE], choice[WORD_SIZE], way[WORD_SIZE];
	while (fscanf(file, "%63s %63s %63s %63s", fact.file, line, choice, way) == 4) {
		uint64_t number;
		if (!text_to_u64(line, &number))
			errx(2, "%s: %s is no line number", path, line);
		fact.line = (uint32_t)number;
		fact.way = text_to_u64(way, &number) && number < 31 ? (uint32_t)number : 31;
		fact.choice = intern_add(choices, choice, strlen(choice));
		if (fact.choice >= CHOICE_LIMIT)
			errx(2, "%s: too many choices", path);
		vec_push(&version->facts, fact);
	}
	fclose(file);
}

static void add_block(struct version *version, const struct view_block *block, struct ways *ways)
{
	const struct frame *last = NULL;
	for (uint64_t address = block->range.start.address; address <= block->range.end;
	     address++) {
		const struct frame *site = function_site_at(block->function, address);
		for (const struct frame *frame = site; frame && site != last; frame = frame->caller)
			vec_for_each(fact, &version->facts)
				if (fact->line == frame->line &&
				    !strcmp(fact->file, path_base_name(frame->file)))
					ways->of[fact->choice] |= 1U << fact->way;
		last = site;
	}
}

static void load(const char *recording, const char *truth, struct intern *choices,
		 struct version *version)
{
	CLEANUP(warnings_free) struct warnings warnings = {0};
	check(ingest_recording(recording, &(struct ingest_options){.threads = 1}, &warnings,
			       &version->run));
	check(view_create(version->run, NULL, &version->view));
	read_truth(truth, choices, version);
	const struct view *view = version->view;
	version->chains = xcalloc(view->chain_count, sizeof *version->chains);
	for (size_t i = 0; i < view->chain_count; i++)
		for (uint32_t k = 0; k < view->chains[i].paths->block_count; k++)
			add_block(version, &view->blocks[view->chains[i].paths->blocks[k]],
				  &version->chains[i]);
}

enum knowledge { KNOWS_TEXT, KNOWS_HASHES, KNOWS_LINES, KNOWS_SYMBOLS, KNOWLEDGE_COUNT };

/* Makes the run what it would be had less been found. The truth needed its lines first. */
static void forget(struct run *run, enum knowledge knowledge)
{
	for (size_t i = 0; i < run->module_count; i++) {
		struct module *module = (struct module *)&run->modules[i];
		for (size_t k = 0; knowledge == KNOWS_HASHES && k < module->source_count; k++)
			((struct source_file *)module->sources)[k].text = NULL;
		if (knowledge == KNOWS_LINES)
			module->source_count = 0;
		for (size_t k = 0; knowledge == KNOWS_SYMBOLS && k < module->function_count; k++)
			((struct function *)module->functions)[k].row_count = 0;
	}
}

static bool contradict(const struct ways *a, const struct ways *b)
{
	for (size_t i = CHOICE_KERNEL; i < CHOICE_LIMIT; i++)
		if (a->of[i] && b->of[i] && !(a->of[i] & b->of[i]))
			return true;
	return false;
}

struct judgement {
	bool wrong, edited;
	double hits;
};

static struct judgement judge(const struct version *versions, const struct pair_row *row)
{
	struct judgement judgement = {0};
	struct ways all[SIDE_COUNT] = {0};
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		for (uint32_t i = 0; i < row->member_count[side]; i++) {
			judgement.hits +=
				versions[side].view->chains[row->members[side][i]].amount.hits;
			for (size_t k = 0; k < CHOICE_LIMIT; k++)
				all[side].of[k] |=
					versions[side].chains[row->members[side][i]].of[k];
		}
	}
	const uint32_t *old = all[SIDE_OLD].of, *new = all[SIDE_NEW].of;
	judgement.edited = old[CHOICE_EDIT] || new[CHOICE_EDIT];
	judgement.wrong = !(old[CHOICE_KERNEL] & new[CHOICE_KERNEL]) &&
			  !(old[CHOICE_HELPER] & new[CHOICE_HELPER]);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		for (uint32_t i = 0; i < row->member_count[side]; i++)
			if (contradict(&versions[side].chains[row->members[side][i]], &all[!side]))
				judgement.wrong = true;
	return judgement;
}

static void list_row(const struct version *versions, const struct pair_row *row, const char *fault)
{
	fprintf(stderr, "%s (%s):", fault, pair_status_name(row->status));
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		for (uint32_t i = 0; i < row->member_count[side]; i++) {
			const struct view_chain *chain =
				&versions[side].view->chains[row->members[side][i]];
			fprintf(stderr, " %s %016llx %.2f%%", side == SIDE_OLD ? "old" : "new",
				(unsigned long long)chain->id, chain->amount.hits);
		}
	}
	fputc('\n', stderr);
}

static void measure(const struct version *versions, enum knowledge knowledge, bool verbose)
{
	static const char *const names[] = {"text", "hashes", "lines", "symbols"};
	CLEANUP(warnings_free) struct warnings warnings = {0};
	CLEANUP(pairing_destroyp) struct pairing *pairing = NULL;
	check(pairing_create(versions[SIDE_OLD].view, versions[SIDE_NEW].view, NULL, &warnings,
			     &pairing));
	const struct pair_rows *rows = pairing_chains(pairing);
	double chained = 0, paired = 0, wrong = 0, missed = 0, invented = 0;
	for (const struct pair_row *row = rows->rows; row < rows->rows + rows->count; row++) {
		struct judgement judgement = judge(versions, row);
		chained += judgement.hits;
		if (!row->member_count[SIDE_OLD] || !row->member_count[SIDE_NEW])
			continue;
		paired += judgement.hits;
		wrong += judgement.wrong ? judgement.hits : 0;
		bool misjudged = knowledge <= KNOWS_HASHES &&
				 judgement.edited != (row->status == PAIR_CHANGED);
		if (misjudged)
			*(judgement.edited ? &missed : &invented) += judgement.hits;
		if (verbose && (judgement.wrong || misjudged))
			list_row(versions, row, judgement.wrong ? "wrong pair" : "wrong status");
	}
	printf("%s %.3f %.3f %.3f %.3f %.3f\n", names[knowledge], chained, paired, wrong, missed,
	       invented);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	bool verbose = argc > 1 && strcmp(argv[1], "-v") == 0;
	if (argc != 5 + verbose)
		errx(2, "usage: judgepairs [-v] OLD.data OLD-TRUTH NEW.data NEW-TRUTH");
	argv += 1 + verbose;
	CLEANUP(intern_free) struct intern choices = {0};
	intern_text(&choices, "edit");
	intern_text(&choices, "kernel");
	intern_text(&choices, "helper");
	struct version versions[SIDE_COUNT] = {0};
	load(argv[0], argv[1], &choices, &versions[SIDE_OLD]);
	load(argv[2], argv[3], &choices, &versions[SIDE_NEW]);
	for (enum knowledge knowledge = 0; knowledge < KNOWLEDGE_COUNT; knowledge++) {
		forget(versions[SIDE_OLD].run, knowledge);
		forget(versions[SIDE_NEW].run, knowledge);
		measure(versions, knowledge, verbose);
	}
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		view_destroy(versions[side].view);
		run_destroy(versions[side].run);
		vec_free(&versions[side].facts);
		free(versions[side].chains);
	}
	return 0;
}
