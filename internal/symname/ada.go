package symname

import "strings"

// GNAT writes names in lower case, which leaves capitals free to mark what the
// compiler made, and writes the dots of a qualified name as two underscores:
//
//	shop__cart__Oadd__2     the second "+" of Shop.Cart
//	shop__workerTK__step    Step, in the body of the task Shop.Worker
//	shop___elabb            the elaboration of Shop's body
//
// The rules are in exp_dbug.ads, among GNAT's sources.

// adaUnitPrefix keeps a library-level subprogram from clashing with a C function.
const adaUnitPrefix = "_ada_"

// DemangleAda returns the source name of a symbol that GNAT encoded, or the symbol if it
// does not follow the rules. A C name such as a__b follows them too, so the caller
// must know that the symbol is Ada's. Overloads are not told apart.
func DemangleAda(symbol string) string {
	bare, version := cutVersion(symbol)
	bare, suffixes, _ := strings.Cut(strings.TrimPrefix(bare, adaUnitPrefix), ".")
	d := adaDecoder{rest: bare}
	if len(bare) > longestSymbol || !d.startsWith(isLower) || !d.qualifiedName() {
		return symbol
	}
	if (len(suffixes) > 0 && !d.clones(suffixes)) || (len(suffixes) == 0 && strings.HasSuffix(symbol, ".")) {
		return symbol
	}
	return string(d.name) + version
}

// LooksLikeAda reports whether a symbol reads as an Ada name with a package, or as a library unit.
// It is for finding names where the language is not known. It proves nothing, so it is not for showing them.
func LooksLikeAda(symbol string) bool {
	if strings.HasPrefix(symbol, adaUnitPrefix) {
		return true
	}
	stem := Stem(Unversioned(symbol))
	return strings.Contains(stem, "__") && strings.Contains(DemangleAda(stem), ".")
}

type adaDecoder struct {
	rest string // what is still to be read
	name []byte
}

func isLower(c byte) bool        { return 'a' <= c && c <= 'z' }
func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isLowerOrDigit(c byte) bool { return isLower(c) || isDigit(c) }

func (d *adaDecoder) startsWith(class func(byte) bool) bool {
	return d.rest != "" && class(d.rest[0])
}

func (d *adaDecoder) take(prefix string) (found bool) {
	d.rest, found = strings.CutPrefix(d.rest, prefix)
	return found
}

// word reads characters of a class, with single underscores between them.
func (d *adaDecoder) word(class func(byte) bool) string {
	s, n := d.rest, 0
	for n < len(s) && (class(s[n]) || (n > 0 && s[n] == '_' && n+1 < len(s) && class(s[n+1]))) {
		n++
	}
	d.rest = s[n:]
	return s[:n]
}

// translate reads one of the codes, and writes the text that follows it in the list.
func (d *adaDecoder) translate(pairs ...string) bool {
	for i := 0; i < len(pairs); i += 2 {
		if d.take(pairs[i]) {
			d.name = append(d.name, pairs[i+1]...)
			return true
		}
	}
	return false
}

func (d *adaDecoder) qualifiedName() bool {
	for d.entity() {
		if !d.take("TK__") {
			d.bodyMarks()
			d.translate("SR", "'Read", "SW", "'Write", "SI", "'Input", "SO", "'Output")
			if len(d.rest) < 3 || isDigit(d.rest[2]) || d.rest[2] == '_' || !d.take("__") {
				return d.ending()
			}
		}
		d.name = append(d.name, '.')
	}
	return false
}

// entity reads an identifier or an operator.
func (d *adaDecoder) entity() bool {
	if d.startsWith(isLower) {
		d.name = append(d.name, d.word(isLowerOrDigit)...)
		return true
	}
	return d.translate(
		"Oabs", `"abs"`, "Oand", `"and"`, "Omod", `"mod"`, "Onot", `"not"`, //nolint:misspell // GNAT's spelling
		"Oor", `"or"`, "Orem", `"rem"`, "Oxor", `"xor"`, "Oeq", `"="`, "One", `"/="`,
		"Olt", `"<"`, "Ole", `"<="`, "Ogt", `">"`, "Oge", `">="`, "Oadd", `"+"`, "Osubtract", `"-"`,
		"Oconcat", `"&"`, "Omultiply", `"*"`, "Odivide", `"/"`, "Oexpon", `"**"`)
}

// bodyMarks skips the note of which enclosing packages are bodies.
func (d *adaDecoder) bodyMarks() {
	if d.take("X") {
		d.rest = strings.TrimLeft(d.rest, "bn")
	}
}

// ending reads what may follow the last entity, and reports whether that was all.
func (d *adaDecoder) ending() bool {
	switch {
	case d.translate("TKB", "", "P", "", "N", ""):
		// A task's body, or a protected operation with and without its lock.
	case d.translate("DF", ".Finalize", "DA", ".Adjust"):
		// Deep operations of a controlled type, which have numbered helpers.
		d.overload()
	case d.translate("___elabb", "'Elab_Body", "___elabs", "'Elab_Spec", "___size", "'Size",
		"___alignment", "'Alignment", "___assign", `.":="`):
		d.overload()
	case d.take("_E") || d.take("_B"):
		// An entry's body or barrier.
		d.word(isDigit)
		if !d.take("s") {
			return false
		}
	default:
		d.overload()
	}
	return d.rest == ""
}

// overload skips the number that tells namesakes apart, and the marks after it.
func (d *adaDecoder) overload() {
	if len(d.rest) > 2 && isDigit(d.rest[2]) && d.take("__") {
		d.word(isDigit)
	}
	d.bodyMarks()
}

// clones reads the parts between dots. A number belongs to the clone before it,
// or else numbers a nested subprogram and is dropped.
func (d *adaDecoder) clones(suffixes string) bool {
	cloned := false
	for part := range strings.SplitSeq(suffixes, ".") {
		switch {
		case part == "":
			return false
		case strings.Trim(part, "0123456789") != "":
			d.name, cloned = append(d.name, " [clone ."+part+"]"...), true
		case cloned:
			d.name = append(d.name[:len(d.name)-1], "."+part+"]"...)
		}
	}
	return true
}
