package test

import (
	"strings"
	"testing"
)

func TestTitleThatNamesNoProgram(t *testing.T) {
	s := newShell(t)
	s.Write("shop.c", `#include <stdio.h>
__attribute__((noinline)) static void report(void) { printf("postgres: ann [local] SELECT() [%p]\n", __builtin_return_address(0)); }
int main(void) { report(); return 0; }`)
	s.Do("gcc -g -no-pie -o shop shop.c")
	s.Write("log", s.Do("./shop"))
	wantContains(t, s.innards("symbolize -e shop log"), "main at ", "shop.c:3", "(uncertain: ")
	s.Do("cp shop other")
	if text := s.says(0, "symbolize -e shop -e other log", "not found"); strings.Contains(text, "main") {
		t.Errorf("one of two programs was picked:\n%s", text)
	}
}
