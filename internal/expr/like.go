package expr

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// pattern is a LIKE pattern, split at each %.
type pattern []segment

// segment is a part of a pattern without %, split at each _.
type segment []string

// parsePattern takes an empty escape as none.
func parsePattern(text, escape string) (pattern, error) {
	var (
		parsed  pattern
		current segment
		piece   []byte
		escaped bool
	)
	for rest := text; rest != ""; {
		_, size := utf8.DecodeRuneInString(rest)
		char := rest[:size]
		rest = rest[size:]
		wild := char == "%" || char == "_"
		switch {
		case escaped && !wild && char != escape:
			return nil, escapeError(escape)
		case !escaped && char == escape:
			escaped = true
		case escaped || !wild:
			piece, escaped = append(piece, char...), false
		case char == "_":
			current, piece = append(current, string(piece)), nil
		default:
			parsed, current, piece = append(parsed, append(current, string(piece))), nil, nil
		}
	}
	if escaped {
		return nil, escapeError(escape)
	}
	return append(parsed, append(current, string(piece))), nil
}

func escapeError(escape string) error {
	return fmt.Errorf("in a pattern, %[1]s must stand before %%, _ or %[1]s; double it, or add ESCAPE ''", escape)
}

func (p pattern) judge(value cell) outlook {
	if value.class != textClass {
		return outlook{}
	}
	return certainly(p.matches(value.text))
}

func (p pattern) predict(low, high cell) outlook {
	prefix := p[0][0]
	if high.text < prefix || low.text > prefix && !strings.HasPrefix(low.text, prefix) {
		return outlook{no: true}
	}
	return anything
}

// matches anchors the first and last segments. Taking each of the others at its
// earliest place loses no match, so nothing backtracks.
func (p pattern) matches(text string) bool {
	text, ok := p[0].cutPrefix(text)
	if !ok || len(p) == 1 {
		return ok && text == ""
	}
	for _, middle := range p[1 : len(p)-1] {
		if text, ok = middle.cutThrough(text); !ok {
			return false
		}
	}
	return p[len(p)-1].ends(text)
}

func (s segment) cutPrefix(text string) (rest string, ok bool) {
	for i, piece := range s {
		if i > 0 {
			_, size := utf8.DecodeRuneInString(text)
			if size == 0 {
				return "", false
			}
			text = text[size:]
		}
		if text, ok = strings.CutPrefix(text, piece); !ok {
			return "", false
		}
	}
	return text, true
}

// cutThrough returns what follows the first match of s.
func (s segment) cutThrough(text string) (rest string, ok bool) {
	for {
		at := strings.Index(text, s[0])
		if at < 0 {
			return "", false
		}
		if rest, ok = s.cutPrefix(text[at:]); ok || at == len(text) {
			return rest, ok
		}
		_, size := utf8.DecodeRuneInString(text[at:])
		text = text[at+size:]
	}
}

func (s segment) ends(text string) (ok bool) {
	for i := len(s) - 1; ; i-- {
		if text, ok = strings.CutSuffix(text, s[i]); !ok || i == 0 {
			return ok
		}
		_, size := utf8.DecodeLastRuneInString(text)
		if size == 0 {
			return false
		}
		text = text[:len(text)-size]
	}
}
