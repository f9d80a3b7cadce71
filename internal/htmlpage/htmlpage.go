// Package htmlpage writes a report as one HTML file that needs nothing else. It
// gives every report the same frame, style and script helpers.
//
// Names from a binary travel only as JSON, and a page's script shows them only as
// text. Should that slip, the page's policy lets nothing else run or load.
package htmlpage

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/innards-dev/innards/internal/status"
)

var (
	//go:embed shell.css
	shellStyle string
	//go:embed shell.js
	shellScript string
)

// Page is one report.
type Page struct {
	Title, Subject string // what kind of report it is, and of what; any text
	SearchHint     string // labels the box in the header, whose ID is "search"

	// These are the report's own constants, and are not escaped.
	Body, Style, Script string

	Data any // what the script finds in the constant "data"
}

const top = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; style-src '%[1]s'; script-src '%[2]s'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%[3]s: %[4]s</title>
<style>%[6]s</style>
</head>
<body>
<header>
<h1>%[3]s <span>%[4]s</span></h1>
<input id="search" type="search" placeholder="%[5]s" aria-label="%[5]s" aria-keyshortcuts="/" autocomplete="off" spellcheck="false">
</header>
<main>
<noscript>This report needs JavaScript.</noscript>
%[7]s</main>
<footer>Made by innards</footer>
<script id="data" type="application/json">`

// Is reports whether a file that starts so is such a page.
func Is(start []byte) bool {
	fixed, _, _ := strings.Cut(top, "%")
	return bytes.HasPrefix(start, []byte(fixed))
}

// Write writes the page.
func (p Page) Write(out io.Writer) error {
	w := bufio.NewWriterSize(out, 1<<16) // keeps its first error for Flush
	style, script := asParsed(shellStyle+p.Style), asParsed(shellScript+p.Script)
	_, _ = fmt.Fprintf(w, top, digest(style), digest(script), text(p.Title), text(p.Subject), text(p.SearchHint), style, p.Body)
	// The encoder writes "<" as an escape, so no string can end the element.
	if err := json.NewEncoder(w).Encode(p.Data); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(w, "</script>\n<script>%s</script>\n</body>\n</html>\n", script)
	return w.Flush()
}

func text(s string) string { return html.EscapeString(status.Printable(s)) }

// asParsed gives a source the line ends that a browser takes its digest of, whatever the checkout had.
func asParsed(source string) string { return strings.ReplaceAll(source, "\r\n", "\n") }

func digest(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
