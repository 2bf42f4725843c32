/* Which functions the code of the binaries can call. It is read as it is asked for. */
#pragma once

#include "ingest/dwarf/unwind.h"
#include "ingest/elf/linkage.h"
#include "ingest/resolve/symbolise.h"

/* A symbol. A cold part and a PLT stub each have their own. */
struct graph_symbol {
	const struct symbol *symbol;
	uint32_t module;
	struct graph_exit *exits; /* in address order; see call_graph_read() */
	uint32_t exit_count;
	bool is_read;
	bool is_opaque; /* not all of the code that ran could be decoded */
	bool is_seen;	/* in a call stack. These two are for the graph's user */
	double inflow;
};

/* A call, or a jump that may leave its function. */
struct graph_exit {
	struct graph_symbol *function;
	uint64_t address;
	uint8_t size;
	bool is_call;
	/* None where it is indirect. Through a PLT: the stub, then all that it may lead to. */
	struct graph_symbol **targets;
	uint32_t target_count;
	double weight; /* for the graph's user */
};

/* Set the first two, and zero the rest. Use it from one thread at a time. */
struct call_graph {
	const struct module_binary *modules;
	size_t module_count;
	VEC(struct graph_symbol *) functions;
	struct map by_symbol;
	struct linkage *linkages; /* by module */
	struct decoders decoders;
	struct unwinder *unwinder;
	struct arena arena; /* functions and exits never move */
};

/* Its index in `functions`, or NO_INDEX if no symbol is there. */
uint32_t call_graph_index(struct call_graph *graph, struct location at);
/* NULL if no symbol is there. */
struct graph_symbol *call_graph_function(struct call_graph *graph, struct location at);

/* Finds the function's exits, unless that has been done. */
void call_graph_read(struct call_graph *graph, struct graph_symbol *function);

/* The index of the first exit that ends after `address`; the count if there is none. */
size_t call_graph_exit_from(struct call_graph *graph, struct graph_symbol *function,
			    uint64_t address);
/* The exit whose instruction holds the address, or NULL. */
struct graph_exit *call_graph_exit_at(struct call_graph *graph, struct location at);

enum frame_pointer call_graph_frame_pointer(struct call_graph *graph, struct location at);
void call_graph_free(struct call_graph *graph);

static inline struct location exit_location(const struct graph_exit *exit)
{
	return (struct location){exit->function->module, exit->address};
}

/* Whether they are one function, or parts of one. */
static inline bool is_same_function(const struct graph_symbol *left,
				    const struct graph_symbol *right)
{
	return left->module == right->module && left->symbol->owner == right->symbol->owner;
}

/* Whether it only goes on in the function's cold part. */
static inline bool exit_stays(const struct graph_exit *exit)
{
	return !exit->is_call && exit->target_count &&
	       is_same_function(exit->function, exit->targets[0]);
}
