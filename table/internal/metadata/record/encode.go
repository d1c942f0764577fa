package record

import (
	"encoding/binary"
	"math"
)

// The branches of an optional field.
const (
	absent  = 0
	present = 2
)

// Append appends a record in the Stored schema. Its key is left empty, as an HFile has it already.
func (f *Format) Append(dst []byte, r Record) []byte {
	dst = append(dst, absent, absent, absent, absent, absent)
	dst = binary.AppendVarint(appendText(dst, ""), int64(r.Kind))
	if r.Kind == PartitionList || r.Kind == FileList {
		dst = appendEntries(append(dst, present), r.Entries)
	} else {
		dst = append(dst, absent)
	}
	dst = append(dst, absent) // no bloom filter
	if dst = appendBranch(dst, r.Stats != nil); r.Stats != nil {
		dst = f.appendStats(dst, r.Stats)
	}
	if dst = appendBranch(dst, r.Location != nil); r.Location != nil {
		dst = f.appendLocation(dst, r.Location)
	}
	return f.appendNewerNull(dst) // no secondary key
}

func (f *Format) appendNewerNull(dst []byte) []byte {
	if f.modern {
		return append(dst, absent)
	}
	return dst
}

func appendEntries(dst []byte, entries []Entry) []byte {
	if len(entries) > 0 {
		dst = binary.AppendVarint(dst, int64(len(entries)))
	}
	for _, entry := range entries {
		dst = appendBoolean(binary.AppendVarint(appendText(dst, entry.Name), entry.Size), entry.Deleted)
	}
	return append(dst, 0)
}

func (f *Format) appendStats(dst []byte, s *Stats) []byte {
	dst = appendText(append(appendText(append(dst, present), s.Name), present), s.Column)
	dst = f.appendValue(f.appendValue(dst, s.Min), s.Max)
	for _, count := range [...]int64{s.Values, s.Nulls, s.Size, s.RawSize} {
		if dst = appendBranch(dst, count >= 0); count >= 0 {
			dst = binary.AppendVarint(dst, count)
		}
	}
	if dst = appendBoolean(dst, false); !f.modern {
		return dst
	}
	if dst = appendBranch(appendBoolean(dst, s.Tight), s.Type.Ordinal != 0); s.Type.Ordinal == 0 {
		return dst
	}
	if dst = appendBranch(binary.AppendVarint(dst, int64(s.Type.Ordinal)), s.Type.Detail != ""); s.Type.Detail == "" {
		return dst
	}
	return appendText(dst, s.Type.Detail)
}

func (f *Format) appendValue(dst []byte, v Value) []byte {
	if v.Wrapper == LocalDate && !f.modern {
		v.Wrapper = Date
	}
	switch dst = binary.AppendVarint(dst, int64(v.Wrapper)); v.Wrapper {
	case Null:
		return dst
	case Boolean:
		return appendBoolean(dst, v.Integer != 0)
	case Float:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Real)))
	case Double:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Real))
	case Bytes, String, Decimal:
		return appendText(dst, v.Text)
	default:
		return binary.AppendVarint(dst, v.Integer)
	}
}

func (f *Format) appendLocation(dst []byte, l *Location) []byte {
	high, low, index, isUUID := splitFileID(l.FileID)
	spelled, encoding := "", int64(0)
	if !isUUID {
		high, low, index, spelled, encoding = -1, -1, -1, l.FileID, 1
	}
	dst = appendText(append(dst, present), l.Partition)
	for _, number := range [...]int64{high, low, int64(index)} {
		dst = binary.AppendVarint(append(dst, present), number)
	}
	dst = appendText(append(dst, present), spelled)
	dst = binary.AppendVarint(binary.AppendVarint(append(dst, present), l.Millis), encoding)
	return f.appendNewerNull(dst) // no position
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

func appendBoolean(dst []byte, value bool) []byte {
	if value {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func appendBranch(dst []byte, isPresent bool) []byte {
	if isPresent {
		return append(dst, present)
	}
	return append(dst, absent)
}
