/* What the rows of a pairing amount to on each side. */
#include "query/compare/row_sides.h"

size_t subject_count(const struct view *view, enum subject subject)
{
	if (subject == SUBJECT_CHAINS)
		return view->chain_count;
	return subject == SUBJECT_BLOCKS ? view->block_count : view->function_count;
}

const struct amount *subject_amount(const struct view *view, enum subject subject, uint32_t index)
{
	if (subject == SUBJECT_CHAINS)
		return &view->chains[index].amount;
	return subject == SUBJECT_BLOCKS ? &view->blocks[index].amount
					 : &view->functions[index].amount;
}

const struct pair_rows *subject_rows(struct pairing *pairing, enum subject subject)
{
	if (subject == SUBJECT_CHAINS)
		return pairing_chains(pairing);
	return subject == SUBJECT_BLOCKS ? pairing_blocks(pairing) : pairing_functions(pairing);
}

struct members members_of(const struct view *view, enum subject subject, const uint32_t *indices,
			  size_t count, struct arena *arena)
{
	struct members members = {.indices = indices, .count = count};
	if (count == 1)
		members.amount = *subject_amount(view, subject, indices[0]);
	else
		for (size_t i = 0; i < count; i++)
			amount_add(view, arena, &members.amount,
				   subject_amount(view, subject, indices[i]));
	return members;
}

struct verdict_input verdict_input_of(const struct members *old, const struct members *new,
				      enum pair_status status)
{
	return (struct verdict_input){
		.old = old->count ? &old->amount : NULL,
		.new = new->count ? &new->amount : NULL,
		.edited = status == PAIR_CHANGED,
		/* The mean over a path's pieces is not the time of the whole path. */
		.recut = old->count != new->count,
	};
}

struct row_sides row_sides_of(struct pairing *pairing, const struct view *old,
			      const struct view *new, enum subject subject, struct arena *arena)
{
	const struct pair_rows *pairs = subject_rows(pairing, subject);
	struct members *before = ARENA_NEW(arena, struct members, pairs->count);
	struct members *after = ARENA_NEW(arena, struct members, pairs->count);
	struct verdict_input *inputs = ARENA_NEW(arena, struct verdict_input, pairs->count);
	for (size_t i = 0; i < pairs->count; i++) {
		const struct pair_row *row = &pairs->rows[i];
		before[i] = members_of(old, subject, row->members[SIDE_OLD],
				       row->member_count[SIDE_OLD], arena);
		after[i] = members_of(new, subject, row->members[SIDE_NEW],
				      row->member_count[SIDE_NEW], arena);
		inputs[i] = verdict_input_of(&before[i], &after[i], row->status);
	}
	return (struct row_sides){
		.pairs = pairs,
		.members = {before, after},
		.table = {old, new, inputs, pairs->count,
			  ARENA_NEW(arena, struct verdict, pairs->count),
			  ARENA_NEW(arena, struct scaling, 1), false},
	};
}
