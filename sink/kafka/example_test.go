package kafka_test

import (
	"context"
	"log"
	"os"
	"os/signal"
	"regexp"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/sink/kafka"
)

// Each of a database's tables is mirrored until Ctrl-C. Copies of this program share them.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	topics := regexp.MustCompile(`shop\.public\.(.*)`)
	source, err := kafka.Open(ctx, kafka.Options{Brokers: []string{"localhost:9092"}, Pattern: topics, Group: "lake", Share: true})
	if err != nil {
		log.Fatal(err)
	}
	defer source.Close()
	if err := sink.Run(ctx, "lake/{1}", source, sink.Options{Topics: topics}); err != nil {
		log.Print(err)
	}
}
