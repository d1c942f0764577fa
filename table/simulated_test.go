package table

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/simstore"
	"github.com/parkalake/parka/table/internal/commit"
)

// This file holds what the fault sweep and the simulation share. Both run in a
// bubble, where time passes only when every goroutine waits.

// simRow is written "id@ts/region=note".
type simRow struct {
	ID     string  `parka:"id,key"`
	TS     int64   `parka:"ts,ordering"`
	Region string  `parka:"region,partition"`
	Note   *string `parka:"note"`
}

func (r simRow) String() string {
	text := fmt.Sprintf("%s@%d/%s", r.ID, r.TS, r.Region)
	if r.Note != nil {
		text += "=" + *r.Note
	}
	return text
}

func simRows(text string) []simRow {
	var rows []simRow
	for word := range strings.FieldsSeq(text) {
		word, note, noted := strings.Cut(word, "=")
		i := items(word)[0]
		rows = append(rows, simRow{ID: i.ID, TS: i.TS, Region: i.Region})
		if noted {
			rows[len(rows)-1].Note = &note
		}
	}
	return rows
}

func simText(rows []simRow) string {
	words := make([]string, len(rows))
	for i, row := range rows {
		words[i] = row.String()
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

type simTable = Typed[simRow]

func simScan(ctx context.Context, table *simTable, query Query) (string, error) {
	var rows []simRow
	for row, err := range table.Scan(ctx, query) {
		if err != nil {
			return "", err
		}
		rows = append(rows, row)
	}
	return simText(rows), nil
}

// simKind is a kind of table on a kind of storage.
type simKind struct {
	objects  bool
	version  int
	metadata bool
}

func simKinds() (kinds []simKind) {
	for i := range 8 {
		kinds = append(kinds, simKind{objects: i&1 != 0, version: []int{9, 6}[i>>1&1], metadata: i&4 != 0})
	}
	return kinds
}

func (k simKind) String() string {
	return fmt.Sprintf("%s,v%d,%s", map[bool]string{false: "disk", true: "objects"}[k.objects], k.version,
		map[bool]string{false: "plain", true: "metadata"}[k.metadata])
}

// simClock is the bubble's clock, set so that a run starts at the same time
// however many came before it.
type simClock struct {
	commit.SystemClock
	offset time.Duration
}

var simEpoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func simClockAt(now time.Time) simClock { return simClock{offset: time.Until(now)} }

func (c simClock) Now() time.Time { return time.Now().Add(c.offset) }

type simRandom struct {
	mu     sync.Mutex
	source *rand.ChaCha8
}

func (r *simRandom) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.source.Read(p)
}

// simSite is one table's storage, and how processes open it.
type simSite struct {
	world   *simstore.World
	clock   simClock
	options Options
	// opened counts processes, so that each has randomness of its own.
	seed, opened uint64
}

func newSimSite(kind simKind, definition Definition, seed uint64) *simSite {
	s := &simSite{clock: simClockAt(simEpoch), seed: seed}
	if s.world = simstore.NewDisk(s.clock.Now); kind.objects {
		s.world = simstore.NewObjects(s.clock.Now)
	}
	settings := map[string]string{"hoodie.table.version": fmt.Sprint(kind.version)}
	if kind.metadata {
		settings[config.KeyMetadataEnable], settings[config.KeyColumnStatsEnable] = "true", "true"
		settings[config.KeyRecordIndexEnable] = fmt.Sprint(definition.Index != PartitionIndex)
	}
	maps.Copy(settings, definition.Settings)
	definition.Settings = settings
	s.options = Options{Definition: definition, Threads: 1, NoMaintain: true}
	return s
}

// fork returns a copy of the site, whose clock starts at now.
func (s *simSite) fork(now time.Time) *simSite {
	fork := *s
	fork.clock = simClockAt(now)
	fork.world = s.world.Clone(fork.clock.Now)
	return &fork
}

func (s *simSite) optionsFor(process *simstore.Process) Options {
	s.opened++
	var seed [32]byte
	binary.LittleEndian.PutUint64(binary.LittleEndian.AppendUint64(seed[:0], s.seed)[8:16], s.opened)
	options := s.options
	options.Storage, options.clock, options.random = process.Storage(), s.clock, &simRandom{source: rand.NewChaCha8(seed)}
	return options
}

// simCommand opens the table, uses it and closes it, as a command does.
func simCommand(ctx context.Context, options Options, use func(context.Context, *simTable) error) error {
	options.Definition = Definition{}
	table, err := OpenTyped[simRow](ctx, "items", options)
	if err != nil {
		return err
	}
	return errors.Join(use(ctx, table), table.Close())
}

// calmly runs a command to which nothing happens.
func (s *simSite) calmly(ctx context.Context, use func(context.Context, *simTable) error) error {
	return simCommand(ctx, s.optionsFor(s.world.Start(nil)), use)
}

func (s *simSite) create(ctx context.Context) error {
	return creating(ctx, s.optionsFor(s.world.Start(nil)))
}

// wantHealthy lets every heartbeat and lease run out, and checks that upkeep then
// keeps the rows and leaves nothing pending or amiss.
func (s *simSite) wantHealthy(ctx context.Context, rows string) error {
	time.Sleep(10 * time.Minute)
	return s.calmly(ctx, func(ctx context.Context, table *simTable) error {
		if err := errors.Join(maintaining(ctx, table), cleaning(ctx, table)); err != nil {
			return fmt.Errorf("upkeep: %w", err)
		}
		if got, err := simScan(ctx, table, Query{}); err != nil || got != rows {
			return errors.Join(fmt.Errorf("after upkeep the table holds %q, want %q", got, rows), err)
		}
		found, err := table.Verify(ctx)
		if err == nil && len(found.Warnings) > 0 {
			err = fmt.Errorf("after upkeep Verify warns: %v", found.Warnings)
		}
		return err
	})
}

// simPace lets time pass while no call waits: a little at first, and more for as
// long as nothing comes of it, so that waiting out a lease takes few polls.
type simPace struct{ idle time.Duration }

func (p *simPace) wait() {
	p.idle = min(max(2*p.idle, time.Millisecond), 10*time.Second)
	time.Sleep(p.idle)
}

func (p *simPace) saw(call simstore.Call) {
	if call.Op == simstore.Commit {
		p.idle = 0
	}
}
