package chunk

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/errs"
)

// decoder decodes the values of one page at a time.
type decoder struct {
	column Column
	// next appends n values in the encoding of the page.
	next func(d *decoder, out *Values, n int) error
	src  []byte
	// widest is the size to allow for a value when deciding how many to decode.
	widest int

	dictionary    Values
	longestInDict int
	ids           hybrid

	// These serve the delta and byte stream split encodings.
	lengths, prefixes []int64
	at                int
	scratch           []byte
}

func (d *decoder) reset(column Column) { d.column, d.dictionary.Count = column, 0 }

// meanSize returns the mean size of the byte arrays in the dictionary, or 0 without one.
func (d *decoder) meanSize() float64 {
	if d.dictionary.Count == 0 {
		return 0
	}
	return float64(len(d.dictionary.bytes(0))) / float64(d.dictionary.Count)
}

func (d *decoder) decode(out *Values, n int) error {
	if n == 0 {
		return nil
	}
	out.Count += n
	return d.next(d, out, n)
}

// open starts on a page of at most limit values, which has padding behind it.
func (d *decoder) open(encoding format.Encoding, page []byte, limit int) (err error) {
	physical, width := d.column.Type, d.column.Width
	d.src, d.next, d.widest = page, (*decoder).plainFixed, width
	switch {
	case len(page) == 0: // Every entry is null, or the page is cut short.
		d.next = func(*decoder, *Values, int) error { return errShortPage }
	case encoding == plainDictionary || encoding == format.RLEDictionary:
		if page[0] > 32 {
			return corrupt("dictionary references are %d bits wide", page[0])
		}
		d.ids.reset(page[1:], int(page[0]))
		d.next, d.widest = (*decoder).lookUp, d.longestInDict
	case encoding == format.Plain && physical == format.Boolean:
		d.ids.reset(page, 1)
		d.next, d.ids.packed = (*decoder).booleans, 8*len(page)
	case encoding == format.RLE && physical == format.Boolean:
		page, _, err = cutSized(page)
		d.ids.reset(page, 1)
		d.next = (*decoder).booleans
	case encoding == format.Plain && width == 0:
		d.next, d.widest = (*decoder).plainBytes, len(page)/max(limit, 1)
	case encoding == format.Plain:
	case encoding == format.ByteStreamSplit && width > 0:
		err = d.joinStreams()
	case encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
		err = d.sumDeltas(limit)
	case encoding == format.DeltaLengthByteArray && width == 0,
		encoding == format.DeltaByteArray && (width == 0 || physical == format.FixedLenByteArray):
		err = d.openDeltaBytes(encoding == format.DeltaByteArray, limit)
	case encoding > format.ByteStreamSplit:
		err = errs.New(errs.ErrUnsupported, "Parquet encoding %d is not supported", encoding)
	default:
		err = corrupt("%s values cannot have encoding %s", physical, encoding)
	}
	return err
}

func (d *decoder) plainFixed(out *Values, n int) error {
	size := n * d.column.Width
	if size > len(d.src) {
		return errShortPage
	}
	out.Data, d.src = append(out.Data, d.src[:size]...), d.src[size:]
	return nil
}

func (d *decoder) booleans(out *Values, n int) (err error) {
	out.Data, err = d.ids.appendBytes(out.Data, n, 1)
	return err
}

func (d *decoder) plainBytes(out *Values, n int) error {
	var offsets []int32
	out.Offsets, offsets = extend(out.Offsets, n)
	src, from, end := d.src[:cap(d.src)], 0, len(d.src)
	data, to := out.Data[:cap(out.Data)], len(out.Data)
	for i := range offsets {
		size := int(binary.LittleEndian.Uint32(src[from:]))
		if from += 4; size > end-from {
			return errShortPage
		}
		if size <= shortValue && to+shortValue <= len(data) {
			columns.MoveShort((*[shortValue]byte)(data[to:]), (*[shortValue]byte)(src[from:]))
		} else {
			data = append(data[:to], src[from:from+size]...)
			data = data[:cap(data)]
		}
		from, to = from+size, to+size
		offsets[i] = int32(to)
	}
	out.Data, d.src = data[:to], d.src[from:]
	return nil
}

func (d *decoder) setDictionary(header meta.DictionaryPage, page []byte) error {
	count, dictionary := int(header.Entries), &d.dictionary
	if header.Encoding != format.Plain && header.Encoding != plainDictionary {
		return corrupt("a dictionary has encoding %d", header.Encoding)
	}
	if count < 0 || count > 8*len(page) || dictionary.Count > 0 {
		return corrupt("a dictionary of %d values is out of place", count)
	}
	*dictionary = Values{Data: resize(dictionary.Data, len(page))[:0], Offsets: append(dictionary.Offsets[:0], 0)}
	if err := d.open(format.Plain, page, count); err != nil {
		return err
	}
	if err := d.decode(dictionary, count); err != nil {
		return err
	}
	// Spare bytes let the last values be moved like any short one.
	dictionary.Data, _ = extend(dictionary.Data, shortValue)
	d.longestInDict = d.column.Width
	for i, end := range dictionary.Offsets[1:] {
		d.longestInDict = max(d.longestInDict, int(end-dictionary.Offsets[i]))
	}
	return nil
}

func (d *decoder) lookUp(out *Values, n int) error {
	for n > 0 {
		ids, count, err := d.ids.next(n)
		if err != nil {
			return err
		}
		var highest uint32
		if ids == nil {
			highest = uint32(d.ids.value)
		}
		for _, id := range ids {
			highest = max(highest, uint32(id))
		}
		if int64(highest) >= int64(d.dictionary.Count) {
			return corrupt("a page refers to value %d of a dictionary of %d", highest, d.dictionary.Count)
		}
		if ids == nil {
			out.appendRepeats(d.dictionary.At(int(highest), d.column.Width), count, d.column.Width)
		} else {
			out.AppendPicked(&d.dictionary, ids, d.column.Width)
		}
		n -= count
	}
	return nil
}

// joinStreams turns a BYTE_STREAM_SPLIT page into a plain one.
func (d *decoder) joinStreams() error {
	width := d.column.Width
	count := len(d.src) / width
	if count*width != len(d.src) {
		return errShortPage
	}
	d.scratch = resize(d.scratch, len(d.src))
	for stream := range width {
		for i, b := range d.src[stream*count : (stream+1)*count] {
			d.scratch[i*width+stream] = b
		}
	}
	d.src = d.scratch
	return nil
}

// sumDeltas turns a DELTA_BINARY_PACKED page into a plain one.
func (d *decoder) sumDeltas(limit int) (err error) {
	if d.lengths, _, err = decodeDeltas(d.lengths, d.src, limit); err != nil {
		return err
	}
	if d.src = arrow.GetBytes(d.lengths); d.column.Width == 4 {
		narrow := arrow.GetData[int32](d.src)
		for i, value := range d.lengths {
			narrow[i] = int32(value)
		}
		d.src = d.src[:len(d.src)/2]
	}
	return nil
}

// openDeltaBytes reads the lengths of values that follow end to end. If they are
// prefixed, each also begins with some bytes of the one before.
func (d *decoder) openDeltaBytes(prefixed bool, limit int) (err error) {
	d.next, d.at, d.scratch = (*decoder).deltaBytes, 0, d.scratch[:0]
	if prefixed {
		if d.prefixes, d.src, err = decodeDeltas(d.prefixes, d.src, limit); err != nil {
			return err
		}
	}
	if d.lengths, d.src, err = decodeDeltas(d.lengths, d.src, limit); err != nil {
		return err
	}
	if !prefixed {
		d.prefixes = appendRun(d.prefixes[:0], 0, len(d.lengths))
	}
	if len(d.prefixes) != len(d.lengths) {
		return errShortPage
	}
	previous, left := 0, len(d.src)
	for i := range d.lengths {
		prefix, suffix := int(int32(d.prefixes[i])), int(int32(d.lengths[i]))
		if prefix < 0 || prefix > previous || suffix < 0 || suffix > left || d.column.Width > 0 && prefix+suffix != d.column.Width {
			return corrupt("a delta page has a value of %d old and %d new bytes", prefix, suffix)
		}
		previous, left = prefix+suffix, left-suffix
		d.widest = max(d.widest, previous)
	}
	return nil
}

func (d *decoder) deltaBytes(out *Values, n int) error {
	if n > len(d.lengths)-d.at {
		return errShortPage
	}
	for range n {
		suffix := int32(d.lengths[d.at])
		d.scratch, d.src = append(d.scratch[:int32(d.prefixes[d.at])], d.src[:suffix]...), d.src[suffix:]
		if out.Data = append(out.Data, d.scratch...); d.column.Width == 0 {
			out.Offsets = append(out.Offsets, int32(len(out.Data)))
		}
		d.at++
	}
	return nil
}
