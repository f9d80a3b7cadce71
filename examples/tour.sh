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
run "innards ctf dump -t cache | grep -A4 'STRUCT entry'"
run 'innards ctf dump -f cache'

say 'In a build, convert each object and merge after the link.'
run 'cc -g -c cache.c main.c'
run 'innards ctf convert -S cache.o && innards ctf convert -S main.o'
run 'cc -o cache cache.o main.o && innards ctf merge -l v1.0 -o cache cache.o main.o'
run 'innards ctf dump -l cache'
