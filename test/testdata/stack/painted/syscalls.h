/* What newlib needs of a system. A case that aborts goes on after its UNTIL_ABORT. */
#include "painted.h"

#include <setjmp.h>
#include <stddef.h>
#include <sys/stat.h>

static jmp_buf aborted;

#define UNTIL_ABORT(statement) \
	if (!setjmp(aborted)) \
	statement

void *_sbrk(ptrdiff_t more)
{
	static char heap[256 * 1024] __attribute__((aligned(8)));
	static size_t used;
	used += more;
	return heap + used - more;
}

int _kill(int process, int number) { longjmp(aborted, 1); }
void _exit(int status) { longjmp(aborted, 1); }
int _getpid(void) { return 1; }
int _close(int file) { return 0; }
int _isatty(int file) { return 1; }
int _lseek(int file, int offset, int whence) { return 0; }
int _read(int file, char *data, int length) { return 0; }

int _fstat(int file, struct stat *status)
{
	status->st_mode = S_IFCHR;
	status->st_blksize = 0;
	return 0;
}

/* No library calls this, though its address is taken. */
HOLDER(unrelated, 30000)
int (*volatile on_event)(int) = unrelated;
