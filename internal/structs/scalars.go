package structs

import (
	"fmt"
	"math"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// bytesOf returns nil unless the values are text or bytes. Its results share their memory.
func bytesOf(values arrow.Array) func(row int) []byte {
	switch values := values.(type) {
	case *array.String:
		return func(row int) []byte {
			value := values.Value(row)
			return unsafe.Slice(unsafe.StringData(value), len(value))
		}
	case interface{ Value(int) []byte }:
		return values.Value
	default:
		return nil
	}
}

// str decodes any scalar, as its text.
func str(here site) converter {
	return converter{
		t: schema.Type{Kind: schema.String},
		encode: func(from places) (arrow.ArrayData, *fault) {
			for row := range from.count {
				if at := from.at(row); at != nil && !utf8.ValidString(*(*string)(at)) {
					return nil, here.refuse(row, fmt.Errorf("%s is not valid UTF-8", text.Quote(*(*string)(at))))
				}
			}
			return encodeBinary[string](arrow.BinaryTypes.String, from, here)
		},
		decode: func(values arrow.Array, stored schema.Type, into places) *fault {
			read := bytesOf(values)
			if read == nil {
				if !stored.Scalar() || !arrow.TypeEqual(values.DataType(), stored.Arrow()) {
					return here.misfit(stored)
				}
				var scratch []byte
				appendText := text.Appender(values, stored)
				read = func(row int) []byte {
					scratch = appendText(scratch[:0], row)
					return scratch
				}
			}
			var memory arena
			return fill(values, into, here, func(row int) (string, bool) { return text.View(memory.clone(read(row))), true })
		},
	}
}

func byteSlice(here site) converter {
	return converter{
		t: schema.Type{Kind: schema.Bytes},
		encode: func(from places) (arrow.ArrayData, *fault) {
			return encodeBinary[[]byte](arrow.BinaryTypes.Binary, without(from, func(value []byte) bool { return value == nil }), here)
		},
		decode: func(values arrow.Array, stored schema.Type, into places) *fault {
			read := bytesOf(values)
			if read == nil {
				return here.misfit(stored)
			}
			var memory arena
			return fill(values, into, here, func(row int) ([]byte, bool) { return memory.clone(read(row)), true })
		},
	}
}

func byteArray(here site) converter {
	size := here.goType.Len()
	t := schema.Type{Kind: schema.Fixed, Size: size}
	return converter{
		t: t,
		encode: func(from places) (arrow.ArrayData, *fault) {
			return newData(t.Arrow(), from, nil, packed(from, size)), nil
		},
		decode: func(values arrow.Array, stored schema.Type, into places) *fault {
			read := bytesOf(values)
			if read == nil {
				return here.misfit(stored)
			}
			into = present(values, into)
			for row := range into.count {
				if at := into.at(row); at != nil {
					if len(read(row)) != size {
						return here.misfit(fmt.Sprintf("%d bytes", len(read(row))))
					}
					copy(bytesAt(at, size), read(row))
				}
			}
			return nil
		},
	}
}

func bytesAt(at unsafe.Pointer, size int) []byte { return unsafe.Slice((*byte)(at), size) }

// packed joins size bytes from each place, with zeros for a null.
func packed(from places, size int) []byte {
	content := make([]byte, from.count*size)
	for row := range from.count {
		if at := from.at(row); at != nil {
			copy(content[row*size:], bytesAt(at, size))
		}
	}
	return content
}

const (
	secondsPerDay = 24 * 60 * 60
	// maxSeconds is as far from 1970 as a long of microseconds reaches.
	maxSeconds = math.MaxInt64/1_000_000 - secondsPerDay
)

// moment converts a time.Time. What has no zone is the reading of its clock, and comes back in UTC.
func moment(f form, here site) converter {
	c := converter{t: schema.Type{Kind: schema.Timestamp}, decode: decodeMoments(here)}
	if f.local {
		c.t.Kind = schema.LocalTimestamp
	}
	seconds := func(value time.Time) (int64, error) {
		count := value.Unix()
		if count < -maxSeconds || count > maxSeconds {
			return 0, fmt.Errorf("the year %d is out of range", value.Year())
		}
		if f.local || f.date {
			_, offset := value.Zone()
			count += int64(offset)
		}
		return count, nil
	}
	switch {
	case f.date:
		c.t.Kind = schema.Date
		c.encode = encodeFixed(c.t, here, func(value time.Time) (int32, error) {
			count, err := seconds(value)
			if count < 0 {
				count -= secondsPerDay - 1
			}
			return int32(count / secondsPerDay), err
		})
	case f.millis:
		c.t.Unit = schema.Millis
		c.encode = encodeFixed(c.t, here, func(value time.Time) (int64, error) {
			count, err := seconds(value)
			return count*1e3 + int64(value.Nanosecond()/1e6), err
		})
	default:
		c.encode = encodeFixed(c.t, here, func(value time.Time) (int64, error) {
			count, err := seconds(value)
			return count*1e6 + int64(value.Nanosecond()/1e3), err
		})
	}
	return c
}

func decodeMoments(here site) func(arrow.Array, schema.Type, places) *fault {
	return func(values arrow.Array, stored schema.Type, into places) *fault {
		switch moments := values.(type) {
		case *array.Date32:
			return fill(values, into, here, func(row int) (time.Time, bool) {
				return time.Unix(int64(moments.Value(row))*secondsPerDay, 0).UTC(), true
			})
		case *array.Timestamp:
			unit := moments.DataType().(*arrow.TimestampType).Unit
			return fill(values, into, here, func(row int) (time.Time, bool) { return moments.Value(row).ToTime(unit), true })
		default:
			return here.misfit(stored)
		}
	}
}
