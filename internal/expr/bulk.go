package expr

import (
	"math"
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/schema"
)

// evaluateInBulk runs the commonest tests straight over Arrow's buffers.
func (t test) evaluateInBulk(values arrow.Array) (result truth, ok bool) {
	if t.asksNull() && len(t.subject.inside) == 0 {
		result = truth{yes: fullBitmap(values.Len()), no: validity(values)}
		for i, valid := range result.no {
			result.yes[i] &^= valid
		}
		return result, true
	}
	c, ok := t.rule.(*comparison)
	if !ok || values.Len() == 0 {
		return truth{}, false
	}
	hits := c.hits(values, t.subject.field.Type)
	if hits == nil {
		return truth{}, false
	}
	valid := validity(values)
	for i := range hits {
		hits[i] &= valid[i]
		valid[i] &^= hits[i]
	}
	return truth{yes: hits, no: valid}, true
}

// hits marks the rows that pass, without regard to nulls. It is nil where there is no kernel.
func (c *comparison) hits(values arrow.Array, t schema.Type) bitmap {
	in := classOf(t)
	if !in.ordered() || c.literal[in].side == 0 {
		return nil
	}
	literal := c.literal[in]
	if in == instantClass {
		literal = ticks(literal.at, t)
	}
	// A row that equals the pivot stands to the literal as the pivot does.
	accept := c.accept &^ equal
	if c.accept&literal.side.mirrored() != 0 {
		accept |= equal
	}
	switch t.Kind {
	case schema.Int, schema.Date:
		return compareIntegers(arrow.GetValues[int32](values.Data(), 1), literal.at.n, accept)
	case schema.Long, schema.Timestamp, schema.LocalTimestamp:
		return compareIntegers(arrow.GetValues[int64](values.Data(), 1), literal.at.n, accept)
	case schema.Float:
		return compareFloats(arrow.GetValues[float32](values.Data(), 1), literal.at.n, accept)
	case schema.Double:
		return compareFloats(arrow.GetValues[float64](values.Data(), 1), literal.at.n, accept)
	case schema.String, schema.Enum:
		return compareStrings(values.(*array.String), literal.at.text, accept)
	default:
		return nil
	}
}

// ticks places an instant among the integers that a column of type t stores.
func ticks(instant cell, t schema.Type) pivot {
	seconds, nanos := instant.n, int64(instant.rest[0])
	if t.Kind == schema.Date {
		past := (seconds%secondsPerDay + secondsPerDay) % secondsPerDay
		return pivot{cell{n: (seconds - past) / secondsPerDay}, orderOf(int(bit(past != 0 || nanos != 0)))}
	}
	perSecond := int64(1e6)
	if t.Unit == schema.Millis {
		perSecond = 1e3
	}
	tick := 1e9 / perSecond
	count := new(big.Int).Mul(big.NewInt(seconds), big.NewInt(perSecond))
	switch count.Add(count, big.NewInt(nanos/tick)); {
	case count.IsInt64():
		return pivot{cell{n: count.Int64()}, orderOf(int(bit(nanos%tick != 0)))}
	case seconds > 0:
		return pivot{cell{n: math.MaxInt64}, greater}
	default:
		return pivot{cell{n: math.MinInt64}, less}
	}
}

// passes is 1 if value stands to pivot in an accepted order. It does not branch.
func passes(value, pivot int64, accept orders) byte {
	return byte(accept) >> ((bit(value >= pivot) + bit(value > pivot)) & 3) & 1
}

func compareIntegers[T int32 | int64](values []T, pivot int64, accept orders) bitmap {
	hits := newBitmap(len(values))
	for i := range hits {
		var eight byte
		for j, value := range values[i*8 : min(i*8+8, len(values))] {
			eight |= passes(int64(value), pivot, accept) << (j & 7)
		}
		hits[i] = eight
	}
	return hits
}

func compareFloats[T float32 | float64](values []T, pivot int64, accept orders) bitmap {
	hits := newBitmap(len(values))
	for row, value := range values {
		hits[row>>3] |= passes(floatKey(float64(value)), pivot, accept) << (row & 7)
	}
	return hits
}

func compareStrings(values *array.String, pivot string, accept orders) bitmap {
	hits := newBitmap(values.Len())
	if accept == equal || accept == less|greater {
		for row := range values.Len() {
			hits[row>>3] |= bit((values.Value(row) == pivot) == (accept == equal)) << (row & 7)
		}
		return hits
	}
	for row := range values.Len() {
		hits[row>>3] |= bit(accept&orderOf(strings.Compare(values.Value(row), pivot)) != 0) << (row & 7)
	}
	return hits
}
