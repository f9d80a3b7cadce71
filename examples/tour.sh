#!/bin/sh
# A tour of the four jobs, on the programs in this folder. Run it with `make demo`.
set -eu

top=$(cd "$(dirname "$0")/.." && pwd)
PATH=$top/bin:$PATH
rm -rf "$top/build/demo"
mkdir -p "$top/build/demo"
cd "$top/build/demo"
cp "$top"/examples/cache/*.[ch] "$top/examples/calc/calc.c" "$top/examples/crash/crash.c" .
cp -R "$top/examples/firmware" .

chapter() { printf '\n\n======== %s ========\n' "$1"; }
say() { printf '\n# %s\n' "$1"; }
have() { command -v "$1" > /dev/null; }

# run COMMAND [STATUS] shows a command and runs it. It must end with STATUS, by default 0.
run() {
	printf '$ %s\n' "$1"
	status=0
	sh -c "$1" 2>&1 || status=$?
	[ "$status" = "${2:-0}" ]
}

tour_types() {
	chapter '1. Types (docs/types.md)'
	say 'Build a library, and swap its DWARF for CTF. It still describes its types and functions.'
	run 'cc -g -shared -fPIC -o libcache.so.1 cache.c'
	run 'innards ctf convert -S libcache.so.1'
	run 'innards types libcache.so.1 cache_stats cache_get'

	say 'Close that hole, and see what the change would break.'
	run "mkdir new && cp cache.c new && sed -e '/uint32_t evictions/d' -e 's/uint32_t hits/&, evictions/' cache.h > new/cache.h"
	run 'cc -g -shared -fPIC -o libcache.so.2 new/cache.c'
	run 'innards ctf diff libcache.so.1 libcache.so.2' 3
}

tour_stack() {
	chapter '2. Stack (docs/stack.md)'
	say 'Machine code alone gives the most stack that a program can use, or the reasons why that is unknown.'
	run 'cc -g -O1 -o calc calc.c'
	run 'innards stack calc'

	if ! have arm-none-eabi-gcc || [ ! -f "$(arm-none-eabi-gcc -print-file-name=libm.a)" ]; then
		say 'With arm-none-eabi-gcc and newlib installed, the tour would also bound the firmware in examples/firmware.'
		return
	fi
	say 'In firmware for a Cortex-M3, the bound covers newlib, a table of commands and nested interrupts.'
	run 'make -s -B -C firmware'
	run 'innards stack --config firmware/innards.toml --html stack.html firmware/firmware.elf > stack.txt'
	run 'head -n 8 stack.txt'
	if have qemu-system-arm; then
		say 'On an emulated board, a short test uses a third of that. Five million samples later, sin needs far more.'
		run 'make -s -C firmware run < /dev/null | grep used'
	else
		say 'With qemu-system-arm installed, the tour would also run it.'
	fi
}

tour_calls() {
	chapter '3. Calls (docs/tracing.md)'
	say 'One compiler flag is enough to see every call, with its time.'
	run 'cc -g -O1 -finstrument-functions -o traced calc.c'
	run "innards trace record -- ./traced '2*(3+4)'"
	run 'innards trace replay'
	run 'innards trace report'
	run 'innards trace export -o flame.html'
}

# examine TARGET shows the stack and some globals of a core, or of `-p PID`.
examine() {
	run "innards backtrace $1" && run "innards print $1 '*current' 'pages->stats'"
}

tour_crashes() {
	chapter '4. Crashes (docs/crashes.md)'
	say 'Ship a program without DWARF. Its crash still has static functions, inlined calls and lines.'
	run 'cc -g -O2 -o shop crash.c cache.c'
	run 'innards embed --strip shop'
	run 'innards catch -- ./shop' 139

	rm -f core core.*
	if grep -qx core /proc/sys/kernel/core_pattern; then
		sh -c 'ulimit -c unlimited && ./shop; true' 2> /dev/null
	fi
	core=$(find . -name core -o -name 'core.[0-9]*')
	if [ -n "$core" ]; then
		say 'So has its core, which also shows globals by their C types.'
		examine "${core#./}"
		return
	fi
	say 'This machine keeps no core here, so stop the program at its crash. Its globals have their C types.'
	./shop --hold &
	held=$!
	while grep -q '^State:.[RSD]' "/proc/$held/status"; do sleep 0.1; done
	examine "-p $held" || say 'Where one process may read another, the tour would show them.'
	kill -KILL "$held"
}

tour_types
tour_stack
tour_calls
tour_crashes
say 'The files are in build/demo. Open its .html pages in a browser.'
