package inspect

import (
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/parkalake/parka/formats/hfile"
	"github.com/parkalake/parka/formats/logfile"
	"github.com/parkalake/parka/storage"
)

const keysShown = 10

// addHFile gives the file info as the footer, with binary values in hexadecimal.
func (r *Report) addHFile(source storage.Reader) error {
	file, err := hfile.Open(source, source.Size())
	if err != nil {
		return err
	}
	r.Rows, r.Footer = new(file.Len()), file.Info()
	for name, value := range r.Footer {
		if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
			r.Footer[name] = "0x" + hex.EncodeToString([]byte(value))
		}
	}
	r.Keys, err = firstKeys(file)
	return err
}

func (b *Block) addHFile(block *logfile.Block) error {
	file, err := block.HFile()
	if err != nil {
		return err
	}
	b.Records = file.Len()
	b.Keys, err = firstKeys(file)
	return err
}

// firstKeys reads on to the end, so that damage shows.
func firstKeys(file *hfile.File) (keys []string, err error) {
	cursor := file.Cursor()
	for cursor.Next() {
		if len(keys) < keysShown {
			keys = append(keys, string(cursor.Key()))
		}
	}
	return keys, cursor.Err()
}
