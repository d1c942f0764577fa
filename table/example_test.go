package table_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table"
)

type Trip struct {
	ID      string  `parka:"id,key"`
	Version int64   `parka:"version,ordering"`
	City    string  `parka:"city,partition"`
	Fare    float64 `parka:"fare"`
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// inMemory keeps the examples off the disk. Leave Storage out to use a folder.
func inMemory() table.Options {
	return table.Options{CreateIfAbsent: true, Storage: storage.NewMemory()}
}

func Example() {
	ctx := context.Background()
	trips, err := table.OpenTyped[Trip](ctx, "lake/trips", inMemory())
	check(err)
	defer trips.Close()

	_, err = trips.Upsert(ctx, []Trip{{"t1", 1, "Oslo", 18}, {"t2", 5, "Lima", 42}})
	check(err)
	// The change to t2 has a lower version than the stored row, and loses.
	_, err = trips.Upsert(ctx, []Trip{{"t1", 2, "Oslo", 21}, {"t2", 4, "Lima", 0}})
	check(err)
	_, err = trips.Compact(ctx, table.CompactOptions{})
	check(err)

	for trip, err := range trips.Scan(ctx, table.Query{Where: "fare > ?", Args: []any{20}}) {
		check(err)
		fmt.Println(trip)
	}
	// Unordered output:
	// {t1 2 Oslo 21}
	// {t2 5 Lima 42}
}

func ExampleTable_Upsert() {
	ctx := context.Background()
	columns := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "fare", Type: arrow.PrimitiveTypes.Float64},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, columns,
		strings.NewReader(`[{"id": "t1", "fare": 18}, {"id": "t2", "fare": 42}, {"id": null, "fare": 7}]`))
	check(err)
	defer batch.Release()

	// The first rows that pass their checks make the table, and give it its columns.
	trips, err := table.Open(ctx, "lake/trips", table.Options{
		CreateOnWrite: true,
		Definition:    table.Definition{Key: []string{"id"}},
		Storage:       storage.NewMemory(),
	})
	check(err)
	defer trips.Close()

	_, err = trips.Upsert(ctx, table.BatchesOf(batch))
	fmt.Println(errors.Is(err, table.ErrBadInput), err)

	commit, err := trips.Upsert(ctx, table.BatchesOf(batch.NewSlice(0, 2)))
	check(err)
	fmt.Println(commit.Inserted, "inserted")

	for batch, err := range trips.Scan(ctx, table.Query{Columns: []string{"fare"}}) {
		check(err)
		fmt.Println(batch.Column(0))
	}
	// Output:
	// true row 3, column "id": the key is missing or null; give every row a key
	// 2 inserted
	// [18 42]
}

func ExampleTyped_Begin() {
	ctx := context.Background()
	trips, err := table.OpenTyped[Trip](ctx, "lake/trips", inMemory())
	check(err)
	defer trips.Close()

	apply := func() error {
		tx, err := trips.Begin(ctx)
		check(err)
		defer tx.Discard()
		check(tx.Upsert(ctx, []Trip{{"t1", 1, "Oslo", 18}, {"t2", 1, "Lima", 42}}))
		check(tx.DeleteOrdered(ctx, []Trip{{ID: "t2", Version: 2}}))
		tx.Checkpoint("feed", "", "offset 3")
		_, err = tx.Commit(ctx)
		return err
	}
	check(apply())
	fmt.Println("refused a second time:", errors.Is(apply(), table.ErrConflict))

	position, err := trips.Checkpoint(ctx, "feed")
	check(err)
	count, err := trips.Count(ctx, table.Query{})
	check(err)
	fmt.Println(count, "row as of", position)
	// Output:
	// refused a second time: true
	// 1 row as of offset 3
}

func ExampleTyped_Search() {
	type Note struct {
		ID        string         `parka:"id,key"`
		Embedding []float32      `parka:"embedding,vector=2"`
		Details   map[string]any `parka:"details,variant"`
	}
	ctx := context.Background()
	notes, err := table.OpenTyped[Note](ctx, "lake/notes", inMemory())
	check(err)
	defer notes.Close()
	_, err = notes.Upsert(ctx, []Note{
		{"east", []float32{1, 0}, map[string]any{"draft": true}},
		{"north", []float32{0, 1}, map[string]any{"draft": false}},
		{"north-east", []float32{1, 1}, map[string]any{"draft": false, "stars": 5}},
	})
	check(err)

	hits, err := notes.Search(ctx, table.Search{
		Column: "embedding", Vector: []float64{1, 0}, Query: table.Query{Where: "details.draft = false"},
	})
	check(err)
	for _, hit := range hits {
		fmt.Printf("%s %.2f\n", hit.Row.ID, hit.Distance)
	}
	// Output:
	// north-east 0.29
	// north 1.00
}
