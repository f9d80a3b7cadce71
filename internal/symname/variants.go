package symname

import "strings"

// A C++ constructor or destructor is compiled into up to three functions, which demangling gives one name. The digit
// after the C or D of the link name tells them apart:
//
//	_ZN1SD0Ev   S::~S() [deleting]   calls the next, and then frees the object
//	_ZN1SD1Ev   S::~S() [complete]   also destroys the virtual bases; clang's calls the next
//	_ZN1SD2Ev   S::~S() [base]
//
// With -Os, gcc may put the code in a fourth, _ZN1SD4Ev, which the last two call.

// variantMarks is indexed by that digit.
var variantMarks = [...]string{" [deleting]", " [complete]", " [base]"}

// VariantMark returns what tells a variant of a constructor or destructor from those that it calls or is called by, or "".
// Most classes have one function under both of the last two names, which needs no mark. The function locate says
// whether a link name is defined, and whether as this very code. If it is nil, only a deleting destructor is marked.
func VariantMark(link string, locate func(link string) (exists, isHere bool)) string {
	if !strings.HasPrefix(link, "_Z") {
		return ""
	}
	for i := len(link) - 1; i > 2; i-- {
		isConstructor := link[i-1] == 'C' || link[i-2:i] == "CI"
		if (!isConstructor && link[i-1] != 'D') || link[i] < '0' || link[i] > '4' {
			continue
		}
		variant := func(digit byte) string { return link[:i] + string(digit) + link[i+1:] }
		mark := ""
		if link[i] == '0' {
			mark = variantMarks[0]
		} else if locate != nil {
			mark = markAmong(variant, locate)
		}
		// The two letters may as well be part of an identifier.
		if mark != "" && Demangle(variant('1')) == Demangle(variant('2')) {
			return mark
		}
	}
	return ""
}

func markAmong(variant func(digit byte) string, locate func(string) (exists, isHere bool)) (mark string) {
	hasRival := false
	for _, digit := range []byte("421") {
		exists, isHere := locate(variant(digit))
		hasRival = hasRival || (exists && !isHere)
		if isHere && digit != '4' {
			mark = variantMarks[digit-'0']
		}
	}
	if !hasRival {
		return ""
	}
	return mark
}

// WithoutVariantMark returns a name without what VariantMark added.
func WithoutVariantMark(name string) string {
	for _, mark := range variantMarks {
		name = strings.TrimSuffix(name, mark)
	}
	return name
}
