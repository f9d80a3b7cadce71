package inflate

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"

	"github.com/innards-dev/innards/internal/testkit"
)

func TestXZReadsWhatXZWrote(t *testing.T) {
	t.Parallel()
	dir := testkit.NewDir(t)
	var plain strings.Builder
	for i := range 3000 {
		fmt.Fprintln(&plain, "symbol", i*i)
	}
	dir.Write("plain", plain.String())
	for _, flags := range []string{"", "--check=crc32", "--check=sha256", "--block-size=5000", "--block-size=5000 -T2", "--lzma2=dict=4KiB"} {
		packed := []byte(dir.Do("xz -1 -c plain " + flags))
		if got, err := XZ(packed); err != nil || string(got) != plain.String() {
			t.Errorf("xz %s: %d bytes (%v)", flags, len(got), err)
		}
		for at := 0; at < len(packed); at += 97 {
			if _, err := XZ(packed[:at]); err == nil {
				t.Errorf("xz %s: accepted the first %d bytes", flags, at)
			}
			packed[at]++
			if got, err := XZ(packed); err == nil && string(got) != plain.String() {
				t.Errorf("xz %s: damage at %d went unnoticed", flags, at)
			}
			packed[at]--
		}
	}
}

func FuzzXZ(f *testing.F) {
	var seed bytes.Buffer
	writer, err := xz.WriterConfig{NoCheckSum: true, BlockSize: 64}.NewWriter(&seed)
	if err != nil {
		f.Fatal(err)
	}
	_, _ = writer.Write(bytes.Repeat([]byte("debug data "), 10))
	_ = writer.Close()
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, packed []byte) {
		if data, _ := XZ(packed); uint64(len(data)) > Limit(len(packed)) {
			t.Errorf("it gave %d bytes", len(data))
		}
	})
}
