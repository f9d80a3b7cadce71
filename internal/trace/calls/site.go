package calls

import (
	"fmt"
	"strings"

	"github.com/innards-dev/innards/internal/trace/file"
)

type function struct{ id file.FunctionID }

type call struct{ function, caller Place }

// Site is what is known of one call of a hook, as reached from one caller.
type Site struct {
	function *function
	id       file.SiteID
}

// Site describes a hook's two arguments and its own return address, as they were, with nothing subtracted
// and no pointer signature. It costs little until the Site is used. Keep the result: it learns as it is used.
func (b *Builder) Site(entered, caller, hook Place) *Site {
	f := b.functions[entered]
	if f == nil {
		name := fmt.Sprintf("%#x", entered.Address)
		if m := entered.Module; m != nil && m.code != nil {
			if s, ok := m.code.SymbolAt(entered.Address); ok {
				name = strings.Clone(s.Name)
			}
		}
		f = &function{b.out.AddFunction(file.Function{Name: name, Address: entered.Address + entered.Bias})}
		b.functions[entered] = f
	}
	key := call{entered, caller}
	if b.calls[key] == 0 {
		b.calls[key] = b.out.AddSite(file.Site{Function: f.id, Address: caller.Address + caller.Bias})
	}
	return &Site{f, b.calls[key]}
}
