package input

import (
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/text"
)

func (s *shape) observeCell(c cell, nulls []string) {
	value := text.Trim(c.text)
	if value == "" || slices.Contains(nulls, value) {
		return
	}
	s.values++
	if s.observeNumber(value) {
		if s.ruledOut&decimalComma == 0 && s.seen&seenFraction != 0 {
			s.tryNotations(value, decimalPoint, decimalComma)
		}
		return
	}
	if word := wordOf(value, c.quoted); word != 0 && nulls == nil {
		s.words |= word
		s.values--
		return
	}
	sight := sightOfText(value, true)
	if s.seen |= sight; sight == seenText {
		s.answers |= answerOf(value)
		s.observeText(value, true)
	}
}

// observeNumber reports whether text is a number that is not a code, as 007 and +4930 are.
func (s *shape) observeNumber(value string) bool {
	if c := value[0]; c-'0' > 9 && c != '-' && c != '.' {
		return false
	}
	n, ok := text.SplitNumber(value)
	if !ok || len(n.Whole) > 1 && n.Whole[0] == '0' {
		return false
	}
	if s.firstNumber == "" {
		s.firstNumber = strings.Clone(value[:min(len(value), 100)])
	}
	before, after := len(n.Whole), len(n.Fraction)
	if n.Exponent != 0 {
		before, after = n.Digits()
	}
	s.before, s.after = max(s.before, before), max(s.after, after)
	if before > s.needed.before && n.Whole != "0" || after > s.needed.after || n.Exponent != 0 || before >= intDigits && s.seen&beyondInt == 0 {
		s.observeNeeds(n, value)
	}
	if n.Integer {
		s.seen |= seenInteger
	} else {
		s.seen |= seenFraction
	}
	if before+after > 15 {
		s.observeWide(n, value)
	}
	return true
}

// observeWide judges a number that may be beyond a long or a double.
func (s *shape) observeWide(n text.Number, value string) {
	if n.Integer {
		if _, err := text.ParseInt(value); err != nil {
			s.seen |= beyondLong
		}
	}
	// Seventeen digits are what it takes to write a double, so such a number is taken for one.
	const doubleDigits, safeExponent = 17, 290
	digits := len(n.Whole) + len(n.Fraction)
	if n.Whole == "0" {
		digits = len(strings.TrimLeft(n.Fraction, "0"))
	}
	plausible := !n.Integer && digits <= doubleDigits && max(n.Exponent, len(n.Fraction)-n.Exponent) < safeExponent
	if plausible || s.seen&beyondDouble != 0 {
		return
	}
	if parsed, err := text.ParseFloat(value, 64); err != nil || !n.SpelledBy(parsed, 64) {
		s.seen |= beyondDouble
	}
}
