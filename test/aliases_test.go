package test

import (
	"debug/elf"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
)

// The C library gives many functions several names, and has no DWARF to choose among them.
func TestCommandsAgreeOnAliases(t *testing.T) {
	s := newShell(t)
	s.Write("hello.c", `#include <stdio.h>
		int main(void) { return printf("hello, %s\n", "world") < 0; }`)
	s.Do("gcc -O2 -static -o hello hello.c")
	var listing struct {
		Functions []struct {
			Name, Address string
			Aliases       []string
		}
	}
	if err := json.Unmarshal([]byte(s.innards("callgraph --json hello")), &listing); err != nil {
		t.Fatal(err)
	}
	isFunction := map[string]bool{}
	_, symbols := s.elfFile("hello")
	for _, symbol := range symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC {
			isFunction["0x"+strconv.FormatUint(symbol.Value, 16)] = true
		}
	}
	var addresses, want []string
	withAliases := 0
	for _, f := range listing.Functions {
		if !isFunction[f.Address] {
			continue
		}
		delete(isFunction, f.Address) // an IFUNC follows its resolver, at the same address
		// A listing tells the statics of one name apart, as in "vfprintf.o:read_int" and "free_mem#2".
		name, _, _ := strings.Cut(f.Name[strings.LastIndexByte(f.Name, ':')+1:], "#")
		addresses, want = append(addresses, f.Address), append(want, name)
		withAliases += min(len(f.Aliases), 1)
	}
	lines := strings.Split(s.innards("addr2line -f -e hello "+strings.Join(addresses, " ")), "\n")
	for i, address := range addresses {
		if got := lines[2*i]; got != want[i] {
			t.Errorf("%s is %s to addr2line, and %s to callgraph", address, got, want[i])
		}
	}
	if withAliases < 100 {
		t.Errorf("only %d of %d functions have aliases", withAliases, len(addresses))
	}
}
