package program_test

import (
	"math"
	"testing"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/testkit"
)

func open(t *testing.T, path string, o program.Options) *program.Program {
	t.Helper()
	f, err := elffile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	p := program.New(f, o)
	t.Cleanup(p.Close)
	return p
}

func symbolsOf(t *testing.T, path string) *program.Symbols {
	t.Helper()
	symbols, err := open(t, path, program.Options{}).Symbols()
	if err != nil {
		t.Fatal(err)
	}
	return symbols
}

func imageOf(t *testing.T, path string) *program.Image {
	t.Helper()
	image, err := open(t, path, program.Options{}).Image()
	if err != nil {
		t.Fatal(err)
	}
	return image
}

func FuzzProgram(f *testing.F) {
	dir := testkit.NewDir(f)
	dir.Write("a.c", importsSource)
	for _, target := range linuxTargets {
		dir.Do("clang -O2 -g -fPIC -c a.c --target=" + target.triple)
		dir.Do("ld.lld -shared -z max-page-size=16 -o a.so a.o")
		f.Add(dir.Read("a.o"))
		f.Add(dir.Read("a.so"))
	}
	dir.Do("clang -O2 -c a.c --target=powerpc64-linux-gnu -mabi=elfv1")
	f.Add(dir.Read("a.o"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elffile.Parse("fuzz", data)
		if err != nil {
			return
		}
		p := program.New(file, program.Options{IsAlone: true})
		defer p.Close()
		symbols, _ := p.Symbols()
		for s := range symbols.All() {
			found, isCode := symbols.CodeAt(s.Address)
			if isCode && found.Address > s.Address {
				t.Fatalf("%#x is said to be in %+v", s.Address, found)
			}
			symbols.OwnersOf(s.Address)
			p.CodeFrom(s.Address)
			p.CodeBefore(s.End())
		}
		image, _ := p.Image()
		if image == nil {
			return
		}
		for stub := range image.Stubs() {
			image.ImportAt(stub)
		}
		for _, r := range image.Relocations {
			if s := image.SectionAt(r.Address); s != nil {
				image.Initial(s, r.Address, file.WordSize)
			}
		}
		image.ReadOnlyFrom(math.MaxUint64)
		p.IsAllGNU()
	})
}
