// Upsert keeps a Hudi table of Go structs current: go run ./examples/upsert [FOLDER]
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/parkalake/parka/table"
	"github.com/parkalake/parka/variant"
)

// Trip is a row. Its tags give the table its key, ordering and partitions.
type Trip struct {
	ID        string        `parka:"id,key"`
	UpdatedAt time.Time     `parka:"updated_at,ordering"`
	City      string        `parka:"city,partition"`
	Embedding []float32     `parka:"embedding,vector=3"`
	Details   variant.Value `parka:"details"`
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		folder, err := os.MkdirTemp("", "trips")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(folder) }()
		args = []string{folder}
	}
	trips, err := table.OpenTyped[Trip](ctx, args[0], table.Options{CreateIfAbsent: true})
	if err != nil {
		return err
	}
	defer trips.Close()

	for _, tip := range []int{2, 8} {
		details, err := variant.Of(map[string]int{"tip": tip})
		if err != nil {
			return err
		}
		commit, err := trips.Upsert(ctx, []Trip{
			{ID: "t1", UpdatedAt: time.Now(), City: "Oslo", Embedding: []float32{0.9, 0.1, 0}, Details: details},
			{ID: "t2", UpdatedAt: time.Now(), City: "Lima"},
		})
		if err != nil {
			return err
		}
		fmt.Printf("commit %s: %d inserted, %d updated\n", commit.Instant, commit.Inserted, commit.Updated)
	}

	for trip, err := range trips.Scan(ctx, table.Query{Where: "details.tip > ?", Args: []any{5}}) {
		if err != nil {
			return err
		}
		fmt.Println(trip.ID, trip.City, trip.Embedding, trip.Details)
	}
	return nil
}
