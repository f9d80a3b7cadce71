package symname

import (
	"slices"
	"strings"
)

// A demangled name spells out all that the source left to defaults, and can fill a screen:
//
//	std::vector<std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >, std::allocator<...> >::at(unsigned long)
//	std::vector<std::string>::at(unsigned long)      as the source has it, which loses nothing
//	std::vector<...>::at(unsigned long)              if that were still too long
//
// The name is parsed into a tree of its brackets, which is written again with fewer levels until it fits.

const (
	briefLength    = 80
	deepestBracket = 200
	anonymous      = "(anonymous namespace)"
)

// Brief returns a demangled name or a C++ type as people write it. If that is long, it loses the return
// type, then templates' arguments from the innermost outwards, and then parameters, each with "..." in its place.
// Two functions may have one brief name, so it is only for showing.
func Brief(name string) string {
	if !strings.ContainsAny(name, "<(") && !strings.Contains(name, "::") && !strings.Contains(name, abiTag) {
		return name
	}
	name = withoutABITags(name)
	for _, inline := range [...]string{"std::__cxx11::", "std::__1::", "std::__ndk1::"} {
		name = strings.ReplaceAll(name, inline, "std::")
	}
	whole, depth := parseBrackets(name)
	if text := whole.text(depth, true); len(text) <= briefLength {
		return text
	}
	whole, depth = parseBrackets(WithoutResult(name))
	for ; depth >= 0; depth-- {
		if text := whole.text(depth, true); len(text) <= briefLength {
			return text
		}
	}
	return whole.text(0, false)
}

// Spelling returns Brief, or if names are to be full a function that leaves them so.
func Spelling(full bool) func(string) string {
	if full {
		return func(name string) string { return name }
	}
	return Brief
}

// phrase is a name, or one item of a list in it.
type phrase []segment

// segment is some text, and the list in brackets that may follow it.
type segment struct {
	before string
	open   byte // '<', '(' or 0
	items  []phrase
}

type bracketParser struct {
	name, masked string
	at, deepest  int
	failed       bool
}

// parseBrackets also returns how deeply the brackets nest. A name in which they do not pair is one segment.
func parseBrackets(name string) (phrase, int) {
	masked := strings.ReplaceAll(maskOperators(name), anonymous, strings.Repeat("_", len(anonymous)))
	p := bracketParser{name: name, masked: strings.ReplaceAll(masked, "->", "__")}
	whole := p.phrase(0)
	if p.failed || p.at < len(name) {
		return phrase{{before: name}}, 0
	}
	return whole, p.deepest
}

// phrase reads up to a comma or a closing bracket.
func (p *bracketParser) phrase(depth int) (segments phrase) {
	p.deepest = max(p.deepest, depth)
	p.failed = p.failed || depth > deepestBracket
	for !p.failed {
		length := strings.IndexAny(p.masked[p.at:], "<>(),")
		if length < 0 {
			length = len(p.name) - p.at
		}
		s := segment{before: p.name[p.at : p.at+length]}
		p.at += length
		if p.at == len(p.name) || (p.name[p.at] != '<' && p.name[p.at] != '(') {
			return append(segments, s)
		}
		s.open = p.name[p.at]
		s.items = p.list(closing(s.open), depth+1)
		segments = append(segments, s.asWritten())
	}
	return nil
}

func (p *bracketParser) list(end byte, depth int) (items []phrase) {
	for !p.failed {
		p.at++
		items = append(items, p.phrase(depth))
		if p.at < len(p.name) && p.name[p.at] == end {
			p.at++
			break
		}
		p.failed = p.failed || p.at == len(p.name) || p.name[p.at] != ','
	}
	return items
}

func closing(open byte) byte {
	if open == '<' {
		return '>'
	}
	return ')'
}

// asWritten drops the default arguments of one of the standard library's templates, and gives strings and streams their usual names.
func (s segment) asWritten() segment {
	start := strings.LastIndexAny(s.before, " *&") + 1
	template, isStandard := strings.CutPrefix(s.before[start:], "std::")
	if s.open != '<' || !isStandard || len(s.items) == 0 || template == "pair" || template == "tuple" || template == "variant" {
		return s
	}
	first := s.items[0].item()
	for len(s.items) > 1 && isDefaultArgument(s.items[len(s.items)-1].item(), first) {
		s.items = s.items[:len(s.items)-1]
	}
	prefix, isCharacter := map[string]string{"char": "", "wchar_t": "w"}[first]
	if short, isBasic := strings.CutPrefix(template, "basic_"); isBasic && isCharacter && len(s.items) == 1 {
		return segment{before: s.before[:start] + "std::" + prefix + short}
	}
	return s
}

func isDefaultArgument(argument, first string) bool {
	template, rest, _ := strings.Cut(argument, "<")
	if template == "std::allocator" {
		return true
	}
	defaults := []string{"std::char_traits", "std::less", "std::hash", "std::equal_to", "std::default_delete"}
	return slices.Contains(defaults, template) && strings.TrimSpace(strings.TrimSuffix(rest, ">")) == first
}

func (p phrase) item() string { return strings.TrimSpace(p.text(deepestBracket, true)) }

// text writes so many levels of templates' arguments.
func (p phrase) text(levels int, withParameters bool) string {
	var b strings.Builder
	p.write(&b, levels, withParameters)
	return b.String()
}

func (p phrase) write(b *strings.Builder, levels int, withParameters bool) {
	for i, s := range p {
		if s.before == " " && s.open == 0 && i > 0 && p[i-1].open == 0 {
			continue // it kept two closing brackets apart, and the first is gone
		}
		b.WriteString(s.before)
		if s.open == 0 {
			continue
		}
		b.WriteByte(s.open)
		isEmpty := len(s.items) == 1 && len(s.items[0]) == 1 && s.items[0][0].before == ""
		isTemplate := s.open == '<' && strings.TrimSpace(s.before) != "" // unlike Rust's "<T as Trait>::f"
		switch {
		case isEmpty:
		case isTemplate && levels == 0, s.open == '(' && !withParameters:
			b.WriteString("...")
		case isTemplate:
			s.writeItems(b, levels-1, withParameters)
		default:
			s.writeItems(b, levels, withParameters)
		}
		b.WriteByte(closing(s.open))
	}
}

func (s segment) writeItems(b *strings.Builder, levels int, withParameters bool) {
	for i, item := range s.items {
		if i > 0 {
			b.WriteByte(',')
		}
		item.write(b, levels, withParameters)
	}
}
