package output

import (
	"encoding/binary"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/variant"
)

func jsonRows(columns *schema.Schema) func(*printer, arrow.RecordBatch) appender {
	return func(p *printer, batch arrow.RecordBatch) appender { return p.object(columns.Fields, batch.Column, "") }
}

// orElse appends null's text for the rows that are null.
func orElse(values arrow.Array, null string, valid appender) appender {
	if values.NullN() == 0 {
		return valid
	}
	bits, offset := values.NullBitmapBytes(), values.Data().Offset()
	return func(dst []byte, row int) []byte {
		if bitutil.BitIsNotSet(bits, offset+row) {
			return append(dst, null...)
		}
		return valid(dst, row)
	}
}

func (p *printer) nullableJSON(values arrow.Array, t schema.Type, column string) appender {
	return orElse(values, "null", p.json(values, t, column))
}

// json is for rows that are not null. The column's name is for errors.
func (p *printer) json(values arrow.Array, t schema.Type, column string) appender {
	switch t.Kind {
	case schema.Boolean, schema.Int, schema.Long, schema.Decimal:
		return text.Appender(values, t)
	case schema.Float, schema.Double:
		return jsonFloats(text.Appender(values, t))
	case schema.String, schema.Enum:
		strings := values.(*array.String)
		return func(dst []byte, row int) []byte { return appendJSONString(dst, strings.Value(row)) }
	case schema.Struct:
		return p.object(t.Fields, values.(*array.Struct).Field, column)
	case schema.Array:
		lists := values.(*array.List)
		return enclosed(lists, '[', p.nullableJSON(lists.ListValues(), t.Elem.Type, column), ']')
	case schema.Vector:
		vectors := values.(*array.FixedSizeList)
		return enclosed(vectors, '[', vectorElements(vectors), ']')
	case schema.Map:
		maps := values.(*array.Map)
		keys, items := maps.Keys().(*array.String), p.nullableJSON(maps.Items(), t.Elem.Type, column)
		entry := func(dst []byte, i int) []byte { return items(append(appendJSONString(dst, keys.Value(i)), ':'), i) }
		return enclosed(maps, '{', entry, '}')
	case schema.Variant:
		return p.variants(values.(*array.Struct), column)
	default:
		plain := text.Appender(values, t)
		return func(dst []byte, row int) []byte { return append(plain(append(dst, '"'), row), '"') }
	}
}

// jsonFloats quotes NaN and the infinities, which alone end in a letter.
func jsonFloats(plain appender) appender {
	return func(dst []byte, row int) []byte {
		if number := plain(dst, row); number[len(number)-1] <= '9' {
			return number
		}
		return append(plain(append(dst, '"'), row), '"')
	}
}

func vectorElements(vectors *array.FixedSizeList) appender {
	switch elements := vectors.ListValues().(type) {
	case *array.Int8:
		return func(dst []byte, i int) []byte { return strconv.AppendInt(dst, int64(elements.Value(i)), 10) }
	case *array.Float32:
		return jsonFloats(text.Appender(elements, schema.Type{Kind: schema.Float}))
	default:
		return jsonFloats(text.Appender(elements, schema.Type{Kind: schema.Double}))
	}
}

func enclosed(lists array.ListLike, opener byte, element appender, closer byte) appender {
	return func(dst []byte, row int) []byte {
		dst = append(dst, opener)
		start, end := lists.ValueOffsets(row)
		for i := start; i < end; i++ {
			if i > start {
				dst = append(dst, ',')
			}
			dst = element(dst, int(i))
		}
		return append(dst, closer)
	}
}

func (p *printer) object(fields []schema.Field, values func(int) arrow.Array, parent string) appender {
	labels, members := make([][]byte, len(fields)), make([]appender, len(fields))
	for i, f := range fields {
		if i > 0 {
			labels[i] = []byte{','}
		}
		labels[i] = append(appendJSONString(labels[i], f.Name), ':')
		members[i] = p.nullableJSON(values(i), f.Type, text.JoinPath(parent, f.Name))
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for i, member := range members {
			dst = member(append(dst, labels[i]...), row)
		}
		return append(dst, '}')
	}
}

func (p *printer) variants(parts *array.Struct, column string) appender {
	metadata, data := parts.Field(0).(*array.Binary), parts.Field(1).(*array.Binary)
	return func(dst []byte, row int) []byte {
		dst, err := variant.Value{Metadata: metadata.Value(row), Data: data.Value(row)}.AppendJSON(dst)
		if err != nil && p.err == nil {
			p.err = errs.New(errs.ErrCorrupt, "column %q: %w", column, err)
		}
		return dst
	}
}

// appendJSONString puts U+FFFD for bytes that are not UTF-8, which JSON cannot hold.
func appendJSONString(dst []byte, value string) []byte {
	if anyWord(value, needsEscape) {
		dst, _ = jsontext.AppendQuote(dst, value)
		return dst
	}
	return append(append(append(dst, '"'), value...), '"')
}

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// below sets a high bit if some byte of word is less than limit, which is at most 128.
func below(word, limit uint64) uint64 { return (word - limit*eachByte) &^ word & highBits }

// holds sets a high bit if some byte of word is char.
func holds(word, char uint64) uint64 { return below(word^char*eachByte, 1) }

func needsEscape(word uint64) bool {
	return word&highBits|below(word, ' ')|holds(word, '"')|holds(word, '\\') != 0
}

// anyWord tests value eight bytes at a time. It fills a short word with letters.
func anyWord(value string, test func(word uint64) bool) bool {
	if len(value) < 8 {
		word := uint64('a' * eachByte)
		for i := range len(value) {
			word = word<<8 | uint64(value[i])
		}
		return test(word)
	}
	for at := 0; at < len(value); at += 8 {
		from := min(at, len(value)-8)
		if test(binary.LittleEndian.Uint64([]byte(value[from : from+8]))) {
			return true
		}
	}
	return false
}
