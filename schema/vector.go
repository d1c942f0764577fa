package schema

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/errs"
)

// Element is the type of a vector's elements.
type Element uint8

// The element types of a vector.
const (
	Float32 Element = iota
	Float64
	Int8
)

// String returns Hudi's name: FLOAT, DOUBLE or INT8.
func (e Element) String() string {
	switch e {
	case Float64:
		return "DOUBLE"
	case Int8:
		return "INT8"
	default:
		return "FLOAT"
	}
}

// Width returns the bytes in one element.
func (e Element) Width() int {
	switch e {
	case Float64:
		return 8
	case Int8:
		return 1
	default:
		return 4
	}
}

// VectorOf returns a vector of the given length.
func VectorOf(dimension int, element Element) Type {
	return Type{Kind: Vector, Dimension: dimension, Element: element}
}

// ParseVector reads a Hudi descriptor such as "VECTOR(128)" or "VECTOR(64, INT8)".
func ParseVector(descriptor string) (Type, error) {
	text, opened := strings.CutPrefix(strings.ToUpper(strings.Join(strings.Fields(descriptor), "")), "VECTOR(")
	text, closed := strings.CutSuffix(text, ")")
	parts := strings.Split(strings.TrimSuffix(text, ","+vectorBacking), ",")
	dimension, err := strconv.Atoi(parts[0])
	element, known := Float32, len(parts) == 1
	if len(parts) == 2 {
		element, known = parseElement(parts[1])
	}
	if !opened || !closed || !known || err != nil || dimension < 1 || dimension > maxDimension {
		return Type{}, errs.New(errs.ErrInvalid,
			"%q is not a vector type; give a length from 1 to %d and FLOAT, DOUBLE or INT8", descriptor, maxDimension)
	}
	return VectorOf(dimension, element), nil
}

const (
	vectorBacking     = "FIXED_BYTES"
	variantDescriptor = "VARIANT"
	maxDimension      = 1 << 20
)

func parseElement(name string) (Element, bool) {
	for _, element := range []Element{Float32, Float64, Int8} {
		if strings.EqualFold(name, element.String()) {
			return element, true
		}
	}
	return 0, false
}

func (t Type) vectorDescriptor() string {
	if t.Element == Float32 {
		return fmt.Sprintf("VECTOR(%d)", t.Dimension)
	}
	return fmt.Sprintf("VECTOR(%d, %s)", t.Dimension, t.Element)
}
