package expr

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"reflect"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/parkalake/parka/schema"
)

// maxDigits bounds the length and the exponent of a number, and so the work to hold it exactly.
const maxDigits = 1000

// number is a numeric literal.
type number struct {
	exact *big.Rat // nil for NaN and the infinities
	float float64  // the nearest double
}

var specialNumbers = map[string]float64{
	"nan": math.NaN(), "infinity": math.Inf(1), "+infinity": math.Inf(1), "-infinity": math.Inf(-1),
	"inf": math.Inf(1), "+inf": math.Inf(1), "-inf": math.Inf(-1),
}

func parseNumber(source string) (literal, error) {
	source = strings.ToLower(source)
	if special, ok := specialNumbers[source]; ok {
		return literal{kind: numberLiteral, number: number{float: special}}, nil
	}
	if source == "" || numberLength(source) != len(source) {
		return literal{}, fmt.Errorf("%.40q is not a number", source)
	}
	_, power, _ := strings.Cut(source, "e")
	exponent, err := strconv.Atoi(cmp.Or(power, "0"))
	if err != nil || exponent < -maxDigits || exponent > maxDigits || len(source) > maxDigits {
		return literal{}, fmt.Errorf("a number may have %d digits and an exponent as large, at most", maxDigits)
	}
	exact, _ := new(big.Rat).SetString(source)
	float, _ := exact.Float64()
	return literal{kind: numberLiteral, number: number{exact, float}}, nil
}

// numberOf converts a Go number. A float stands for its shortest decimal, so
// that 0.1 finds the decimal 0.10, unless it is whole and a long could hold it.
func numberOf(value reflect.Value) number {
	switch {
	case value.CanInt():
		return number{new(big.Rat).SetInt64(value.Int()), float64(value.Int())}
	case value.CanUint():
		return number{new(big.Rat).SetUint64(value.Uint()), float64(value.Uint())}
	}
	float := value.Float()
	if float == math.Trunc(float) && math.Abs(float) <= 1<<63 {
		return number{new(big.Rat).SetFloat64(float), float}
	}
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(float, 'e', -1, value.Type().Bits()))
	return number{exact, float}
}

func (n number) compare(other number) orders {
	switch {
	case n.exact != nil && other.exact != nil:
		return orderOf(n.exact.Cmp(other.exact))
	case n.exact != nil:
		return orderOf(cmp.Compare(0, floatKey(other.float)))
	case other.exact != nil:
		return other.compare(n).mirrored()
	default:
		return orderOf(cmp.Compare(floatKey(n.float), floatKey(other.float)))
	}
}

// place is [literal.place] for a number. Among floats it is the nearest one, so
// that a value as printed finds itself.
func (n number) place(in class) (cell, orders) {
	switch in {
	case integerClass:
		whole, side := n.floor(big.NewInt(1), 64)
		return cell{class: in, n: whole.Int64()}, side
	case decimalClass:
		scaled, side := n.floor(decimalUnit, 256)
		return wideCell(scaled), side
	case floatClass:
		rounded := float32(n.float)
		if n.exact != nil {
			rounded, _ = n.exact.Float32()
		}
		return n.placeFloat(in, float64(rounded))
	case doubleClass:
		return n.placeFloat(in, n.float)
	default:
		return cell{}, 0
	}
}

func (n number) placeFloat(in class, rounded float64) (cell, orders) {
	side := equal
	if n.exact != nil && math.IsInf(rounded, 0) {
		side = orderOf(-n.exact.Sign())
	}
	return floatCell(in, rounded), side
}

// floor returns n times unit, rounded down and held within a signed integer of
// the given width, and the side of that on which the true product lies.
func (n number) floor(unit *big.Int, width uint) (*big.Int, orders) {
	above := n.float > 0 || math.IsNaN(n.float)
	if n.exact != nil {
		whole, remainder := new(big.Int).Mul(n.exact.Num(), unit), new(big.Int)
		whole.DivMod(whole, n.exact.Denom(), remainder)
		magnitude := whole
		if whole.Sign() < 0 {
			magnitude = new(big.Int).Not(whole)
		}
		if uint(magnitude.BitLen()) < width {
			return whole, orderOf(remainder.Sign())
		}
	}
	lowest := new(big.Int).Lsh(big.NewInt(-1), width-1)
	if above {
		return lowest.Not(lowest), greater
	}
	return lowest, less
}

// floatKey orders floats as Spark does: -0 equals 0, and NaN equals itself and is above all else.
func floatKey(value float64) int64 {
	if math.IsNaN(value) {
		return math.MaxInt64
	}
	key := int64(math.Float64bits(value))
	if key < 0 {
		return math.MinInt64 - key
	}
	return key
}

func floatCell(in class, value float64) cell { return cell{class: in, n: floatKey(value)} }

// decimalUnit is 1 at the scale that all decimal cells share.
var decimalUnit = decimal128.GetScaleMultiplier(schema.MaxPrecision).BigInt()

// decimalCell brings a decimal to the largest scale, in 256 bits.
func decimalCell(unscaled decimal128.Num, scale int) cell {
	size, factor := unscaled.Abs(), decimal128.GetScaleMultiplier(schema.MaxPrecision-scale)
	var limbs [4]uint64 // least significant first
	for i, a := range [2]uint64{size.LowBits(), uint64(size.HighBits())} {
		var carry uint64
		for j, b := range [2]uint64{factor.LowBits(), uint64(factor.HighBits())} {
			high, low := bits.Mul64(a, b)
			low, first := bits.Add64(low, carry, 0)
			low, second := bits.Add64(low, limbs[i+j], 0)
			limbs[i+j], carry = low, high+first+second
		}
		limbs[i+2] = carry
	}
	if unscaled.Sign() < 0 {
		var borrow uint64
		for i := range limbs {
			limbs[i], borrow = bits.Sub64(0, limbs[i], borrow)
		}
	}
	return cell{class: decimalClass, n: int64(limbs[3]), rest: [3]uint64{limbs[2], limbs[1], limbs[0]}}
}

func wideCell(scaled *big.Int) cell {
	modulus := new(big.Int).Lsh(big.NewInt(1), 256)
	raw := new(big.Int).Mod(scaled, modulus).FillBytes(make([]byte, 32))
	wide := cell{class: decimalClass, n: int64(binary.BigEndian.Uint64(raw))}
	for i := range wide.rest {
		wide.rest[i] = binary.BigEndian.Uint64(raw[8+8*i:])
	}
	return wide
}

// nearestFloat rounds a decimal cell to a float or a double.
func nearestFloat(decimal cell, in class) cell {
	scaled := big.NewInt(decimal.n)
	for _, limb := range decimal.rest {
		scaled.Lsh(scaled, 64).Add(scaled, new(big.Int).SetUint64(limb))
	}
	precision := uint(53)
	if in == floatClass {
		precision = 24
	}
	quotient := new(big.Float).SetPrec(precision).Quo(new(big.Float).SetInt(scaled), new(big.Float).SetInt(decimalUnit))
	rounded, _ := quotient.Float64()
	return floatCell(in, rounded)
}

// compareNumbers orders numbers of different classes. It is exact, except that
// a decimal meets a float as a literal does.
func compareNumbers(a, b cell) orders {
	switch {
	case a.class > b.class:
		return compareNumbers(b, a).mirrored()
	case a.class == integerClass && b.class == decimalClass:
		return decimalCell(decimal128.FromI64(a.n), 0).compare(b)
	case a.class == decimalClass:
		return nearestFloat(a, b.class).compare(b)
	case a.class == floatClass:
		return orderOf(cmp.Compare(a.n, b.n))
	}
	rounded := float64(a.n)
	switch key := floatKey(rounded); {
	case key != b.n:
		return orderOf(cmp.Compare(key, b.n))
	case rounded == 1<<63:
		return less
	default:
		return orderOf(cmp.Compare(a.n, int64(rounded)))
	}
}
