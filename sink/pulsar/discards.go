package pulsar

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/parkalake/parka/sink"
)

// discards are the messages that the client could not read. It tells only its log, and
// goes on. Each becomes a bad record once a later message shows that its turn has come.
type discards struct {
	log *slog.Logger

	mu sync.Mutex
	of map[string][]sink.Position
}

func (d *discards) add(partition string, at sink.Position) {
	d.log.Warn(fmt.Sprintf("%s, message %s: %v", partition, at, errDiscarded))
	d.mu.Lock()
	defer d.mu.Unlock()
	if i, known := slices.BinarySearchFunc(d.of[partition], at, sink.Position.Compare); !known {
		d.of[partition] = slices.Insert(d.of[partition], i, at)
	}
}

// before takes out those that precede a position.
func (d *discards) before(partition string, at sink.Position) []sink.Position {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := d.of[partition]
	count, _ := slices.BinarySearchFunc(all, at, sink.Position.Compare)
	if count > 0 {
		d.of[partition] = all[count:]
	}
	return all[:count]
}

func (d *discards) forget(partition string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.of, partition)
}

// clientLog finds the discards among the client's errors, and passes those on for debugging.
type clientLog struct {
	discards  *discards
	partition string
	message   messageID
}

type messageID interface {
	GetLedgerId() uint64
	GetEntryId() uint64
}

func (clientLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }

func (l clientLog) WithGroup(string) slog.Handler { return l }

func (l clientLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		if id, ok := a.Value.Any().(messageID); ok {
			l.message = id
		} else if a.Key == "topic" {
			l.partition = a.Value.String()
		}
	}
	return l
}

func (l clientLog) Handle(ctx context.Context, record slog.Record) error {
	if l.message != nil && record.Message == "Discarding corrupted message" {
		l.discards.add(l.partition, sink.Position{Segment: int64(l.message.GetLedgerId()), Offset: int64(l.message.GetEntryId())})
	} else {
		l.discards.log.DebugContext(ctx, "the Pulsar client: "+record.Message, "topic", l.partition)
	}
	return nil
}
