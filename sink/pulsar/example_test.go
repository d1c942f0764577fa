package pulsar_test

import (
	"context"
	"log"
	"time"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/pulsar"
)

// A table catches up with a topic, whose bad records go to another.
func Example() {
	ctx := context.Background()
	source, err := pulsar.Open(ctx, pulsar.Options{Brokers: []string{"localhost:6650"}, Topics: []string{"items"}, Subscription: "lake"})
	if err != nil {
		log.Fatal(err)
	}
	defer source.Close()
	deadLetter, err := source.DeadLetterTo(ctx, "items-rejected")
	if err == nil {
		err = sink.Run(ctx, "lake/items", source, sink.Options{UntilIdle: 5 * time.Second, DeadLetter: deadLetter})
	}
	if err != nil {
		log.Print(err)
	}
}
