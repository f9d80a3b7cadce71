package logs

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// Where there is no build ID, a log may still say which build it is from. ESP-IDF prints the start of
// the ELF file's SHA-256, and Linux its release. Neither proves a file wrong, as stripping changes the
// hash and two releases share most code. So a difference only makes the answers uncertain.

// builds is what the log has said so far.
type builds struct {
	hash     string // "" if unknown
	release  string
	serverID string // see noteServerID

	searched int    // for the next so many frames, the text ahead need not be searched again
	trusted  string // a file that was used since the last start, with no hash to check it by
}

const hashLabel = "ELF file SHA256:"

// restartMarks are what ESP-IDF prints between a panic and the hash of the next start.
func restartMarks() [4]string {
	return [...]string{"Rebooting...", "rst:0x", "app_init:", "cpu_start:"}
}

// noteBuild reads such a line.
func (p *parser) noteBuild(text string) bool {
	b := &p.files.builds
	if _, after, found := strings.Cut(text, hashLabel); found {
		if strings.Contains(text, "app_init:") || strings.Contains(text, "cpu_start:") {
			b.trusted = ""
		}
		b.hash, b.searched = strings.Clone(leadingHash(after)), 0
		return true
	}
	if strings.Contains(text, "rst:0x") {
		b.hash, b.trusted, b.searched = "", "", 0
	}
	// CPU: 0 PID: 1 Comm: init Not tainted 6.1.0-60-amd64 #1 Debian 6.1.196-1
	if _, after, found := strings.Cut(text, " Comm: "); found && strings.Contains(after, "ainted") {
		before, _, _ := strings.Cut(after, " #")
		if word := lastWord(before); span(word, isDigit) > 0 && strings.Contains(word, ".") {
			b.release = strings.Clone(word)
		}
	}
	return false
}

// leadingHash takes zeros for none: they are what is printed if the build left the hash out.
func leadingHash(text string) string {
	text = skipSpaces(text)
	digits := strings.ToLower(text[:span(text, isHex)])
	if strings.Trim(digits, "0") == "" {
		return ""
	}
	return digits
}

// noteHashAhead looks for the hash that a panic prints after its frames.
func (ms *modules) noteHashAhead(ahead []byte) {
	if ms.searched > 0 {
		ms.searched--
		return
	}
	before, after, found := bytes.Cut(ahead[:min(len(ahead), leastAhead)], []byte(hashLabel))
	if len(ahead) >= leastAhead && !found {
		ms.searched = 64 // keeps a log of nothing but frames quick
	}
	for _, mark := range restartMarks() {
		found = found && !bytes.Contains(before, []byte(mark))
	}
	if hash := leadingHash(string(after[:min(len(after), 2*sha256.Size)])); found && hash != "" {
		ms.hash = hash
	}
}

// disowned returns, once, a file that was used before the log gave a hash that no file has.
func (ms *modules) disowned() (path string) {
	if ms.hash != "" {
		path, ms.trusted = ms.trusted, ""
	}
	if path == "" || ms.withHash() != nil {
		return ""
	}
	return path
}

// withHash returns the user's file that has the log's hash, or nil.
func (ms *modules) withHash() *module {
	for _, m := range ms.given {
		if ms.hash != "" && m.hash == "" {
			sum := sha256.Sum256(m.File.Data)
			m.hash = hex.EncodeToString(sum[:])
		}
		if ms.hash != "" && strings.HasPrefix(m.hash, ms.hash) {
			return m
		}
	}
	return nil
}

// withoutOtherBuilds keeps the file with the log's hash, and those that lie elsewhere, such as a chip's ROM.
func (ms *modules) withoutOtherBuilds(files []*module) []*module {
	right := ms.withHash()
	return slices.DeleteFunc(files, func(m *module) bool {
		return right != nil && m != right && slices.ContainsFunc(m.File.Sections, func(s elffile.Section) bool {
			return m.Program.CodeSectionAt(s.Address) != nil && right.holds(s.Address)
		})
	})
}

// doubtAbout says why a file may not be the build that a frame is from.
func (ms *modules) doubtAbout(m *module, f *frame, how match) string {
	switch {
	case how == byBuildID:
	case f.format == formatESP && ms.hash == "":
		ms.trusted = m.path
	case f.format == formatESP && ms.withHash() == nil:
		return doubtHash
	case f.format == formatKernel && ms.release != "" && m.kernelRelease() != "" && m.kernelRelease() != ms.release:
		return doubtRelease
	case ms.isOtherServer(m, f):
		return doubtServerID
	case !m.chosen && !ms.logTime.IsZero() && m.info != nil && m.info.ModTime().After(ms.logTime):
		return doubtNewer
	}
	return ""
}

// kernelRelease returns that of vmlinux or of a module, or "" if the file does not have it.
func (m *module) kernelRelease() string {
	if m.release == nil {
		section, label := ".modinfo", "vermagic="
		if m.File.Section(section) == nil {
			section, label = ".rodata", "Linux version "
		}
		m.release = new(string)
		if s := m.File.Section(section); s != nil && s.InFile() {
			_, after, _ := bytes.Cut(m.File.Raw(s), []byte(label))
			if word, _, _ := bytes.Cut(after[:min(len(after), 80)], []byte(" ")); len(word) > 0 && isDigit(word[0]) {
				*m.release = string(word)
			}
		}
	}
	return *m.release
}
