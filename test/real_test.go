package test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/testkit"
)

const (
	kernelPattern    = "usr/lib/debug/boot/vmlinux-*"
	pythonPattern    = "usr/bin/python3.11d"
	libstdcxxPattern = "usr/lib/*/debug/libstdc++.so.6.*[0-9]"
)

func kernelModules(t *testing.T) (modules []string) {
	for _, root := range testkit.RealInput(t, "usr/lib/debug/lib/modules/*/kernel") {
		for pattern := "*.ko"; strings.Count(pattern, "/") < 10; pattern = "*/" + pattern {
			found, _ := filepath.Glob(filepath.Join(root, pattern))
			modules = append(modules, found...)
		}
	}
	if len(modules) < 1000 {
		t.Fatalf("only %d modules", len(modules))
	}
	return modules
}

// btfLayouts lists the named structs and unions in pahole's little-endian BTF.
func btfLayouts(t *testing.T, data []byte) (layouts []string) {
	word := func(b []byte, i int) uint32 { return binary.LittleEndian.Uint32(b[4*i:]) }
	body := data[word(data, 1):]
	types, names := body[word(data, 2):][:word(data, 3)], body[word(data, 4):]
	name := func(offset uint32) string { return string(names[offset:][:bytes.IndexByte(names[offset:], 0)]) }
	fixedWords := map[uint32]int{1: 1, 3: 3, 14: 1, 17: 1}
	wordsPerItem := map[uint32]int{4: 3, 5: 3, 6: 2, 13: 2, 15: 3, 19: 3}
	for len(types) > 0 {
		info := word(types, 1)
		kind, items := info>>24&0x1f, int(info&0xffff)
		if keyword := map[uint32]string{4: "struct", 5: "union"}[kind]; keyword != "" && name(word(types, 0)) != "" {
			layout := fmt.Sprint(keyword, " ", name(word(types, 0)), " ", word(types, 2))
			for i := range items {
				offset := word(types, 5+3*i)
				if hasWidths := info>>31 != 0; hasWidths {
					offset &= 0xffffff
				}
				layout += fmt.Sprintf(" %s@%d", name(word(types, 3+3*i)), offset)
			}
			layouts = append(layouts, layout)
		}
		types = types[4*(3+fixedWords[kind]+items*wordsPerItem[kind]):]
	}
	if len(layouts) < 200 {
		t.Fatalf("pahole found only %d structs", len(layouts))
	}
	return layouts
}

func layoutsOf(g *ctype.Graph) map[string]bool {
	layouts := map[string]bool{}
	for _, t := range g.All() {
		if t.Kind == ctype.Struct || t.Kind == ctype.Union {
			layout := fmt.Appendf(nil, "%s %s %d", t.Kind, t.Name, t.Size)
			for _, m := range t.Members {
				layout = fmt.Appendf(layout, " %s@%d", m.Name, m.Offset)
			}
			layouts[string(layout)] = true
		}
	}
	return layouts
}

func TestEveryStructThatPaholeFindsIsThere(t *testing.T) {
	withEach(t, []string{kernelPattern, pythonPattern}, func(s shell, pattern string) {
		input := testkit.RealInput(s.t, pattern)[0]
		s.Run("pahole", "-J", "-j2", "--btf_encode_detached", "types.btf", input)
		s.Run(innards, "ctf", "convert", "--raw", "-o", "types.ctf", input)
		ours, theirs := layoutsOf(s.open("types.ctf").Types), btfLayouts(s.t, s.Read("types.btf"))
		for _, layout := range theirs {
			if !ours[layout] {
				s.t.Errorf("missing: %s", layout)
			}
		}
		s.t.Logf("compared %d structs and unions", len(theirs))
	})
}

func TestLibstdcxxConverts(t *testing.T) {
	s := newShell(t)
	s.Run(innards, "ctf", "convert", "-S", "-o", "libstdc++.so.6", testkit.RealInput(t, libstdcxxPattern)[0])
	b := s.open("libstdc++.so.6")
	b.wantLayouts(map[string]string{"struct std::locale::id": "8: _M_index@0 std::size_t"})
	b.wantSymbols(map[string]string{"_ZSt9terminatev": "func() void"})
	s.Write("hello.cc", "#include <iostream>\nint main() { std::cout << 42; }")
	s.Do("g++ -o hello hello.cc")
	s.Env = []string{"LD_LIBRARY_PATH=."}
	if got := s.Do("./hello"); got != "42" {
		t.Errorf("with the rewritten library, a program printed %q", got)
	}
}
