/* A child of fork and one of vfork each make a call under the frames that they inherit, and then run the program anew. */
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

CALLED void in_child(void) { WORK(); }
CALLED void in_vfork(void) { WORK(); }
CALLED void in_parent(void) { WORK(); }
CALLED void after_exec(void) { WORK(); }

CALLED int split(void) { return fork(); }

int main(int argc, char **argv) {
	if (argc > 1) {
		after_exec();
		return 0;
	}
	if (split() == 0) {
		in_child();
		execl(argv[0], argv[0], "again", (char *)0);
		_exit(1);
	}
	wait(0);
	if (vfork() == 0) {
		in_vfork();
		execl(argv[0], argv[0], "again", (char *)0);
		_exit(1);
	}
	wait(0);
	in_parent();
}
