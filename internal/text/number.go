package text

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

var (
	errNumber  = errors.New("it is not a number")
	errBoolean = errors.New("it is neither true nor false")
)

// Number is a number in decimal notation, taken apart.
type Number struct {
	Negative bool
	// Whole and Fraction are the digits before and after the point, as written.
	Whole, Fraction string
	Exponent        int
	// Integer means that there was neither a point nor an exponent.
	Integer bool
}

// maxExponent is beyond every type's range, and keeps sums from overflowing.
const maxExponent = 1 << 30

// SplitNumber takes apart text such as "-12.5e3".
func SplitNumber(text string) (n Number, ok bool) {
	n.Negative, text = cutSign(text)
	n.Whole, text = CutDigits(text)
	n.Integer = text == ""
	if text != "" && text[0] == '.' {
		n.Fraction, text = CutDigits(text[1:])
	}
	if text != "" && text[0]|0x20 == 'e' {
		negative, rest := cutSign(text[1:])
		digits, rest := CutDigits(rest)
		if digits == "" {
			return n, false
		}
		for _, c := range []byte(digits) {
			n.Exponent = int(min(int64(n.Exponent)*10+int64(c-'0'), maxExponent))
		}
		if negative {
			n.Exponent = -n.Exponent
		}
		text = rest
	}
	return n, text == "" && len(n.Whole)+len(n.Fraction) > 0
}

func cutSign(text string) (negative bool, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

// CutDigits splits off the ASCII digits with which text starts.
func CutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// significant returns the digits without the zeros at either end, in two
// pieces, and the power of ten by which they are multiplied.
func (n Number) significant() (head, tail string, power int) {
	head, tail = n.Whole, strings.TrimRight(n.Fraction, "0")
	power = n.Exponent - len(tail)
	if tail == "" {
		head = strings.TrimRight(head, "0")
		power += len(n.Whole) - len(head)
	}
	if head = strings.TrimLeft(head, "0"); head == "" {
		if tail = strings.TrimLeft(tail, "0"); tail == "" {
			power = 0
		}
	}
	return head, tail, power
}

// Digits returns how many digits a decimal needs before and after its point to hold n.
func (n Number) Digits() (before, after int) {
	head, tail, power := n.significant()
	return max(len(head)+len(tail)+power, 0), max(-power, 0)
}

// SpelledBy reports whether n is value written out: in its shortest form for a
// float of so many bits, or rounded to as many digits as n has.
func (n Number) SpelledBy(value float64, bits int) bool {
	head, tail, power := n.significant()
	var buffer [48]byte
	for _, precision := range []int{-1, len(head) + len(tail) - 1} {
		other, ok := SplitNumber(View(strconv.AppendFloat(buffer[:0], value, 'e', precision, bits)))
		if otherHead, otherTail, otherPower := other.significant(); ok && otherPower == power && otherHead+otherTail == head+tail {
			return true
		}
	}
	return false
}

// ParseBool reads true or false, in any case, or one of their usual stand-ins.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1":
		return true, nil
	case "false", "f", "no", "n", "0":
		return false, nil
	default:
		return false, errBoolean
	}
}

// ParseInt reads a whole number, which may be written as "3.0" or "1e6".
func ParseInt(text string) (int64, error) {
	negative, digits := cutSign(text)
	if digits == "" || len(digits) > 18 {
		return parseUnusualInt(text)
	}
	var value int64
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return parseUnusualInt(text)
		}
		value = value*10 + int64(digit)
	}
	if negative {
		return -value, nil
	}
	return value, nil
}

func parseUnusualInt(text string) (int64, error) {
	wide, err := ParseDecimal(text, 19, 0)
	value := int64(wide.LowBits())
	switch {
	case errors.Is(err, ErrInexact):
		return 0, ErrFraction
	case err == nil && wide != decimal128.FromI64(value):
		return 0, ErrRange
	default:
		return value, err
	}
}

// ParseFloat reads a number, NaN or an infinity as a float of 32 or 64 bits.
// A fraction is rounded, but an integer must come back as it was written.
func ParseFloat(text string, bits int) (float64, error) {
	_, digits := cutSign(text)
	value, err := strconv.ParseFloat(text, bits)
	switch {
	case err != nil && errors.Is(err, strconv.ErrRange):
		return 0, ErrRange
	case err != nil, len(digits) > 1 && digits[1]|0x20 == 'x', strings.IndexByte(digits, '_') >= 0:
		return 0, errNumber
	case math.Abs(value) >= 1<<53 || bits == 32 && math.Abs(value) >= 1<<24:
		if n, ok := SplitNumber(text); ok && n.Integer && !n.SpelledBy(value, bits) {
			return 0, ErrInexact
		}
	}
	return value, nil
}

// ParseDecimal reads a number exactly, as a count of the scale's units.
func ParseDecimal(text string, precision, scale int) (decimal128.Num, error) {
	n, ok := SplitNumber(text)
	if !ok {
		return decimal128.Num{}, errNumber
	}
	head, tail, power := n.significant()
	digits, zeros := len(head)+len(tail), power+scale
	switch {
	case digits == 0:
		return decimal128.Num{}, nil
	case zeros < 0:
		return decimal128.Num{}, ErrInexact
	case digits+zeros > precision:
		return decimal128.Num{}, ErrRange
	}
	value := appendDigits(appendDigits(decimal128.Num{}, head), tail).Mul(decimal128.GetScaleMultiplier(zeros))
	if n.Negative {
		value = value.Negate()
	}
	return value, nil
}

func appendDigits(value decimal128.Num, digits string) decimal128.Num {
	for digits != "" {
		count := min(len(digits), 18)
		var piece uint64
		for i := range count {
			piece = piece*10 + uint64(digits[i]-'0')
		}
		value, digits = value.Mul(decimal128.GetScaleMultiplier(count)).Add(decimal128.FromU64(piece)), digits[count:]
	}
	return value
}
