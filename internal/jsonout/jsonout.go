// Package jsonout writes the JSON of every report, so that all commands spell it
// alike: one value on a line, and C++ names with their < and > as they are.
package jsonout

import (
	"encoding/json"
	"io"
	"strings"
)

// Schema is the "schema" field of every report. Fields may be added without changing it.
const Schema = 1

// NewEncoder is for a stream of values.
func NewEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// Write writes a value and a newline.
func Write(w io.Writer, value any) error { return NewEncoder(w).Encode(value) }

// Quote returns a string as JSON.
func Quote(s string) string {
	var b strings.Builder
	_ = Write(&b, s) // a string always encodes
	return strings.TrimSuffix(b.String(), "\n")
}
