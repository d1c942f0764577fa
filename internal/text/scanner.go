package text

import (
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parkalake/parka/internal/jsonspan"
)

// MaxDepth is how deep arrays and objects may nest in JSON.
const MaxDepth = 1000

// Scanner walks JSON that is in memory, checking it as it goes, and returns
// pieces of it without a copy. The first fault ends the walk: from then on
// every method finds nothing, and Fault says why.
type Scanner struct {
	text     string
	at       int
	fault    string
	faultAt  int
	unquoted []byte
}

// Reset starts a walk over text.
func (s *Scanner) Reset(text string) { *s = Scanner{text: text, unquoted: s.unquoted} }

// Offset returns how many bytes have been passed, or where the fault is.
func (s *Scanner) Offset() int {
	if s.fault != "" {
		return s.faultAt
	}
	return s.at
}

// Fault says how the text breaks JSON's grammar. It is empty if it has not so far.
func (s *Scanner) Fault() string { return s.fault }

// Expected records a fault at the next byte.
func (s *Scanner) Expected(what string) {
	if s.at >= len(s.text) {
		s.fail("it ends where " + what + " should be")
		return
	}
	s.fail(fmt.Sprintf("%s stands where %s should be", Quote(excerpt(s.text[s.at:])), what))
}

func excerpt(text string) string {
	for i, c := range text {
		if i >= 12 || i > 0 && (c == '\n' || c == '\r') {
			return text[:i]
		}
	}
	return text
}

func (s *Scanner) fail(fault string) {
	if s.fault == "" {
		s.fault, s.faultAt, s.at = fault, s.at, len(s.text)
	}
}

// Peek passes white space and returns the next byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// Done reports whether only white space remains.
func (s *Scanner) Done() bool { return s.Peek() == 0 && s.at == len(s.text) }

// Take passes the next byte if it is c.
func (s *Scanner) Take(c byte) bool {
	if s.Peek() != c {
		return false
	}
	s.at++
	return true
}

// Enter passes the bracket that Peek found, and reports whether an element or member follows.
func (s *Scanner) Enter(closer byte) bool {
	s.at++
	return !s.Take(closer)
}

// Next reports, after an element or member, whether another follows.
func (s *Scanner) Next(closer byte) bool {
	if s.Take(',') {
		return true
	}
	if !s.Take(closer) {
		s.Expected("a comma or " + string(closer))
	}
	return false
}

// Key reads a member's name and its colon. The name is good until the next Key or Text.
func (s *Scanner) Key() string {
	if s.Peek() != '"' {
		s.Expected("a key in double quotes")
		return ""
	}
	name := s.Text()
	if !s.Take(':') {
		s.Expected("a colon")
	}
	return name
}

// Text reads the string that Peek found. It is good until the next Key or Text.
func (s *Scanner) Text() string {
	text, end := s.text, jsonspan.Plain(s.text, s.at+1)
	if end == len(text) || text[end] != '"' {
		return s.unquote(end)
	}
	value := text[s.at+1 : end]
	s.at = end + 1
	return value
}

func (s *Scanner) unquote(end int) string {
	for ; end < len(s.text) && s.text[end] != '"' && s.text[end] != '\n'; end++ {
		if s.text[end] == '\\' {
			end++
		}
	}
	if end >= len(s.text) || s.text[end] != '"' {
		s.fail("a string has no closing quote on its line")
		return ""
	}
	quoted := s.text[s.at : end+1]
	var err error
	switch s.unquoted, err = jsontext.AppendUnquote(s.unquoted[:0], bytesOf(quoted)); {
	case err == nil:
		s.at = end + 1
	case !utf8.ValidString(quoted):
		s.fail("a string is not valid UTF-8")
	default:
		s.fail("a string has a wrong escape or a bare control character")
	}
	return View(s.unquoted)
}

// Literal reads a number, true, false or null. It also takes the bare NaN,
// Infinity and -Infinity that Python writes.
func (s *Scanner) Literal() string {
	rest := s.text[s.at:]
	size := max(jsonspan.Number(rest, 0), 0)
	if size == 0 {
		for _, word := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
			if len(rest) >= len(word) && rest[:len(word)] == word {
				size = len(word)
				break
			}
		}
	}
	if size == 0 {
		s.Expected("a value")
		return ""
	}
	s.at += size
	return rest[:size]
}

// Skip passes one value of any kind, and returns it as it is written.
func (s *Scanner) Skip() string {
	s.Peek()
	start := s.at
	if end := jsonspan.Value(s.text, start, &s.unquoted); end != jsonspan.Broken {
		s.at = end
	} else {
		s.skip(0) // which names the fault, and takes NaN and deep nesting
	}
	return s.text[start:s.at]
}

func (s *Scanner) skip(depth int) {
	switch c := s.Peek(); {
	case c == '"':
		s.Text()
	case c != '{' && c != '[':
		s.Literal()
	case depth >= MaxDepth:
		s.fail(fmt.Sprintf("it is nested more than %d deep, which is the limit", MaxDepth))
	case c == '{':
		for more := s.Enter('}'); more; more = s.Next('}') {
			s.Key()
			s.skip(depth + 1)
		}
	default:
		for more := s.Enter(']'); more; more = s.Next(']') {
			s.skip(depth + 1)
		}
	}
}
