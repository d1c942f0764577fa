package rows

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/sink/internal/message"
	"github.com/parkalake/parka/sink/internal/wire"
)

// fixed returns the bits of a boolean, number, date or time.
func (v *converter) fixed(c *column, value wire.Tree) (int64, error) {
	switch c.Type.Kind {
	case schema.Int, schema.Long:
		return v.integer(value, c.Width)
	case schema.Float, schema.Double:
		return v.float(value, c.Width)
	case schema.Date:
		return v.date(c, value)
	case schema.Time, schema.Timestamp, schema.LocalTimestamp:
		return v.moment(c, value)
	}
	switch first := &value[0]; {
	case first.Kind == wire.Bool:
		return first.Int, nil
	case first.Text == "true":
		return 1, nil
	case first.Text == "false":
		return 0, nil
	default:
		return 0, errShape
	}
}

// spelled returns a number of any kind as decimal text, which is good until the next use of scratch.
func (v *converter) spelled(value wire.Tree) (_ string, err error) {
	switch first := &value[0]; {
	case first.Kind == wire.Number || first.Kind == wire.String || first.Kind == wire.Raw:
		return first.Text, nil
	case first.Kind >= wire.Int && first.Kind <= wire.Double, first.Logical() == wire.Decimal, isVariableDecimal(value):
		v.scratch, err = appendText(v.scratch[:0], value)
		return text.View(v.scratch), err
	default:
		return "", errShape
	}
}

func (v *converter) integer(value wire.Tree, width int) (n int64, err error) {
	switch first := &value[0]; {
	case first.Kind == wire.Int || first.Kind == wire.Long:
		n = first.Int
	case first.Kind == wire.Raw && (len(first.Text) == 4 || len(first.Text) == 8) && (first.Type != nil || !isText(first.Text)):
		n = message.Integer(wire.BytesOf(first.Text), v.LittleEndian)
	default:
		var digits string
		if digits, err = v.spelled(value); err == nil {
			n, err = text.ParseInt(digits)
		}
	}
	if unused := 64 - 8*width; n<<unused>>unused != n {
		return 0, text.ErrRange
	}
	return n, err
}

func (v *converter) float(value wire.Tree, width int) (bits int64, err error) {
	var f float64
	switch first := &value[0]; {
	case first.Kind == wire.Float || first.Kind == wire.Double:
		f = first.Float()
	case first.Kind == wire.Number && (first.Type != nil || strings.ContainsAny(first.Text, ".eE")):
		if f, err = strconv.ParseFloat(first.Text, 8*width); err != nil {
			return 0, text.ErrRange
		}
	default:
		var digits string
		if digits, err = v.spelled(value); err == nil {
			f, err = text.ParseFloat(digits, 8*width)
		}
	}
	if width == 8 {
		return int64(math.Float64bits(f)), err
	}
	if math.IsInf(float64(float32(f)), 0) && !math.IsInf(f, 0) {
		return 0, text.ErrRange
	}
	return int64(math.Float32bits(float32(f))), err
}

func (v *converter) addDecimal(c *column, value wire.Tree) (err error) {
	var n decimal128.Num
	t, first := &c.Type, &value[0]
	unscaled, scale, binary := first.Text, t.Scale, false
	switch {
	case first.Kind == wire.Bytes && first.Logical() == wire.Decimal:
		scale, binary = first.Type.Scale, true
	case first.Kind == wire.String && first.Type == nil:
		// "1234" is a number and is Base64 too. Kafka Connect means the bytes.
		if _, number := text.SplitNumber(first.Text); v.connect || !number {
			v.decoded, err = wire.AppendBase64(v.decoded[:0], first.Text)
			unscaled, binary = text.View(v.decoded), err == nil && (v.connect || strings.HasSuffix(first.Text, "="))
		}
	}
	switch {
	case binary && scale == t.Scale && 0 < len(unscaled) && len(unscaled) <= 8:
		if n, err = decimal128.FromI64(message.Integer(wire.BytesOf(unscaled), false)), nil; !n.FitsInPrecision(int32(t.Precision)) {
			err = text.ErrRange
		}
	case binary:
		if v.scratch, err = appendUnscaled(v.scratch[:0], unscaled, int64(scale)); err == nil {
			n, err = text.ParseDecimal(text.View(v.scratch), t.Precision, t.Scale)
		}
	default:
		var digits string
		if digits, err = v.spelled(value); err == nil {
			n, err = text.ParseDecimal(digits, t.Precision, t.Scale)
		}
	}
	c.Put(int64(n.LowBits()), 8)
	c.Put(n.HighBits(), 8)
	c.Rows++
	return err
}

// isVariableDecimal knows Debezium's VariableScaleDecimal by its members too, for messages without schemas.
func isVariableDecimal(value wire.Tree) bool {
	return value.Is(wire.Object) && (value[0].Logical() == wire.VariableDecimal ||
		value[0].Type == nil && len(value) == 3 && value.Member("scale").Is(wire.Number) && value.Member("value").Is(wire.String))
}

var errDecimal = errors.New("it is no decimal")

func appendVariableDecimal(dst []byte, value wire.Tree) ([]byte, error) {
	scale, ok := value.Member("scale").Integer()
	unscaled := value.Member("value")
	if unscaled.Is(wire.Bytes) && ok {
		return appendUnscaled(dst, unscaled[0].Text, scale)
	}
	decoded, err := wire.AppendBase64(nil, unscaled.Text())
	if err != nil || !ok {
		return dst, errDecimal
	}
	return appendUnscaled(dst, text.View(decoded), scale)
}

// appendUnscaled spells big-endian two's complement, as a count of the scale's units.
func appendUnscaled(dst []byte, unscaled string, scale int64) ([]byte, error) {
	const mostBytes, mostScale = 1 << 16, 1 << 17 // all that PostgreSQL's numeric holds
	if unscaled == "" || len(unscaled) > mostBytes || scale < -mostScale || scale > mostScale {
		return dst, errDecimal
	}
	var room [24]byte
	var digits []byte
	if len(unscaled) <= 8 {
		digits = strconv.AppendInt(room[:0], message.Integer(wire.BytesOf(unscaled), false), 10)
	} else {
		n := new(big.Int).SetBytes(wire.BytesOf(unscaled))
		if unscaled[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		digits = n.Append(nil, 10)
	}
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	switch whole := len(digits) - int(scale); {
	case scale <= 0 && digits[0] == '0':
		return append(dst, '0'), nil
	case scale <= 0:
		return append(append(dst, digits...), strings.Repeat("0", int(-scale))...), nil
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...), nil
	default:
		return append(append(append(dst, "0."...), strings.Repeat("0", -whole)...), digits...), nil
	}
}
