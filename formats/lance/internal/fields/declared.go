package fields

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/parkalake/parka/formats/lance/internal/budget"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
	"github.com/parkalake/parka/schema"
)

const microsPerMilli = 1000

func (n *Node) declaredFixed() bool { return n.declared != nil && n.declared.Kind == schema.Fixed }

func (n *Node) declaredMillis() bool {
	return n.declared != nil && n.declared.Unit == schema.Millis && n.declared.Kind != schema.Time
}

// toStored turns values of the declared type into those of the type that Spark has for it.
func (n *Node) toStored(v values.Values) (values.Values, error) {
	switch {
	case n.declaredFixed():
		v.Offsets = make([]int32, v.Len+1)
		for i := range v.Offsets {
			v.Offsets[i] = int32(i * v.Width)
		}
		v.Width = 0
	case n.declaredMillis():
		micros := make([]int64, v.Len)
		for i, millis := range arrow.GetData[int64](v.Data) {
			if (millis > math.MaxInt64/microsPerMilli || millis < math.MinInt64/microsPerMilli) && !v.Null(i) {
				return v, n.badInput("a timestamp is too far from 1970 for the microseconds in which Lance tables keep it", "")
			}
			micros[i] = millis * microsPerMilli
		}
		v.Data = arrow.GetBytes(micros)
	}
	return v, nil
}

// fromStored undoes toStored. It may change v in place.
func (n *Node) fromStored(v values.Values, limit *budget.Budget) (values.Values, error) {
	switch {
	case n.declaredFixed():
		return n.toFixed(v, limit)
	case n.declaredMillis():
		times := arrow.GetData[int64](v.Data)
		for i, micros := range times {
			if times[i] = micros / microsPerMilli; micros%microsPerMilli < 0 {
				times[i]--
			}
		}
	}
	return v, nil
}

func (n *Node) toFixed(v values.Values, limit *budget.Budget) (values.Values, error) {
	size := n.declared.Size
	if err := limit.Allow(size); err != nil {
		return v, err
	}
	if err := limit.Spend(v.Len * size); err != nil {
		return v, err
	}
	fixed := values.Values{Len: v.Len, Width: size, Data: make([]byte, v.Len*size), Nulls: v.Nulls}
	for i := range v.Len {
		if value := v.At(i); len(value) == size {
			copy(fixed.At(i), value)
		} else if !v.Null(i) {
			return v, wire.Corrupt("a value of %d bytes is declared as %s", len(value), n.declared)
		}
	}
	return fixed, nil
}
