package test

import (
	"fmt"
	"testing"
)

// strip -g removes the symbols that say which file a static is from.
func TestMergeTypesStaticsAfterStrip(t *testing.T) {
	withEach(t, []string{"gcc", "gcc -fuse-ld=lld -ffunction-sections -fdata-sections", "clang -O1"}, func(s shell, cc string) {
		for name, spelling := range map[string]string{"a": "int", "b": "float"} {
			s.Write(name+".c", fmt.Sprintf(`static volatile %s twin = 1, only_%s;
				void *use_%[2]s(int n) { return (void *)(n ? &twin : &only_%[2]s); }`, spelling, name))
		}
		s.Write("main.c", "int main(void) { return 0; }")
		s.compileAndConvert(cc, "a.c", "b.c", "main.c")
		s.Do(cc + " -o prog a.o b.o main.o")
		s.Do("strip -g prog")
		s.Do("cp prog part")
		s.innards("ctf merge -o prog a.o b.o main.o")
		b := s.open("prog")
		b.wantSymbols(map[string]string{"only_a": "volatile int", "only_b": "volatile float"})
		var twins []string
		symbols, _ := b.Symbols()
		for _, symbol := range symbols {
			if symbol.Name == "twin" {
				twins = append(twins, b.spellSymbol(symbol))
			}
		}
		if fmt.Sprint(twins) != "[volatile int volatile float]" {
			s.t.Errorf("the twins are %v", twins)
		}
		s.says(0, "ctf merge -o part a.o main.o", "could have supplied", "twin")
		s.says(1, "types part only_b", "its object was not merged")
	})
}
