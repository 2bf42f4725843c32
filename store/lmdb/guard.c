/* Signal handlers that jump out of a guarded call. Signals are process-wide, hence the statics. */
#include "store/lmdb/guard.h"

#include <setjmp.h>
#include <signal.h>

#include "base/alloc.h"

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGFPE};
static struct sigaction earlier_actions[ARRAY_COUNT(fault_signals)];
static _Thread_local sigjmp_buf *volatile way_out;

void guard_escape(void)
{
	if (way_out)
		siglongjmp(*way_out, 1);
}

static void on_fault(int number, siginfo_t *info, void *machine)
{
	(void)machine;
	bool was_sent = info->si_code <= 0;
	if (!was_sent)
		guard_escape();
	for (size_t i = 0; i < ARRAY_COUNT(fault_signals); i++)
		if (fault_signals[i] == number)
			sigaction(number, &earlier_actions[i], NULL);
	/* A real fault happens again on return, now under the earlier action. */
	if (was_sent)
		raise(number);
}

void guard_install(void)
{
	/*
	 * With SA_NODEFER no signal mask needs saving, which would cost a system call per look-up.
	 */
	struct sigaction action = {.sa_sigaction = on_fault,
				   .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
	for (size_t i = 0; i < ARRAY_COUNT(fault_signals); i++) {
		struct sigaction earlier;
		if (sigaction(fault_signals[i], &action, &earlier) == 0 &&
		    earlier.sa_sigaction != on_fault)
			earlier_actions[i] = earlier;
	}
	signal(SIGXFSZ, SIG_IGN);
}

bool guard_call(void (*work)(void *context), void *context)
{
	sigjmp_buf here;
	sigjmp_buf *outer = way_out;
	if (sigsetjmp(here, 0)) {
		way_out = outer;
		return false;
	}
	way_out = &here;
	work(context);
	way_out = outer;
	return true;
}
