package elfedit_test

import (
	"bytes"
	"debug/elf"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/format/elfedit"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/testkit"
)

const (
	added    = ".added"
	greeting = "hello 7\n"

	// It is both C and C++.
	program = `
#include <stdio.h>
struct point { int x, y; };
static struct point origin = {3, 4};
#ifdef __cplusplus
template <class T>
#else
typedef struct point T;
#endif
int sum(T *p) { return p->x + p->y; }
int (*volatile call)(struct point *) = sum;
int main(void) { printf("hello %d\n", call(&origin)); return 0; }
`
	// It needs no C library, and exits with 7.
	bareProgram = `
struct point { int x, y; } origin = {3, 4};
static int sum(struct point *p) { return p->x + p->y; }
int (*volatile call)(struct point *) = sum;
void _start(void) {
	int status = call(&origin);
#if defined __riscv
	__asm__ volatile("mv a0, %0; li a7, 93; ecall" :: "r"(status));
#elif defined __powerpc__
	__asm__ volatile("mr 3, %0; li 0, 1; sc" :: "r"(status));
#elif defined __aarch64__
	__asm__ volatile("mov w0, %w0; mov x8, 93; svc 0" :: "r"(status));
#else
	__asm__ volatile("mov r0, %0; movs r7, #1; svc 0" :: "r"(status));
#endif
}
`
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func compile(t testing.TB, source, command string) *testkit.Dir {
	t.Helper()
	dir := testkit.NewDir(t)
	dir.Write("a.c", source)
	dir.Do(command + " a.c -o in")
	return dir
}

func change(contents string, strip bool) elfedit.Edit {
	edit := elfedit.Edit{Put: []elfedit.Section{{Name: added, Type: elf.SHT_PROGBITS, Align: 4, Data: []byte(contents)}}}
	if strip {
		edit.Remove = elfedit.IsDebug
	}
	return edit
}

// rewrite edits a file, and checks with debug/elf what must hold of every result.
func rewrite(t *testing.T, dir *testkit.Dir, in, out string, edit elfedit.Edit) *elf.File {
	t.Helper()
	f := must(elffile.Open(dir.Path(in)))
	defer f.Close()
	if _, err := elfedit.Write(f, edit, dir.Path(out), status.Log{}); err != nil {
		t.Fatal(err)
	}
	oldData, newData := slices.Clone(f.Data), dir.Read(out)
	before, after := must(elf.NewFile(bytes.NewReader(f.Data))), must(elf.NewFile(bytes.NewReader(dir.Read(out))))
	for _, data := range [][]byte{oldData, newData} {
		clear(data[24+2*f.WordSize:][:f.WordSize]) // e_shoff
		clear(data[f.HeaderSize()-4:][:4])         // e_shnum, e_shstrndx
	}
	for i, p := range before.Progs {
		if after.Progs[i].ProgHeader != p.ProgHeader || !bytes.Equal(oldData[p.Off:][:p.Filesz], newData[p.Off:][:p.Filesz]) {
			t.Errorf("segment %d changed", i)
		}
	}
	var contents []string
	for _, s := range after.Sections {
		if s.Name == added {
			contents = append(contents, string(must(s.Data())))
		} else if edit.Remove != nil && strings.Contains(s.Name, "debug_") && !strings.HasSuffix(s.Name, ".debug_frame") {
			t.Errorf("%s is still there", s.Name)
		}
	}
	if len(contents) != 1 || contents[0] != string(edit.Put[0].Data) {
		t.Errorf("the added section holds %q", contents)
	}
	if !slices.Equal(loadedSymbols(before), loadedSymbols(after)) {
		t.Error("the symbols of loaded sections changed")
	}
	return after
}

// loadedSymbols gives the name of each symbol's section in place of its index.
func loadedSymbols(f *elf.File) (symbols []elf.Symbol) {
	var extended []byte
	if s := f.SectionByType(elf.SHT_SYMTAB_SHNDX); s != nil {
		extended = must(s.Data())
	}
	for i, s := range must(f.Symbols()) {
		index := int(s.Section)
		if s.Section == elf.SHN_XINDEX {
			index = int(f.ByteOrder.Uint32(extended[4*(i+1):]))
		} else if s.Section >= elf.SHN_LORESERVE {
			continue
		}
		if section := f.Sections[index]; section.Flags&elf.SHF_ALLOC != 0 {
			s.Section, s.Library = 0, section.Name
			symbols = append(symbols, s)
		}
	}
	return symbols
}

func checkNoNewComplaints(t *testing.T, dir *testkit.Dir, before, after string) {
	t.Helper()
	numbers := regexp.MustCompile(`\s*\d+`)
	for _, tool := range [][]string{{"readelf", "-aW"}, {"eu-elflint", "--gnu-ld", "-q"}} {
		t.Run(tool[0], func(t *testing.T) {
			testkit.Tool(t, tool[0])
			complaints := func(file string) string {
				r := dir.Try(tool[0], append(tool[1:], file)...)
				if tool[0] != "readelf" {
					r.Stderr += r.Stdout
				}
				return numbers.ReplaceAllString(r.Stderr, "N")
			}
			old := complaints(before)
			for line := range strings.Lines(complaints(after)) {
				if !strings.Contains(old, line) {
					t.Errorf("%s: %s", after, line)
				}
			}
		})
	}
}

func checkRuns(t *testing.T, dir *testkit.Dir, name string) {
	t.Helper()
	if got := dir.Run(dir.Path(name)); got != greeting {
		t.Errorf("%s printed %q", name, got)
	}
}

// useLinker returns a flag for gcc, whose -fuse-ld cannot find a name with a version.
func useLinker(t *testing.T, linker string) string {
	t.Helper()
	folder := testkit.NewDir(t)
	if err := os.Symlink(testkit.Tool(t, "ld."+linker), folder.Path("ld")); err != nil {
		t.Fatal(err)
	}
	return "-B" + folder.Root
}

func checkLinksAndRuns(t *testing.T, dir *testkit.Dir, object string, linkers ...string) {
	t.Helper()
	for _, linker := range linkers {
		t.Run(linker, func(t *testing.T) {
			if r := dir.Try("gcc", useLinker(t, linker), object, "-o", "linked"); r.Status != 0 || r.Stderr != "" {
				t.Fatalf("linking %s: %s", object, r.Stderr)
			}
			checkRuns(t, dir, "linked")
		})
	}
}
