package basefile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/bloom"
	"github.com/parkalake/parka/schema"
)

// Hudi's footer keys.
const (
	minKeyFooter    = "hoodie_min_record_key"
	maxKeyFooter    = "hoodie_max_record_key"
	bloomTypeFooter = "hoodie_bloom_filter_type_code"
	bloomFooter     = "org.apache.hudi.bloomfilter"
)

// MayHold is false only if the file's key range or bloom filter rules out every key.
func (r *Reader) MayHold(keys []string) bool {
	if int64(len(keys)) > r.Rows() {
		return r.Rows() > 0 // reading the key column is the cheaper test
	}
	footer := r.Footer()
	low, high := footer[minKeyFooter], footer[maxKeyFooter]
	// Hudi's writers differ on whether keys are ordered as UTF-8 or as UTF-16.
	inRange := func(key string) bool {
		return low == "" || high == "" || low <= key && key <= high || compareJava(low, key) <= 0 && compareJava(key, high) <= 0
	}
	first := slices.IndexFunc(keys, inRange)
	if first < 0 {
		return false
	}
	filter, err := bloom.Decode(footer[bloomTypeFooter], footer[bloomFooter])
	if err != nil {
		return true // without a filter that can be trusted, the keys themselves decide
	}
	return slices.ContainsFunc(keys[first:], func(key string) bool { return inRange(key) && filter.MayContain(key) })
}

// PartMayHold is false only if a part's statistics rule out every key.
func (r *Reader) PartMayHold(part int, keys []string) bool {
	stats := r.stats(part, schema.RecordKey)
	bounds, ok := stats.MinMax.(*array.String)
	if !ok || int64(len(keys)) > 4*stats.Rows {
		return true
	}
	low, high := bounds.Value(0), bounds.Value(1)
	if low == "" {
		return true // a table without meta columns leaves the keys out
	}
	return slices.ContainsFunc(keys, func(key string) bool { return low <= key && key <= high })
}

// compareJava orders strings by UTF-16 units, as Hudi's bloom index does.
// That differs from UTF-8 only in putting U+E000 to U+FFFF last.
func compareJava(a, b string) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return javaOrder(a[i]) - javaOrder(b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

func javaOrder(c byte) int {
	if c == 0xEE || c == 0xEF { // the lead bytes of U+E000 to U+FFFF
		return int(c) + 0x100
	}
	return int(c)
}

// keySummary is what a footer says of the keys written so far.
type keySummary struct {
	filter *bloom.Filter
	// foreseen means that the filter has all of the file's keys already.
	foreseen  bool
	low, high string
}

// ForeseeKeys says that the file will have all the keys of another, and more, which may be among
// those. That spares hashing each key again, if the other's filter will do. It comes before any row.
func (w *Writer) ForeseeKeys(from *Reader, more []string) {
	footer := from.Footer()
	filter := bloom.Extend(footer[bloomTypeFooter], footer[bloomFooter], from.Rows()+int64(len(more)))
	if filter != nil && !w.table.VirtualKeys {
		filter.Add(len(more), func(i int) string { return more[i] })
		w.keys.filter, w.keys.foreseen = filter, true
	}
}

func (s *keySummary) add(keys *array.String) {
	if keys.Len() == 0 {
		return
	}
	if !s.foreseen {
		s.filter.Add(keys.Len(), keys.Value)
	}
	low, high := cmp.Or(s.low, keys.Value(0)), s.high
	for row := range keys.Len() {
		key := keys.Value(row)
		if compareJava(key, low) < 0 {
			low = key
		}
		if compareJava(key, high) > 0 {
			high = key
		}
	}
	s.low, s.high = strings.Clone(low), strings.Clone(high)
}

func (s *keySummary) footer() map[string]string {
	footer := map[string]string{bloomTypeFooter: bloom.Type, bloomFooter: s.filter.Encode()}
	if s.high != "" {
		footer[minKeyFooter], footer[maxKeyFooter] = s.low, s.high
	}
	return footer
}
