package variant

import (
	"iter"
	"strconv"
	"strings"
)

// searchThreshold is the number of fields from which Spark, too, relies on their order.
const searchThreshold = 32

// Len returns the number of fields in an object or elements in an array, and
// otherwise 0.
func (v Value) Len() int {
	var c container
	if !c.read(v.Data) {
		return 0
	}
	return c.count
}

// Index returns element i of an array. The result shares v's bytes.
func (v Value) Index(i int) (Value, bool) {
	var c container
	if !c.read(v.Data) || c.isObject() || i < 0 || i >= c.count {
		return Value{}, false
	}
	return v.part(c.from(i))
}

// Field returns the named field of an object. The result shares v's bytes.
func (v Value) Field(name string) (Value, bool) {
	var c container
	var d dictionary
	if !c.read(v.Data) || !c.isObject() || !d.read(v.Metadata) {
		return Value{}, false
	}
	low, high := 0, c.count
	if c.count >= searchThreshold && sortsAlikeInJava(name) {
		for high-low > 1 {
			middle := (low + high) / 2
			if stored, _ := d.name(c.id(middle)); string(stored) <= name {
				low = middle
			} else {
				high = middle
			}
		}
	}
	for i := low; i < high; i++ {
		if stored, ok := d.name(c.id(i)); ok && string(stored) == name {
			return v.part(c.from(i))
		}
	}
	return Value{}, false
}

// sortsAlikeInJava reports whether name has no character from U+E000 up. Spark
// sorts fields by UTF-16, which departs from the format's order only among those.
func sortsAlikeInJava(name string) bool {
	for i := range len(name) {
		if name[i] >= 0xee {
			return false
		}
	}
	return true
}

// Fields yields the fields of an object in stored order, which is by name. It
// stops at a malformed one.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		var c container
		var d dictionary
		if !c.read(v.Data) || !c.isObject() || !d.read(v.Metadata) {
			return
		}
		for i := range c.count {
			name, named := d.name(c.id(i))
			field, ok := v.part(c.from(i))
			if !named || !ok || !yield(string(name), field) {
				return
			}
		}
	}
}

// part returns the value with which data begins.
func (v Value) part(data []byte) (Value, bool) {
	if s, ok := readScalar(data); ok {
		return Value{Metadata: v.Metadata, Data: data[:s.size:s.size]}, true
	}
	var c container
	if !c.read(data) {
		return Value{}, false
	}
	return Value{Metadata: v.Metadata, Data: data[:c.size:c.size]}, true
}

// Get follows a path such as items[0].sku, without allocating. A name that holds
// a dot or a bracket goes in brackets and either kind of quotes, as in
// tags["a.b"]; there are no escapes. The empty path is v itself. Get reports false
// if the path is malformed or leads nowhere.
func (v Value) Get(path string) (Value, bool) {
	ok := !v.IsZero()
	for first := true; ok && path != ""; first = false {
		switch {
		case path[0] == '[':
			v, path, ok = v.bracketStep(path[1:])
		case first:
			v, path, ok = v.nameStep(path)
		case path[0] == '.':
			v, path, ok = v.nameStep(path[1:])
		default:
			return Value{}, false
		}
	}
	return v, ok
}

func (v Value) nameStep(path string) (next Value, rest string, ok bool) {
	end := 0
	for end < len(path) && path[end] != '.' && path[end] != '[' {
		end++
	}
	if end > 0 {
		next, ok = v.Field(path[:end])
	}
	return next, path[end:], ok
}

func (v Value) bracketStep(path string) (next Value, rest string, ok bool) {
	if path != "" && (path[0] == '"' || path[0] == '\'') {
		name, after, _ := strings.Cut(path[1:], path[:1])
		if rest, ok = strings.CutPrefix(after, "]"); ok {
			next, ok = v.Field(name)
		}
		return next, rest, ok
	}
	digits, rest, closed := strings.Cut(path, "]")
	if i, err := strconv.Atoi(digits); closed && err == nil {
		next, ok = v.Index(i)
	}
	return next, rest, ok
}
