package hfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"

	"github.com/parkalake/parka/formats/hfile"
)

func Example() {
	var stored bytes.Buffer
	w := hfile.NewWriter(&stored)
	if err := errors.Join(w.Append([]byte("Lima"), []byte("PE")), w.Append([]byte("Oslo"), []byte("NO")), w.Close(nil)); err != nil {
		log.Fatal(err)
	}
	file, err := hfile.Open(bytes.NewReader(stored.Bytes()), int64(stored.Len()))
	if err != nil {
		log.Fatal(err)
	}
	if cursor := file.Cursor(); cursor.SkipTo([]byte("Oslo")) {
		fmt.Printf("%s of %d: %s\n", cursor.Key(), file.Len(), cursor.Value())
	}
	// Output: Oslo of 2: NO
}
