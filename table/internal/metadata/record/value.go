package record

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// Wrapper is the branch of Avro's union that holds a bound.
type Wrapper uint8

// The wrappers, by their stored numbers.
const (
	Null Wrapper = iota
	Boolean
	Int
	Long
	Float
	Double
	Bytes
	String
	Date
	Decimal
	TimeMicros
	TimestampMicros
	LocalDate
)

// Value is a bound. Its wrapper says which one field is set.
type Value struct {
	Wrapper Wrapper
	Integer int64
	Real    float64
	// Text holds strings and bytes, and a decimal's unscaled digits in two's complement.
	Text string
}

// WrappedScale is the scale of every decimal in the Decimal wrapper.
const WrappedScale = 15

// DecimalOrdinal is the ValueType of a decimal, which then has the Bytes wrapper.
const DecimalOrdinal = 10

// Unscaled returns a decimal's digits.
func (v Value) Unscaled() *big.Int {
	n := new(big.Int).SetBytes([]byte(v.Text))
	if v.Text != "" && v.Text[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(v.Text))))
	}
	return n
}

// DecimalValue holds digits in the fewest bytes, as Java does.
func DecimalValue(wrapper Wrapper, unscaled *big.Int) Value {
	bits := unscaled.BitLen()
	if unscaled.Sign() < 0 {
		bits = new(big.Int).Not(unscaled).BitLen()
	}
	size := bits/8 + 1
	complement := new(big.Int).Mod(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	return Value{Wrapper: wrapper, Text: string(complement.FillBytes(make([]byte, size)))}
}

// Rescale moves a decimal's point, rounding up or down where digits are lost.
func Rescale(unscaled *big.Int, from, to int, up bool) *big.Int {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(to-from, from-to))), nil)
	if to >= from {
		return power.Mul(unscaled, power)
	}
	quotient, remainder := new(big.Int).DivMod(unscaled, power, new(big.Int))
	if up && remainder.Sign() != 0 {
		quotient.Add(quotient, big.NewInt(1))
	}
	return quotient
}

// Scale returns the places of the bounds, if they are decimals.
func (s *Stats) Scale() (scale int, isDecimal bool) {
	if s.Min.Wrapper == Decimal {
		return WrappedScale, true
	}
	_, text, _ := strings.Cut(s.Type.Detail, ",")
	places, err := strconv.ParseUint(text, 10, 8)
	return int(places), s.Type.Ordinal == DecimalOrdinal && err == nil
}

// Order compares two values in the form of the bounds. NaN is the greatest float, as in Spark.
func (s *Stats) Order(a, b Value) int {
	if _, isDecimal := s.Scale(); isDecimal {
		return a.Unscaled().Cmp(b.Unscaled())
	}
	if math.IsNaN(a.Real) || math.IsNaN(b.Real) {
		return cmp.Compare(b.Real, a.Real)
	}
	return cmp.Or(cmp.Compare(a.Integer, b.Integer), cmp.Compare(a.Real, b.Real), strings.Compare(a.Text, b.Text))
}

// BoundsLike returns bounds that take in those of s, in the form that those of
// other have. It is not ok unless Hudi promotes the one type to the other.
func (s *Stats) BoundsLike(other *Stats) (low, high Value, ok bool) {
	low, ok = s.convert(s.Min, other, false)
	high, _ = s.convert(s.Max, other, true)
	return low, high, ok
}

func (s *Stats) convert(v Value, like *Stats, up bool) (Value, bool) {
	from, to := v.Wrapper, like.Min.Wrapper
	scale, wasDecimal := s.Scale()
	isInteger := from == Int || from == Long
	wanted, isDecimal := like.Scale()
	switch {
	case isDecimal && wasDecimal:
		return DecimalValue(to, Rescale(v.Unscaled(), scale, wanted, up)), true
	case isDecimal:
		return DecimalValue(to, Rescale(big.NewInt(v.Integer), 0, wanted, up)), isInteger
	case to == String && (wasDecimal || from != String && from != Bytes):
		// Every number and date is spelled between these two.
		if up {
			return Value{Wrapper: String, Text: "~"}, true
		}
		return Value{Wrapper: String, Text: "+"}, true
	case isInteger && to == Float:
		return Value{Wrapper: to, Real: float64(float32(v.Integer))}, true
	case isInteger && to == Double:
		return Value{Wrapper: to, Real: float64(v.Integer)}, true
	case from == Float && to == Double:
		// Some of Hudi's readers widen a float by way of its text.
		spelled, _ := strconv.ParseFloat(strconv.FormatFloat(v.Real, 'g', -1, 32), 64)
		if up {
			return Value{Wrapper: to, Real: max(v.Real, spelled)}, true
		}
		return Value{Wrapper: to, Real: min(v.Real, spelled)}, true
	}
	v.Wrapper = to
	return v, !wasDecimal && (from == to || from == Int && to == Long || family[from] != 0 && family[from] == family[to])
}

// family joins the wrappers that Hudi's writers use for one and the same type.
var family = map[Wrapper]int{Bytes: 1, String: 1, Date: 2, LocalDate: 2, Long: 3, TimeMicros: 3, TimestampMicros: 3}
