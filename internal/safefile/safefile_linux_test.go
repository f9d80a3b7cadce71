package safefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/testkit"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stat(t *testing.T, path string) fs.FileInfo {
	t.Helper()
	info, err := os.Lstat(path)
	check(t, err)
	return info
}

// replace writes "new" and returns the warnings.
func replace(t *testing.T, path string) (said string) {
	t.Helper()
	check(t, WriteBytes(path, []byte("new"), status.Log{OnMessage: func(line string) { said += line }}))
	return said
}

func wantContents(t *testing.T, dir *testkit.Dir, name, want string) {
	t.Helper()
	if got := string(dir.Read(name)); got != want {
		t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func TestKeepsModeAndOwner(t *testing.T) {
	t.Parallel()
	for _, mode := range []fs.FileMode{0o640, 0o444, 0o755 | fs.ModeSetuid} {
		dir := testkit.NewDir(t)
		path := dir.Write("file", "old")
		_ = os.Chown(path, 1234, 5678) // only root may
		check(t, os.Chmod(path, mode))
		before := stat(t, path).Sys().(*syscall.Stat_t)
		said := replace(t, path)
		after := stat(t, path).Sys().(*syscall.Stat_t)
		wantContents(t, dir, "file", "new")
		if said != "" || after.Mode != before.Mode || after.Uid != before.Uid || after.Gid != before.Gid {
			t.Errorf("from %+v to %+v, with warnings %q", before, after, said)
		}
	}
}

func TestNewFileObeysUmask(t *testing.T) {
	t.Parallel()
	dir := testkit.NewDir(t)
	replace(t, dir.Path("file"))
	if got, want := stat(t, dir.Path("file")).Mode(), stat(t, dir.Write("plain", "")).Mode(); got != want {
		t.Errorf("mode %v, want %v", got, want)
	}
}

func TestKeepsExtendedAttributes(t *testing.T) {
	t.Parallel()
	path := testkit.NewDir(t).Write("file", "old")
	if err := unix.Setxattr(path, "user.note", []byte("kept"), 0); err != nil {
		t.Skipf("the file system takes no attributes: %v", err)
	}
	check(t, os.Chmod(path, 0o444))
	replace(t, path)
	value := make([]byte, 4)
	if _, err := unix.Getxattr(path, "user.note", value); err != nil || string(value) != "kept" {
		t.Errorf("got %q (%v)", value, err)
	}
}

func TestFollowsSymbolicLinks(t *testing.T) {
	t.Parallel()
	dir := testkit.NewDir(t)
	dir.Write("a/file", "old")
	dir.Write("a/b/other", "")
	for link, target := range map[string]string{"short": "a/b", "a/b/up": "../file", "chain": "short/up", "dangling": "a/absent", "loop": "loop"} {
		check(t, os.Symlink(target, dir.Path(link)))
	}
	for link, target := range map[string]string{"chain": "a/file", "dangling": "a/absent"} {
		replace(t, dir.Path(link))
		wantContents(t, dir, target, "new")
		if stat(t, dir.Path(link)).Mode()&fs.ModeSymlink == 0 {
			t.Errorf("%s was replaced", link)
		}
	}
	if err := WriteBytes(dir.Path("loop"), nil, status.Log{}); err == nil {
		t.Error("a loop of links was written")
	}
	if !Same(dir.Path("chain"), dir.Path("a/file")) || Same(dir.Path("chain"), dir.Path("dangling")) {
		t.Error("Same is wrong")
	}
}

func TestWarnsWhenHardLinksSplit(t *testing.T) {
	t.Parallel()
	dir := testkit.NewDir(t)
	check(t, os.Link(dir.Write("file", "old"), dir.Path("other")))
	if said := replace(t, dir.Path("file")); !strings.Contains(said, "hard links (1)") {
		t.Errorf("warnings: %q", said)
	}
	wantContents(t, dir, "other", "old")
}

func TestPipeIsWrittenThrough(t *testing.T) {
	t.Parallel()
	r, w, err := os.Pipe()
	check(t, err)
	defer r.Close()
	replace(t, fmt.Sprint("/proc/self/fd/", w.Fd()))
	check(t, w.Close())
	if got, err := io.ReadAll(r); string(got) != "new" {
		t.Errorf("got %q (%v)", got, err)
	}
}

func TestDevicesAreNotReplaced(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]error{"/dev/null": nil, "/dev/full": syscall.ENOSPC} {
		if info, err := os.Stat(path); err != nil || info.Mode()&fs.ModeDevice == 0 {
			t.Skipf("no %s", path)
		}
		if err := WriteBytes(path, []byte("new"), status.Log{}); !errors.Is(err, want) || stat(t, path).Mode()&fs.ModeDevice == 0 {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}

func TestFailureLeavesNoTrace(t *testing.T) {
	t.Parallel()
	dir := testkit.NewDir(t)
	dir.Write("file", "old")
	for _, name := range []string{"file", "absent"} {
		err := Write(dir.Path(name), 0o666, status.Log{}, func(w io.Writer) error {
			_, _ = io.WriteString(w, "half")
			return syscall.ENOSPC
		})
		if want := dir.Path(name) + ": no space left on device"; fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	wantContents(t, dir, "file", "old")
	if entries, _ := os.ReadDir(dir.Root); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

// The kernel's fs.protected_symlinks is the model.
func TestSparesTheTargetOfAPlantedLink(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make another user's link")
	}
	d := testkit.NewDir(t)
	d.Write("precious", "old")
	check(t, os.Symlink("precious", d.Path("link")))
	check(t, os.Lchown(d.Path("link"), 65534, 65534))
	check(t, os.Chmod(d.Root, 0o777|fs.ModeSticky))
	if err := WriteBytes(d.Path("link"), []byte("new"), status.Log{}); err == nil || string(d.Read("precious")) != "old" {
		t.Errorf("in a shared folder: %v", err)
	}
	check(t, os.Chmod(d.Root, 0o755))
	if err := WriteBytes(d.Path("link"), []byte("new"), status.Log{}); err != nil || string(d.Read("precious")) != "new" {
		t.Errorf("in a private folder: %v", err)
	}
}
