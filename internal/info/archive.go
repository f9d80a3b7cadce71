package info

import (
	"errors"
	"fmt"
	"strings"

	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/bitcode"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/types/dump"
)

// holdings counts the members of an archive that have each thing.
type holdings struct {
	objects, lto          int
	dwarf, sunCTF, gnuCTF tally
}

type tally struct {
	members int
	bytes   uint64
}

func (t *tally) add(bytes uint64) {
	if bytes > 0 {
		t.members, t.bytes = t.members+1, t.bytes+bytes
	}
}

func (r *Report) examineArchive(data []byte, o Options) {
	r.Kind = Archive
	h, err := r.addMembers()
	if err != nil {
		r.addFault(Item{Name: "members"}, err)
		r.claim(r.refusal(err), "types", "ctf diff", "ctf dump", "ctf convert")
		return
	}
	compile, convert := "compile with -g", "run innards ctf convert"
	if h.lto > 0 {
		compile += " -fno-lto"
	}
	if h.dwarf.members+h.gnuCTF.members == 0 {
		convert = compile + ", then " + convert
	}
	r.addTally("dwarf", h.dwarf, h.objects, compile)
	r.addTally("ctf", h.sunCTF, h.objects, convert)
	if h.gnuCTF.members > 0 {
		r.addTally("gnu-ctf", h.gnuCTF, h.objects, "")
	}
	claimTypes := func(source typeinfo.Source) Claim {
		if h.dwarf.bytes > mostDWARFRead {
			return Claim{Works: Yes, Detail: "the types of its members, which are too many to have been read"}
		}
		info, err := typeinfo.Open(r.path, typeinfo.Options{Source: source, Parent: o.Parent, DebugDirs: o.DebugDirs})
		if err != nil && !errors.Is(err, dwarf.ErrNoDebugInfo) {
			return r.refusal(err)
		}
		return membersClaim(info, compile)
	}
	r.claim(claimTypes(typeinfo.AnySource), "types", "ctf diff")
	if h.sunCTF.members+h.gnuCTF.members == 0 {
		r.claim(Claim{Works: No, Detail: "no CTF", Remedy: convert}, "ctf dump")
	} else {
		r.claim(r.unless(dump.Check(r.path, data), "the CTF of each member that has any"), "ctf dump")
	}
	r.claim(claimTypes(typeinfo.CompilerSource), "ctf convert")
}

// membersClaim is about the types that were read from an archive, or nil if no member has debug information.
func membersClaim(info *typeinfo.Info, compile string) Claim {
	var gaps []string
	if info != nil && info.PassedOver > 0 {
		gaps, compile = append(gaps, status.Count(info.PassedOver, "unit")+" of other languages than C and C++"), forCAlone(compile)
	}
	switch {
	case info == nil || info.Types.Len() == 0:
		return Claim{Works: No, Detail: "no member has C or C++ types to read", Remedy: compile}
	case len(info.Typeless) > 0:
		gaps = append(gaps, status.Examples(info.Typeless))
	case len(gaps) > 0:
		compile = ""
	default:
		return Claim{Works: Yes, Detail: "the types of all its members"}
	}
	return Claim{Works: Partly, Detail: "no types in " + strings.Join(gaps, ", or in "), Remedy: compile}
}

func (r *Report) addMembers() (h holdings, err error) {
	a, err := archive.Open(r.path)
	if err != nil {
		return h, err
	}
	defer a.Close()
	for i := range a.Members {
		if err := a.Read(i, func(name string, data []byte) error { return r.countMember(&h, name, data) }); err != nil {
			return h, err
		}
	}
	detail := status.Count(h.objects, "object")
	if h.lto > 0 {
		detail += fmt.Sprintf(", %d for LTO", h.lto)
	}
	if others := len(a.Members) - h.objects; others > 0 {
		detail += ", " + status.Count(others, "other file")
	}
	r.add(Item{Name: "members", State: Present, Detail: detail})
	return h, nil
}

func (r *Report) countMember(h *holdings, name string, data []byte) error {
	if bitcode.Is(data) {
		h.objects, h.lto = h.objects+1, h.lto+1
	}
	if !elffile.IsELF(data) {
		return nil
	}
	f, err := elffile.Parse(name, data)
	if err != nil {
		return err
	}
	if r.Machine == "" {
		r.Machine, r.about = machineName(f.Machine), []string{f.String()}
	}
	h.objects++
	if debugfile.IsLTO(f) {
		h.lto++
	}
	if dwarf.Present(f) {
		h.dwarf.add(bytesIn(f, isDWARF))
	}
	h.sunCTF.add(bytesIn(f, named(ctfelf.SectionName)))
	h.gnuCTF.add(bytesIn(f, named(".ctf")))
	return nil
}

func (r *Report) addTally(name string, t tally, objects int, remedy string) {
	if t.members == 0 {
		r.add(Item{Name: name, State: Absent, Remedy: remedy})
		return
	}
	r.add(Item{Name: name, State: Present, Bytes: t.bytes, Detail: fmt.Sprintf("in %d of %s", t.members, status.Count(objects, "object"))})
}
