package record

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/raw"
	"github.com/innards-dev/innards/internal/trace/report"
	"github.com/innards-dev/innards/internal/trace/view"
)

// storedFolder is a stored format, and must never be regenerated. Its program called a function
// 150 times from main and forked, and its child called another once and then _exit.
const storedFolder = "testdata/version1"

// copyChanged copies the stored folder, with one file changed.
func copyChanged(t *testing.T, name string, change func([]byte) []byte) (folder string) {
	t.Helper()
	folder = t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(storedFolder)); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(filepath.Join(folder, name))
	if err != nil || os.WriteFile(filepath.Join(folder, name), change(data), 0o666) != nil {
		t.Fatal("cannot change", name, err)
	}
	return folder
}

// packChanged returns the calls of such a copy as JSON.
func packChanged(t *testing.T, name string, change func([]byte) []byte) (lines, warnings string, err error) {
	t.Helper()
	var packed, out bytes.Buffer
	if err := Pack(copyChanged(t, name, change), &packed, calls.Options{}); err != nil {
		return "", "", err
	}
	trace, err := file.Read(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	if err != nil || trace.Truncated || len(trace.Damaged) > 0 {
		t.Fatalf("what was packed does not read: %v", err)
	}
	if v, err := view.New(trace, view.Filter{}); err == nil {
		if err := report.ReplayJSON(&out, v); err != nil {
			t.Fatal(err)
		}
	}
	return out.String(), strings.Join(view.Warnings(trace), "\n"), nil
}

func overwrite(offset int, with ...byte) func([]byte) []byte {
	return func(data []byte) []byte {
		copy(data[offset%len(data):], with)
		return data
	}
}

func cutAt(size int) func([]byte) []byte { return func(data []byte) []byte { return data[:size] } }

func TestStoredFolder(t *testing.T) {
	for name, c := range map[string]struct {
		file    string
		change  func([]byte) []byte
		returns int
		warning string
	}{
		"whole":          {"control", overwrite(0), 152, "so its functions have no names"},
		"cut short":      {"events0", cutAt(4096), 126, "cut short or damaged"},
		"no sites":       {"sites", cutAt(0), 0, "304 events were lost: the raw folder lacks their sites"},
		"no streams":     {"streams", cutAt(0), 0, "cut short or damaged"},
		"no processes":   {"processes", cutAt(0), 0, "cut short or damaged"},
		"a list's loop":  {"events0", overwrite(4096, 1<<2), 152, "cut short or damaged"},
		"unfilled slots": {"events0", overwrite(32+16, make([]byte, 32)...), 151, ""},
	} {
		lines, warnings, err := packChanged(t, c.file, c.change)
		if returns := strings.Count(lines, `"end":"return"`); err != nil || returns != c.returns || !strings.Contains(warnings, c.warning) {
			t.Errorf("%s: %d calls returned, want %d; %v\n%s", name, returns, c.returns, err, warnings)
		}
	}
}

// A mark ends a run of events, as a new site does. The program must not wait for another poll after a few of them.
func TestOnePollTakesAllThatIsReady(t *testing.T) {
	const marks, stored = 100, 304
	gap := binary.LittleEndian.AppendUint64(make([]byte, 8), 1<<19)
	folder, err := raw.Open(copyChanged(t, "events0", overwrite(32+16, bytes.Repeat(gap, marks)...)))
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	p := newPacker(folder, file.NewWriter(io.Discard), calls.Options{})
	if taken := p.poll(); taken != stored-marks || p.isBehind {
		t.Errorf("one poll took %d events of %d", taken, stored-marks)
	}
}

func TestForeignFolder(t *testing.T) {
	for want, change := range map[string]func([]byte) []byte{"not a trace": cutAt(20), "of version 3": overwrite(7, 3)} {
		if _, _, err := packChanged(t, "control", change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzPack(f *testing.F) {
	names := []string{"control", "processes", "streams", "modules", "sites", "events0"}
	for i := range names {
		f.Add(uint8(i), uint16(8), []byte{0xff, 0xff, 0xff, 0xff, 1})
	}
	f.Fuzz(func(t *testing.T, which uint8, offset uint16, with []byte) {
		_, _, _ = packChanged(t, names[int(which)%len(names)], overwrite(int(offset), with...))
	})
}
