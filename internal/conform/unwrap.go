package conform

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/encoded"
	"github.com/google/uuid"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

func (c column) fromDictionary(values *array.Dictionary) (arrow.Array, *errs.InputError) {
	picks := make([]int, values.Len())
	for row := range picks {
		if picks[row] = noPick; values.IsValid(row) {
			picks[row] = values.GetValueIndex(row)
		}
	}
	return c.pick(values.Dictionary(), picks)
}

func (c column) fromRuns(values *array.RunEndEncoded) (arrow.Array, *errs.InputError) {
	picks := make([]int, values.Len())
	for row := range picks {
		picks[row] = encoded.FindPhysicalIndex(values.Data(), values.Offset()+row)
	}
	return c.pick(values.Values(), picks)
}

// noPick stands for a null among picks.
const noPick = -1

// pick converts the entries that are in use, once each, and lays them out as picks says.
func (c column) pick(entries arrow.Array, picks []int) (arrow.Array, *errs.InputError) {
	used := make([]bool, entries.Len())
	var selection columns.Selection
	for row, entry := range picks {
		switch hidden := c.hides(row); {
		case entry == noPick && !hidden && !c.Nullable && !c.stored:
			return nil, at(row, text.NullRefusal(c.path))
		case entry == noPick || hidden:
			picks[row] = noPick
			selection.Add(1, 0)
		case entry < 0 || entry >= len(used):
			return nil, at(row, &errs.InputError{Column: c.path, Cause: "an index points outside its values", Remedy: "export the data again"})
		default:
			used[entry] = true
			selection.Add(0, entry)
		}
	}
	inner, filler := c, c.Field
	inner.hidden = func(entry int) bool { return !used[entry] }
	converted, err := inner.convert(entries)
	if err != nil {
		return nil, at(slices.Index(picks, int(err.Row-1)), err)
	}
	filler.Nullable = filler.Nullable || c.stored
	gathered, cause := columns.Gather([]arrow.Array{converted, empty(filler, 1)}, selection)
	if cause != nil {
		return nil, c.tooLarge()
	}
	return gathered, nil
}

func (c column) tooLarge() *errs.InputError {
	return &errs.InputError{Column: c.path, Cause: columns.ErrTooLarge.Error(), Remedy: "give fewer rows in each batch"}
}

func (c column) fromExtension(values array.ExtensionArray) (arrow.Array, *errs.InputError) {
	storage := values.Storage()
	switch name := values.ExtensionType().ExtensionName(); {
	case name == "arrow.uuid" && c.Type.Kind != schema.Fixed && c.Type.Kind != schema.Bytes:
		if ids, ok := storage.(*array.FixedSizeBinary); ok {
			storage, _ = c.as(schema.Type{Kind: schema.String}).viaText(ids, func(dst []byte, row int) []byte {
				return append(dst, uuid.UUID(ids.Value(row)).String()...)
			})
		}
	case name == "arrow.bool8" && c.Type.Kind == schema.Boolean:
		if flags, ok := storage.(*array.Int8); ok {
			storage, _ = c.viaText(flags, func(dst []byte, row int) []byte { return append(dst, '0'+min(byte(flags.Value(row)), 1)) })
		}
	}
	return c.convert(storage)
}

// as returns the column with another type, for a step on the way.
func (c column) as(t schema.Type) column {
	c.Type = t
	return c
}
