package info

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

func (r *Report) examineCore(data []byte, o Options) error {
	r.Kind = Core
	if f, err := elffile.Parse(r.path, data); err == nil && arch.Of(f).Linux == nil {
		r.Machine, r.about = machineName(f.Machine), []string{f.String()}
		r.add(Item{Name: "threads", State: Unusable, Detail: onlyLinux64})
		r.claim(Claim{Works: No, Detail: onlyLinux64}, "backtrace", "print")
		return nil
	}
	t, err := target.Open(target.Options{Core: r.path, Files: o.Files, Sysroot: o.Sysroot, DebugDirs: o.DebugDirs})
	if err != nil {
		return err
	}
	defer t.Close()
	r.Machine = strings.ToLower(t.Processor.Name)
	if t.Command != "" {
		r.about = append(r.about, fmt.Sprintf("from process %d (%s)", t.PID, t.ProgramName()))
	}
	r.addThreads(t)
	frames, variables := r.addProgram(t.Program, o)
	if !r.addLibraries(t) {
		frames = lessened(frames, "not in the libraries that are missing")
	}
	if t.Truncated {
		frames, variables = lessened(frames, "as far as the core goes"), lessened(variables, "as far as the core goes")
	}
	if len(t.Threads) == 0 {
		frames = Claim{Works: No, Detail: "its threads are lost"}
	}
	r.claim(frames, "backtrace")
	r.claim(variables, "print")
	return nil
}

func lessened(c Claim, limit string) Claim {
	if c.Works != No {
		c.Works, c.Detail = Partly, c.Detail+"; "+limit
	}
	return c
}

func (r *Report) addThreads(t *target.Target) {
	item := Item{Name: "threads", State: Present, Detail: status.Count(len(t.Threads), "thread")}
	if t.Signal.Number != 0 {
		item.Detail += "; " + t.Signal.String()
	}
	if t.Truncated {
		item.State, item.Detail = Damaged, item.Detail+"; the core is truncated"
		item.Remedy = "check ulimit -c and the free space where it was written"
	}
	r.add(item)
}

// addProgram returns what the program's own file allows backtrace and print.
func (r *Report) addProgram(m *target.Module, o Options) (frames, variables Claim) {
	item := Item{Name: "program", State: Missing, Detail: "the core does not say which it was (give it with -e)"}
	frames, variables = Claim{Works: Partly, Detail: "addresses alone in the program"}, Claim{Works: No, Detail: "the program is missing"}
	if m == nil {
		r.add(item)
		return frames, variables
	}
	r.BuildID = hex.EncodeToString(m.BuildID)
	f, err := m.File()
	if err != nil {
		item.Detail = err.Error()
		r.add(item)
		return frames, variables
	}
	item.State, item.Path, item.Detail = Present, f.Name, "the build that ran"
	if m.IsAssumed() {
		item.Detail = "assumed to be the build that ran, with no build ID to compare"
	}
	r.add(item)
	program := &Report{path: f.Name}
	s := program.survey(f, Options{DebugDirs: m.DebugDirs(), Parent: o.Parent})
	return pointedAt(s.framesClaim()), pointedAt(s.variablesClaim())
}

// pointedAt makes a claim about the program fit its core's report, which lacks the program's items.
func pointedAt(c Claim) Claim {
	if c.Works != Yes {
		c.Remedy = cmp.Or(c.Remedy, "see innards info on the program")
	}
	return c
}

// addLibraries reports whether all were found.
func (r *Report) addLibraries(t *target.Target) bool {
	libraries := slices.DeleteFunc(slices.Clone(t.Modules), func(m *target.Module) bool { return m == t.Program })
	var missing []string
	for _, m := range libraries {
		if _, err := m.File(); err != nil {
			missing = append(missing, m.Name)
		}
	}
	if missing != nil {
		detail := fmt.Sprintf("%d of %d: %s", len(missing), len(libraries), status.Examples(missing))
		r.add(Item{Name: "libraries", State: Missing, Detail: detail, Remedy: "give each with -e, or their root with --sysroot"})
	} else if len(libraries) > 0 {
		r.add(Item{Name: "libraries", State: Present, Detail: fmt.Sprintf("%d, all found", len(libraries))})
	}
	return missing == nil
}
