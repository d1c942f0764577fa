package v20

import (
	"github.com/parkalake/parka/formats/lance/internal/budget"
	"github.com/parkalake/parka/formats/lance/internal/compress"
	"github.com/parkalake/parka/formats/lance/internal/container"
	"github.com/parkalake/parka/formats/lance/internal/values"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

var schemes = map[string]compress.Scheme{"zstd": compress.Zstd, "lz4": compress.LZ4}

func (p pageParser) variable(encoding wire.Message) (decoder, error) {
	if arm, m := encoding.Arm(); arm == armDictionary {
		return p.dictionary(m)
	}
	return p.spelledOut(encoding)
}

func (p pageParser) spelledOut(encoding wire.Message) (decoder, error) {
	if arm, m := encoding.Arm(); arm == armFSST {
		return p.fsst(m)
	}
	return p.binary(encoding)
}

func (p pageParser) binary(encoding wire.Message) (decoder, error) {
	arm, m := encoding.Arm()
	if arm != armBinary {
		return nil, wire.Unsupported("array encoding %d for strings", arm)
	}
	fill, size, err := p.content(m.Child(2))
	if err != nil {
		return nil, err
	}
	offsets, err := p.ends(m.Child(1), m.Uint(3), size)
	return func(out *values.Builder, from, count int) error {
		run, err := offsets.read(from, count)
		if err != nil {
			return err
		}
		data, ends, base, err := out.ExtendVariable(count, run.size)
		if err != nil {
			return err
		}
		for i, end := range run.ends {
			ends[i] = base + end
		}
		out.MarkNulls(run.nulls)
		return fill(data, run.start)
	}, err
}

// content gives access to the bytes of a page of strings. Compressed ones can only be had whole.
func (p pageParser) content(encoding wire.Message) (fill func(into []byte, offset int) error, size int, err error) {
	buffer, name, err := p.compressedFlat(encoding, 8)
	if err != nil || name == "" {
		return func(into []byte, offset int) error { return p.in.Fill(into, buffer, offset) }, int(buffer.Size), err
	}
	scheme, ok := schemes[name]
	if !ok {
		return nil, 0, wire.Unsupported("compression scheme %q", name)
	}
	data, err := p.in.Load(buffer)
	if err != nil {
		return nil, 0, err
	}
	if data, err = scheme.Decompress(data, p.in.Budget); err != nil {
		return nil, 0, err
	}
	return func(into []byte, offset int) error {
		copy(into, data[offset:])
		return nil
	}, len(data), p.in.Budget.Hold(len(data))
}

func (p pageParser) fsst(m wire.Message) (decoder, error) {
	symbols, err := compress.ParseSymbols(m.Bytes(2))
	if err != nil {
		return nil, err
	}
	decode, err := p.binary(m.Child(1))
	return func(out *values.Builder, from, count int) error {
		codes := values.NewBuilder(0, p.in.Budget)
		if err := decode(codes, from, count); err != nil {
			return err
		}
		expanded, err := symbols.Expand(codes.Values(), p.in.Budget)
		if err != nil {
			return err
		}
		return out.Append(expanded)
	}, err
}

func (p pageParser) dictionary(m wire.Message) (decoder, error) {
	indices, err := p.plain(m.Child(1), 8)
	if err != nil {
		return nil, err
	}
	entries, err := p.entries(m.Child(2), m.Count(3))
	return func(out *values.Builder, from, count int) error {
		picks, err := p.in.View(indices, from, count)
		if err != nil {
			return err
		}
		return out.Gather(entries, values.Values{Len: count, Width: 1, Data: picks})
	}, err
}

// entries returns a dictionary with a null in front, which is what index 0 stands for.
func (p pageParser) entries(encoding wire.Message, count int) (values.Values, error) {
	decode, err := p.spelledOut(encoding)
	if err != nil {
		return values.Values{}, err
	}
	// The dictionary outlasts the batch, so it is not charged to it.
	entries := values.NewBuilder(0, budget.New(p.in.Size()))
	if err := decodeNulls(entries, 0, 1); err != nil {
		return values.Values{}, err
	}
	if err := decode(entries, 0, min(count, 255)); err != nil {
		return values.Values{}, err
	}
	return entries.Values(), p.in.Budget.Hold(entries.Size())
}

func (p pageParser) blobs(encoding wire.Message) (decoder, error) {
	arm, m := encoding.Arm()
	if arm != armPackedStruct {
		return nil, wire.Unsupported("array encoding %d for blobs", arm)
	}
	buffer, err := p.buffer(m.Child(2))
	return func(out *values.Builder, from, count int) error {
		places, err := p.in.View(buffer, from*container.BlobPlaceSize, count*container.BlobPlaceSize)
		if err != nil {
			return err
		}
		codes, err := p.in.ReadBlobs(out, places)
		nulls := make([]bool, len(codes))
		for i, code := range codes {
			nulls[i] = code == 1
		}
		out.MarkNulls(nulls)
		return err
	}, err
}
