package values

import (
	"github.com/parkalake/parka/formats/lance/internal/budget"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// Builder gathers values in memory of its own, within a budget.
type Builder struct {
	// built keeps its Nulls and Gaps only as long as their last mark needs.
	built  Values
	budget *budget.Budget
}

// NewBuilder returns a builder of values of the given width, 0 if it varies.
// With a nil budget it has no limit, and only Gather can fail.
func NewBuilder(width int, limit *budget.Budget) *Builder {
	b := &Builder{built: Values{Width: width}, budget: limit}
	if width == 0 {
		b.built.Offsets = []int32{0}
	}
	return b
}

// Reserve makes room for count values, so that none is moved later.
func (b *Builder) Reserve(count int) error {
	if err := b.budget.Fits(count * max(b.built.Width, 4)); err != nil {
		return err
	}
	if b.built.Width == 0 {
		b.built.Offsets = Grow(b.built.Offsets, count)
	}
	if size := count * b.built.Width; size > 0 && b.built.Data == nil && b.budget != nil && b.budget.Allocate != nil {
		b.built.Data = b.budget.Allocate(size)[:0]
	} else {
		b.built.Data = Grow(b.built.Data, size)
	}
	return nil
}

// Len returns the number of values so far.
func (b *Builder) Len() int { return b.built.Len }

// Width returns the bytes in each value, or 0 if they vary.
func (b *Builder) Width() int { return b.built.Width }

// Size returns the memory that the values so far take.
func (b *Builder) Size() int { return b.built.Size() }

// Values returns the values so far, which are valid until Reset.
func (b *Builder) Values() Values {
	v := b.built
	if v.Nulls != nil {
		v.Nulls = pad(v.Nulls, v.Len)
	}
	if v.Gaps != nil {
		v.Gaps = pad(v.Gaps, v.Len)
	}
	return v
}

// Reset drops the values and keeps their memory.
func (b *Builder) Reset() {
	v := &b.built
	*v = Values{Width: v.Width, Data: v.Data[:0], Offsets: v.Offsets[:min(1, len(v.Offsets))]}
}

// Extend adds count values of a fixed width, and returns their bytes to be filled.
func (b *Builder) Extend(count int) ([]byte, error) { return b.extend(count, count*b.built.Width) }

// ExtendVariable adds count values of size bytes in all. The caller fills data,
// and sets each of ends to base plus the place in data where that value ends.
func (b *Builder) ExtendVariable(count, size int) (data []byte, ends []int32, base int32, err error) {
	if err := b.budget.Spend(4 * count); err != nil {
		return nil, nil, 0, err
	}
	v := &b.built
	base, known := int32(len(v.Data)), len(v.Offsets)
	if data, err = b.extend(count, size); err != nil {
		return nil, nil, 0, err
	}
	v.Offsets = Grow(v.Offsets, count)[:known+count]
	return data, v.Offsets[known:], base, nil
}

func (b *Builder) extend(count, size int) ([]byte, error) {
	if err := b.budget.Spend(size); err != nil {
		return nil, err
	}
	v := &b.built
	known := len(v.Data)
	v.Data, v.Len = Grow(v.Data, size)[:known+size], v.Len+count
	return v.Data[known:], nil
}

// MarkNulls marks some of the last len(nulls) values as null.
func (b *Builder) MarkNulls(nulls []bool) { b.built.Nulls = mark(b.built.Nulls, nulls, b.built.Len) }

// MarkGaps marks some of the last len(gaps) vectors as having a null element.
func (b *Builder) MarkGaps(gaps []bool) { b.built.Gaps = mark(b.built.Gaps, gaps, b.built.Len) }

func mark(all, last []bool, length int) []bool {
	if len(last) == 0 {
		return all
	}
	all = pad(all, length)
	marked := all[length-len(last):]
	for i, set := range last {
		marked[i] = marked[i] || set
	}
	return all
}

// pad relies on marks never being shortened: their spare capacity is all false.
func pad(marks []bool, length int) []bool { return Grow(marks, length-len(marks))[:length] }

// Append copies values of the builder's width.
func (b *Builder) Append(v Values) error {
	if v.Width > 0 {
		data, err := b.Extend(v.Len)
		if err != nil {
			return err
		}
		copy(data, v.Data)
	} else {
		data, ends, base, err := b.ExtendVariable(v.Len, len(v.Bytes()))
		if err != nil {
			return err
		}
		copy(data, v.Bytes())
		shift := base - v.Offsets[0]
		for i, end := range v.Offsets[1:] {
			ends[i] = end + shift
		}
	}
	b.MarkNulls(v.Nulls)
	b.MarkGaps(v.Gaps)
	return nil
}

// Add appends one value of the builder's width.
func (b *Builder) Add(value []byte) error {
	if b.built.Width > 0 {
		data, err := b.Extend(1)
		copy(data, value)
		return err
	}
	data, ends, base, err := b.ExtendVariable(1, len(value))
	if err == nil {
		ends[0] = base + int32(copy(data, value))
	}
	return err
}

// Repeat appends one value count times. A nil value is zeros, or empty.
func (b *Builder) Repeat(value []byte, count int) (err error) {
	var data []byte
	if b.built.Width > 0 {
		data, err = b.Extend(count)
	} else if err = b.budget.Fits(count); err == nil { // so that the product cannot overflow
		var ends []int32
		var end int32
		data, ends, end, err = b.ExtendVariable(count, count*len(value))
		for i := range ends {
			end += int32(len(value))
			ends[i] = end
		}
	}
	if len(value) == 0 {
		clear(data)
		return err
	}
	for filled := copy(data, value); filled < len(data); {
		filled += copy(data[filled:], data[:filled])
	}
	return err
}

// Marks returns count marks that are all set.
func Marks(count int) []bool {
	marks := make([]bool, count)
	for i := range marks {
		marks[i] = true
	}
	return marks
}

// Gather appends the entries of a dictionary that the indices name.
func (b *Builder) Gather(dictionary, indices Values) error {
	picks := make([]uint32, indices.Len)
	size := 0
	for i := range picks {
		index := Uint(indices.Data[i*indices.Width:], indices.Width)
		if index >= uint64(dictionary.Len) {
			return wire.Corrupt("a dictionary of %d values lacks entry %d", dictionary.Len, index)
		}
		picks[i] = uint32(index)
		size += len(dictionary.At(int(index)))
	}
	if err := b.copyPicks(dictionary, picks, size); err != nil {
		return err
	}
	b.MarkNulls(pickMarks(dictionary.Nulls, picks))
	b.MarkGaps(pickMarks(dictionary.Gaps, picks))
	return nil
}

func (b *Builder) copyPicks(dictionary Values, picks []uint32, size int) error {
	if width := dictionary.Width; width > 0 {
		data, err := b.Extend(len(picks))
		if err != nil {
			return err
		}
		for i, pick := range picks {
			copy(data[i*width:], dictionary.At(int(pick)))
		}
		return nil
	}
	data, ends, base, err := b.ExtendVariable(len(picks), size)
	if err != nil {
		return err
	}
	filled := 0
	for i, pick := range picks {
		filled += copy(data[filled:], dictionary.Data[dictionary.Offsets[pick]:dictionary.Offsets[pick+1]])
		ends[i] = base + int32(filled)
	}
	return nil
}

func pickMarks(marks []bool, picks []uint32) []bool {
	if marks == nil {
		return nil
	}
	var picked []bool
	for i, pick := range picks {
		if !marks[pick] {
			continue
		}
		if picked == nil {
			picked = make([]bool, len(picks))
		}
		picked[i] = true
	}
	return picked
}
