package file

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The stored file must never be written again. In it main calls down, which calls itself twice; the figures are objdump's.
func TestStoredMeasures(t *testing.T) {
	data, err := os.ReadFile("testdata/v1-measures.trace")
	if err != nil {
		t.Fatal(err)
	}
	trace, _ := readAll(t, data)
	main, down := Code{1, 0x11a6}, Code{1, 0x1149}
	for _, pair := range [][2]any{
		{trace.Modules[1].Identity, "eaf67af1ec4751f789155833548fb78cc33445b0"},
		{trace.Uses, []Use{{main, 32, 32 + 3*48, true}, {down, 48, 3 * 48, true}}},
		{trace.Links[1:], []Link{{Called, 2, main, down, 0x11ca, 0}, {Called, 3, down, down, 0x1179, 0}}},
	} {
		if diff := cmp.Diff(pair[1], pair[0]); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}
