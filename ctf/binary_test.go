package ctf

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/testkit"
)

// withStatics builds all.o, whose variables have the types 1, 2, 3... in the
// order of the symbol table. The CTF has no seal, like another tool's.
func withStatics(t *testing.T) *testkit.Dir {
	d := testkit.NewDir(t)
	for name, text := range map[string]string{
		"a.s": `.file "a.c"; .data; .type twice, %object; twice: .long 0; .type shared, %object; shared: .long 0`,
		"b.s": `.file "b.c"; .data; .type twice, %object; twice: .long 0; .type once, %object; once: .long 0
			.globl shared; .type shared, %object; shared: .long 0
			.text; .type bare, %function; bare: nop; .globl run; .type run, %function; run: nop`,
	} {
		d.Write(name, text+"\n")
	}
	f := fileOf(intType(), intType(), intType(), intType(), intType())
	f.Objects, f.Functions = []ctype.ID{1, 2, 3, 4, 5}, []ctype.Type{{}, {Kind: ctype.Function, Ref: 1}}
	d.Write("raw.ctf", string(must(f.Encode())(t)))
	d.Do("gcc -nostdlib -r -o plain.o a.s b.s")
	d.Do("objcopy --add-section .SUNW_ctf=raw.ctf plain.o all.o")
	return d
}

func TestSymbol(t *testing.T) {
	b := must(Open(withStatics(t).Path("all.o")))(t)
	for name, want := range map[string]struct {
		id  ctype.ID
		err error
	}{
		"a.c:twice": {id: 1}, "a.c:shared": {id: 2}, "b.c:twice": {id: 3}, "once": {id: 4}, "shared": {id: 5},
		"twice": {err: ctype.ErrAmbiguous}, "a.c:once": {err: ctype.ErrNotFound}, "absent": {err: ctype.ErrNotFound},
	} {
		if s, err := b.Symbol(name); s.Type != want.id || !errors.Is(err, want.err) {
			t.Errorf("%s: got %+v, %v; want %v", name, s, err, want)
		}
	}
	if s := must(b.Symbol("bare"))(t); !s.IsFunction || !s.Local || s.File != "b.c" || s.Prototype != nil {
		t.Errorf("bare: %+v", s)
	}
	if s := must(b.Symbol("run"))(t); !s.IsFunction || s.Local || s.Prototype == nil || s.Prototype.Ref != 1 {
		t.Errorf("run: %+v", s)
	}
}

func TestStrippedSymbolsHaveNoTypes(t *testing.T) {
	d := withStatics(t)
	d.Write("sealed.o", string(must(os.ReadFile("testdata/list.o"))(t)))
	for _, c := range []struct{ command, symbol, want string }{
		{"strip -x -o out.o all.o", "shared", "more entries than there are symbols"},
		{"strip -o out.o all.o", "shared", "stripped"},
		// Only the seal shows this change. The stored object need not be for the host.
		{"objcopy -I elf64-little --redefine-sym head=tail sealed.o out.o", "tail", "has changed"},
	} {
		d.Do(c.command)
		b := must(Open(d.Path("out.o")))(t)
		_, err := b.Symbol(c.symbol)
		wantError(t, c.command, err, c.want)
		if symbols, err := b.Symbols(); len(symbols) > 0 || !errors.Is(err, ErrNoSymbols) || len(b.Types.LookupAll("int")) == 0 {
			t.Errorf("%s: %d symbols, %v, %d types", c.command, len(symbols), err, b.Types.Len())
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	d := withStatics(t)
	d.Do("gcc -nostdlib -r -Wl,-z,muldefs -o joined.o all.o all.o")
	for name, want := range map[string]error{"absent": fs.ErrNotExist, "plain.o": ErrNoCTF, "joined.o": ErrConcatenated} {
		_, err := Open(d.Path(name))
		wantError(t, "Open", err, name)
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	_, err := Open(d.Path("a.s"))
	wantError(t, "Open", err, "a.s: not CTF")
}

func TestLoadKeepsNothingOfItsInput(t *testing.T) {
	data := must(os.ReadFile("testdata/list.o"))(t)
	b := must(Load("list.o", data))(t)
	clear(data)
	if s := must(b.Symbol("list.c:total"))(t); b.Types.Type(s.Type).Name != "int" {
		t.Errorf("total: %+v", s)
	}
}
