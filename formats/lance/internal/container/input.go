package container

import (
	"fmt"
	"io"

	"github.com/parkalake/parka/formats/lance/internal/budget"
	"github.com/parkalake/parka/formats/lance/internal/wire"
)

// Input fetches page bytes for one read. It is not safe for concurrent use.
type Input struct {
	*File
	Budget  *budget.Budget
	scratch []byte
}

// NewInput starts a read.
func (f *File) NewInput() *Input { return &Input{File: f, Budget: budget.New(f.size)} }

// Slice returns size bytes of the extent, from the given offset on.
func (e Extent) Slice(offset, size int) (Extent, error) {
	if offset < 0 || size < 0 || int64(offset) > e.Size || int64(size) > e.Size-int64(offset) {
		return Extent{}, wire.Corrupt("a buffer of %d bytes lacks the %d at offset %d", e.Size, size, offset)
	}
	return Extent{e.Position + int64(offset), int64(size)}, nil
}

// Fill reads part of a buffer straight into its destination.
func (in *Input) Fill(into []byte, buffer Extent, offset int) error {
	part, err := buffer.Slice(offset, len(into))
	if err != nil {
		return err
	}
	return in.readPages(into, part.Position)
}

// View returns part of a buffer in memory that the next View reuses.
func (in *Input) View(buffer Extent, offset, size int) ([]byte, error) {
	part, err := buffer.Slice(offset, size)
	if err != nil {
		return nil, err
	}
	if size > cap(in.scratch) {
		if err := in.Budget.Fits(size); err != nil {
			return nil, err
		}
		in.scratch = make([]byte, size, size+size/8)
	}
	view := in.scratch[:size:size]
	return view, in.readPages(view, part.Position)
}

// Load returns a whole buffer, to be held while its page is open.
func (in *Input) Load(buffer Extent) ([]byte, error) {
	if err := in.Budget.Hold(int(buffer.Size)); err != nil {
		return nil, err
	}
	data := make([]byte, buffer.Size)
	return data, in.readPages(data, buffer.Position)
}

func (f *File) readAt(into []byte, position int64) error {
	if len(into) == 0 {
		return nil
	}
	switch n, err := f.source.ReadAt(into, position); {
	case n == len(into):
		return nil
	case err == nil || err == io.EOF: // a wrapped EOF is a dropped connection, not the end of the file
		return wire.Corrupt("it ends at offset %d, short of its size of %d", position+int64(n), f.size)
	default:
		return fmt.Errorf("read %d bytes at offset %d: %w", len(into), position, err)
	}
}
