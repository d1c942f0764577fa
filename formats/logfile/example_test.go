package logfile_test

import (
	"bytes"
	"fmt"
	"log"
	"os"

	"github.com/parkalake/parka/formats/logfile"
)

func Example() {
	file, err := os.ReadFile("testdata/vectors.log")
	if err != nil {
		log.Fatal(err)
	}
	for block, err := range logfile.Blocks(bytes.NewReader(file), int64(len(file))) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(block.Kind, block.Header[logfile.InstantTime])
		for batch, err := range block.Rows([]string{"id"}) {
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(batch.NumRows(), "rows")
		}
	}
	// Output:
	// avro-data 20261225113142433
	// 8 rows
}
