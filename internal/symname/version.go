package symname

import "strings"

// Unversioned returns a symbol without its "@V1", "@@V1" or "@plt".
func Unversioned(name string) string {
	bare, _ := cutVersion(name)
	return bare
}

// cutVersion splits a symbol before its first "@". One that starts with "@" is all name.
func cutVersion(symbol string) (bare, version string) {
	if at := strings.IndexByte(symbol, '@'); at > 0 {
		return symbol[:at], symbol[at:]
	}
	return symbol, ""
}
