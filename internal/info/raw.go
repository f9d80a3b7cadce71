package info

import (
	"bytes"
	"encoding/hex"
	"strings"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/view"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/gnuctf"
	"github.com/innards-dev/innards/internal/types/dump"
)

func (r *Report) examineRawCTF(data []byte, o Options) {
	r.Kind = RawCTF
	if gnuctf.Is(data) {
		dicts, err := gnuctf.ReadRaw(r.path, data, status.Log{})
		r.addGNUCTF(dicts, uint64(len(data)), err)
	} else {
		_, _ = r.addSunCTF(data, uint64(len(data)), o.Parent)
	}
	_, typesErr := typeinfo.Open(r.path, typeinfo.Options{Parent: o.Parent})
	r.claim(r.unless(typesErr, "its types; it has no symbols"), "types", "ctf diff")
	r.claim(r.unless(dump.Check(r.path, data), "its CTF"), "ctf dump")
}

// unless is the claim about a command that works if its reader did.
func (r *Report) unless(err error, detail string) Claim {
	if err != nil {
		return r.refusal(err)
	}
	return Claim{Works: Yes, Detail: detail}
}

func (r *Report) examineRawGSYM(data []byte) {
	r.Kind = RawGSYM
	facts, uuid := r.addGSYM(data, uint64(len(data)), nil)
	r.BuildID = hex.EncodeToString(uuid)
	c := Claim{Works: No, Detail: "no function can be read"}
	switch {
	case facts.functions == 0:
	case facts.err != nil:
		c = Claim{Works: Partly, Detail: "the functions that are not damaged"}
	case facts.withLines > 0:
		c = Claim{Works: Yes, Detail: "functions, lines and inlined calls"}
	default:
		c = Claim{Works: Partly, Detail: "functions alone"}
	}
	r.claim(c, "addr2line")
}

func (r *Report) examineTrace(data []byte) {
	r.Kind = Trace
	readers := []string{"trace replay", "trace report", "trace export"}
	item := Item{Name: "calls", State: Present, Bytes: uint64(len(data))}
	t, err := file.Read(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		r.addFault(item, err)
		r.claim(r.refusal(err), readers...)
		return
	}
	// Entry 0 stands for what is unknown.
	counts := status.Count(len(t.Functions)-1, "function") + " on " + status.Count(len(t.Stacks), "stack")
	item.Detail = strings.Join(append([]string{counts}, view.Warnings(t)...), "; ")
	if t.Truncated || len(t.Damaged) > 0 {
		item.State = Damaged
	}
	r.add(item)
	switch {
	case len(t.Stacks) == 0:
		r.claim(Claim{Works: No, Detail: "it holds no calls"}, readers...)
	case item.State == Damaged || t.Lost() > 0:
		r.claim(Claim{Works: Partly, Detail: "the calls that it still holds"}, readers...)
	default:
		r.claim(Claim{Works: Yes, Detail: "all its calls"}, readers...)
	}
}
