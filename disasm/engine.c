/* A capstone handle that is opened on first use, from any thread. */
#include "disasm/engine.h"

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

static bool engine_open(struct engine *engine)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, warm_up);

	const struct isa_ops *ops = isa_ops_of(engine->isa);
	cs_err status = cs_open(ops->architecture, ops->mode, &engine->handle);
	if (status == CS_ERR_MEM)
		out_of_memory();
	if (status != CS_ERR_OK)
		return false;
	cs_option(engine->handle, CS_OPT_SYNTAX, ops->syntax);
	/* cs_malloc() leaves out the room for details unless they are on already. */
	cs_option(engine->handle, CS_OPT_DETAIL, CS_OPT_ON);
	engine->scratch = cs_malloc(engine->handle);
	if (!engine->scratch)
		out_of_memory();
	return true;
}

const cs_insn *engine_decode(struct engine *engine, struct code code)
{
	if (!engine->scratch && !engine_open(engine))
		return NULL;
	if (!cs_disasm_iter(engine->handle, &code.bytes, &code.size, &code.address,
			    engine->scratch))
		return NULL;
	return engine->scratch;
}

void engine_free(struct engine *engine)
{
	if (!engine->scratch)
		return;
	cs_free(STEAL(engine->scratch), 1);
	cs_close(&engine->handle);
}
