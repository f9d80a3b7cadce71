/* Two plug-ins take the same addresses in turn: main{ entry{ alpha } entry{ beta } }. */
#include <dlfcn.h>

#include "case.h"

#ifdef PLUGIN
CALLED static void PLUGIN(void) { WORK(); }

void entry(void) { PLUGIN(); }
#else
int main(int argc, char **argv) {
	for (int i = 1; i < argc; i++) {
		void *plugin = dlopen(argv[i], RTLD_NOW);
		if (!plugin)
			return 1;
		((void (*)(void))dlsym(plugin, "entry"))();
		dlclose(plugin);
	}
}
#endif
