package dwarf

import (
	"strings"

	"github.com/innards-dev/innards/internal/binio"
)

// Checksum is the MD5 of a source file. It is zero if none was recorded.
type Checksum [16]byte

type fileEntry struct {
	name   string
	folder uint64
	sum    Checksum
}

// Files returns a number above every valid index of a file.
func (p *LineProgram) Files() int { return len(p.files) }

// Path returns the name of a file, made absolute if the table allows. It is ""
// for an index that names none, and shares no memory with the section.
func (p *LineProgram) Path(index uint32, compDir string) string {
	if uint64(index) >= uint64(len(p.files)) || p.files[index].name == "" {
		return ""
	}
	file := p.files[index]
	var folder string
	if file.folder < uint64(len(p.folders)) {
		folder = p.folders[file.folder]
	}
	// From version 5 on, folder 0 is the compiler's own.
	if p.Version >= 5 && file.folder == 0 && folder != "" {
		compDir = ""
	}
	return strings.Clone(joinPath(compDir, joinPath(folder, file.name)))
}

// Checksum returns that of the file with an index below Files.
func (p *LineProgram) Checksum(index uint32) Checksum { return p.files[index].sum }

// joinPath does not tidy the result: ".." may lead through a symbolic link.
func joinPath(folder, name string) string {
	onWindows := len(name) > 2 && name[1] == ':' && (name[2] == '\\' || name[2] == '/')
	switch {
	case folder == "", strings.HasPrefix(name, "/"), onWindows:
		return name
	case strings.HasSuffix(folder, "/"):
		return folder + name
	}
	return folder + "/" + name
}

// readOldFiles reads the tables of versions 2 to 4, which count from 1.
func (p *LineProgram) readOldFiles(r *binio.Reader) {
	p.folders = append(p.folders, "")
	p.files = append(p.files, fileEntry{})
	for folder := r.CString(); folder != ""; folder = r.CString() {
		p.folders = append(p.folders, folder)
	}
	for name := r.CString(); name != ""; name = r.CString() {
		p.files = append(p.files, fileEntry{name: name, folder: r.ULEB()})
		r.ULEB() // time
		r.ULEB() // size
	}
}

// The DW_LNCT_ codes that matter.
const (
	contentPath   = 1
	contentFolder = 2
	contentMD5    = 5
)

// readEntries reads one of version 5's tables, whose columns are described before it.
func (p *LineProgram) readEntries(r *binio.Reader, s *Sections, yield func(fileEntry)) {
	type column struct {
		content uint64
		layout
	}
	var buffer [8]column
	columns := buffer[:0]
	for range r.Uint8() {
		c := column{r.ULEB(), layoutOf(r.ULEB(), p.Encoding)}
		if c.class == classUnknown || c.storage == storedNowhere || c.storage == storedIndirect {
			r.Failf("a table of files has a column of an unknown form")
		}
		columns = append(columns, c)
	}
	for count := r.ULEB(); count > 0 && r.Err == nil && len(columns) > 0; count-- {
		var entry fileEntry
		for _, c := range columns {
			if c.content == contentMD5 && c.storage == storedBytes && int(c.width) == len(entry.sum) {
				copy(entry.sum[:], r.Bytes(uint64(c.width)))
				continue
			}
			number, text := readColumn(r, c.layout, s)
			switch c.content {
			case contentPath:
				entry.name = text
			case contentFolder:
				entry.folder = number
			}
		}
		yield(entry)
	}
}

func readColumn(r *binio.Reader, l layout, s *Sections) (number uint64, text string) {
	switch {
	case l.storage == storedString:
		return 0, r.CString()
	case l.storage == storedBytes:
		r.Bytes(uint64(l.width))
	case l.width == 0:
		number = r.ULEB()
	default:
		number = r.Uint(int(l.width))
	}
	var table []byte
	switch {
	case l.storage == storedBlock:
		r.Bytes(number)
		return 0, ""
	case l.class == classLineStrOffset:
		table = s.LineStr
	case l.class == classStrOffset:
		table = s.Str
	case l.class == classSupStrOffset && s.Supplement != nil:
		table = s.Supplement.Str
	default:
		return number, ""
	}
	text, ok := binio.StringAt(table, number)
	if !ok {
		r.Failf("the name of a file lies outside its string table")
	}
	return 0, text
}
