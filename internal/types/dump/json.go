package dump

import (
	"io"
	"strings"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/jsonout"
)

// The fields are documented in docs/ctf.md. A part that was not asked for is
// absent; one that is empty is an empty list.
type jsonDump struct {
	Schema      int          `json:"schema,omitzero"`
	Member      string       `json:"member,omitzero"`
	Header      *header      `json:"header,omitzero"`
	Labels      []jsonLabel  `json:"labels,omitzero"`
	Objects     []jsonObject `json:"objects,omitzero"`
	Functions   []jsonEntry  `json:"functions,omitzero"`
	Types       []jsonType   `json:"types,omitzero"`
	ParentTypes []jsonType   `json:"parent_types,omitzero"`
	Strings     []jsonString `json:"strings,omitzero"`
	Statistics  *statistics  `json:"statistics,omitzero"`
	Variables   []jsonObject `json:"variables,omitzero"`
	Children    []jsonDump   `json:"children,omitzero"`
}

type jsonLabel struct {
	Name string `json:"name"`
	Last uint32 `json:"last"`
}

type jsonSymbol struct {
	Index  int    `json:"index"`
	Name   string `json:"name,omitempty"`
	File   string `json:"file,omitempty"`
	Symbol int    `json:"symbol,omitempty"`
}

type jsonObject struct {
	jsonSymbol
	Type uint32 `json:"type"`
}

type jsonEntry struct {
	jsonSymbol
	*jsonSignature
}

type jsonSignature struct {
	Returns  uint32   `json:"returns"`
	Params   []uint32 `json:"params"`
	Variadic bool     `json:"variadic"`
}

type jsonType struct {
	ID   uint32  `json:"id"`
	Kind string  `json:"kind"`
	Name string  `json:"name"`
	Root bool    `json:"root"`
	Size *uint64 `json:"size,omitzero"`
	Ref  *uint32 `json:"ref,omitzero"`
	Tag  string  `json:"tag,omitempty"`
	*jsonNumber
	*jsonArray
	*jsonSignature
	Members     []jsonMember     `json:"members,omitzero"`
	Enumerators []jsonEnumerator `json:"enumerators,omitzero"`
}

type jsonNumber struct {
	Encoding  []string `json:"encoding"`
	Bits      uint16   `json:"bits"`
	BitOffset uint16   `json:"bit_offset"`
}

type jsonArray struct {
	Element uint32 `json:"element"`
	Index   uint32 `json:"index"`
	Count   uint64 `json:"count"`
}

type jsonMember struct {
	Name      string `json:"name"`
	Type      uint32 `json:"type"`
	BitOffset uint64 `json:"bit_offset"`
}

type jsonEnumerator struct {
	Name  string `json:"name"`
	Value int64  `json:"value"`
}

type jsonString struct {
	Offset int    `json:"offset"`
	Text   string `json:"text"`
}

func writeJSON(w io.Writer, subjects []*subject, parts Parts) error {
	d := subjects[0].jsonDump(parts)
	d.Schema = 1
	for _, child := range subjects[1:] {
		d.Children = append(d.Children, child.jsonDump(parts))
	}
	return jsonout.Write(w, d)
}

func (s *subject) jsonDump(parts Parts) jsonDump {
	d := jsonDump{Member: s.member}
	if parts.Header {
		d.Header = &s.header
	}
	if parts.Labels {
		d.Labels = mapped(s.Labels, func(_ int, l ctf.Label) jsonLabel { return jsonLabel{l.Name, s.id(l.Last)} })
	}
	if parts.Objects {
		d.Objects = mapped(s.Objects, func(i int, id ctype.ID) jsonObject { return jsonObject{symbolAt(s.objects, i), s.id(id)} })
		for i, v := range s.variables {
			d.Variables = append(d.Variables, jsonObject{jsonSymbol{Index: i, Name: v.Name}, s.id(v.Type)})
		}
	}
	if parts.Functions {
		d.Functions = []jsonEntry{}
		for i := range s.Functions {
			if t := &s.Functions[i]; t.Kind == ctype.Function {
				d.Functions = append(d.Functions, jsonEntry{symbolAt(s.functions, i), s.jsonSignature(t)})
			}
		}
	}
	if parts.Types {
		d.Types = s.jsonTypes(s.Types)
		if s.Types.Parent() != nil && s.member == "" {
			d.ParentTypes = s.jsonTypes(s.Types.Parent())
		}
	}
	if parts.Strings {
		d.Strings = []jsonString{}
		for offset, text := range s.strings() {
			d.Strings = append(d.Strings, jsonString{offset, text})
		}
	}
	if parts.Statistics {
		d.Statistics = s.count(true)
	}
	return d
}

// mapped never returns nil, so that an empty list is still printed.
func mapped[T, U any](items []T, convert func(int, T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = convert(i, item)
	}
	return out
}

func symbolAt(symbols []ctf.Symbol, i int) jsonSymbol {
	if i >= len(symbols) {
		return jsonSymbol{Index: i}
	}
	return jsonSymbol{i, symbols[i].Name, symbols[i].File, symbols[i].Index}
}

func (s *subject) jsonSignature(t *ctype.Type) *jsonSignature {
	return &jsonSignature{s.id(t.Ref), mapped(t.Params, func(_ int, id ctype.ID) uint32 { return s.id(id) }), t.Variadic}
}

func (s *subject) jsonTypes(g *ctype.Graph) []jsonType {
	types := make([]jsonType, 0, g.Len())
	for id, t := range g.All() {
		j := jsonType{ID: s.id(id), Kind: t.Kind.String(), Name: t.Name, Root: !t.Hidden}
		if size, err := g.Size(id); err == nil {
			j.Size = &size
		}
		switch t.Kind {
		case ctype.Integer, ctype.Float:
			j.jsonNumber = &jsonNumber{[]string{}, t.Bits, t.BitOffset}
			if t.Kind == ctype.Float || t.Flags != 0 {
				j.Encoding = strings.Fields(strings.ToLower(encodingName(t)))
			}
		case ctype.Pointer, ctype.Typedef, ctype.Const, ctype.Volatile, ctype.Restrict:
			j.Ref = new(s.id(t.Ref))
		case ctype.Array:
			j.jsonArray = &jsonArray{s.id(t.Ref), s.id(t.Index), t.Count}
		case ctype.Function:
			j.jsonSignature = s.jsonSignature(t)
		case ctype.Struct, ctype.Union:
			j.Members = mapped(t.Members, func(_ int, m ctype.Member) jsonMember { return jsonMember{m.Name, s.id(m.Type), m.Offset} })
		case ctype.Enum:
			j.Enumerators = mapped(t.Enumerators, func(_ int, e ctype.Enumerator) jsonEnumerator { return jsonEnumerator(e) })
		case ctype.Forward:
			j.Tag = t.Tag.String()
		}
		types = append(types, j)
	}
	return types
}
