package archive

import (
	"path/filepath"

	"github.com/innards-dev/innards/internal/mapfile"
)

// File is an archive that is open.
type File struct {
	Path    string
	Data    []byte
	Members []Member

	mapping *mapfile.File
}

// IsAt reports whether the file at path is an archive.
func IsAt(path string) bool { return Is(mapfile.Peek(path, MagicSize)) }

// Open lists the members of the archive at path.
func Open(path string) (*File, error) {
	mapping, err := mapfile.Open(path)
	if err != nil {
		return nil, err
	}
	members, err := Members(mapping.Data)
	if err != nil {
		mapping.Close()
		return nil, mapfile.Errorf(path, "%w", err)
	}
	return &File{path, mapping.Data, members, mapping}, nil
}

// Close ends the life of the members' data.
func (a *File) Close() { a.mapping.Close() }

// NameOf is what messages call a member. That of a thin one is its path.
func (a *File) NameOf(m *Member) string {
	switch {
	case !m.Thin:
		return a.Path + "(" + m.Name + ")"
	case filepath.IsAbs(m.Name):
		return m.Name
	}
	return filepath.Join(filepath.Dir(a.Path), m.Name)
}

// Read calls use with the name and the contents of member i, which last until it returns.
func (a *File) Read(i int, use func(name string, data []byte) error) error {
	m := &a.Members[i]
	if !m.Thin {
		return use(a.NameOf(m), m.Data)
	}
	mapping, err := mapfile.Open(a.NameOf(m))
	if err != nil {
		return mapfile.Errorf(a.Path, "a member cannot be read: %w", err)
	}
	defer mapping.Close()
	return use(a.NameOf(m), mapping.Data)
}
