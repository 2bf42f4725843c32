/* Decides which x86-64 instructions their first bytes tell. */
#include "disasm/x86_lengths.h"

#include "disasm/x86.h"

_Static_assert(BRANCH_RETURN == 7, "the common kinds fit in three bits");

enum { LONGEST_BARE = X86_LENGTH_WINDOW - 6, BASELESS_DISPLACEMENT = 4 };

void x86_learn(uint8_t *entries, const unsigned char *bytes, struct operation operation)
{
	struct x86_lead lead = x86_lead_of(bytes);
	bool escaped = bytes[lead.rex] == 0x0f;
	uint8_t opcode = (uint8_t)lead.rest, modrm = (uint8_t)(lead.rest >> 8);
	if (!operation.size || operation.kind > BRANCH_RETURN ||
	    !x86_is_final_opcode(escaped, opcode))
		return;
	bool has_sib = (modrm & 0xc7) == 4 && x86_has_addressing(escaped, opcode);
	bool lacks_base = has_sib && (lead.rest >> 16 & 7) == 5;
	uint32_t bare = operation.size - lead.rex - (lacks_base ? BASELESS_DISPLACEMENT : 0);
	if (bare <= LONGEST_BARE)
		entries[lead.entry] = (uint8_t)(bare | (uint32_t)operation.kind << X86_KIND_SHIFT |
						(has_sib ? X86_SIB_MAY_LACK_BASE : 0));
}
