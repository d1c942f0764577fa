package testrows

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/parkalake/parka/schema"
)

// The days from 1970 to 0001-01-01 and to 9999-12-31.
const firstDay, lastDay = -719162, 2932896

func appendScalar(rng *rand.Rand, builder array.Builder, t schema.Type) {
	day := int64(24 * 60 * 60 * 1e6)
	if t.Unit == schema.Millis {
		day /= 1000
	}
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		b.Append(rng.IntN(2) == 0)
	case *array.Int32Builder:
		b.Append(int32(between(rng, math.MinInt32, math.MaxInt32)))
	case *array.Int64Builder:
		b.Append(between(rng, math.MinInt64, math.MaxInt64))
	case *array.Float32Builder:
		b.Append(float32(float(rng, math.SmallestNonzeroFloat32, math.MaxFloat32)))
	case *array.Float64Builder:
		b.Append(float(rng, math.SmallestNonzeroFloat64, math.MaxFloat64))
	case *array.StringBuilder:
		b.Append(text(rng, t))
	case *array.BinaryBuilder:
		b.Append(randomBytes(rng, pick(rng, 0, 1, 2, 7, 16, 64, 130)))
	case *array.FixedSizeBinaryBuilder:
		b.Append(randomBytes(rng, t.Size))
	case *array.Decimal128Builder:
		b.Append(decimal(rng, t.Precision))
	case *array.Date32Builder:
		b.Append(arrow.Date32(between(rng, firstDay, lastDay)))
	case *array.Time32Builder:
		b.Append(arrow.Time32(between(rng, 0, day-1)))
	case *array.Time64Builder:
		b.Append(arrow.Time64(between(rng, 0, day-1)))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(between(rng, firstDay*day, (lastDay+1)*day-1)))
	default:
		panic("testrows: no values for " + t.String())
	}
}

// between favours the ends, and the values at which encodings gain a byte.
func between(rng *rand.Rand, low, high int64) int64 {
	power := pick[int64](rng, 1, -1) << rng.IntN(63)
	uniform := low + int64(rng.Uint64N(uint64(high-low)))
	n := pick(rng, low, high, 0, -1, power, power-1, rng.Int64N(100), int64(rng.Uint64())>>rng.IntN(64), uniform, uniform)
	if n < low || n > high {
		return uniform
	}
	return n
}

func float(rng *rand.Rand, smallest, largest float64) float64 {
	if rng.IntN(3) > 0 {
		return rng.NormFloat64() * math.Pow10(rng.IntN(13)-6)
	}
	return pick(rng, 0, math.Copysign(0, -1), 1, 0.1, smallest, largest, -largest, math.Inf(1), math.Inf(-1), math.NaN())
}

func text(rng *rand.Rand, t schema.Type) string {
	switch {
	case t.Kind == schema.Enum:
		return pick(rng, t.Symbols...)
	case rng.IntN(2) == 0:
		return strconv.FormatUint(rng.Uint64()>>rng.IntN(64), 36)
	default:
		return pick(rng, "", "", " ", "null", "a", `a,"b"\`, "line\r\nbreak", "\x00", "é日本", "\U0001F600", "\uFF5E",
			strings.Repeat("x", 63+rng.IntN(2)), strings.Repeat("long ", 60))
	}
}

func randomBytes(rng *rand.Rand, size int) []byte {
	b := make([]byte, size)
	for i := range b {
		b[i] = pick(rng, 0, 0xff, byte(rng.Uint32()), byte(rng.Uint32()))
	}
	return b
}

func decimal(rng *rand.Rand, precision int) decimal128.Num {
	largest, ten := decimal128.GetMaxValue(int32(precision)), decimal128.FromI64(10)
	var random decimal128.Num
	for range 1 + rng.IntN(precision) {
		random = random.Mul(ten).Add(decimal128.FromI64(rng.Int64N(10)))
	}
	n := pick(rng, largest, random, random, decimal128.FromU64(pick[uint64](rng, 0, 1, 127, 128, 129, 1<<63)))
	if n.Greater(largest) {
		n = random
	}
	return pick(rng, n, n.Negate())
}
