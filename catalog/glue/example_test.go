package glue_test

import (
	"context"
	"log"

	"github.com/parkalake/parka/catalog"
	"github.com/parkalake/parka/catalog/glue"
	"github.com/parkalake/parka/table"
)

// Every commit of this table reaches Athena.
func ExampleOpen() {
	type Trip struct {
		ID   string `parka:"id,key"`
		City string `parka:"city,partition"`
	}
	ctx := context.Background()
	trips, err := table.OpenTyped[Trip](ctx, "s3://lake/trips", table.Options{
		CreateIfAbsent: true,
		Definition:     table.Definition{Settings: map[string]string{"parka.for": "athena", "parka.catalog": "glue://analytics"}},
		AfterCommit:    catalog.Hook(glue.Open),
	})
	if err != nil {
		log.Fatal(err)
	}
	// Close waits for the catalog.
	defer trips.Close()
	if _, err := trips.Upsert(ctx, []Trip{{"a", "Oslo"}}); err != nil {
		log.Print(err)
	}
}
