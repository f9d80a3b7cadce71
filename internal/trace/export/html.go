package export

import (
	_ "embed"
	"fmt"
	"io"
	"strings"

	"github.com/innards-dev/innards/internal/htmlpage"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/view"
)

var (
	//go:embed page/body.html
	pageBody string
	//go:embed page/style.css
	pageStyle string
	//go:embed page/flame.js
	pageScript string
)

// pageData is what the page's script reads. The tree is in columns, with an
// element for each node.
type pageData struct {
	Functions []pageFunction `json:"functions"`
	Warnings  []string       `json:"warnings"`

	Parent   []int32  `json:"parent"`
	Function []int32  `json:"function"`
	Calls    []uint64 `json:"calls"`
	Self     []uint64 `json:"self"`
}

type pageFunction struct {
	Name  string `json:"name"`
	Place string `json:"place"`
}

// writeHTML writes a flame graph.
func writeHTML(w io.Writer, v *view.View, log status.Log) error {
	data := pageData{Warnings: append([]string{}, view.Warnings(v.Trace)...)}
	t, err := buildTree(v, status.Log{OnMessage: func(note string) {
		log.Say(note)
		data.Warnings = append(data.Warnings, note)
	}})
	if err != nil {
		return err
	}
	for i := range v.Functions {
		f := &v.Functions[i]
		place := status.Printable(f.Home())
		if f.Line > 0 {
			place = fmt.Sprintf("%s:%d", place, f.Line)
		}
		data.Functions = append(data.Functions, pageFunction{f.Label, place})
	}
	for _, n := range t {
		data.Parent = append(data.Parent, n.parent)
		data.Function = append(data.Function, n.function)
		data.Calls = append(data.Calls, n.calls)
		data.Self = append(data.Self, n.self)
	}
	return htmlpage.Page{
		Title: "Flame graph", Subject: strings.Join(v.Command(1), " "), SearchHint: "Find a function",
		Body: pageBody, Style: pageStyle, Script: pageScript, Data: data,
	}.Write(w)
}
