package calls

import (
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"slices"

	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/trace/file"
)

// Identity returns what tells one build from another: its build ID, or else a hash of its code.
func Identity(f *elffile.File) string {
	if id := debugfile.BuildID(f); len(id) > 0 {
		return hex.EncodeToString(id)
	}
	hash := sha256.New()
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Loaded() && s.InFile() && s.Flags&elf.SHF_EXECINSTR != 0 {
			hash.Write(f.Raw(s))
		}
	}
	return "code:" + hex.EncodeToString(hash.Sum(nil))
}

// indirectLink is a link that the site alone does not tell.
type indirectLink struct {
	kind file.LinkKind
	from *subprogram
}

// measure notes what a newly nested call shows of its parent. Calls that fit its memo would show the same.
func (s *stack) measure(site *Site, sp uint64, v verdict, flags file.Flags) {
	parent := s.top()
	var from *subprogram
	if parent.site != nil && flags&file.Inferred == 0 && parent.key&interrupted == 0 {
		from = parent.site.hook.subprogram
	}
	switch {
	case site.caller.kind == afterSignal && !v.isInlined:
		site.addLink(indirectLink{file.Interrupted, from})
	case from == nil:
	case v.isIndirect:
		site.addLink(indirectLink{file.CalledBack, from})
	case v.isInlined:
		from.frame = max(from.frame, max(parent.cfa, sp)-sp)
	case from == site.caller.subprogram && from.isTraced && site.hook.exact:
		from.frame = max(from.frame, max(parent.cfa, sp+site.hook.offset)-sp-site.hook.offset)
	}
}

func (s *Site) addLink(link indirectLink) {
	if !slices.Contains(s.links, link) {
		s.links = append(s.links, link)
	}
}

// settle counts a call that has ended towards its site and its parent.
func (c *open) settle(parent *open) {
	c.site.total = max(c.site.total, int32(c.cfa-c.lowest))
	if c.key&unplaced == 0 {
		parent.lowest = min(parent.lowest, c.lowest)
	}
}

// writeMeasures is for when all calls have ended.
func (b *Builder) writeMeasures() {
	var subprograms []*subprogram
	for _, s := range b.entries {
		sub := s.hook.subprogram
		if sub == nil || sub.isFragment {
			continue
		}
		if sub.total == 0 {
			subprograms = append(subprograms, sub)
		}
		sub.frame = max(sub.frame, s.hook.offset)
		sub.total = max(sub.total, sub.frame, uint64(s.total))
		b.writeLinks(s)
	}
	for _, sub := range subprograms {
		b.out.AddUse(file.Use{Code: b.codeOf(sub), Frame: sub.frame, Total: sub.total, IsWatched: sub.isTraced})
	}
}

func (b *Builder) writeLinks(s *Site) {
	to := b.codeOf(s.hook.subprogram)
	if !s.isOutermost {
		entered := s.places.entered
		b.out.AddLink(file.Link{Kind: file.Inlined, Site: s.id, From: to, To: file.Code{Module: b.idOf(entered.Module), Entry: entered.Address}})
		return
	}
	if s.caller.kind != afterSignal {
		link := file.Link{Kind: file.Called, Site: s.id, From: b.codeOf(s.caller.subprogram), To: to}
		if s.hook.exact {
			link.Frame = s.hook.offset
		}
		if call, found := s.caller.call(); found && link.From.Module != 0 {
			link.At = call.at
		}
		b.out.AddLink(link)
		for _, tail := range s.tails {
			link.Site = tail.id
			b.out.AddLink(link)
		}
	}
	for _, link := range s.links {
		b.out.AddLink(file.Link{Kind: link.kind, Site: s.id, From: b.codeOf(link.from), To: to})
	}
}

func (b *Builder) codeOf(sub *subprogram) file.Code {
	if sub == nil || sub.isFragment {
		return file.Code{}
	}
	return file.Code{Module: b.idOf(sub.module), Entry: sub.body.Entry}
}

func (b *Builder) idOf(m *Module) file.ModuleID {
	m = cmp.Or(m, b.nowhere)
	if m.id == 0 && m.file != nil {
		m.identity = Identity(m.file)
	}
	if m.id == 0 && m.identity != "" {
		m.id = b.out.AddModule(file.Module{Path: m.path, Identity: m.identity})
	}
	return m.id
}
