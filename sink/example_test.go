package sink_test

import (
	"context"
	"fmt"
	"log"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/storage"
	"github.com/parkalake/parka/table"
)

// journal is a source of one's own. It could start after the positions that
// feed.Resume gives, but the sink passes over what it has applied anyway.
type journal []sink.Record

func (j journal) Read(ctx context.Context, feed *sink.Feed) error { return feed.Add(ctx, j...) }

func (journal) Acknowledge(context.Context, string, sink.Positions) error { return nil }

func ExampleRun() {
	changes := journal{
		{Topic: "items", Position: sink.Position{Offset: 1}, Key: []byte(`{"id":1}`), Value: []byte(`{"name":"anvil"}`)},
		{Topic: "items", Position: sink.Position{Offset: 2}, Key: []byte(`{"id":2}`), Value: []byte(`{"name":"bolt"}`)},
		{Topic: "items", Position: sink.Position{Offset: 3}, Key: []byte(`{"id":1}`)},
	}
	err := sink.Run(context.Background(), "items", changes, sink.Options{
		Table:    table.Options{Storage: storage.NewMemory()},
		OnCommit: func(c sink.Commit) { fmt.Println(c.Records, "records left", c.Inserted, "row") },
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 3 records left 1 row
}
