/*
 * A traced process's code, and the mmap records that keep the recording in step with it. There is
 * no notice of mmap() under ptrace, so each mapping that a sample touches is checked.
 */
#pragma once

#include "ingest/perf/perf_writer.h"
#include "tools/record/code_maps.h"

enum { REMEMBERED_MAPS = 16 };

/* Set `writer`, and zero the rest. Its threads share it, and call these only while stopped. */
struct process_code {
	struct perf_writer *writer;
	struct code_maps written; /* the mappings that the recording has been told of */
	uint64_t next_reading;	  /* when to read them all again */
	uint64_t next_search;	  /* when an address that may be junk is worth a search again */
	uint64_t checked[REMEMBERED_MAPS]; /* the starts of those found unchanged in this sample */
};

void process_code_begin_sample(struct process_code *code, struct perf_origin origin);

/* Writes the mapping that holds `address` if it is new, and returns it until the next call. */
struct code_map *process_code_announce(struct process_code *code, struct perf_origin origin,
				       uint64_t address);

/* The same for a word from the stack, which may be no address of code at all. */
struct code_map *process_code_announce_guess(struct process_code *code, struct perf_origin origin,
					     uint64_t address);

/* Also leaves it ready for the next program, after an exec. */
void process_code_free(struct process_code *code);
