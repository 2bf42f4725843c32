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

struct verdict_input verdict_input_of(const struct members *before, const struct members *after,
				      enum pair_status status)
{
	return (struct verdict_input){
		.before = before->count ? &before->amount : NULL,
		.after = after->count ? &after->amount : NULL,
		.edited = status == PAIR_CHANGED,
		/* The mean over a path's pieces is not the time of the whole path. */
		.recut = before->count != after->count,
	};
}

struct row_sides row_sides_of(const struct run_pair *pair, enum subject subject,
			      struct arena *arena)
{
	const struct pair_rows *pairs = subject_rows(pair->pairing, subject);
	struct row_sides sides = {.pairs = pairs};
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		sides.members[side] = ARENA_NEW(arena, struct members, pairs->count);
		for (size_t i = 0; i < pairs->count; i++)
			sides.members[side][i] =
				members_of(pair->views[side], subject, pairs->rows[i].members[side],
					   pairs->rows[i].member_count[side], arena);
	}
	struct verdict_input *inputs = ARENA_NEW(arena, struct verdict_input, pairs->count);
	for (size_t i = 0; i < pairs->count; i++)
		inputs[i] = verdict_input_of(&sides.members[SIDE_OLD][i],
					     &sides.members[SIDE_NEW][i], pairs->rows[i].status);
	sides.table = run_pair_table(pair, inputs, pairs->count, arena);
	return sides;
}
