package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/testkit"
)

// openFamily also attaches the parent, if the file has one beside it.
func (s shell) openFamily(name string) typed {
	s.t.Helper()
	b := s.open(name)
	if b.Types.IsChild() {
		if err := b.SetParent(s.open(b.ParentName).File); err != nil {
			s.t.Fatal(err)
		}
	}
	return b
}

func wantKept(old, b typed) {
	b.t.Helper()
	for id, t := range old.Types.All() {
		if diff := cmp.Diff(t, b.Types.Type(id)); diff != "" {
			b.t.Errorf("type %d changed:\n%s", id, diff)
		}
	}
	if len(b.Labels) < len(old.Labels) || !cmp.Equal(old.Labels, b.Labels[:len(old.Labels)]) || b.ParentName != old.ParentName || b.ParentLabel != old.ParentLabel {
		b.t.Errorf("labels %v and parent %s %s became %v and %s %s", old.Labels, old.ParentName, old.ParentLabel, b.Labels, b.ParentName, b.ParentLabel)
	}
}

func familyShell(t *testing.T) shell {
	s := newShell(t)
	const header = "struct private; typedef struct private private_t; struct device { int id; private_t *data; };\n"
	s.writeAll(map[string]string{
		"kernel.c":  header + "struct device root; struct entry { int key; } entry;",
		"kernel2.c": "struct entry { long key; } entry2; struct extra { short s; } extra;",
		"module.c":  header + "struct private { char c; }; private_t state, *current; struct device own; struct extra { short s; } more;",
		"patch.c":   "struct patch { float f; } patch;",
	})
	s.compileAndConvert("gcc", "kernel.c", "kernel2.c", "module.c", "patch.c")
	s.Do("gcc -r -o kernel kernel.o")
	s.Do("gcc -r -o module module.o")
	s.innards("ctf merge -l v1 -o kernel kernel.o")
	return s
}

func TestUniquifiedChildHoldsOnlyWhatTheParentLacks(t *testing.T) {
	s := familyShell(t)
	s.innards("ctf merge -l m1 -d kernel -o module module.o")
	b := s.openFamily("module")
	var own []string
	for id := range b.Types.All() {
		own = append(own, b.spell(id))
	}
	if got := strings.Join(own, ", "); got != "private_t, struct private, *private_t, char, struct extra, short" {
		t.Errorf("the child holds %s", got)
	}
	if got := fmt.Sprintf("%s %s %v", b.ParentName, b.ParentLabel, b.Labels); got != fmt.Sprintf("kernel v1 [{m1 %d}]", ctype.ChildBase+6) {
		t.Errorf("the child says %s", got)
	}
	// The parent has private_t too, but only as a forward.
	if size, err := b.Types.Size(b.symbol("state").Type); size != 1 || b.symbol("own").Type >= ctype.ChildBase {
		t.Errorf("state has size %d (%v), and own has type %d", size, err, b.symbol("own").Type)
	}
	wantContains(t, s.innards("ctf dump -ht -p kernel module"), "cth_parname  = kernel", "<32770> STRUCT private")
	wantContains(t, s.innards("types module device"), "int id;")
}

func TestChildOutlivesAdditiveMergesOfItsParent(t *testing.T) {
	s := familyShell(t)
	s.innards("ctf merge -l m1 -d kernel -o module module.o")
	first, child := s.open("kernel"), s.open("module")
	s.Do("gcc -r -o kernel.new kernel2.o kernel.o")
	s.innards("ctf merge -l v2 -w kernel -o kernel.new kernel2.o kernel.o")
	s.Do("mv kernel.new kernel")
	second := s.open("kernel")
	wantKept(first, second)
	if entries := second.Types.LookupAll("struct entry"); len(entries) != 2 || second.symbol("entry").Type != first.symbol("entry").Type {
		t.Errorf("struct entry is types %v", entries)
	}
	s.openFamily("module").wantLayouts(map[string]string{"struct device": "16: id@0 int; data@64 *private_t"})

	for label, wantOwn := range map[string]bool{"-D v1": true, "-D BASE": true, "-D v2": false, "": false} {
		s.Do("cp module again")
		s.innards("ctf merge -d kernel -o again module.o " + label)
		if b := s.openFamily("again"); b.symbol("more").Type >= ctype.ChildBase != wantOwn {
			t.Errorf("with %q, struct extra is type %d", label, b.symbol("more").Type)
		}
	}

	// A patched module keeps its IDs and its parent, wherever that now is.
	s.Do("gcc -r -o patched patch.o module.o")
	s.innards("ctf merge -l m2 -w module -o patched patch.o module.o")
	wantKept(child, s.openFamily("patched"))
	s.Do("mv kernel moved")
	s.unchanged("patched", func() { s.says(1, "ctf merge -w module -o patched patch.o", `parent "kernel" is not beside it`) })
	s.innards("ctf merge -l m2 -w module -d moved -o patched patch.o module.o")
	wantKept(child, s.open("patched"))
}

func TestFamilyErrorsChangeNothing(t *testing.T) {
	s := familyShell(t)
	s.Do("cp module child")
	s.innards("ctf merge -d kernel -o child module.o")
	s.Do("cp kernel rebuilt")
	s.says(0, "ctf merge -l v1 -o rebuilt kernel2.o kernel.o", "none of the symbols of 1 input: kernel2.o")
	s.Do("cp kernel relabelled")
	s.innards("ctf merge -l other -o relabelled kernel.o")
	s.unchanged("module", func() {
		for flags, phrase := range map[string]string{
			"-d absent": "absent: no such file", "-d kernel.c": "kernel.c: not", "-d kernel.o": "needs a label",
			"-d kernel -D v9": `no label "v9"`, "-d child": "a child cannot be a parent", "-d module": "its own parent",
			"-w child -d rebuilt": "another build", "-w child -d relabelled": `no label "v1"`, "-w child -D v2": "cannot change",
			"-w kernel -d rebuilt": "has no parent", "child": "cannot be merged again",
		} {
			s.says(1, "ctf merge -o module module.o "+flags, phrase)
		}
		s.says(2, "ctf merge -D v1 -o module module.o", "-D needs -d")
	})
	s.says(1, "ctf dump -p rebuilt child", "wrong parent")
	s.says(1, "ctf dump -p kernel kernel", "not a child")
	s.Do("powerpc-linux-gnu-gcc -g -c -o big.o kernel.c")
	s.innards("ctf convert -l v1 big.o")
	s.unchanged("module", func() {
		s.says(1, "ctf merge -d big.o -o module module.o", "big.o", "32-bit big-endian")
		s.says(1, "ctf merge -w big.o -o module module.o", "big.o", "32-bit big-endian")
	})
}

func TestKernelModulesReadTheSameWhenUniquified(t *testing.T) {
	s := newShell(t)
	s.Run(innards, "ctf", "convert", "--raw", "-l", "6.1", "-o", "vmlinux.ctf", testkit.RealInput(t, kernelPattern)[0])
	kernel, modules := s.open("vmlinux.ctf"), kernelModules(t)
	const shares = 2
	stride := 4 * shares // all 1,121 take four minutes of processor time
	if os.Getenv("INNARDS_ALL_MODULES") != "" {
		stride = shares
	}
	for share := range shares {
		t.Run(fmt.Sprint(share), func(t *testing.T) {
			own := newShell(t)
			for i := share; i < len(modules); i += stride {
				own.Run(innards, "ctf", "convert", "-S", "-o", "alone.ko", modules[i])
				own.Run(innards, "ctf", "convert", "-S", "-d", s.Path("vmlinux.ctf"), "-o", "child.ko", modules[i])
				alone, child := own.open("alone.ko"), own.open("child.ko")
				alone.wantSymbols(map[string]string{"__this_module": "struct module"})
				if err := child.SetParent(kernel.File); err != nil {
					t.Fatal(err)
				}
				if err := sameLayouts(alone, child); err != nil {
					t.Errorf("%s: %v", modules[i], err)
				}
			}
		})
	}
}

// sameLayouts walks two files' types side by side from their symbols. A forward
// equals a definition of its name, but only where it is not needed for a size.
func sameLayouts(a, b typed) error {
	var pending [][2]*ctype.Type
	seen := map[[2]*ctype.Type]bool{}
	push := func(x, y *ctype.Type) {
		if pair := [2]*ctype.Type{x, y}; !seen[pair] {
			seen[pair], pending = true, append(pending, pair)
		}
	}
	for i, id := range a.Objects {
		sizeA, _ := a.Types.Size(id)
		if sizeB, _ := b.Types.Size(b.Objects[i]); sizeA != sizeB && sizeA != 0 {
			return fmt.Errorf("object %d has %d bytes, then %d", i, sizeA, sizeB)
		}
		push(a.Types.Type(id), b.Types.Type(b.Objects[i]))
	}
	for i := range min(len(a.Functions), len(b.Functions)) {
		push(&a.Functions[i], &b.Functions[i])
	}
	refs := func(t *ctype.Type) (ids []ctype.ID) {
		t.Refs(func(id *ctype.ID) { ids = append(ids, *id) })
		return ids
	}
	for ; len(pending) > 0; pending = pending[1:] {
		x, y := pending[0][0], pending[0][1]
		if (x == nil && y == nil) || (x != nil && y != nil && x.Name == y.Name && (x.Kind == ctype.Forward || y.Kind == ctype.Forward)) {
			continue
		}
		if x == nil || y == nil || x.Kind != y.Kind || x.Name != y.Name || x.Size != y.Size || x.Count != y.Count || x.Bits != y.Bits ||
			len(refs(x)) != len(refs(y)) || len(x.Enumerators) != len(y.Enumerators) {
			return fmt.Errorf("%+v became %+v", x, y)
		}
		for i, m := range x.Members {
			if m.Name != y.Members[i].Name || m.Offset != y.Members[i].Offset {
				return fmt.Errorf("in %s, %+v became %+v", x.Name, m, y.Members[i])
			}
		}
		theirs := refs(y)
		for i, id := range refs(x) {
			push(a.Types.Type(id), b.Types.Type(theirs[i]))
		}
	}
	return nil
}
