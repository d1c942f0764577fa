package input_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/parkalake/parka/formats/input"
)

func Example() {
	ctx := context.Background()
	trips := strings.NewReader("id,zip,fare,day\n1,02134,12.5,2026-01-31\n2,10001,NA,2026-02-01\n")
	source, err := input.Open(ctx, []string{"-"}, input.Options{Stdin: trips})
	if err != nil {
		log.Fatal(err)
	}
	defer source.Close()
	columns, err := source.Infer(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(columns)
	for batch, err := range source.Read(ctx, columns) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch.Column(2))
	}
	// Output:
	// id long, zip string, fare double, day date
	// [12.5 (null)]
}
