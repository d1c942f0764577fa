package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The Go libraries for Java's properties syntax lose characters outside the
// Basic Multilingual Plane, which a schema's doc may hold, so it is done here.

const blanks = " \t\f"

// parseProperties reads Java's properties syntax, in ISO 8859-1.
func parseProperties(content []byte) (map[string]string, error) {
	properties := map[string]string{}
	lines := strings.Split(strings.ReplaceAll(strings.ReplaceAll(string(content), "\r\n", "\n"), "\r", "\n"), "\n")
	for i := 0; i < len(lines); i++ {
		line := strings.TrimLeft(lines[i], blanks)
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		for (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 && i+1 < len(lines) {
			i++
			line = line[:len(line)-1] + strings.TrimLeft(lines[i], blanks)
		}
		key, rest, err := unescape(line, "=:"+blanks)
		if err == nil {
			if rest = strings.TrimLeft(rest, blanks); rest != "" && (rest[0] == '=' || rest[0] == ':') {
				rest = strings.TrimLeft(rest[1:], blanks)
			}
			properties[key], _, err = unescape(rest, "")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return properties, nil
}

var escapedControls = map[byte]uint16{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f'}

// unescape reads text up to the first unescaped character of stops.
func unescape(text, stops string) (value, rest string, err error) {
	i := 0
	for i < len(text) && text[i] != '\\' && text[i] < utf8.RuneSelf && strings.IndexByte(stops, text[i]) < 0 {
		i++
	}
	plain, units := text[:i], []uint16(nil)
	for ; i < len(text) && strings.IndexByte(stops, text[i]) < 0; i++ {
		unit := uint16(text[i])
		if unit == '\\' && i+1 < len(text) {
			i++
			if unit = escapedControls[text[i]]; unit == 0 {
				unit = uint16(text[i])
			}
			if text[i] == 'u' {
				code, err := strconv.ParseUint(text[i+1:min(i+5, len(text))], 16, 16)
				if err != nil || i+5 > len(text) {
					return "", "", fmt.Errorf("a broken \\u escape in %q", text)
				}
				unit, i = uint16(code), i+4
			}
		}
		units = append(units, unit)
	}
	return plain + string(utf16.Decode(units)), text[i:], nil
}

func formatProperties(properties map[string]string) []byte {
	var content []byte
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		content = append(appendEscaped(content, key, true), '=')
		content = append(appendEscaped(content, properties[key], false), '\n')
	}
	return content
}

func appendEscaped(dst []byte, text string, isKey bool) []byte {
	for i, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit < ' ' || unit > '~':
			dst = fmt.Appendf(dst, `\u%04X`, unit)
		case strings.ContainsRune(`\=:#!`, rune(unit)), unit == ' ' && (isKey || i == 0):
			dst = append(dst, '\\', byte(unit))
		default:
			dst = append(dst, byte(unit))
		}
	}
	return dst
}
