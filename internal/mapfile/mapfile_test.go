package mapfile

import (
	"bytes"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

func TestContentsSurviveRelease(t *testing.T) {
	t.Parallel()
	for _, size := range []int{0, 1, smallestMapped - 1, smallestMapped, smallestMapped + 1} {
		want := bytes.Repeat([]byte("x"), size)
		f, err := Open(testkit.NewDir(t).Write("file", string(want)))
		if err != nil {
			t.Fatal(err)
		}
		f.Release(f.Data[size/3:])
		f.Release(want) // dropping pages of the heap would zero them
		if !bytes.Equal(f.Data, want) {
			t.Errorf("%d bytes: the contents differ", size)
		}
		f.Close()
		f.Close()
	}
}

func TestErrorsNameTheFileOnce(t *testing.T) {
	t.Parallel()
	dir := testkit.NewDir(t)
	for path, cause := range map[string]string{dir.Root: "is a directory", dir.Path("absent"): "no such file", "/dev/null": "not a regular file"} {
		if _, err := Open(path); err == nil || !strings.HasPrefix(err.Error(), path+": "+cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}
