package test

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAddressesOfObjectsDecideNothing(t *testing.T) {
	source, _ := filepath.Abs("testdata/stack/placed.c")
	for _, target := range paintedTargets() {
		t.Run(target.name, func(t *testing.T) {
			s := newShell(t)
			for _, flags := range []string{"-O2 -fno-pic", "-Os -fPIC", "-O0 -fno-pic"} {
				if strings.Contains(target.gcc, "xtensa") {
					flags = strings.Fields(flags)[0]
				}
				s.Do(target.gcc + " -w -c -o a.o " + flags + " " + source)
				seen := 0
				for _, root := range s.stackFigures("-a a.o").Roots {
					kind, _, _ := strings.Cut(root.Name, "_")
					if kind != "big" && kind != "dynamic" {
						continue
					}
					seen++
					if root.Verdict != "unknown" && (kind == "dynamic" || root.Bytes < 2000) {
						t.Errorf("%s: %+v", flags, root)
					}
				}
				if seen != 12 {
					t.Errorf("%s: %d of the cases are roots", flags, seen)
				}
			}
		})
	}
}

func TestObjectWithOnlyData(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "int numbers[] = {1, 2};")
	s.Do("x86_64-linux-gnu-gcc -c a.c")
	s.says(1, "stack a.o", "has no code")
}
