package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"path"
	"sync"

	"github.com/parkalake/parka/internal/errs"
)

// probePrefix starts the name of the empty object on which conditions are tried.
const probePrefix = ".parka-probe-"

// checkConditions refuses a server on which two writers could both win a race.
// It costs five requests, until it has passed once.
func (b *bucket) checkConditions(ctx context.Context) error {
	if b.probed.Load() {
		return nil
	}
	select {
	case b.probing <- struct{}{}:
		defer func() { <-b.probing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if b.probed.Load() {
		return nil
	}
	err := b.probe(ctx, path.Join(b.root, probePrefix+rand.Text()))
	b.probed.Store(err == nil)
	if errors.Is(err, errs.ErrUnsupported) {
		return err
	}
	return b.failure("write to", "", err)
}

func (b *bucket) probe(ctx context.Context, key string) error {
	version, err := b.newPut(key).send(ctx, nil)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyLimit)
		defer cancel()
		_ = b.deleteKey(ctx, key) // one that stays behind is hidden from listings
	}()
	const otherVersion = `"0123456789abcdef0123456789abcdef"`
	var group sync.WaitGroup
	var ifNoneMatch, ifMatch error
	group.Go(func() { _, ifNoneMatch = b.newPut(key).expect("").request(ctx, nil) })
	_, ifMatch = b.newPut(key).expect(otherVersion).request(ctx, nil)
	group.Wait()
	if err := b.wantRefusal("If-None-Match", ifNoneMatch); err != nil {
		return err
	}
	if err := b.wantRefusal("If-Match", ifMatch); err != nil {
		return err
	}
	if _, err = b.newPut(key).expect(version).send(ctx, nil); errors.Is(err, ErrChanged) {
		return b.unsafe("refuses conditional writes whose If-Match holds")
	}
	return err
}

func (b *bucket) wantRefusal(header string, err error) error {
	switch {
	case err == nil:
		return b.unsafe("ignores conditional writes (" + header + ")")
	case statusOf(err) == http.StatusNotImplemented:
		return b.unsafe("does not implement conditional writes (" + header + ")")
	case conditionFailed(err):
		return nil
	}
	return err
}

func (b *bucket) unsafe(flaw string) error {
	return errs.New(errs.ErrUnsupported, "cannot write to %s: the server %s, so writers could undo each other's commits; "+
		"upgrade it, or use one that honours them", b.Location(""), flaw)
}
