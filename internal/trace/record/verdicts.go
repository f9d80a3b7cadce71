package record

import (
	"io"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/raw"
)

// giveVerdicts tells the hooks which events are no longer needed. It is for between polls.
func (p *packer) giveVerdicts() {
	publish(p.folder, p.builder.Verdicts(func(yield func(*calls.Thread) bool) {
		for _, t := range p.tracks {
			if t.thread != nil && !yield(t.thread) {
				return
			}
		}
	}))
}

func publish(folder *raw.Folder, verdicts []calls.Verdict) {
	for _, v := range verdicts {
		folder.SetVerdict(v.Site, uint8(v.Action), v.Operand)
	}
	if len(verdicts) > 0 {
		folder.PublishVerdicts()
	}
}

// newSideTable returns one whose builder adds nothing to the trace, and says nothing.
func newSideTable(folder *raw.Folder, o calls.Options) siteTable {
	o = calls.Options{Keep: o.Keep, Debug: o.Debug}
	o.Debug.Log = status.Log{}
	return siteTable{folder: folder, builder: calls.NewBuilder(file.NewWriter(io.Discard), o), warn: func(file.Loss) {}, modules: map[moduleKey]*module{}}
}

// scout judges the sites of a ring, whose events are not read until the end. It has a builder
// of its own, since the trace must know nothing of the calls that the ring gives up.
type scout struct {
	sites        siteTable
	judged, seen uint32 // sites
}

// look reports whether there were new sites.
func (s *scout) look(folder *raw.Folder, o calls.Options) bool {
	if o.Keep == nil {
		return false
	}
	if s.sites.builder == nil {
		s.sites = newSideTable(folder, o)
	}
	// The sites that were first seen at the last look have been written whole by now.
	for ; s.judged < s.seen; s.judged++ {
		if n := s.judged + 1; s.sites.learn(n, 0) {
			s.sites.builder.Foresee(s.sites.known(n))
		}
	}
	publish(folder, s.sites.builder.Verdicts(nil))
	for folder.Site(s.seen+1) != nil {
		s.seen++
	}
	return s.seen > s.judged
}

func (s *scout) close() {
	if s.sites.builder != nil {
		s.sites.builder.Close()
	}
}
