package catalog_test

import (
	"context"
	"fmt"
	"log"

	"github.com/parkalake/parka/catalog"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table"
)

func ExampleSync() {
	type Trip struct {
		ID   string `parka:"id,key"`
		City string `parka:"city,partition"`
	}
	ctx := context.Background()
	trips, err := table.OpenTyped[Trip](ctx, "trips", table.Options{CreateIfAbsent: true, Storage: storage.NewMemory()})
	if err != nil {
		log.Fatal(err)
	}
	defer trips.Close()
	if _, err := trips.Upsert(ctx, []Trip{{"a", "Oslo"}, {"b", "Lima"}}); err != nil {
		log.Fatal(err)
	}

	database := newMemory() // or what hive.Open or glue.Open returns
	changes, err := catalog.Sync(ctx, trips.Table, database, catalog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range changes {
		fmt.Println(change.Name, change.AddedPartitions)
	}
	// Output:
	// trips_ro 2
	// trips_rt 2
	// trips 2
}
