package sink

import (
	"context"
	"fmt"
	"slices"
)

// release commits some topics and forgets them. A source may ask again and again while
// it waits for them, so the other tables are not made to commit unless it had one.
func (r *runner) release(ctx context.Context, names []string) error {
	if !slices.ContainsFunc(names, func(name string) bool { return r.topics[name] != nil }) {
		return nil
	}
	if err := r.flush(ctx); err != nil {
		return err
	}
	for _, name := range names {
		t := r.topics[name]
		if delete(r.topics, name); t == nil || t.target == nil {
			continue
		}
		r.tellOfPassed(t)
		if t.target.topics = slices.DeleteFunc(t.target.topics, func(other *topic) bool { return other == t }); len(t.target.topics) == 0 {
			r.targets = slices.DeleteFunc(r.targets, func(other *target) bool { return other == t.target })
			r.closeTable(t.target)
		}
	}
	return nil
}

// close waits for the tables' upkeep.
func (r *runner) close() {
	for _, t := range r.targets {
		for _, topic := range t.topics {
			r.tellOfPassed(topic)
		}
		r.closeTable(t)
	}
	r.closing.Wait()
}

// closeTable returns at once, so that a table's upkeep holds up neither a rebalance nor the other tables.
func (r *runner) closeTable(t *target) {
	if t.table == nil {
		return
	}
	r.closing.Go(func() {
		if err := t.table.Close(); err != nil {
			r.log.Warn("the commits stand, but closing the table failed", "table", t.location, "error", err)
		} else {
			r.log.Debug("closed the table", "table", t.location)
		}
	})
}

func (r *runner) tellOfPassed(t *topic) {
	if t.passed > 0 {
		r.log.Info(fmt.Sprintf("topic %s: %d records were not past the table's position, and were passed over", t.name, t.passed))
	}
}
