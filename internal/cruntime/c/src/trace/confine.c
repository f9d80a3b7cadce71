/* A thread in strict seccomp may neither read the cycle counter nor make our system calls, and PR_SET_TSC forbids
 * the counter, which clock_gettime reads too. Either would kill the program at its next hook, so the recording stops.
 *
 * Both are asked for through prctl or syscall. This file stands in for those, and goes straight to the kernel. */
#include "runtime.h"

#include <errno.h>
#include <stdarg.h>

/* musl comes without the kernel's headers. */
enum { SET_SECCOMP = 22, MODE_STRICT = 1, SET_TSC = 26, TSC_FAULTS = 2, SET_MODE_STRICT = 0, ARGUMENTS = 6 };

UNTRACED static bool confines(long number, int request, int mode)
{
	if (number == SYS_prctl)
		return (request == SET_SECCOMP && mode == MODE_STRICT) || (request == SET_TSC && mode == TSC_FAULTS);
	return number == SYS_seccomp && request == SET_MODE_STRICT;
}

/* It is too late for the guard or the lock, which need system calls. */
UNTRACED static void stop_recording(void)
{
	enum mode mode = LOAD(tracer.mode);
	STORE(tracer.mode, mode == RUNNING || mode == CONFINED ? CONFINED : OFF);
	if (mode == RUNNING) {
		STORE(tracer.gate->sites, NULL);
		STORE(tracer.gate->sifted, NULL);
		innards_stop(STOPPED_BY_CONFINEMENT);
	}
}

UNTRACED static long call_kernel(long number, const long a[ARGUMENTS])
{
	if (number == SYS_seccomp || (number == SYS_prctl && (int)a[0] == SET_SECCOMP))
		STORE(tracer.is_restricted, true);
	long result = system_call(number, a[0], a[1], a[2], a[3], a[4], a[5]);
	if (result == 0 && confines(number, (int)a[0], (int)a[1]))
		stop_recording();
	if (result >= 0 || result < -4095)
		return result;
	errno = (int)-result;
	return -1;
}

/* The hooks refer to this, so that a linker takes this file from the archive even if only shared libraries need it. */
const char innards_confinement = 0;

EXPORTED __attribute__((weak)) UNTRACED int prctl(int request, ...)
{
	long arguments[ARGUMENTS] = {request};
	va_list rest;
	va_start(rest, request);
	for (int i = 1; i < ARGUMENTS - 1; i++)
		arguments[i] = va_arg(rest, long);
	va_end(rest);
	return (int)call_kernel(SYS_prctl, arguments);
}

EXPORTED __attribute__((weak)) UNTRACED long syscall(long number, ...)
{
	long arguments[ARGUMENTS];
	va_list rest;
	va_start(rest, number);
	for (int i = 0; i < ARGUMENTS; i++)
		arguments[i] = va_arg(rest, long);
	va_end(rest);
	return call_kernel(number, arguments);
}
