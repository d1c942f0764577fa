package values

import "bytes"

const (
	// Like Lance, leave short pages plain.
	leastDictionaryRows = 100
	// maxEntries leaves one of a byte's values free, which 2.0 uses for null.
	maxEntries = 255
	// A read of one row fetches the whole dictionary, so it must stay small.
	maxDictionaryBytes = 64 << 10
)

// Dictionary splits variable-width values into their distinct entries and a
// one-byte index for each, unless that would save little. A null has index 0.
func Dictionary(v Values) (entries, indices Values, ok bool) {
	if v.Width > 0 || v.Len < leastDictionaryRows {
		return Values{}, Values{}, false
	}
	room := min(maxDictionaryBytes, v.Size()/2)
	entries = Values{Offsets: []int32{0}}
	indices = Values{Len: v.Len, Width: 1, Data: make([]byte, v.Len), Nulls: v.Nulls}
	known := make(map[string]byte)
	var last byte
	for i := range v.Len {
		if v.Null(i) {
			continue
		}
		// Hudi's meta columns are long runs of one value, which need no hashing.
		if value := v.At(i); entries.Len == 0 || !bytes.Equal(value, entries.At(int(last))) {
			if last, ok = known[string(value)]; !ok {
				if entries.Len == maxEntries || entries.Size()+len(value) > room {
					return Values{}, Values{}, false
				}
				last, known[string(value)] = byte(entries.Len), byte(entries.Len)
				entries.Data = append(entries.Data, value...)
				entries.Offsets, entries.Len = append(entries.Offsets, int32(len(entries.Data))), entries.Len+1
			}
		}
		indices.Data[i] = last
	}
	return entries, indices, entries.Len > 0
}
