package keygen

import (
	"fmt"
	"strings"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// Unfit says why no row with these key columns can have the key that a person typed. It is nil if one can.
func Unfit(key []schema.Field, typed string) error {
	form := make([]string, len(key))
	for i, f := range key {
		form[i] = f.Name + ":VALUE"
	}
	for i, f := range key {
		value, whole := strings.CutPrefix(typed, f.Name+":")
		if i+1 < len(key) && whole {
			value, typed, whole = strings.Cut(value, ","+key[i+1].Name+":")
			typed = key[i+1].Name + ":" + typed
		}
		switch _, err := text.Parse(value, f.Type); {
		case !whole && len(key) > 1:
			return fmt.Errorf("write it as %s", strings.Join(form, ","))
		case value == "" && len(key) == 1:
			return fmt.Errorf("column %q is never empty", f.Name)
		case err != nil && value != nullPart:
			return fmt.Errorf("column %q is %s, and %s is not", f.Name, f.Type, text.Quote(value))
		}
	}
	return nil
}
