// Package jsonspan finds where JSON's tokens end, eight bytes at a time, for the
// parsers whose speed is that of a load. Each function takes a position and returns a later one.
package jsonspan

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// Broken is returned in place of a position where the text is not JSON.
const Broken = -1

const ones, highs = 0x0101010101010101, 0x8080808080808080

func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// Space passes white space.
func Space(text string, at int) int {
	for at < len(text) && text[at] <= ' ' && uint64(1)<<text[at]&(1<<' '|1<<'\n'|1<<'\r'|1<<'\t') != 0 {
		at++
	}
	return at
}

// Plain passes the bytes of a string that stand for themselves and are ASCII.
func Plain(text string, at int) int {
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(bytesOf(text[at : at+8]))
		// The lowest of these bits is that of the first quote, backslash, control character or byte past ASCII.
		if special := (((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ') | word) & highs; special != 0 {
			return at + bits.TrailingZeros64(special)/8
		}
	}
	for at < len(text) && text[at]-' ' < 0x60 && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

var escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// Unquote appends the content of the string whose opening quote is at start, and passes it.
func Unquote(dst []byte, text string, start int) (_ []byte, end int) {
	kept := len(dst)
	for at := start + 1; ; at = end + 2 {
		end = Plain(text, at)
		dst = append(dst, text[at:end]...)
		if end < len(text) && text[end] == '"' {
			return dst, end + 1
		}
		if end+1 >= len(text) || text[end] != '\\' || escaped[text[end+1]] == 0 {
			break
		}
		dst = append(dst, escaped[text[end+1]])
	}
	for ; end < len(text) && text[end] != '"'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	if end < len(text) {
		if whole, err := jsontext.AppendUnquote(dst[:kept], bytesOf(text[start:end+1])); err == nil {
			return whole, end + 1
		}
	}
	return dst[:kept], Broken
}

func digits(text string, at int) int {
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(bytesOf(text[at:at+8])) ^ ones*'0'
		if other := (word + ones*(0x80-10) | word) & highs; other != 0 {
			return at + bits.TrailingZeros64(other)/8
		}
	}
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	return at
}

// Number passes a number.
func Number(text string, at int) int {
	if at < len(text) && text[at] == '-' {
		at++
	}
	end := digits(text, at)
	if end > at+1 && text[at] == '0' {
		return Broken
	}
	if end > at && end < len(text) && text[end] == '.' {
		at = end + 1
		end = digits(text, at)
	}
	if end > at && end < len(text) && text[end]|0x20 == 'e' {
		if at = end + 1; at < len(text) && (text[at] == '-' || text[at] == '+') {
			at++
		}
		end = digits(text, at)
	}
	if end == at {
		return Broken
	}
	return end
}
