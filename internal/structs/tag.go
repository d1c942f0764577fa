package structs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// tag is a field's parsed tag.
type tag struct {
	name                     string
	key, ordering, partition bool
	form
}

// form holds the options that choose a column's type.
type form struct {
	date, local, millis, variant bool
	dimension                    int
	precision, scale             int
}

func (f form) timed() bool { return f.date || f.local || f.millis }

func parseTag(source string) (tag, error) {
	options := strings.Split(source, ",")
	t := tag{name: strings.TrimSpace(options[0])}
	flags := map[string]*bool{
		"key": &t.key, "ordering": &t.ordering, "partition": &t.partition,
		"date": &t.date, "local": &t.local, "millis": &t.millis, "variant": &t.variant,
	}
	for _, option := range options[1:] {
		option = strings.TrimSpace(option)
		var err error
		switch name, value, _ := strings.Cut(option, "="); {
		case option == "":
		case flags[option] != nil:
			*flags[option] = true
		case name == "vector":
			if t.dimension, err = strconv.Atoi(value); err != nil || t.dimension < 1 {
				return t, errors.New("a vector needs its length, as in vector=384")
			}
		case name == "decimal":
			if t.precision, t.scale, err = parseDigits(value); err != nil || t.precision < 1 {
				return t, errors.New("a decimal needs its precision and scale, as in decimal=12:2")
			}
		default:
			return t, fmt.Errorf("unknown option %q; there are key, ordering, partition, vector=N, decimal=P:S, date, local, millis and variant", option)
		}
	}
	types := 0
	for _, asked := range []bool{t.date, t.local || t.millis, t.variant, t.dimension > 0, t.precision > 0} {
		if asked {
			types++
		}
	}
	if types > 1 {
		return t, errors.New("its options ask for more than one type")
	}
	return t, nil
}

func parseDigits(source string) (precision, scale int, err error) {
	before, after, _ := strings.Cut(source, ":")
	if precision, err = strconv.Atoi(before); err != nil {
		return 0, 0, err
	}
	scale, err = strconv.Atoi(after)
	return precision, scale, err
}

// snakeCase turns UserID into user_id, HTTPStatus into http_status and TagIDs into tag_ids.
func snakeCase(name string) string {
	letters := []rune(name)
	lower := func(i int) bool { return i < len(letters) && unicode.IsLower(letters[i]) }
	var snake strings.Builder
	for i, letter := range letters {
		if i > 0 && unicode.IsUpper(letter) && letters[i-1] != '_' {
			plural := lower(i+1) && letters[i+1] == 's' && !lower(i+2)
			if !unicode.IsUpper(letters[i-1]) || lower(i+1) && !plural {
				snake.WriteByte('_')
			}
		}
		snake.WriteRune(unicode.ToLower(letter))
	}
	return snake.String()
}
