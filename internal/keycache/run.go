package keycache

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"
)

// catalog says what a run holds.
type catalog struct {
	Meaning [16]byte
	// Bits of a fingerprint pick its bucket, and Stride is the size of an entry.
	Bits, Stride int
	Sources      []source
	Pieces       []piece
}

// source is one reading of a data file. Pieces of two readings are never mixed.
type source struct {
	File    string
	Reading string
}

// piece is consecutive versions of a source. One without any marks its end, and bears the caller's note.
type piece struct {
	Source, Rows int
	First        int64
	Note         string
}

// Every bucket is stored, even if it is empty, so that one which is lost cannot pass for that.
func bucketKey(buffer []byte, bucket int) []byte {
	return binary.BigEndian.AppendUint32(append(buffer[:0], 'b'), uint32(bucket))
}

var (
	catalogKey = []byte("catalog")
	errDamaged = errors.New("a run of the record index is damaged")
)

// run is an open sstable.
type run struct {
	catalog
	name   string
	table  *sstable.Reader
	stored int // entries
}

// guarded turns a panic of Pebble's over damaged bytes into an error.
func guarded(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return work()
}

func openRun(folder *os.Root, name string, meaning [16]byte) (*run, error) {
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	r := &run{name: name}
	if err := guarded(func() error { return r.load(file, meaning) }); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return r, nil
}

func (r *run) load(file *os.File, meaning [16]byte) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if r.table, err = sstable.NewReader(context.Background(), &readable{file, info.Size()}, sstable.ReaderOptions{}); err != nil {
		return err
	}
	c := cursor{run: r}
	defer c.close()
	encoded, err := c.get(catalogKey, false)
	if err != nil {
		return err
	}
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&r.catalog); err != nil {
		return err
	}
	astray := func(p piece) bool { return p.Source < 0 || p.Source >= len(r.Sources) || p.Rows < 0 }
	if r.Meaning != meaning || r.Stride < textAt || r.Bits < 0 || r.Bits > 31 || slices.ContainsFunc(r.Pieces, astray) {
		return errDamaged
	}
	for _, p := range r.Pieces {
		r.stored += p.Rows
	}
	return nil
}

func (r *run) close() { _ = r.table.Close() }

// cursor reads the buckets of a run, on one goroutine.
type cursor struct {
	run     *run
	iter    sstable.Iterator
	buffers block.BufferPool
	// key and value are those last read. The value lasts until the next.
	key, value []byte
	scratch    [8]byte
	// last is the number of the last bucket.
	last int
}

func (c *cursor) bucket(number int) ([]byte, error) {
	near := c.key != nil && c.last < number && number <= c.last+2
	c.last = number
	return c.get(bucketKey(c.scratch[:0], number), near)
}

func (c *cursor) get(key []byte, near bool) (_ []byte, err error) {
	if bytes.Equal(key, c.key) {
		return c.value, nil
	}
	if c.iter == nil {
		c.buffers.Init(0)
		options := sstable.IterOptions{Env: sstable.ReadEnv{Block: block.ReadEnv{BufferPool: &c.buffers}}, BlobContext: sstable.AssertNoBlobHandles}
		if c.iter, err = c.run.table.NewPointIter(context.Background(), options); err != nil {
			return nil, fmt.Errorf("%w: %w", errDamaged, err)
		}
	}
	c.key = append(c.key[:0], key...)
	found := seek(c.iter.SeekGE, c.key, near)
	if found == nil || !bytes.Equal(found.K.UserKey, key) {
		return nil, errors.Join(errDamaged, c.iter.Error())
	}
	c.value, _, err = found.Value(nil)
	return c.value, err
}

// seek has Pebble step to a key that lies just ahead, where it would otherwise read an index
// block for each. It is generic since Pebble does not export the type of its flags.
func seek[Flags interface{ EnableTrySeekUsingNext() Flags }, Found any](seekGE func([]byte, Flags) Found, key []byte, near bool) Found {
	var flags Flags
	if near {
		flags = flags.EnableTrySeekUsingNext()
	}
	return seekGE(key, flags)
}

func (c *cursor) close() {
	if c.iter != nil {
		_ = guarded(func() error { // after damage Pebble may still hold a buffer, and panic over that
			defer c.buffers.Release()
			return c.iter.Close()
		})
	}
}
