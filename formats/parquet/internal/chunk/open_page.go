package chunk

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parkalake/parka/formats/parquet/internal/meta"
	"github.com/parkalake/parka/internal/errs"
)

// openPage moves on to a data page that has entries left, past those whose rows are all to be skipped.
func (r *Reader) openPage() error {
	for r.inPage == 0 && r.inChunk > 0 {
		header, err := r.pages.readHeader()
		if err != nil {
			return err
		}
		if rows := r.rowsIn(&header); 0 < rows && rows <= min(r.skipping, r.inChunk) {
			r.skipping, r.inChunk = r.skipping-rows, r.inChunk-rows
			if err := r.pages.pass(&header); err != nil {
				return err
			}
			continue
		}
		stored, err := r.pages.read(&header)
		if err != nil {
			return err
		}
		switch {
		case header.Type == format.DictionaryPage && header.Dictionary.Valid:
			if stored, err = r.pages.expand(stored, int(header.Size)); err == nil {
				err = r.values.setDictionary(header.Dictionary.V, stored)
			}
		case header.Type == format.DataPage && header.Data.Valid:
			err = r.openV1(header.Data.V, stored, int(header.Size))
		case header.Type == format.DataPageV2 && header.DataV2.Valid:
			err = r.openV2(header.DataV2.V, stored, int(header.Size))
		case header.Type != format.IndexPage:
			err = corrupt("a page of type %d lacks its header", header.Type)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rowsIn returns the rows of a page, or 0 if its header does not tell.
func (r *Reader) rowsIn(header *meta.PageHeader) int64 {
	switch {
	case r.column.MaxRep > 0:
		return 0
	case header.Type == format.DataPage && header.Data.Valid:
		return int64(header.Data.V.Entries)
	case header.Type == format.DataPageV2 && header.DataV2.Valid:
		return int64(header.DataV2.V.Entries)
	default:
		return 0
	}
}

func (r *Reader) openV1(header meta.DataPage, stored []byte, size int) error {
	page, err := r.pages.expand(stored, size)
	if err != nil {
		return err
	}
	rep, page, err := cutLevels(page, r.column.MaxRep, header.RepEncoding)
	if err != nil {
		return err
	}
	def, page, err := cutLevels(page, r.column.MaxDef, header.DefEncoding)
	if err != nil {
		return err
	}
	return r.open(header.Entries, header.Encoding, rep, def, page)
}

func cutLevels(page []byte, highest uint8, encoding format.Encoding) (levels, rest []byte, err error) {
	switch {
	case highest == 0:
		return nil, page, nil
	case encoding == format.BitPacked:
		return nil, nil, errs.New(errs.ErrUnsupported, "BIT_PACKED levels are not supported; rewrite the file with a current tool")
	case encoding != format.RLE:
		return nil, nil, corrupt("levels have encoding %d", encoding)
	}
	return cutSized(page)
}

// cutSized splits off the bytes that follow a four-byte length.
func cutSized(page []byte) (part, rest []byte, err error) {
	if len(page) < 4 || int64(binary.LittleEndian.Uint32(page)) > int64(len(page)-4) {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(page))
	return page[4:end], page[end:], nil
}

func (r *Reader) openV2(header meta.DataPageV2, stored []byte, size int) (err error) {
	levels := int(header.RepSize) + int(header.DefSize)
	if header.RepSize < 0 || header.DefSize < 0 || levels > len(stored) {
		return errShortPage
	}
	page := stored[levels:]
	if !header.Compressed.Valid || header.Compressed.V {
		if page, err = r.pages.expand(page, size-levels); err != nil {
			return err
		}
	}
	return r.open(header.Entries, header.Encoding, stored[:header.RepSize], stored[header.RepSize:levels], page)
}

func (r *Reader) open(entries int32, encoding format.Encoding, rep, def, values []byte) error {
	if entries < 0 || int64(entries) > r.inChunk {
		return corrupt("a page claims %d values, and its column has %d left", entries, r.inChunk)
	}
	r.inPage, r.inChunk = int(entries), r.inChunk-int64(entries)
	r.rep.reset(rep, levelWidth(r.column.MaxRep))
	r.def.reset(def, levelWidth(r.column.MaxDef))
	return r.values.open(encoding, values, r.inPage)
}
