package basefile

import (
	"github.com/parkalake/parka/internal/bloom"
	"github.com/parkalake/parka/internal/errs"
)

// KeyCheck returns a test of the footer against a key that the file holds. An index
// that trusted a footer which fails it would store that key a second time.
func (r *Reader) KeyCheck() (func(key string) error, error) {
	footer := r.Footer()
	low, high := footer[minKeyFooter], footer[maxKeyFooter]
	var filter *bloom.Filter
	if text := footer[bloomFooter]; text != "" && footer[bloomTypeFooter] != "" {
		var err error
		if filter, err = bloom.Decode(footer[bloomTypeFooter], text); err != nil {
			return nil, r.Fail(errs.New(errs.ErrCorrupt, "its bloom filter cannot be read: %v", err))
		}
	}
	return func(key string) error {
		inRange := low == "" || high == "" || low <= key && key <= high || compareJava(low, key) <= 0 && compareJava(key, high) <= 0
		switch {
		case !inRange:
			return r.Fail(errs.New(errs.ErrCorrupt, "it holds key %q, outside its footer's range of %q to %q", key, low, high))
		case filter != nil && !filter.MayContain(key):
			return r.Fail(errs.New(errs.ErrCorrupt, "it holds key %q, which its bloom filter lacks", key))
		default:
			return nil
		}
	}, nil
}
