package table

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/layout"
	"github.com/parkalake/parka/table/internal/commit"
	"github.com/parkalake/parka/table/internal/compact"
)

// CompactTask does one share of the compaction that was planned at instant: task
// number task, from 0, of so many tasks. The shares are of about equal bytes.
//
// Tasks need only the table's storage, and may run anywhere, in any order, and more
// than once, even at the same time. One that was killed goes on where it stopped, and
// one whose plan has been committed does nothing. Readers see none of their work until
// [Table.CommitCompaction].
func (t *Table) CompactTask(ctx context.Context, instant string, task, tasks int) (Compaction, error) {
	if task < 0 || task >= tasks {
		return Compaction{}, errs.New(ErrInvalid, "there is no task %d of %d; tasks count from 0, so the last of 4 is 3", task, tasks)
	}
	return t.step(ctx, instant, func() (compact.Result, error) {
		return compact.RunTask(ctx, t.env, instant, compact.Share{Task: task, Of: tasks})
	})
}

// CommitCompaction commits the work of [Table.CompactTask]. If some is not done, the
// error is a [*MissingTasksError] and nothing changes. Committing again is harmless.
func (t *Table) CommitCompaction(ctx context.Context, instant string) (Compaction, error) {
	done, err := t.step(ctx, instant, func() (compact.Result, error) {
		result, err := compact.CommitSteps(ctx, t.env, instant)
		if err == nil {
			t.afterCommit(ctx)
		}
		return result, err
	})
	if left, early := errors.AsType[*compact.Unfinished](err); early {
		err = &MissingTasksError{Instant: instant, Tasks: left.Tasks, Of: left.Of, FileGroups: left.FileGroups}
	}
	return done, err
}

func (t *Table) step(ctx context.Context, instant string, run func() (compact.Result, error)) (Compaction, error) {
	if !layout.IsTime(instant) {
		return Compaction{}, errs.New(ErrInvalid, "%q is no instant; give the digits that planning the compaction returned", instant)
	}
	leave, err := t.enter()
	if err != nil {
		return Compaction{}, err
	}
	defer leave()
	var result compact.Result
	err = commit.Retry(ctx, t.env, func() (err error) {
		result, err = run()
		return err
	})
	if err != nil {
		return Compaction{}, err
	}
	return Compaction(result), nil
}

// MissingTasksError says why a compaction cannot be committed yet.
type MissingTasksError struct {
	Instant string
	// Tasks are the numbers of those that have work left, out of Of. If none has
	// started and the plan did not say how many there would be, both are zero.
	Tasks []int
	Of    int
	// FileGroups counts the groups that are not done.
	FileGroups int
}

func (e *MissingTasksError) Error() string {
	if e.Of == 0 {
		return fmt.Sprintf("cannot commit compaction %s: all its tasks are missing; run them first", e.Instant)
	}
	const mostNamed = 100
	var names []string
	for _, task := range e.Tasks[:min(len(e.Tasks), mostNamed)] {
		names = append(names, fmt.Sprint(task, "/", e.Of))
	}
	if more := len(e.Tasks) - mostNamed; more > 0 {
		names = append(names, fmt.Sprint("and ", more, " more"))
	}
	return fmt.Sprintf("cannot commit compaction %s: missing tasks: %s; run them, or wait for them", e.Instant, strings.Join(names, ", "))
}
