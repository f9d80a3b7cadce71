//go:build linux

package test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
	"github.com/innards-dev/innards/internal/value"
)

func TestUnwrittenSlotsAreNotShown(t *testing.T) {
	withEach(t, testkit.Sweep([]string{"gcc -O2", "gcc -O1", "gcc -Os -fno-omit-frame-pointer"}, 0), func(s shell, cc string) {
		s.buildWithVariables(cc+" -g -static", "unwritten.c")
		s.Write("step.py", `
for f in "late dead leaf narrow old local".split(): gdb.execute("break *" + f)
gdb.execute("run"); n = 0
while gdb.selected_inferior().pid:
    while gdb.newest_frame().name() not in ("all", "main"):
        gdb.execute(f"gcore {n}.core"); gdb.execute("stepi"); n += 1
    gdb.execute("continue")
print("steps", n)`)
		steps, _ := strconv.Atoi(regexp.MustCompile(`steps (\d+)`).FindStringSubmatch(s.gdb("-x", "step.py", "app"))[1])
		shown := map[string]bool{}
		for n := range steps {
			frames := s.framesWithValues(fmt.Sprintf("%d.core", n))
			if frames[1].Function == "dead" {
				if r := s.try(fmt.Sprintf("print --frame 1 %d.core &v.c", n)); r.Status != 0 {
					s.t.Errorf("a slot that is never written has no address: %s", r.Stderr)
				}
			}
			for _, f := range frames {
				for _, v := range slices.Concat(f.Arguments, f.Locals) {
					if v.Value == nil {
						continue
					}
					parts, want := v.Value.Members, []string{"1", "2", "3"}
					if f.Function == "old" {
						parts, want = []value.Value{*v.Value}, []string{"1.5"}
					}
					for i, part := range parts {
						if part.Number == want[i] {
							shown[fmt.Sprint(f.Function, " ", v.Name, " ", i)] = true
						} else if part.Number != "" {
							s.t.Errorf("at %s in %s, %s of %s is %s", frames[0].PC, frames[0].Function, v.Name, f.Function, v.Value.Text(0, false))
						}
					}
				}
			}
		}
		for _, name := range []string{"late v 2", "dead v 1", "narrow s 0", "old copy 0", "local own 2"} {
			if !shown[name] {
				s.t.Errorf("%s is never shown", name)
			}
		}
	})
}
