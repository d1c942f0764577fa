package expr

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/parkalake/parka/internal/columns"
)

// condition is a filter or a part of one.
type condition interface {
	// evaluate returns bitmaps that the caller may change.
	evaluate(batch arrow.RecordBatch) (truth, error)
	// predict tells what evaluate could give for rows with these statistics.
	predict(stats func(column string) Stats) outlook
}

// truth marks the rows that are TRUE and those that are FALSE. The rest are NULL.
type truth struct{ yes, no bitmap }

func newTruth(rows int) truth { return truth{newBitmap(rows), newBitmap(rows)} }

func (t truth) set(row int, result outlook) {
	if result.yes {
		t.yes.set(row)
	}
	if result.no {
		t.no.set(row)
	}
}

// outlook says whether some row may be TRUE, and whether some row may be FALSE.
// For a single row it is that row's value, with neither for NULL.
type outlook struct{ yes, no bool }

var anything = outlook{yes: true, no: true}

func certainly(holds bool) outlook { return outlook{yes: holds, no: !holds} }

// constant is a condition that reads no column.
type constant outlook

func (c constant) predict(func(string) Stats) outlook { return outlook(c) }

func (c constant) evaluate(batch arrow.RecordBatch) (truth, error) {
	rows := int(batch.NumRows())
	result := newTruth(rows)
	if c.yes {
		result.yes = fullBitmap(rows)
	}
	if c.no {
		result.no = fullBitmap(rows)
	}
	return result, nil
}

type negation struct{ inner condition }

func (n negation) evaluate(batch arrow.RecordBatch) (truth, error) {
	inner, err := n.inner.evaluate(batch)
	return truth{yes: inner.no, no: inner.yes}, err
}

func (n negation) predict(stats func(string) Stats) outlook {
	inner := n.inner.predict(stats)
	return outlook{yes: inner.no, no: inner.yes}
}

// allOf is AND, of at least one condition.
type allOf []condition

// anyOf is OR by De Morgan's law, which holds for three values too.
func anyOf(parts ...condition) condition {
	if len(parts) == 0 {
		return constant{no: true}
	}
	negated := make(allOf, len(parts))
	for i, part := range parts {
		negated[i] = negation{part}
	}
	return negation{negated}
}

func (a allOf) evaluate(batch arrow.RecordBatch) (truth, error) {
	result, err := a[0].evaluate(batch)
	if err != nil {
		return truth{}, err
	}
	for _, part := range a[1:] {
		if result.no.count() == int(batch.NumRows()) {
			break
		}
		next, err := part.evaluate(batch)
		if err != nil {
			return truth{}, err
		}
		for i := range result.yes {
			result.yes[i] &= next.yes[i]
			result.no[i] |= next.no[i]
		}
	}
	return result, nil
}

func (a allOf) predict(stats func(string) Stats) outlook {
	result := outlook{yes: true}
	for _, part := range a {
		next := part.predict(stats)
		result = outlook{yes: result.yes && next.yes, no: result.no || next.no}
	}
	return result
}

// bitmap has a bit for each row, laid out as in Arrow. Bits past the last row are 0.
type bitmap []byte

func newBitmap(rows int) bitmap { return make(bitmap, (rows+7)/8) }

func fullBitmap(rows int) bitmap {
	full := newBitmap(rows)
	bitutil.SetBitsTo(full, 0, int64(rows), true)
	return full
}

// validity marks the rows that are not null.
func validity(values arrow.Array) bitmap {
	if values.NullN() == 0 {
		return fullBitmap(values.Len())
	}
	valid := newBitmap(values.Len())
	bitutil.CopyBitmap(values.NullBitmapBytes(), values.Data().Offset(), values.Len(), valid, 0)
	return valid
}

func (b bitmap) set(row int) { b[row>>3] |= 1 << (row & 7) }

func (b bitmap) has(row int) bool { return b[row>>3]>>(row&7)&1 != 0 }

func (b bitmap) count() int { return bitutil.CountSetBits(b, 0, len(b)*8) }

func (b bitmap) selection() columns.Selection {
	var selection columns.Selection
	for i, rest := range b {
		for rest != 0 {
			start := bits.TrailingZeros8(rest)
			length := bits.TrailingZeros8(^(rest >> start))
			selection.AddRun(0, i*8+start, length)
			rest &= 0xff << (start + length)
		}
	}
	return selection
}
