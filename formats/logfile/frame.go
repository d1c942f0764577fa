package logfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"iter"

	"github.com/parkalake/parka/internal/errs"
)

// A block is laid out as follows, with big-endian numbers.
//
//	magic, int64 bytes that follow, int32 version, int32 kind
//	header: int32 count, then int32 key, int32 length and text for each entry
//	int64 length, content
//	footer, like the header
//	int64 bytes that precede
const (
	magic         = "#HUDI#"
	formatVersion = 1
	leadSize      = 6 + 8
	trailSize     = 8
	minBlockSize  = leadSize + 4 + 4 + 4 + 8 + 4 + trailSize
	// frameReadAhead takes in most headers, and all of a small log, in one read.
	frameReadAhead = 8 << 10
	maxTornHeader  = 1 << 20
)

// Blocks yields the blocks of a log file of the given size, in order.
//
// A damaged block yields an error that matches ErrCorrupt of package table and
// gives its offset; where its frame is broken, that is a [TornError]. If the loop
// goes on, so does the reader, at the next block marker, as Hudi does after a
// torn write. An I/O error ends the sequence.
func Blocks(r io.ReaderAt, size int64) iter.Seq2[*Block, error] {
	return func(yield func(*Block, error) bool) {
		file := window{r: r, size: size, readAhead: frameReadAhead}
		for offset := int64(0); offset < size; {
			block, next, err := readBlock(&file, offset)
			if next == 0 && errors.Is(err, errs.ErrCorrupt) {
				err = &TornError{Offset: offset, Instant: instantAt(file, offset), cause: err}
			}
			if err != nil {
				err = atOffset(offset, err)
			}
			if !yield(block, err) || file.err != nil {
				return
			}
			if next == 0 {
				if next, err = findMagic(&file, offset+1); err != nil {
					yield(nil, atOffset(offset, err))
					return
				}
			}
			offset = next
		}
	}
}

// TornError reports bytes that are no whole block, as an interrupted write leaves them.
type TornError struct {
	Offset int64
	// Instant is the InstantTime of the block that was begun, if its header is whole.
	Instant string

	cause error
}

func (e *TornError) Error() string { return e.cause.Error() }
func (e *TornError) Unwrap() error { return e.cause }

func instantAt(file window, offset int64) string {
	in := cursor{file: &file, offset: offset, end: min(file.size, offset+maxTornHeader)}
	if string(in.bytes(int64(len(magic)))) != magic || !in.skip(8+4+4) {
		return ""
	}
	if header := readEntries(&in); in.err == nil {
		return header[InstantTime]
	}
	return ""
}

// readBlock also returns where the next block begins, or 0 if that is not known.
func readBlock(file *window, offset int64) (block *Block, next int64, err error) {
	lead, err := file.at(offset, min(leadSize, file.size-offset))
	if err != nil {
		return nil, 0, err
	}
	if len(lead) < leadSize || string(lead[:len(magic)]) != magic {
		return nil, 0, corrupt("no block begins here")
	}
	length := int64(binary.BigEndian.Uint64(lead[len(magic):]))
	if length < minBlockSize-leadSize || length > file.size-offset-leadSize {
		return nil, 0, corrupt("its length of %d bytes does not fit the file, which may be cut short", length)
	}
	// A copy of the window keeps the block's first bytes while the other moves to its last.
	head, end := *file, offset+leadSize+length
	if err := checkEnd(file, offset, end); err != nil {
		return nil, 0, err
	}
	block = &Block{Offset: offset, Size: end - offset}
	err = block.readParts(&head, file)
	if file.err = errors.Join(file.err, head.err); err != nil {
		return nil, end, err
	}
	return block, end, nil
}

// checkEnd takes a remainder too short for a marker as the end of the file, as Hudi does.
func checkEnd(file *window, offset, end int64) error {
	const emptyFooter = 4
	following := min(int64(len(magic)), file.size-end)
	tail, err := file.at(end-trailSize-emptyFooter, emptyFooter+trailSize+following)
	if err != nil {
		return err
	}
	if binary.BigEndian.Uint64(tail[emptyFooter:]) != uint64(end-offset-trailSize) {
		return corrupt("its two lengths disagree")
	}
	if after := tail[emptyFooter+trailSize:]; len(after) == len(magic) && string(after) != magic {
		return corrupt("it is followed by neither a block nor the end of the file")
	}
	return nil
}

func (b *Block) readParts(head, tail *window) error {
	in := cursor{file: head, offset: b.Offset + leadSize, end: b.Offset + b.Size - trailSize}
	if version := in.int32(); in.err == nil && version != formatVersion {
		return errs.New(errs.ErrUnsupported, "log format version %d is not supported", version)
	}
	b.Kind = Kind(in.int32())
	b.Header = readEntries(&in)
	length := in.int64()
	start := in.offset
	if !in.skip(length) {
		return in.err
	}
	if held, ok := head.held(start, length); ok {
		b.content = io.NewSectionReader(bytes.NewReader(held), 0, length)
	} else {
		b.content = io.NewSectionReader(head.r, start, length)
	}
	in.file = tail
	readEntries(&in)
	if err := in.finish(); err != nil {
		return err
	}
	if err := b.takeChecksums(); err != nil {
		return err
	}
	if _, known := kindNames[b.Kind]; !known {
		return errs.New(errs.ErrUnsupported, "log block type %d is not supported", int32(b.Kind))
	}
	return nil
}

func readEntries(in *cursor) map[HeaderKey]string {
	entries := map[HeaderKey]string{}
	for count := uint32(in.int32()); count > 0 && in.err == nil; count-- {
		key := HeaderKey(in.int32())
		if _, repeated := entries[key]; repeated && in.err == nil {
			in.err = corrupt("it has two entries for %s", key)
		}
		entries[key] = string(in.bytes(int64(in.int32())))
	}
	return entries
}

// findMagic returns the offset of the next marker, or the size of the file.
func findMagic(file *window, offset int64) (int64, error) {
	const stride = 1 << 20
	for length := int64(frameReadAhead); file.size-offset >= int64(len(magic)); length = min(2*length, stride) {
		chunk, err := file.at(offset, min(length, file.size-offset))
		if err != nil {
			return 0, err
		}
		if i := bytes.Index(chunk, []byte(magic)); i >= 0 {
			return offset + int64(i), nil
		}
		offset += int64(len(chunk) - len(magic) + 1)
	}
	return file.size, nil
}
