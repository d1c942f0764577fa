package keygen

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/text"
)

// pattern is a date pattern of Joda-Time, which Hudi's timestamp key generator
// uses. It has only the letters whose meaning depends on no locale and no pivot year.
type pattern []token

// token is a run of one pattern letter, or else literal text.
type token struct {
	letter  byte
	width   int
	literal string
}

const (
	printedLetters = "yYMdDHhmsS"
	parsedLetters  = "yYMdHmsSZ"
)

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func compilePattern(source, letters string) (p pattern, err error) {
	for rest, quoted := source, false; rest != ""; {
		switch c := rest[0]; {
		case strings.HasPrefix(rest, "''"):
			p, rest = append(p, token{literal: "'"}), rest[2:]
		case c == '\'':
			quoted, rest = !quoted, rest[1:]
		case quoted || !isLetter(c):
			p, rest = append(p, token{literal: rest[:1]}), rest[1:]
		default:
			run := token{letter: c, width: len(rest) - len(strings.TrimLeft(rest, rest[:1]))}
			if !run.supported(letters) {
				return nil, fmt.Errorf("%q in the date pattern %q", rest[:run.width], source)
			}
			p, rest = append(p, run), rest[run.width:]
		}
	}
	return p, nil
}

func (t token) supported(letters string) bool {
	switch t.letter {
	case 'M', 'Z':
		return t.width <= 2 && strings.IndexByte(letters, t.letter) >= 0
	case 'y', 'Y':
		return t.width != 2 || letters == printedLetters
	default:
		return strings.IndexByte(letters, t.letter) >= 0
	}
}

func (p pattern) appendTime(dst []byte, moment time.Time) []byte {
	for _, t := range p {
		switch t.letter {
		case 0:
			dst = append(dst, t.literal...)
		case 'S':
			dst = append(dst, fmt.Sprintf("%03d%0*d", moment.Nanosecond()/1e6, t.width, 0)[:t.width]...)
		default:
			digits := strconv.Itoa(t.valueAt(moment))
			dst = append(append(dst, strings.Repeat("0", max(0, t.width-len(digits)))...), digits...)
		}
	}
	return dst
}

func (t token) valueAt(moment time.Time) int {
	switch t.letter {
	case 'M':
		return int(moment.Month())
	case 'd':
		return moment.Day()
	case 'D':
		return moment.YearDay()
	case 'H':
		return moment.Hour()
	case 'h':
		return (moment.Hour()+11)%12 + 1
	case 'm':
		return moment.Minute()
	case 's':
		return moment.Second()
	}
	if t.width == 2 {
		return moment.Year() % 100
	}
	return moment.Year()
}

// parse reads a time in zone, or in the offset that the text has.
func (p pattern) parse(value string, zone *time.Location) (_ time.Time, ok bool) {
	fields := [128]int{'y': 2000, 'M': 1, 'd': 1}
	for i, t := range p {
		switch t.letter {
		case 0:
			ok = value != "" && strings.EqualFold(value[:1], t.literal)
			value = value[min(1, len(value)):]
		case 'Z':
			zone, value, ok = cutOffset(value)
		default:
			letter, most := t.letter, 2
			switch letter {
			case 'y', 'Y':
				if letter, most = 'y', 9; i+1 < len(p) && p[i+1].letter != 0 && p[i+1].letter != 'Z' {
					most = t.width
				}
			case 'S':
				most = t.width
			}
			digits, _ := text.CutDigits(value[:min(most, len(value))])
			if ok, value = digits != "", value[len(digits):]; letter == 'S' {
				digits = (digits + "00")[:3]
			}
			fields[letter], _ = strconv.Atoi(digits) // at most nine digits
		}
		if !ok {
			return time.Time{}, false
		}
	}
	moment := time.Date(fields['y'], time.Month(fields['M']), fields['d'], fields['H'], fields['m'], fields['s'], fields['S']*1e6, zone)
	for _, letter := range []byte("yMdHms") {
		ok = ok && token{letter: letter}.valueAt(moment) == fields[letter]
	}
	return moment, ok && value == ""
}

// cutOffset reads Z, +08, +0800 or +08:00.
func cutOffset(value string) (zone *time.Location, rest string, ok bool) {
	if rest, ok = strings.CutPrefix(value, "Z"); ok {
		return time.UTC, rest, true
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		length := min(len(layout), len(value))
		if moment, err := time.Parse(layout, value[:length]); err == nil {
			_, offset := moment.Zone()
			return time.FixedZone("", offset), value[length:], true
		}
	}
	return nil, value, false
}
