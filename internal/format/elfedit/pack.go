package elfedit

import (
	"cmp"
	"io"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/inflate"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/status"
)

// packingOf returns the inflate.Format in which f is written to out. A file
// that came compressed stays so in place, and otherwise goes by the new name.
func packingOf(f *elffile.File, out string) string {
	packing := inflate.Format(mapfile.Peek(f.Name, inflate.MagicSize))
	if packing == "" || safefile.Same(f.Name, out) {
		return packing
	}
	return map[string]string{".gz": "gzip", ".xz": "xz", ".zst": "zstd", ".lz4": "lz4"}[filepath.Ext(out)]
}

func newPacker(w io.Writer, packing string) (io.WriteCloser, error) {
	switch packing {
	case "gzip":
		return gzip.NewWriter(w), nil
	case "xz": // Linux's own decoder knows no other check, and modules_install gives it this dictionary
		return xz.WriterConfig{CheckSum: xz.CRC32, DictCap: 1 << 20}.NewWriter(w)
	case "lz4":
		return lz4.NewWriter(w), nil
	}
	return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))
}

// store writes an image of f to out.
func store(f *elffile.File, image *Image, out string, log status.Log) error {
	packing := packingOf(f, out)
	if packing == "" {
		return safefile.Write(out, ModeOf(f.Name), log, image.Write)
	}
	return safefile.Write(out, ModeOf(f.Name), log, func(w io.Writer) error {
		packer, err := newPacker(w, packing)
		if err != nil {
			return err
		}
		return cmp.Or(image.Write(packer), packer.Close())
	})
}
