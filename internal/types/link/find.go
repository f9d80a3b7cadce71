package link

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/safefile"
)

// findLinker returns the program that would have run if the link to this one were not there.
func findLinker(name string, c *commandLine) (string, error) {
	if chosen := os.Getenv("INNARDS_LD"); chosen != "" {
		if path := search(chosen, filepath.SplitList(os.Getenv("PATH"))); path != "" {
			return path, nil
		}
		return "", fmt.Errorf("INNARDS_LD: %s is not a linker that can be run", chosen)
	}
	folders := filepath.SplitList(os.Getenv("PATH"))
	// gcc lists its own folders here, and a cross compiler has its ld in one of them.
	if path := search(name, filepath.SplitList(os.Getenv("COMPILER_PATH"))); path != "" {
		return path, nil
	}
	if prefixes := crossPrefixes(c.emulation); prefixes != nil && (name == "ld" || name == "ld.bfd" || name == "ld.gold") {
		if path := searchCross(name, prefixes, c.args, folders); path != "" {
			return path, nil
		}
	}
	if path := search(name, folders); path != "" {
		return path, nil
	}
	// Debian has only ld.lld-22 and the like on the PATH.
	if versions := matches(name+"-[0-9][0-9]", folders); len(versions) > 0 {
		return versions[len(versions)-1], nil
	}
	return "", fmt.Errorf("there is no other %s on the PATH (set INNARDS_LD to the real linker)", name)
}

// search returns the first program of that name that is not innards.
func search(name string, folders []string) string {
	if strings.ContainsRune(name, filepath.Separator) {
		folders = []string{""}
	}
	for _, folder := range folders {
		if path, err := filepath.Abs(filepath.Join(folder, name)); err == nil && isOtherProgram(path) {
			return path
		}
	}
	return ""
}

func isOtherProgram(path string) bool {
	if _, err := exec.LookPath(path); err != nil {
		return false
	}
	self, _ := os.Executable()
	target, _ := filepath.EvalSymlinks(path)
	return !safefile.Same(path, self) && filepath.Base(target) != "innards"
}

func matches(pattern string, folders []string) (paths []string) {
	for _, folder := range folders {
		found, _ := filepath.Glob(filepath.Join(folder, pattern))
		paths = append(paths, slices.DeleteFunc(found, func(path string) bool { return !isOtherProgram(path) })...)
	}
	return paths
}

// crossPrefixes returns how the names of the linkers for an emulation begin, or
// nil if it is this machine's.
func crossPrefixes(emulation string) []string {
	for _, family := range []struct {
		word     string
		hosts    string
		prefixes []string
	}{
		{"aarch64", "arm64", []string{"aarch64"}},
		{"armelf", "arm", []string{"arm"}},
		{"riscv", "riscv64", []string{"riscv"}},
		{"ppc", "ppc64 ppc64le", []string{"powerpc", "ppc"}},
		{"s390", "s390x", []string{"s390"}},
		{"sparc", "", []string{"sparc"}},
		{"smip", "mips mipsle mips64 mips64le", []string{"mips"}},
		{"loongarch", "loong64", []string{"loongarch"}},
		{"86", "386 amd64", []string{"x86_64", "i686"}},
	} {
		if strings.Contains(emulation, family.word) && !slices.Contains(strings.Fields(family.hosts), runtime.GOARCH) {
			return family.prefixes
		}
	}
	return nil
}

// searchCross serves clang, which says nothing of where its linker is. Of the
// linkers for the target, it prefers one whose triple is in the library paths.
func searchCross(name string, prefixes, args, folders []string) string {
	var candidates []string
	for _, prefix := range prefixes {
		candidates = append(candidates, matches(prefix+"*-"+name, folders)...)
	}
	for _, path := range candidates {
		triple := "/" + strings.TrimSuffix(filepath.Base(path), "-"+name) + "/"
		if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, triple) }) {
			return path
		}
	}
	if len(candidates) == 0 {
		return ""
	}
	return candidates[0]
}
