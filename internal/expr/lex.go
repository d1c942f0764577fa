package expr

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a keyword or a bare name
	nameToken             // a name in backticks or double quotes
	stringToken           // text in single quotes
	numberToken
	symbolToken
)

type token struct {
	kind    tokenKind
	text    string // without its quotes
	at, end int    // byte offsets in the source
}

// is reports whether t is the given keyword or symbol.
func (t token) is(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && len(t.text) == len(text) && strings.EqualFold(t.text, text)
}

// symbols lists the longer spellings first.
var symbols = []string{"<=", ">=", "<>", "!=", "==", "=", "<", ">", "(", ")", "[", "]", ",", ".", "?"}

var symbolAdvice = map[rune]string{
	'&': "write AND",
	'|': "write OR",
	'!': "write NOT or !=",
	':': "reach into a column with a dot, and put a time in single quotes",
}

// lex splits the source into tokens, of which the last is an endToken.
func lex(source string) ([]token, error) {
	var tokens []token
	for at := 0; ; {
		at = len(source) - len(strings.TrimLeftFunc(source[at:], unicode.IsSpace))
		if at == len(source) {
			return append(tokens, token{at: at, end: at}), nil
		}
		next, err := lexToken(source, at)
		if err != nil {
			return nil, err
		}
		tokens, at = append(tokens, next), next.end
	}
}

func lexToken(source string, at int) (token, error) {
	rest := source[at:]
	first, _ := utf8.DecodeRuneInString(rest)
	if first == '\'' || first == '"' || first == '`' {
		return lexQuoted(source, at)
	}
	if size := numberLength(rest); size > 0 {
		if tail := wordLength(rest[size:]); tail > 0 {
			return token{}, faultAt(at, "%s is not a number; put text in single quotes", rest[:size+tail])
		}
		return token{numberToken, rest[:size], at, at + size}, nil
	}
	if size := wordLength(rest); size > 0 {
		return token{wordToken, rest[:size], at, at + size}, nil
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) {
			return token{symbolToken, symbol, at, at + len(symbol)}, nil
		}
	}
	advice, ok := symbolAdvice[first]
	if !ok {
		advice = "put text in single quotes and an unusual name in backticks"
	}
	return token{}, faultAt(at, "unexpected %q; %s", first, advice)
}

// lexQuoted reads up to the closing quote. A doubled quote stands for itself.
func lexQuoted(source string, at int) (token, error) {
	quote, kind := source[at:at+1], nameToken
	if quote == "'" {
		kind = stringToken
	}
	for end := at + 1; ; end++ {
		distance := strings.Index(source[end:], quote)
		if distance < 0 {
			return token{}, faultAt(at, "this %s is never closed; write %s for a quote inside quotes", quote, quote+quote)
		}
		end += distance + 1
		if !strings.HasPrefix(source[end:], quote) {
			return token{kind, strings.ReplaceAll(source[at+1:end-1], quote+quote, quote), at, end}, nil
		}
	}
}

func wordLength(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
	}))
}

// numberLength returns the length of the number with which text starts, or 0.
func numberLength(text string) int {
	start := skipSign(text, 0)
	end := skipDigits(text, start)
	digits := end - start
	if strings.HasPrefix(text[end:], ".") {
		point := end
		end = skipDigits(text, point+1)
		digits += end - point - 1
	}
	if digits == 0 {
		return 0
	}
	if end < len(text) && text[end]|0x20 == 'e' {
		if exponent := skipSign(text, end+1); skipDigits(text, exponent) > exponent {
			return skipDigits(text, exponent)
		}
	}
	return end
}

func skipSign(text string, at int) int {
	if at < len(text) && (text[at] == '-' || text[at] == '+') {
		return at + 1
	}
	return at
}

func skipDigits(text string, at int) int {
	for at < len(text) && '0' <= text[at] && text[at] <= '9' {
		at++
	}
	return at
}
