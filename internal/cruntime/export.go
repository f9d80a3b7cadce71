package cruntime

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/status"
)

// Source writes the C source into a folder: include, and a folder under src for each library.
// It replaces what any version of innards wrote there, but no file that a user wrote or changed.
func Source(folder string) error {
	if err := checkReplaceable("c", folder); err != nil {
		return err
	}
	return export("c", folder)
}

// eachFile visits the embedded files below from, each with the path that it has in an exported folder.
func eachFile(from, folder string, visit func(name, path string) error) error {
	return fs.WalkDir(embedded, from, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return visit(name, filepath.Join(folder, name[len("c"):]))
	})
}

func export(from, folder string) error {
	return eachFile(from, folder, func(name, path string) error {
		data, err := embedded.ReadFile(name)
		if err != nil {
			return err
		}
		return writeFile(path, signed(data))
	})
}

const signature = "/* Written by innards, which replaces this file only while it has the checksum "

// signed adds a last line by which an unchanged copy is known.
func signed(text []byte) []byte {
	return fmt.Appendf(bytes.Clone(text), "%s%08x. */\n", signature, crc32.ChecksumIEEE(text))
}

func checkReplaceable(from, folder string) error {
	// A folder whose innards.h has no checksum was written before there were any, and its files cannot be told apart.
	if header, err := os.ReadFile(filepath.Join(folder, "include", "innards.h")); err == nil &&
		bytes.Contains(header, []byte("innards_install_crash_handler")) && !bytes.Contains(header, []byte(signature)) {
		return nil
	}
	return eachFile(from, folder, func(_, path string) error {
		old, _ := os.ReadFile(path)
		old = bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")) // as a checkout on Windows has it
		text, _, _ := bytes.Cut(old, []byte(signature))
		if len(old) > 0 && !bytes.Equal(old, signed(text)) {
			return notOurs(path)
		}
		return nil
	})
}

// checkBuildFolder also spares another library of the same name, such as BSD's libexecinfo.
func checkBuildFolder(folder string) error {
	for _, extension := range []string{".a", ".so"} {
		path := filepath.Join(folder, "lib", Execinfo.file(extension))
		if old, _ := os.ReadFile(path); len(old) > 0 && !bytes.Contains(old, []byte("innards")) {
			return notOurs(path)
		}
	}
	return checkReplaceable("c/include", folder)
}

func notOurs(path string) error {
	return mapfile.Errorf(path, "innards did not write this file, or it has been changed since (move it away, or choose another folder)")
}

// writeFile replaces a file in one step, so that a running program keeps the library that it mapped.
func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return mapfile.Named(filepath.Dir(path), err)
	}
	return safefile.WriteBytes(path, data, status.Log{})
}
