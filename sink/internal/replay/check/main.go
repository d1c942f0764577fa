// Check replays every capture in a folder, at several commit sizes and into both types of table.
//
//	go run ./sink/internal/replay/check FOLDER
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/parkalake/parka/sink/internal/replay"
	"github.com/parkalake/parka/table"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: check FOLDER")
	}
	captures, _ := filepath.Glob(filepath.Join(os.Args[1], "*", "records.jsonl"))
	if len(captures) == 0 {
		log.Fatalf("%s holds no captures", os.Args[1])
	}
	replays, failures := 0, 0
	for _, records := range captures {
		for _, kind := range []table.Type{table.MergeOnRead, table.CopyOnWrite} {
			for _, commitRows := range []int{0, 1, 2, 3, 5, 7} {
				replays++
				if err := replay.Check(context.Background(), filepath.Dir(records), commitRows, kind); err != nil {
					failures++
					fmt.Printf("%s, %s, commits of %d: %v\n", filepath.Base(filepath.Dir(records)), kind, commitRows, err)
				}
			}
		}
	}
	fmt.Printf("%d captures, %d replays, %d failures\n", len(captures), replays, failures)
	if failures > 0 {
		os.Exit(1)
	}
}
