package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/plural"
)

func refusal(place string, reason error) *errs.InputError {
	if bad, ok := errors.AsType[*errs.InputError](reason); ok {
		placed := *bad
		placed.File, placed.Row, placed.Line = place, 0, 0
		return &placed
	}
	return &errs.InputError{File: place, Cause: reason.Error()}
}

// wantsDeadLetter adds that remedy to the refusal of a record which one would take.
func wantsDeadLetter(bad *errs.InputError) error {
	bad.Remedy = strings.TrimPrefix(bad.Remedy+"; to set bad records aside and go on, add --dead-letter", "; ")
	return bad
}

func (b *batch) sendRefused(ctx context.Context, s span) error {
	var rejected []Rejected
	for p, rows := range b.each(s) {
		for _, row := range slices.Sorted(maps.Keys(p.refused)) {
			if rows.start <= row && row < rows.end {
				rejected = append(rejected, Rejected{p.records[row], refusal("", p.refused[row])})
				delete(p.refused, row)
			}
		}
	}
	if len(rejected) == 0 {
		return nil
	}
	b.calling.Lock()
	defer b.calling.Unlock()
	if err := b.DeadLetter(ctx, rejected); err != nil {
		return fmt.Errorf("the dead letter: %w", err)
	}
	b.rejected += int64(len(rejected))
	b.warnOfRejected(rejected)
	return nil
}

// warnOfRejected gives a line to each topic.
func (b *batch) warnOfRejected(rejected []Rejected) {
	byTopic := map[string][]Rejected{}
	for _, r := range rejected {
		byTopic[r.Record.Topic] = append(byTopic[r.Record.Topic], r)
	}
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		first := byTopic[topic][0]
		b.log.Warn(fmt.Sprintf("%s set aside in %s, starting with %s: %v", plural.Of(len(byTopic[topic]), "bad record"),
			cmp.Or(b.DeadLetterName, "the dead letter"), place(topic, first.Record.Partition, first.Record.Position), first.Reason))
	}
}
