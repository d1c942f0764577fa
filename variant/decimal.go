package variant

import (
	"math"
	"math/bits"
	"strconv"
)

// The most digits, and the largest scale, of each width of decimal.
const (
	decimal4Digits = 9
	decimal8Digits = 18
	maxDigits      = 38
)

// Decimal is an exact number: a 128-bit two's complement integer of up to 38
// digits, divided by 10 to the power of Scale, which is from 0 to 38. High and
// Low are the arguments of Arrow's decimal128.New.
type Decimal struct {
	High  int64
	Low   uint64
	Scale int
}

func decimalOf(unscaled int64, scale int) Decimal {
	return Decimal{High: unscaled >> 63, Low: uint64(unscaled), Scale: scale}
}

func (d Decimal) negated() Decimal {
	low, borrow := bits.Sub64(0, d.Low, 0)
	return Decimal{High: -d.High - int64(borrow), Low: low, Scale: d.Scale}
}

func (d Decimal) magnitude() (high, low uint64) {
	if d.High < 0 {
		d = d.negated()
	}
	return uint64(d.High), d.Low
}

func (d Decimal) valid() bool {
	const limit = 100_000_000_000_000_000_000_000_000_000_000_000_000
	const limitHigh, limitLow = limit >> 64, limit & math.MaxUint64
	high, low := d.magnitude()
	return d.Scale >= 0 && d.Scale <= maxDigits && (high < limitHigh || high == limitHigh && low < limitLow)
}

// Float returns the nearest float64.
func (d Decimal) Float() float64 {
	// One division rounds correctly when both of its operands are exact.
	if high, low := d.magnitude(); high == 0 && low <= 1<<53 && d.Scale >= 0 && d.Scale <= 22 {
		return float64(int64(d.Low)) / math.Pow10(d.Scale)
	}
	f, _ := strconv.ParseFloat(d.String(), 64)
	return f
}

// String returns all the digits, trailing zeros included.
func (d Decimal) String() string { return string(d.appendText(make([]byte, 0, 48))) }

// MarshalJSON returns d as a JSON number.
func (d Decimal) MarshalJSON() ([]byte, error) { return d.appendText(nil), nil }

func (d Decimal) appendText(dst []byte) []byte {
	if d.High < 0 {
		dst = append(dst, '-')
	}
	var buffer [maxDigits + 2]byte
	start := len(buffer)
	high, low := d.magnitude()
	for ; high > 0; high /= 10 {
		var digit uint64
		low, digit = bits.Div64(high%10, low, 10)
		start--
		buffer[start] = '0' + byte(digit)
	}
	plain := d.Scale >= 0 && d.Scale <= maxDigits
	for ; low > 0 || start == len(buffer) || plain && len(buffer)-start <= d.Scale; low /= 10 {
		start--
		buffer[start] = '0' + byte(low%10)
	}
	switch point := len(buffer) - d.Scale; {
	case !plain:
		return strconv.AppendInt(append(append(dst, buffer[start:]...), 'e'), -int64(d.Scale), 10)
	case d.Scale == 0:
		return append(dst, buffer[start:]...)
	default:
		return append(append(append(dst, buffer[start:point]...), '.'), buffer[point:]...)
	}
}

// parseDecimal reads a JSON number. It reports false for one that has an
// exponent or needs more than 38 digits.
func parseDecimal(number []byte) (d Decimal, ok bool) {
	var high uint64
	digits := 0
	for i, c := range number {
		switch {
		case c >= '0' && c <= '9':
			if digits > 0 || c != '0' {
				digits++
			}
			overflow, low := bits.Mul64(d.Low, 10)
			low, carry := bits.Add64(low, uint64(c-'0'), 0)
			high, d.Low = high*10+overflow+carry, low
		case c == '.':
			d.Scale = len(number) - i - 1
		case c != '-':
			return d, false
		}
	}
	if d.High = int64(high); number[0] == '-' {
		d = d.negated()
	}
	return d, digits <= maxDigits && d.Scale <= maxDigits
}
