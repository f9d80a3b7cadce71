package link

import (
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/internal/format/elfedit"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// previousBuild is the earlier build of an additive merge, which the link is about to replace. It has the only
// copy of its type IDs, so it waits in a file beside the output, where the next link finds it if this one is killed.
type previousBuild struct{ output, copy string }

// setAsidePrevious returns nil unless the output is also the earlier build.
func (l *linkRun) setAsidePrevious() (*previousBuild, error) {
	family := &l.options.Family
	isOutput := filepath.Clean(family.Previous) == filepath.Clean(l.output) || safefile.Same(family.Previous, l.output)
	if family.Previous == "" || !isOutput {
		return nil, nil
	}
	p := &previousBuild{l.output, filepath.Join(filepath.Dir(l.output), "."+filepath.Base(l.output)+".innards-previous")}
	family.Beside, family.Previous = family.Previous, p.copy
	if _, err := os.Stat(p.copy); err == nil && !hasOwnCTF(l.output) {
		return p, nil
	}
	if _, err := typeinfo.OpenParent(l.output); err != nil { // now, while the error can name the right file
		return nil, err
	}
	return p, copyFile(l.output, p.copy)
}

// hasOwnCTF tells a finished build from what a linker left, which has at most the CTF of its objects.
func hasOwnCTF(path string) bool {
	binary, err := ctf.Open(path)
	if err == nil {
		_, err = binary.Symbols()
	}
	return err == nil
}

func copyFile(from, to string) error {
	mapping, err := mapfile.Open(from)
	if err != nil {
		return err
	}
	defer mapping.Close()
	return safefile.Write(to, elfedit.ModeOf(from), status.Log{}, func(w io.Writer) error {
		_, err := w.Write(mapping.Data)
		return err
	})
}

// restore puts the earlier build back, as out of date.
func (p *previousBuild) restore() error {
	if p == nil {
		return nil
	}
	if err := copyFile(p.copy, p.output); err != nil {
		return err
	}
	p.discard()
	return os.Chtimes(p.output, time.Time{}, time.Unix(1, 0))
}

func (p *previousBuild) discard() {
	if p != nil {
		_ = os.Remove(p.copy)
	}
}
