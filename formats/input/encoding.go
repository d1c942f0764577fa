package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	utf8Mark       = "\xef\xbb\xbf"
	encodingRemedy = "save the file as UTF-8, or name its encoding, as in --encoding windows-1252"
)

// encodingOf gives nil for UTF-8, and says whether that is more than a guess.
func encodingOf(head []byte, name string) (_ encoding.Encoding, known bool) {
	switch starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }; {
	case starts(utf8Mark):
		return nil, true
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM), true
	case starts("\xff\xfe"), starts("\xfe\xff"):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM), true
	case name == "" && isWide(head, 1):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), true
	case name == "" && isWide(head, 0):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), true
	}
	// The UTF-8 decoder would replace bad bytes, which must be refused instead.
	if named, err := htmlindex.Get(name); err == nil && named != unicode.UTF8 {
		return named, true
	}
	return nil, name != ""
}

// isWide tells Latin text in UTF-16, each of whose pairs of bytes has a zero at the given place.
func isWide(head []byte, zeroAt int) bool {
	for i, c := range head {
		if (c == 0) != (i%2 == zeroAt) || c != 0 && isBinary(rune(c)) {
			return false
		}
	}
	return len(head) >= magicSize
}

// isUTF8 passes over a last character that may only have been cut.
func (s sample) isUTF8() bool {
	if s.whole {
		return utf8.ValidString(s.text)
	}
	return utf8.ValidString(s.text[:strings.LastIndexFunc(s.text, func(c rune) bool { return c < utf8.RuneSelf })+1])
}

// settleEncoding takes a file that is not UTF-8 for Windows-1252, if all of it reads well that way.
// Otherwise the rows that are not UTF-8 are refused.
func (s *Source) settleEncoding(f *file) error {
	content, err := f.stream()
	if err != nil {
		return err
	}
	defer content.close()
	western, err := isWestern(bufio.NewReaderSize(content, 64<<10))
	if f.encodingKnown = true; western {
		f.encoding = charmap.Windows1252
		s.warn(fmt.Sprintf("%s is not UTF-8, and is read as Windows-1252; if it is something else, name that with --encoding", f.name))
	}
	return err
}

// isWestern reports whether the bytes beyond ASCII come in the short runs of a Latin alphabet.
func isWestern(content io.ByteReader) (bool, error) {
	const longestRun = 4
	var run []byte
	for {
		c, err := content.ReadByte()
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return false, err
		case c >= utf8.RuneSelf:
			if run = append(run, c); len(run) > longestRun {
				return false, nil
			}
		case len(run) > 0 && !isWesternRun(run, c):
			return false, nil
		case errors.Is(err, io.EOF):
			return true, nil
		default:
			run = run[:0]
		}
	}
}

// isWesternRun is false of bytes that Windows-1252 lacks, and of UTF-8, whole or cut.
func isWesternRun(run []byte, next byte) bool {
	for i, c := range run {
		after := next
		if i+1 < len(run) {
			after = run[i+1]
		}
		_, size := utf8.DecodeRune(run[i:])
		switch continues := !utf8.RuneStart(after); {
		case strings.IndexByte("\x81\x8d\x8f\x90\x9d\xff", c) >= 0, size > 1:
			return false
		case c == 0xe2 && continues, c == 0xc3 && (after < 'A' || after > 'Z'):
			return false
		}
	}
	return true
}
