package test

import (
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/testkit"
)

// The compiler is the oracle. It fills an array with sizeof and offsetof, and
// since offsetof cannot name a bit-field, a copy of the struct with that field
// all ones.

type generatedStruct struct {
	name    string // "struct s3"
	members []generatedMember
}

type generatedMember struct {
	name     string
	bitField bool
	flexible bool
}

type structGenerator struct {
	*rand.Rand
	source  strings.Builder
	structs []generatedStruct
	nested  []string // types that later structs may contain
	members int
}

const generatedPrelude = `
enum small { SMALL = 3 };
enum __attribute__((packed)) tiny { TINY = 1 };
typedef unsigned short half;
typedef long long wide __attribute__((aligned(16)));
`

func (g *structGenerator) printf(format string, args ...any) { fmt.Fprintf(&g.source, format, args...) }

func (g *structGenerator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *structGenerator) sometimes(text string) string {
	if g.IntN(6) == 0 {
		return text
	}
	return ""
}

func (g *structGenerator) bitField(s *generatedStruct, name string) {
	bases := []struct {
		name string
		bits int
	}{
		{"int", 32}, {"unsigned", 32}, {"char", 8}, {"half", 16}, {"volatile short", 16},
		{"long long", 64}, {"unsigned long long", 64}, {"_Bool", 1}, {"enum small", 8},
	}
	base := bases[g.IntN(len(bases))]
	g.printf("%s %s:%d%s;\n", base.name, name, 1+g.IntN(base.bits), g.sometimes(" __attribute__((packed))"))
	g.printf("%s%s", g.sometimes("int :0;\n"), g.sometimes("int :3;\n"))
	s.members = append(s.members, generatedMember{name: name, bitField: true})
}

func (g *structGenerator) body(s *generatedStruct, depth int) {
	for range 1 + g.IntN(6) {
		g.members++
		name := fmt.Sprintf("m%d", g.members)
		switch choice := g.IntN(10); {
		case choice < 4:
			g.bitField(s, name)
		case choice == 4 && depth < 2:
			g.printf("%s %s {\n", g.pick("struct", "union"), g.sometimes("__attribute__((packed))"))
			g.body(s, depth+1)
			g.printf("};\n")
		default:
			base := g.pick("char", "short", "int", "long", "long long", "float", "double", "long double",
				"void *", "const char *", "_Complex float", "enum small", "enum tiny", "half", "_Bool")
			dimensions := g.pick("", "", "", "[3]", "[2][5]", "[0]", "[300]")
			if choice == 5 && len(g.nested) > 0 {
				base, dimensions = g.pick(g.nested...), g.pick("", "[2]")
			} else if choice == 6 {
				base, dimensions = "wide", ""
			}
			g.printf("%s %s%s%s;\n", base, name, dimensions, g.sometimes(fmt.Sprintf(" __attribute__((aligned(%d)))", 1<<g.IntN(6))))
			s.members = append(s.members, generatedMember{name: name})
		}
	}
}

func generateStructs(seed uint64, count int) *structGenerator {
	g := &structGenerator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.printf("%s", generatedPrelude)
	for i := range count {
		keyword := g.pick("struct", "struct", "struct", "union")
		s := generatedStruct{name: fmt.Sprintf("%s s%d", keyword, i)}
		g.printf("#pragma pack(%s)\n%s {\n", g.sometimes(g.pick("1", "2", "4")), s.name)
		g.body(&s, 0)
		if keyword == "struct" && g.IntN(8) == 0 {
			g.printf("int tail[];\n")
			s.members = append(s.members, generatedMember{name: "tail", flexible: true})
		} else if i < count/4 {
			g.nested = append(g.nested, s.name)
		}
		g.printf("} %s *use%d;\n", g.sometimes("__attribute__((packed))"), i)
		g.printf("const unsigned facts%d[] = { sizeof(%s)", i, s.name)
		for _, m := range s.members {
			switch {
			case m.bitField:
				g.printf(", 0, 0")
			case m.flexible:
				g.printf(", __builtin_offsetof(%s, %s), 0", s.name, m.name)
			default:
				g.printf(", __builtin_offsetof(%s, %s), sizeof(use%d->%s)", s.name, m.name, i, m.name)
			}
		}
		g.printf(" };\n")
		for _, m := range s.members {
			if m.bitField {
				g.printf("%s ones_%s = { .%[2]s = -1 };\n", s.name, m.name)
			}
		}
		g.structs = append(g.structs, s)
	}
	return g
}

// symbolBytes reads an object's initialised data with the standard library.
func symbolBytes(t *testing.T, path string) (*elf.File, map[string][]byte) {
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	symbols, err := f.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string][]byte{}
	for _, s := range symbols {
		if strings.HasPrefix(s.Name, "facts") || strings.HasPrefix(s.Name, "ones_") {
			values[s.Name] = make([]byte, s.Size)
			if _, err := f.Sections[s.Section].ReadAt(values[s.Name], int64(s.Value)); err != nil {
				t.Fatal(err)
			}
		}
	}
	return f, values
}

func setBits(data []byte, bigEndian bool) (first, count uint64) {
	for i := len(data)*8 - 1; i >= 0; i-- {
		shift := i % 8
		if bigEndian {
			shift = 7 - shift
		}
		if data[i/8]>>shift&1 != 0 {
			first, count = uint64(i), count+1
		}
	}
	return first, count
}

func checkLayouts(s shell, g *structGenerator, object string) {
	t, b := s.t, s.open(object)
	f, values := symbolBytes(t, s.Path(object))
	for i, generated := range g.structs {
		id := b.lookup(generated.name)
		fact := func(n int) uint64 { return uint64(f.ByteOrder.Uint32(values[fmt.Sprintf("facts%d", i)][4*n:])) }
		if size, err := b.Types.Size(id); err != nil || size != fact(0) {
			t.Errorf("%s has size %d (%v), want %d", generated.name, size, err, fact(0))
		}
		for j, want := range generated.members {
			m, err := b.Types.Member(id, want.name)
			if err != nil {
				t.Fatal(err)
			}
			size, err := b.Types.Size(m.Type)
			if err != nil {
				t.Fatal(err)
			}
			width, wantOffset, wantWidth := 8*size, 8*fact(1+2*j), 8*fact(2+2*j)
			if want.bitField {
				wantOffset, wantWidth = setBits(values["ones_"+want.name], f.Data == elf.ELFDATA2MSB)
				if integer := b.Types.Type(m.Type); integer.Kind == ctype.Integer {
					width = uint64(integer.Bits)
				}
			}
			if m.Offset != wantOffset || width != wantWidth {
				t.Errorf("%s.%s has %d bits at %d, want %d at %d", generated.name, want.name, width, m.Offset, wantWidth, wantOffset)
			}
		}
	}
}

func TestLayoutsEqualTheCompilers(t *testing.T) {
	t.Parallel()
	seed := uint64(0)
	for _, toolchain := range append(testkit.Toolchains(), testkit.OtherToolchains()...) {
		for _, version := range []int{2, 4, 5} {
			seed++
			g := generateStructs(seed, 60)
			t.Run(fmt.Sprintf("%s/dwarf%d", toolchain.Name, version), func(t *testing.T) {
				s := newShell(t)
				s.Write("structs.c", g.source.String())
				s.Do(fmt.Sprintf("%s -w -c -gdwarf-%d structs.c", toolchain.Command, version))
				s.innards("ctf convert structs.o")
				checkLayouts(s, g, "structs.o")
				s.innards("ctf convert -S --ctf-version 3 --compress structs.o")
				checkLayouts(s, g, "structs.o")
			})
		}
	}
}
