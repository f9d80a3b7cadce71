package test

import "testing"

func TestTwoOutputsNeedTwoNames(t *testing.T) {
	s := newShell(t)
	s.Write("main.c", "int main(void) { return 0; }")
	s.Do("gcc -g -fstack-usage -fcallgraph-info=su main.c -o prog")
	s.Do("ln -s . here")
	s.Do("ln -s new link")
	for _, name := range []string{"./new", "here/new", "link", s.Path("new")} {
		s.says(1, "embed prog -o new --gsym-out "+name, "give --gsym-out another")
		s.says(1, "embed prog --gsym-out new --debug-out "+name, "give --debug-out another")
	}
	s.says(2, "stack prog --suggest --write --html ./innards.toml", "give --html another")
}
