package wire

import (
	"regexp"
	"strings"
)

// Patterns matches text against the values of an EC2 filter: * is any run of characters, ? is at most one,
// and a backslash makes the next character literal.
type Patterns struct {
	exact map[string]bool
	globs []*regexp.Regexp
}

// CompilePatterns prepares values for matching.
func CompilePatterns(values ...string) Patterns {
	p := Patterns{exact: map[string]bool{}}
	for _, value := range values {
		if strings.ContainsAny(value, `*?\`) {
			p.globs = append(p.globs, compileGlob(value))
		} else {
			p.exact[value] = true
		}
	}
	return p
}

func compileGlob(glob string) *regexp.Regexp {
	var expr strings.Builder
	escaped := false
	for _, r := range glob {
		switch {
		case escaped || !strings.ContainsRune(`*?\`, r):
			expr.WriteString(regexp.QuoteMeta(string(r)))
			escaped = false
		case r == '*':
			expr.WriteString(".*")
		case r == '?':
			expr.WriteString(".?")
		default:
			escaped = true
		}
	}
	if escaped {
		expr.WriteString(`\\`)
	}
	return regexp.MustCompile("(?s)^" + expr.String() + "$")
}

// Match reports whether any of the patterns matches all of text.
func (p Patterns) Match(text string) bool {
	if p.exact[text] {
		return true
	}
	for _, glob := range p.globs {
		if glob.MatchString(text) {
			return true
		}
	}
	return false
}
