package code

import (
	"testing"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/testkit"
)

func BenchmarkReadCPython(b *testing.B) {
	f, err := elffile.Open(testkit.RealInput(b, "usr/bin/python3.*d")[0])
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	for b.Loop() {
		if _, err := Read(program.New(f, program.Options{}), Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
