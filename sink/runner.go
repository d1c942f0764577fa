package sink

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/spill"
	"github.com/parkalake/parka/sink/internal/message"
	"github.com/parkalake/parka/sink/internal/registry"
	"github.com/parkalake/parka/sink/internal/rows"
)

// runner is the state of one Run. One goroutine takes records and has them decoded on
// all cores, while another commits the batches before them.
type runner struct {
	Options
	source  Source
	router  router
	schemas *message.Schemas
	rules   *rows.Rules
	// settings are the tables', with those that declare columns, which Options.Table is left without.
	settings config.Settings
	log      *slog.Logger

	topics  map[string]*topic
	targets []*target
	// pending counts the records since the last commit began. Those that wait
	// to be decoded take waitingBytes, and the others heldBytes.
	pending                 int
	waitingBytes, heldBytes int64
	due                     *time.Timer
	// committing is nil unless a commit runs, and failed is the error of one.
	committing chan error
	failed     error
	closing    sync.WaitGroup

	// calling keeps the caller's functions from overlapping.
	calling sync.Mutex
	warned  sync.Map
}

func newRunner(location string, source Source, o Options) (r *runner, err error) {
	switch {
	case o.CommitEvery < 0 || o.CommitRows < 0 || o.UntilIdle < 0 || o.Memory < 0:
		return nil, errs.New(errs.ErrInvalid, "the commit interval, the commit size, the idle time and the memory cannot be negative")
	case !slices.Contains([]Truncate{"", StopOnTruncate, ApplyTruncate, SkipTruncate}, o.OnTruncate):
		return nil, errs.New(errs.ErrInvalid, "%q is no way to take a truncate; use stop, apply or skip", o.OnTruncate)
	}
	o.Checkpoint, o.OnTruncate = cmp.Or(o.Checkpoint, "sink"), cmp.Or(o.OnTruncate, StopOnTruncate)
	o.CommitEvery, o.Memory = cmp.Or(o.CommitEvery, 30*time.Second), cmp.Or(o.Memory, min(1<<30, (spill.Budget{}).Limit()))
	o.Table.CreateIfAbsent, o.Table.CreateOnWrite = false, false
	r = &runner{
		Options: o, source: source, log: cmp.Or(o.Table.Logger, slog.New(slog.DiscardHandler)),
		topics: map[string]*topic{}, due: time.NewTimer(o.CommitEvery),
	}
	r.due.Stop()
	if r.router, err = newRouter(location, o.Topics); err != nil {
		return nil, err
	}
	if r.router.varies() && o.Table.Storage != nil {
		return nil, errs.New(errs.ErrInvalid, "a Storage holds one table, but %s names one for each topic", location)
	}
	// The records and rows in hand take the rest. Many tables write side by side.
	share := r.Memory / 2
	if r.router.varies() {
		share = r.Memory / 8
	}
	r.Table.Memory = cmp.Or(r.Table.Memory, share)
	if err := r.settleRules(); err != nil {
		return nil, err
	}
	known := message.Config{KeyFormat: string(o.KeyFormat), ValueFormat: string(o.ValueFormat), LittleEndian: o.LittleEndian}
	if o.SchemaRegistry != "" {
		if known.Registry, err = registry.New(o.SchemaRegistry, o.RegistryClient, r.log); err != nil {
			return nil, err
		}
	}
	r.schemas, err = message.NewSchemas(known)
	return r, err
}

// settleRules takes over the settings that declare columns: a table wants each such
// column at once, whereas a topic may gain it later, or be one of many and never have it.
func (r *runner) settleRules() (err error) {
	r.settings = config.Settings{}
	given := r.Table.Definition.Settings
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := r.settings.Set(name, given[name]); err != nil {
			return err
		}
	}
	declarations, err := r.settings.Declarations()
	if err != nil {
		return err
	}
	r.Table.Definition.Settings = maps.Clone(r.settings)
	delete(r.Table.Definition.Settings, config.KeyVectorColumns)
	delete(r.Table.Definition.Settings, config.KeyVariantColumns)
	r.rules = &rows.Rules{Variant: r.Variant, VariantTypes: r.VariantTypes, VariantFields: r.VariantFields, NullKeeps: r.NullKeeps, LittleEndian: r.LittleEndian}
	for _, d := range declarations {
		r.rules.Declared = append(r.rules.Declared, d.Field)
	}
	if !r.Variant && len(r.VariantTypes)+len(r.VariantFields) > 0 {
		r.log.Warn("the names of VARIANT types and fields have no effect, since parquet.variant.enabled is not true")
	}
	r.rules.Placeholder, err = rows.NewPlaceholder(r.Placeholder)
	return err
}

// warnOnce tells of a matter in a table the first time only.
func (r *runner) warnOnce(t *target, w rows.Warning) {
	line := t.location + ": " + w.Text
	if w.Column != "" {
		line = t.location + `, column "` + w.Column + `": ` + w.Text
	}
	if _, before := r.warned.LoadOrStore(line, true); !before {
		r.log.Warn(line)
	}
}
