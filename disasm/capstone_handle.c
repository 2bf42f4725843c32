/* A capstone handle that is opened on first use, from any thread. */
#include "disasm/capstone_handle.h"

#include <pthread.h>

#include "disasm/isa.h"

/* capstone 4 registers its architectures and sorts a table on first use, without a lock. */
static void warm_up(void)
{
	static const uint8_t add[] = {0x04, 0x01};
	csh handle;
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK)
		return;
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	cs_insn *decoded;
	size_t count = cs_disasm(handle, add, sizeof add, 0, 1, &decoded);
	if (count)
		cs_free(decoded, count);
	cs_close(&handle);
}

static bool capstone_open(struct capstone_handle *capstone)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, warm_up);

	const struct isa_ops *ops = isa_ops_of(capstone->isa);
	cs_err status = cs_open(ops->architecture, ops->mode, &capstone->handle);
	if (status == CS_ERR_MEM)
		out_of_memory();
	if (status != CS_ERR_OK)
		return false;
	cs_option(capstone->handle, CS_OPT_SYNTAX, ops->syntax);
	/* cs_malloc() leaves out the room for details unless they are on already. */
	cs_option(capstone->handle, CS_OPT_DETAIL, CS_OPT_ON);
	capstone->scratch = cs_malloc(capstone->handle);
	if (!capstone->scratch)
		out_of_memory();
	return true;
}

const cs_insn *capstone_decode(struct capstone_handle *capstone, struct code code)
{
	if (!capstone->scratch && !capstone_open(capstone))
		return NULL;
	if (!cs_disasm_iter(capstone->handle, &code.bytes, &code.size, &code.address,
			    capstone->scratch))
		return NULL;
	return capstone->scratch;
}

void capstone_free(struct capstone_handle *capstone)
{
	if (!capstone->scratch)
		return;
	cs_free(STEAL(capstone->scratch), 1);
	cs_close(&capstone->handle);
}
