package info

import (
	"fmt"
	"strings"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

// examineDump is for a microcontroller's dump, which can be read only with its firmware.
func (r *Report) examineDump(format string, o Options) error {
	const remedy = "give the firmware's ELF file with -e"
	r.Kind, r.about = Core, []string{"from firmware (" + format + ")"}
	if len(o.Files) == 0 {
		r.add(Item{Name: "program", State: Missing, Detail: "a dump does not say which it was", Remedy: remedy})
		r.claim(Claim{Works: No, Detail: "the program is missing", Remedy: remedy}, "backtrace", "print")
		return nil
	}
	t, err := target.Open(target.Options{Core: r.path, Files: o.Files, DebugDirs: o.DebugDirs})
	if err != nil {
		return err
	}
	defer t.Close()
	r.Machine = strings.ToLower(t.Processor.Name)
	threads := Item{Name: "threads", State: Present, Detail: "the registers of " + status.Count(len(t.Threads), "thread")}
	if len(t.Threads) == 0 {
		threads.State, threads.Detail = Absent, "no registers"
	}
	if t.Board.Reason != "" {
		threads.Detail += fmt.Sprintf("; %q", t.Board.Reason)
	}
	if len(t.Board.Damage) > 0 {
		threads.State, threads.Detail = Damaged, threads.Detail+"; "+strings.Join(t.Board.Damage, "; ")
	}
	r.add(threads)
	frames, variables := r.addProgram(t.Program, o)
	if len(t.Threads) == 0 {
		frames = lessened(frames, "only the tasks of an RTOS")
	}
	r.claim(frames, "backtrace")
	r.claim(lessened(variables, "of the memory that was dumped"), "print")
	return nil
}

// isFirmware reports whether the file is a program that no loader starts, for a processor whose boards can be read.
func (s *survey) isFirmware() bool {
	p := s.program.Processor
	return s.Kind == Program && p.Board() != nil && s.file.Section(".dynamic") == nil && s.file.Section(".note.ABI-tag") == nil
}
