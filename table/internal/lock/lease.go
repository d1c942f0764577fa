package lock

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/storage"
)

// A lease can run out while its holder stalls, and a unique file name then fences
// nothing. So the holder first records the file in the lease, by a conditional
// write that a takeover would defeat. That write decides: whoever takes the lease
// next publishes a file so recorded before it looks at the table.

const (
	leaseFor   = 30 * time.Second
	renewEvery = leaseFor / 3
	// drift is how long past its end Hudi still respects a lease.
	drift = 500 * time.Millisecond
	// tries is how often a write that storage fails is sent.
	tries = 3
)

// leaseRecord is Hudi's lock file, which may have further fields.
type leaseRecord struct {
	Expired    bool   `json:"expired"`
	ValidUntil int64  `json:"validUntil"`
	Owner      string `json:"owner"`
	// Serial makes each version of the file differ from those before.
	Serial int         `json:"parkaSerial,omitempty"`
	Staged *stagedFile `json:"parkaStaged,omitempty"`
}

type stagedFile struct {
	Path    string `json:"path"`
	Content []byte `json:"content"`
}

type lease struct {
	Site
	swapper storage.Swapper
	// turn guards the rest, which renewal shares.
	turn    chan struct{}
	record  leaseRecord
	version string
	// doubted means that storage gave no clear answer to the last write.
	doubted bool
	// broken is why nothing more may be published.
	broken error

	stop     context.CancelFunc
	renewing sync.WaitGroup
}

var errLeaseLost = errs.New(errs.ErrOvertaken, "the table's lock ran out and another writer took it")

func (s Site) tryLease(ctx context.Context, swapper storage.Swapper) (Lock, error) {
	l := &lease{Site: s, swapper: swapper, turn: make(chan struct{}, 1)}
	found, version, err := l.read(ctx)
	if err != nil || !found.Expired && s.Now().Before(time.UnixMilli(found.ValidUntil).Add(drift)) {
		return nil, err
	}
	owner, err := uuid.NewRandomFromReader(s.Random)
	if err != nil {
		return nil, err
	}
	l.record, l.version = leaseRecord{Owner: owner.String(), Staged: found.Staged}, version
	if err := l.write(ctx); errors.Is(err, errLeaseLost) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stop = stop
	if err := l.putStaged(ctx); err != nil {
		l.Release(ctx)
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return nil, nil // the term is over
		}
		return nil, err
	}
	l.renewing.Go(func() { l.renew(background) })
	return l, nil
}

func (l *lease) read(ctx context.Context) (record leaseRecord, version string, err error) {
	content, version, err := l.swapper.ReadVersion(ctx, layout.Lease)
	if errors.Is(err, fs.ErrNotExist) {
		return leaseRecord{Expired: true}, "", nil
	}
	if err != nil {
		return record, "", err
	}
	err = json.Unmarshal(content, &record)
	if staged := record.Staged; err == nil && staged != nil && (!fs.ValidPath(staged.Path) || !strings.HasPrefix(staged.Path, layout.Meta+"/")) {
		err = errors.New("it stages a file outside " + layout.Meta)
	}
	if err != nil {
		return record, "", errs.New(errs.ErrCorrupt, "lock file %s: %w; delete it while nothing writes", l.Location(), err)
	}
	return record, version, nil
}

// write stores the record with a fresh term. After errLeaseLost it has been
// overwritten or never took effect, and after any other error it still may.
func (l *lease) write(ctx context.Context) error {
	l.record.Serial++
	l.doubted = false
	l.record.ValidUntil = l.Now().Add(leaseFor).UnixMilli()
	content, err := json.Marshal(l.record)
	if err != nil {
		return err
	}
	for range tries {
		var version string
		if version, err = l.swapper.Swap(ctx, layout.Lease, content, l.version); err == nil {
			l.version = version
			return nil
		}
		l.doubted = l.doubted || !errors.Is(err, storage.ErrChanged)
		switch found, version, readErr := l.read(ctx); {
		case readErr != nil:
			err = errors.Join(err, readErr)
		case found.Owner == l.record.Owner:
			if l.version = version; found.Serial == l.record.Serial {
				return nil
			}
		case version != l.version:
			return errLeaseLost
		}
	}
	return err
}

// putStaged gives up at the end of the term, so that a stalled request does not
// bring back a file that has since been archived or rolled back.
func (l *lease) putStaged(ctx context.Context) (err error) {
	staged := l.record.Staged
	if staged == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.UnixMilli(l.record.ValidUntil).Sub(l.Now()))
	defer cancel()
	for range tries {
		if err = l.put(ctx, staged.Path, staged.Content); err == nil || errors.Is(err, fs.ErrExist) {
			l.record.Staged = nil
			return nil
		}
	}
	return err
}

func (l *lease) Publish(ctx context.Context, path string, content []byte) error {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if l.broken != nil {
		return l.broken
	}
	ctx = context.WithoutCancel(ctx)
	l.record.Staged = &stagedFile{Path: path, Content: content}
	err := l.write(ctx)
	if errors.Is(err, errLeaseLost) {
		l.broken = err
		return l.settleLost(ctx, path, content)
	}
	if err == nil {
		err = l.putStaged(ctx)
	}
	if err != nil {
		l.broken = errs.New(errs.ErrOvertaken, "the table's lock is in doubt: %v", err)
		return l.unknown(path, err)
	}
	return nil
}

// settleLost says what became of a staging write when the lease turns out to be
// another's. One whose reply was lost may have taken effect before the takeover.
func (l *lease) settleLost(ctx context.Context, path string, content []byte) error {
	if !l.doubted {
		return errLeaseLost
	}
	if stored, err := storage.ReadFile(ctx, l.Store, path); err == nil && bytes.Equal(stored, content) {
		return nil
	}
	return l.unknown(path, errors.New(errLeaseLost.Error()))
}

func (l *lease) Confirm(ctx context.Context) error {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if l.broken != nil {
		return l.broken
	}
	err := l.write(ctx)
	if errors.Is(err, errLeaseLost) {
		l.broken = err
	}
	return err
}

func (l *lease) renew(ctx context.Context) {
	ticker := time.NewTicker(renewEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if err := l.Confirm(ctx); err != nil && ctx.Err() == nil {
				l.Log.Debug("could not renew the table's lock", "error", err)
			}
		}
	}
}

// Release leaves a file that is staged and not yet published to the next holder.
func (l *lease) Release(ctx context.Context) {
	l.stop()
	l.renewing.Wait()
	if errors.Is(l.broken, errLeaseLost) {
		return
	}
	l.record.Expired = true
	if err := l.write(context.WithoutCancel(ctx)); err != nil && !errors.Is(err, errLeaseLost) {
		l.Log.Warn("could not release the table's lock; it runs out by itself", "error", err)
	}
}
