package dump

import (
	"bytes"
	"errors"
	"strings"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/status"
)

// loadArchive returns the CTF of each member of a static library that has any.
func loadArchive(path string, o Options) (subjects []*subject, err error) {
	if o.Uncompressed != "" {
		return nil, mapfile.Errorf(path, "-u saves one section, and an archive has many (use `innards ctf convert --raw`)")
	}
	a, err := archive.Open(path)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	var lacking []string
	for i, m := range a.Members {
		err := a.Read(i, func(name string, data []byte) error {
			if !elffile.IsELF(data) {
				return nil
			}
			own, err := load(name, bytes.Clone(data), o) // a subject may share its memory
			for _, s := range own {
				if err == nil {
					s.member = strings.TrimSuffix(m.Name+": "+s.member, ": ")
					subjects = append(subjects, s)
				}
			}
			return err
		})
		if errors.Is(err, ctf.ErrNoCTF) || errors.Is(err, errNoGNU) {
			lacking = append(lacking, m.Name)
		} else if err != nil {
			return nil, err
		}
	}
	switch {
	case len(subjects) == 0 && o.GNU:
		return nil, mapfile.Errorf(path, "%w", errNoGNU)
	case len(subjects) == 0:
		return nil, mapfile.Errorf(path, "%w (add it with `innards ctf convert`)", ctf.ErrNoCTF)
	case len(lacking) > 0:
		o.Log.Warnf(path, "no CTF in %s: %s", status.Count(len(lacking), "member"), status.Examples(lacking))
	}
	return subjects, nil
}
