package input

import (
	"fmt"
	"hash/crc32"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/parkalake/parka/schema"
)

// fold gives the same text for headers that name the same column.
func fold(header string) string { return strings.ToLower(norm.NFC.String(strings.TrimSpace(header))) }

// avroName makes a header into a name that Avro allows. Accents are dropped,
// other letters are spelled by their code, and a run of anything else is one _.
func avroName(header string) string {
	if header = strings.TrimSpace(header); schema.ValidName(header) {
		return header
	}
	var name []byte
	gap := false
	for _, c := range norm.NFC.String(header) {
		if c != '_' && !unicode.In(c, unicode.Letter, unicode.Mark, unicode.Digit) {
			gap = len(name) > 0
			continue
		}
		if gap {
			name, gap = append(name, '_'), false
		}
		if base := norm.NFD.String(string(c))[0]; base <= unicode.MaxASCII {
			name = append(name, base)
		} else {
			name = fmt.Appendf(name, "u%04x", unicode.ToLower(c))
		}
	}
	switch {
	case len(name) == 0:
		return "column" + mark(header)
	case name[0] <= '9':
		return "_" + string(name)
	default:
		return string(name)
	}
}

// ColumnName returns the name under which a header is stored, unless another header would map alike.
func ColumnName(header string) string { return avroName(header) }

// mark tells apart headers that avroName makes alike, whatever their order.
func mark(header string) string {
	return fmt.Sprintf("_%04x", crc32.ChecksumIEEE([]byte(fold(header)))&0xffff)
}

// columnNames names the columns of a new table, whose headers all fold differently.
func columnNames(headers []string) []string {
	names, uses := make([]string, len(headers)), map[string]int{}
	for i, header := range headers {
		names[i] = avroName(header)
		uses[fold(names[i])]++
	}
	for i, header := range headers {
		if uses[fold(names[i])] > 1 && names[i] != strings.TrimSpace(header) {
			names[i] += mark(header)
		}
	}
	return names
}

// matcher finds the field that a header stands for.
type matcher map[string]int

func newMatcher(fields []schema.Field) matcher {
	m := matcher{}
	for i, field := range fields {
		m[fold(field.Name)] = i
	}
	for i, field := range fields {
		m[field.Name] = i
	}
	return m
}

// find gives -1 if there is none.
func (m matcher) find(header string) int {
	if i, ok := m[header]; ok {
		return i
	}
	name := avroName(header)
	for _, candidate := range []string{header, name + mark(header), name} {
		if i, ok := m[fold(candidate)]; ok {
			return i
		}
	}
	return -1
}

func (s *Source) noteName(header, name string) {
	if fold(header) != fold(name) {
		s.warn(fmt.Sprintf("column %q is stored as %s, because Avro allows only letters, digits and _ in a name", header, name))
	}
}
