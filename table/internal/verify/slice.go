package verify

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/filegroup"
	"github.com/parkalake/parka/internal/basefile"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/sliceio"
	"github.com/parkalake/parka/schema"
)

// sliceCheck reads one slice.
type sliceCheck struct {
	Report
	table     *sliceio.Table
	slice     filegroup.Slice
	committed ledger
	threads   int

	// readable means that the slice's files could be merged.
	readable bool
}

func (c *sliceCheck) run(ctx context.Context) error {
	files := c.slice.Files()
	var whole []filegroup.File
	for _, file := range files {
		if c.checkSize(file) {
			whole, c.Files, c.Bytes = append(whole, file), c.Files+1, c.Bytes+file.Size
		}
	}
	var mergeErr error
	if len(whole) == len(files) {
		mergeErr = c.checkRows(ctx)
		c.readable = mergeErr == nil
	}
	// A merge stops at the first damage, so after one each file is read on its own.
	known := len(c.Problems)
	for _, file := range whole {
		if err := c.damage(c.checkFile(ctx, file)); err != nil {
			return err
		}
	}
	if len(c.Problems) > known {
		return nil
	}
	return c.damage(mergeErr)
}

func (c *sliceCheck) checkSize(file filegroup.File) (whole bool) {
	location := c.table.Store.Location(file.Path())
	switch e := c.committed[file.Path()]; {
	case e == nil:
		return true
	case e.listedSize < 0:
		c.problem(missingFile, "%s, which commit %s wrote, is missing", location, e.commit)
	case e.listedSize < e.Size:
		c.problem(damagedFile, "%s, which commit %s wrote, is cut short, at %d of %d bytes", location, e.commit, e.listedSize, e.Size)
	case e.listedSize > e.Size && e.Size > 0 && !file.IsLog():
		c.problem(damagedFile, "%s has %d bytes, but commit %s wrote %d", location, e.listedSize, e.commit, e.Size)
	default:
		return true
	}
	return false
}

func (c *sliceCheck) merged(ctx context.Context, slice filegroup.Slice) sliceio.Batches {
	query := sliceio.Query{Columns: c.table.Stored.Names(), Lend: true, Superseded: true}
	return sliceio.Read(ctx, c.table, []filegroup.Slice{slice}, query, c.threads, sliceio.Unchanged)
}

func (c *sliceCheck) checkRows(ctx context.Context) error {
	places := newPlaceCheck(c.table, c.slice.ID)
	for batch, err := range c.merged(ctx, c.slice) {
		if err != nil {
			return err
		}
		c.Rows += batch.NumRows()
		places.add(batch)
	}
	places.report(&c.Report, c.table.Store.Location(c.slice.Files()[0].Path()))
	return nil
}

func (c *sliceCheck) checkFile(ctx context.Context, file filegroup.File) error {
	alone := filegroup.Slice{ID: c.slice.ID, Base: &file}
	if file.IsLog() {
		alone = filegroup.Slice{ID: c.slice.ID, Logs: []filegroup.File{file}}
	}
	if !c.readable {
		for _, err := range c.merged(ctx, alone) {
			if err != nil {
				return err
			}
		}
	}
	if file.IsLog() {
		return nil
	}
	return c.checkFooter(ctx, file)
}

func (c *sliceCheck) checkFooter(ctx context.Context, file filegroup.File) error {
	base, err := basefile.Open(ctx, c.table.Store, file)
	if err != nil {
		return err
	}
	defer base.Close()
	if e := c.committed[file.Path()]; e != nil && e.rows != base.Rows() {
		return base.Fail(errs.New(errs.ErrCorrupt, "it has %d rows, but commit %s wrote %d", base.Rows(), e.commit, e.rows))
	}
	check, err := base.KeyCheck()
	for part := 0; part < base.Parts() && err == nil; part++ {
		err = checkKeys(base.Lend(ctx, part, c.table.Stored.Select(schema.RecordKey)), check)
	}
	return err
}

func checkKeys(batches sliceio.Batches, check func(key string) error) error {
	for batch, err := range batches {
		if err != nil {
			return err
		}
		keys := batch.Column(0).(*array.String)
		for row := range keys.Len() {
			if keys.IsNull(row) { // the table has no meta columns
				continue
			}
			if err := check(keys.Value(row)); err != nil {
				return err
			}
		}
	}
	return nil
}
