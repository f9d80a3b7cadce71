package fromdwarf

import (
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// Reshaped is a static that is not stored as it is declared, so that no symbol has its type.
type Reshaped struct {
	Name   string
	Type   ctype.ID
	Pieces []dwarf.Piece
}

// reshaped is one whose Type is still a reference.
type reshaped struct {
	Reshaped
	typ dedup.Ref
}

// noteReshaped looks at a variable that is not simply at an address.
func (b *builder) noteReshaped() {
	c := b.cursor
	if !b.detailed || !b.byClang || !c.Has(fieldType) {
		return
	}
	if pieces := c.StaticPieces(fieldLocation); pieces != nil {
		b.reshaped = append(b.reshaped, reshaped{Reshaped{Name: strings.Clone(c.String(fieldName)), Pieces: pieces}, b.reference(fieldType)})
	}
}

func (b *builder) collectReshaped() {
	b.out.reshaped = nil
	for _, r := range b.reshaped {
		b.out.reshaped = append(b.out.reshaped, reshaped{r.Reshaped, b.finalTypeAt(r.typ)})
	}
}

func (c *conversion) allReshaped(merged *dedup.Result) (all []Reshaped) {
	for slot := range c.outcomes {
		for _, r := range c.outcomes[slot].reshaped {
			r.Type = merged.ID(slot, r.typ)
			all = append(all, r.Reshaped)
		}
	}
	return all
}
