package symname

import (
	"slices"
	"strings"
)

// In Rust's v0 scheme a closure's name is empty, and its length "0" ends there
// even if a digit follows. The library reads on, so a closure within a closure,
// "00", comes out as another name or not at all. The scheme allows "0_" for the
// same thing, so we walk the symbol and put those underscores in. Back references
// are offsets, and are renumbered on the way.
//
// The library also refuses a constant whose digits overflow to 0, as those of i128::MIN
// do. So a wide one goes through it with its zeros spread out, and is mended afterwards.

// wideMark starts such a constant, in which a 1 precedes each digit.
const wideMark = "fadedfacade"

func decodeRust(symbol string) (name string, ok bool) {
	symbol, ok = separateEmptyNames(symbol)
	if !ok {
		return "", false
	}
	name, ok = decodeAsItIs(symbol)
	// A constructor's name is empty too, and the library leaves the "::" before it.
	parts := strings.Split(name, "::")
	for i, part := range parts {
		if i > 0 && part != "" && strings.IndexByte(">,)]; ", part[0]) < 0 {
			parts[i] = "::" + part
		}
	}
	name = restoreWideConstants(strings.Join(parts, ""))
	return name, ok && name != ""
}

func restoreWideConstants(name string) string {
	parts := strings.Split(name, "0x"+wideMark)
	for i, rest := range parts[1:] {
		digits := []byte("0x")
		for ; len(rest) >= 2 && rest[0] == '1'; rest = rest[2:] {
			digits = append(digits, rest[1])
		}
		parts[i+1] = string(digits) + rest
	}
	return strings.Join(parts, "")
}

// separateEmptyNames returns a v0 symbol that the library reads rightly.
func separateEmptyNames(symbol string) (_ string, ok bool) {
	body, _, _ := strings.Cut(strings.TrimPrefix(symbol, "_R"), ".")
	r := rustRewriter{in: body}
	r.path()
	if r.pos < len(r.in) {
		r.path() // the crate that instantiated it
	}
	return "_R" + string(r.out), !r.failed && r.pos == len(r.in)
}

// rustRewriter has a method for each rule of the grammar, which copies what it matches.
type rustRewriter struct {
	in     string
	pos    int
	out    []byte
	moved  []int // for each byte read, its offset in out
	failed bool
}

const base62 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// peek returns 0 at the end, and after a failure.
func (r *rustRewriter) peek() byte {
	if r.failed || r.pos == len(r.in) {
		return 0
	}
	return r.in[r.pos]
}

func (r *rustRewriter) next() byte {
	c := r.peek()
	r.failed = c == 0
	if !r.failed {
		r.pos, r.moved, r.out = r.pos+1, append(r.moved, len(r.out)), append(r.out, c)
	}
	return c
}

func (r *rustRewriter) take(c byte) bool { return r.peek() == c && r.next() == c }

func (r *rustRewriter) until(end byte, item func()) {
	for !r.failed && !r.take(end) {
		item()
	}
}

func (r *rustRewriter) number() { r.until('_', func() { r.next() }) }

// tagged reads a disambiguator, a lifetime or a binder, if it is there.
func (r *rustRewriter) tagged(tag byte) bool {
	found := r.take(tag)
	if found {
		r.number()
	}
	return found
}

func (r *rustRewriter) identifier() {
	r.tagged('s')
	r.take('u')
	if r.take('0') {
		if !r.take('_') {
			r.out = append(r.out, '_')
		}
		return
	}
	length := 0
	for isDigit(r.peek()) {
		length = min(10*length+int(r.next()-'0'), len(r.in))
	}
	r.take('_')
	for r.failed = r.failed || length == 0; length > 0 && !r.failed; length-- {
		r.next()
	}
}

func (r *rustRewriter) backReference() bool {
	if !r.take('B') {
		return false
	}
	// "_" is 0, and digits stand for their value plus one.
	here, start, target := r.pos-1, len(r.out), 0
	r.until('_', func() {
		digit := strings.IndexByte(base62, r.next())
		target = max(target-1, 0)*62 + digit + 1
		r.failed = r.failed || digit < 0 || target >= here
	})
	if !r.failed {
		r.out = r.out[:start]
		for n, more := r.moved[target]-1, r.moved[target] > 0; more; n, more = n/62, n >= 62 {
			r.out = slices.Insert(r.out, start, base62[n%62])
		}
		r.out = append(r.out, '_')
	}
	return true
}

func (r *rustRewriter) path() {
	if r.backReference() {
		return
	}
	switch kind := r.next(); kind {
	case 'C':
		r.identifier()
	case 'N':
		r.next() // the namespace
		r.path()
		r.identifier()
	case 'I':
		r.path()
		r.until('E', r.argument)
	case 'M', 'X', 'Y':
		if kind != 'Y' {
			r.tagged('s')
			r.path()
		}
		r.typeName()
		if kind != 'M' {
			r.path()
		}
	default:
		r.failed = true
	}
}

func (r *rustRewriter) argument() {
	if r.take('K') {
		r.constant()
	} else if !r.tagged('L') {
		r.typeName()
	}
}

func (r *rustRewriter) constant() {
	if r.take('p') || r.backReference() {
		return
	}
	r.next() // its type
	r.take('n')
	const digitsIn64Bits = 16
	if strings.IndexByte(r.in[r.pos:], '_') <= digitsIn64Bits {
		r.number()
		return
	}
	r.out = append(r.out, wideMark...)
	r.until('_', func() {
		r.out = append(r.out, '1')
		r.next()
	})
}

func (r *rustRewriter) typeName() {
	switch {
	case isLower(r.peek()):
		r.next()
	case r.take('A'):
		r.typeName()
		r.constant()
	case r.take('S'), r.take('P'), r.take('O'), r.take('R'), r.take('Q'):
		r.tagged('L')
		r.typeName()
	case r.take('T'):
		r.until('E', r.typeName)
	case r.take('F'):
		r.tagged('G')
		r.take('U')
		if r.take('K') && !r.take('C') {
			r.identifier()
		}
		r.until('E', r.typeName)
		r.typeName()
	case r.take('D'):
		r.tagged('G')
		r.until('E', func() {
			for r.path(); r.take('p'); r.typeName() {
				r.identifier()
			}
		})
		r.tagged('L')
	default:
		r.path()
	}
}
