package inflate

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

func TestFilesOfEveryToolAreInflated(t *testing.T) {
	t.Parallel()
	dir := testkit.NewDir(t)
	var plain strings.Builder
	for i := range 3000 {
		fmt.Fprintln(&plain, "line", i*i)
	}
	dir.Write("plain", plain.String())
	for command, format := range map[string]string{"cat": "", "gzip -c": "gzip", "xz -1 -c": "xz", "zstd -c": "zstd", "lz4 -c": "lz4", "lz4 -BD -B4 -c": "lz4"} {
		packed := []byte(dir.Do(command + " plain"))
		if got := Format(packed[:MagicSize]); got != format {
			t.Errorf("%s: taken for %q", command, got)
		}
		if got, err := File(packed); err != nil || string(got) != plain.String() {
			t.Errorf("%s: %d bytes (%v)", command, len(got), err)
		}
		stream, err := NewReader(bytes.NewReader(packed))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(stream); err != nil || string(got) != plain.String() {
			t.Errorf("%s: streamed %d bytes (%v)", command, len(got), err)
		}
		if _, err := File(packed[:len(packed)/2]); err == nil && format != "" {
			t.Errorf("%s: accepted half the file", command)
		}
	}
}
