package hive_test

import (
	"context"
	"log"

	"github.com/parkalake/parka/catalog"
	"github.com/parkalake/parka/catalog/hive"
	"github.com/parkalake/parka/table"
)

func ExampleOpen() {
	ctx := context.Background()
	trips, err := table.Open(ctx, "lake/trips", table.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer trips.Close()
	metastore, err := hive.Open(ctx, "thrift://localhost:9083/analytics")
	if err != nil {
		log.Print(err)
		return
	}
	defer metastore.Close()
	changes, err := catalog.Sync(ctx, trips, metastore, catalog.Options{})
	log.Print(changes, err)
}
