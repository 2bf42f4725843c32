/* One thread's work on batches of samples. */
#pragma once

#include <pthread.h>

#include "ingest/count/counts.h"

/* One thread's state. */
struct stack_reader;

/* `lock` is held whenever the reader uses the classifier or the plain counters of `counts`. */
struct stack_reader *stack_reader_create(struct counts *counts, pthread_mutex_t *lock,
					 struct decoders *decoders);

/* How many batches may have been digested and not yet added. */
enum { MOST_DIGESTS = 4 };

/* With `software` each stack follows its IP. The batch is not needed afterwards. */
void stack_reader_digest(struct stack_reader *reader, const struct sample_batch *batch,
			 bool software);

/* How many digests wait to be added. If any does, `*first` is their lowest batch number. */
size_t stack_reader_digests(const struct stack_reader *reader, size_t *first);

/* Adds the first digest to the tallies' tables. The caller keeps other threads out. */
void stack_reader_add_digest(struct stack_reader *reader);

/* Adds the remaining counts, and frees the reader. The caller keeps other threads out. */
void stack_reader_finish(struct stack_reader *reader);
