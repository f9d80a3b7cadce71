package show

import (
	"encoding/json"
	"io"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// The fields are documented in docs/inspecting.md.
type jsonReport struct {
	Schema    int         `json:"schema"`
	Types     []jsonEntry `json:"types"`
	Variables []jsonEntry `json:"variables"`
	Functions []jsonEntry `json:"functions"`
}

type jsonEntry struct {
	Kind       string   `json:"kind,omitempty"`
	Name       string   `json:"name"`
	Tag        string   `json:"tag,omitempty"`
	Static     bool     `json:"static,omitempty"`
	Local      bool     `json:"local,omitempty"`
	Thread     bool     `json:"thread_local,omitempty"`
	File       string   `json:"file,omitempty"`
	Type       string   `json:"type,omitempty"`
	Size       *uint64  `json:"size,omitzero"`
	Returns    string   `json:"returns,omitempty"`
	Params     []string `json:"params,omitzero"`
	Variadic   bool     `json:"variadic,omitempty"`
	Convention string   `json:"calling_convention,omitempty"`
	*usage
	jsonInside
}

type jsonInside struct {
	Members      []jsonMember     `json:"members,omitzero"`
	PaddingBits  *uint64          `json:"padding_bits,omitzero"`
	VirtualBases []string         `json:"virtual_bases,omitzero"`
	Enumerators  []jsonEnumerator `json:"enumerators,omitzero"`
}

type jsonMember struct {
	Name      string  `json:"name"`
	Type      string  `json:"type"`
	BitOffset uint64  `json:"bit_offset"`
	Bits      *uint64 `json:"bits,omitzero"`
	BitField  bool    `json:"bit_field,omitempty"`
	ByteOrder string  `json:"byte_order,omitempty"`
	HoleBits  uint64  `json:"hole_bits"`
	jsonInside
}

type jsonEnumerator struct {
	Name       string      `json:"name"`
	Value      json.Number `json:"value"`
	OrUnsigned uint32      `json:"or_unsigned,omitempty"`
}

func writeJSON(w io.Writer, g *ctype.Graph, chosen []entry, users *users, notes notes) error {
	classes := newClasses(g)
	report := jsonReport{1, []jsonEntry{}, []jsonEntry{}, []jsonEntry{}}
	spell := func(id ctype.ID) string { return cdecl.Declaration(g, g.Type(id), "") }
	for _, e := range chosen {
		d, err := expand(classes, e)
		if err != nil {
			return err
		}
		j := jsonEntry{Name: e.symbol, Static: e.static, Local: e.local, File: e.file, usage: users.of(e), jsonInside: insideOf(g, &d, notes)}
		j.Thread = e.threadLocal
		if size, ok := e.size(g); ok {
			j.Size = &size
		}
		switch {
		case e.function:
			j.Type, j.Returns, j.Params, j.Variadic = cdecl.Declaration(g, e.Type, ""), spell(e.Ref), []string{}, e.Variadic
			for _, id := range e.Params {
				j.Params = append(j.Params, spell(id))
			}
			if e.Convention != 0 {
				j.Convention = e.Convention.String()
			}
			report.Functions = append(report.Functions, j)
		case e.symbol != "":
			j.Type = cdecl.Declaration(g, e.Type, "")
			report.Variables = append(report.Variables, j)
		default:
			j.Kind, j.Name = e.Kind.String(), e.Name
			switch e.Kind {
			case ctype.Typedef:
				j.Type = spell(e.Ref)
			case ctype.Forward:
				j.Tag = e.Tag.String()
			}
			report.Types = append(report.Types, j)
		}
	}
	return jsonout.Write(w, report)
}

func insideOf(g *ctype.Graph, d *declared, notes notes) (j jsonInside) {
	switch {
	case d.defines == nil:
	case d.defines.Kind == ctype.Enum:
		j.Enumerators = []jsonEnumerator{}
		for _, e := range d.defines.Enumerators {
			j.Enumerators = append(j.Enumerators, jsonEnumerator{e.Name, json.Number(d.defines.Constant(e)), notes.unsigned(d.defines, e)})
		}
	default:
		j.Members, j.VirtualBases = make([]jsonMember, len(d.members)), d.virtualBases(g)
		if !d.openEnded {
			j.PaddingBits = &d.padding
		}
		for i := range d.members {
			m := &d.members[i]
			j.Members[i] = jsonMember{
				Name: m.name, Type: cdecl.Declaration(g, m.typ, ""), BitOffset: m.Offset, BitField: m.BitField, HoleBits: m.hole,
				jsonInside: insideOf(g, &m.declared, notes),
			}
			if m.reversed {
				j.Members[i].ByteOrder = notes.otherOrder
			}
			if m.Sized {
				j.Members[i].Bits = &m.Bits
			}
		}
	}
	return j
}
