#!/bin/sh
# A tour of innards on the program in examples/cache. Run it with `make demo`.
set -eu

top=$(cd "$(dirname "$0")/.." && pwd)
PATH=$top/bin:$PATH
rm -rf "$top/build/demo"
mkdir -p "$top/build/demo"
cd "$top/build/demo"
cp "$top"/examples/cache/* .

say() { printf '\n# %s\n' "$1"; }
run() {
	printf '$ %s\n' "$1"
	sh -c "$1"
}

say 'Build a program, and swap its DWARF for CTF. It still runs.'
run 'cc -g -o cache cache.c main.c && wc -c cache'
run 'innards ctf convert -S --compress cache && wc -c cache'
run './cache'

say 'It now describes its own types and functions.'
run 'innards types cache cache_stats cache_get'

say 'With source lines embedded too, an address leads to its inlined calls.'
run 'cc -g -O2 -o fast cache.c main.c && innards embed --strip fast'
run 'innards addr2line -p -s -f -i -e fast cache_get+0x30'

cp "$top/examples/crash/crash.c" .
say 'A crash of such a program still has static functions, inlined calls and lines.'
run 'cc -g -O2 -o crash cache.c crash.c && innards embed --strip crash'
run "innards catch -- ./crash 2>&1 || [ \$? = 139 ]"

examine() {
	run "innards backtrace $1" && run "innards print $1 '*current' 'pages->stats' 'pages->entries[0].key'"
}
rm -f core core.*
if grep -qx core /proc/sys/kernel/core_pattern; then
	sh -c 'ulimit -c unlimited && ./crash; true' 2> /dev/null
fi
core=$(find . -name core -o -name 'core.[0-9]*')
if [ -n "$core" ]; then
	say 'So has its core, which also shows globals by their C types.'
	examine "${core#./}"
else
	say 'This machine keeps no core here, so stop the program at its crash. Its globals have their C types.'
	./crash --hold &
	held=$!
	while grep -q '^State:.[RSD]' "/proc/$held/status"; do sleep 0.1; done
	examine "-p $held" || say 'Where one process may read another, the tour would show them.'
	kill -KILL "$held"
fi

say 'One compiler flag is enough to see every call, with its time.'
run 'cc -g -O2 -finstrument-functions -o traced cache.c main.c && innards trace record -- ./traced'
run 'innards trace replay | head -n 9'
run 'innards trace report'
run 'innards trace export -o flame.html'

say 'With the classic names on the PATH, one linker flag does it.'
run 'innards links tools'
run 'cc -B tools/ -g -o cache.v1 cache.c main.c -z ctf=convert,label=v1'
run 'tools/ctfdump -l cache.v1'

say 'Close the hole that was shown above, and see what that changes.'
run "sed -e '/uint32_t evictions/d' -e 's/uint32_t hits;/uint32_t hits, evictions;/' cache.h > new.h && mv new.h cache.h"
run 'cc -g -o cache.v2 cache.c main.c'
run "innards ctf diff cache.v1 cache.v2 || [ \$? = 3 ]"

say 'Machine code alone gives the most stack that a function can use, or the reason why that is unknown.'
run 'innards stack -e cache_new cache.v2'

have() { command -v "$1" > /dev/null; }
if have arm-none-eabi-gcc && [ -f "$(arm-none-eabi-gcc -print-file-name=libm.a)" ]; then
	cp -R "$top/examples/firmware" .
	say 'In firmware for a Cortex-M3, that covers newlib, a table of commands and nested interrupts.'
	run 'make -s -B -C firmware'
	run "innards stack --config firmware/innards.toml firmware/firmware.elf | sed '/^Worst path/,\$d'"
	if have qemu-system-arm; then
		say 'On an emulated board, a short test uses a third of that. Five million samples later, sin needs far more.'
		run 'make -s -C firmware run < /dev/null | grep used'
	else
		say 'With qemu-system-arm installed, the tour would also run it.'
	fi
else
	say 'With arm-none-eabi-gcc and newlib installed, the tour would also bound the firmware in examples/firmware.'
fi
