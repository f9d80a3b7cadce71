package symname

import (
	"path"
	"strings"
	"unicode/utf8"
)

// SplitList splits a list of names at its commas, but for those in the brackets of a C++ name.
func SplitList(list string) (names []string) {
	depth, start := 0, 0
	for i, c := range list + "," {
		switch {
		case c == '(' || (c == '<' && !endsInOperator(list[:i])):
			depth++
		case c == ')' || c == '>':
			depth = max(depth-1, 0)
		case c == ',' && (depth == 0 || i == len(list)):
			if name := strings.TrimSpace(list[start:i]); name != "" {
				names = append(names, name)
			}
			start = i + 1
		}
	}
	return names
}

// endsInOperator reports whether a "<" after the text would be part of "operator<" or "operator<<".
func endsInOperator(text string) bool {
	return strings.HasSuffix(strings.TrimSuffix(text, "<"), "operator")
}

// CutFile splits "file.c:name" at the last colon that is not part of a name of C++ or Ada.
// With no file, name is the whole text.
func CutFile(text string) (file, name string, found bool) {
	masked := strings.ReplaceAll(text, "::", "__")
	masked = strings.ReplaceAll(masked, abiTag, "[abi_")
	masked = strings.ReplaceAll(masked, `":="`, `"_="`)
	colon := strings.LastIndexByte(masked, ':')
	if colon <= 0 {
		return "", text, false
	}
	return text[:colon], text[colon+1:], true
}

// IsFile reports whether a path is the file that the user wrote, who may leave out leading folders.
func IsFile(fullPath, written string) bool {
	tail := "/" + strings.TrimPrefix(path.Clean(written), "/")
	return fullPath != "" && strings.HasSuffix("/"+path.Clean(fullPath), tail)
}

// IsAdaFile reports whether a source file is named as Ada's are.
func IsAdaFile(file string) bool {
	extension := path.Ext(file)
	return extension == ".adb" || extension == ".ads" || extension == ".ada"
}

// wildcards stand for any text and for any one character. Brackets stand for themselves, as C++ names are full of them.
const wildcards = "*?"

// HasWildcards reports whether a text can be read as a pattern. It may still be a name, as "f(char*)" is.
func HasWildcards(text string) bool { return strings.ContainsAny(text, wildcards) }

// matchWildcards reports whether a pattern fits the whole of a name. After a mismatch it needs to go
// back only to the last star: whatever an earlier one could take in addition, that one can take instead.
func matchWildcards(pattern, name string) bool {
	var afterStar, afterTaken string // what follows the last star, and the text that it has taken
	hasStar := false
	for name != "" {
		switch {
		case strings.HasPrefix(pattern, "*"):
			pattern = pattern[1:]
			afterStar, afterTaken, hasStar = pattern, name, true
		case strings.HasPrefix(pattern, "?"):
			pattern, name = pattern[1:], afterFirstRune(name)
		case pattern != "" && pattern[0] == name[0]:
			pattern, name = pattern[1:], name[1:]
		case hasStar:
			afterTaken = afterFirstRune(afterTaken)
			pattern, name = afterStar, afterTaken
		default:
			return false
		}
	}
	return strings.Trim(pattern, "*") == ""
}

func afterFirstRune(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return text[size:]
}

// anyIs reports whether one of the names is the wanted one.
func anyIs(names []string, wanted string, ignoreCase bool) bool {
	for _, name := range names {
		if name == wanted || (ignoreCase && strings.EqualFold(name, wanted)) {
			return true
		}
	}
	return false
}

// anyMatches reports whether a pattern fits one of the names.
func anyMatches(names []string, pattern string, ignoreCase bool) bool {
	if ignoreCase {
		pattern = strings.ToLower(pattern)
	}
	for _, name := range names {
		if ignoreCase {
			name = strings.ToLower(name)
		}
		if matchWildcards(pattern, name) {
			return true
		}
	}
	return false
}
