package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parkalake/parka/internal/progress"
	"github.com/parkalake/parka/table"
)

// showProgress turns the bar on, where there is a terminal that the command leaves free.
func (a *app) showProgress(command *cobra.Command) {
	s, isScreen := a.stderr.(*screen)
	if !isScreen || a.quiet || a.streamsRows(command) {
		return
	}
	a.progress = s.watch
	command.SetContext(progress.With(command.Context(), func(r progress.Report) {
		s.watch(table.Progress{Stage: r.Stage, Unit: string(r.Unit), Done: r.Done, Total: r.Total, Ended: r.Ended})
	}))
}

// streamsRows reports whether rows may reach the terminal, by themselves or through a pager.
func (a *app) streamsRows(command *cobra.Command) bool {
	output := command.Flags().Lookup("output")
	if output == nil || command.Flags().Changed("count") || (&rowFlags{file: output.Value.String()}).toFile() {
		return false
	}
	file, ok := a.stdout.(*os.File)
	if !ok {
		return true
	}
	info, err := file.Stat()
	return err != nil || !info.Mode().IsRegular()
}

// stage is one that has begun and not ended.
type stage struct {
	table.Progress
	began time.Time
}

// line is ASCII, and no wider than width.
func (s stage) line(elapsed time.Duration, width int) string {
	facts := s.amount(s.Done)
	if s.Total > 0 {
		facts = fmt.Sprintf("%2d%% of %s", int(100*s.share()), s.amount(s.Total))
	}
	if s.Done > 0 && elapsed > 0 {
		rate := float64(s.Done) / elapsed.Seconds()
		facts += ", " + s.amount(int64(rate+0.5)) + "/s"
		if s.Total > 0 {
			facts += ", " + time.Duration(float64(s.Total-s.Done)/rate*float64(time.Second)+float64(time.Second/2)).Round(time.Second).String() + " left"
		}
	}
	// The bar's length does not follow that of the facts, or it would jitter.
	const roomForFacts, longestBar = 48, 30
	line := s.Stage + " "
	if cells := min(width-len(line)-roomForFacts-len("[] "), longestBar); s.Total > 0 && cells >= 5 {
		full := int(float64(cells) * s.share())
		line += "[" + strings.Repeat("=", full) + strings.Repeat(" ", cells-full) + "] "
	}
	line += facts
	return line[:max(0, min(len(line), width))]
}

func (s stage) share() float64 { return min(1, max(0, float64(s.Done)/float64(s.Total))) }

func (s stage) amount(count int64) string {
	if s.Unit == string(progress.Bytes) {
		return sizeText(count)
	}
	return countText(count) + " " + s.Unit
}

// countText has three digits or so, as in 950, 12k and 1.5M.
func countText(count int64) string {
	number, unit := float64(count), ""
	for _, larger := range []string{"k", "M", "G"} {
		if number >= 999.5 {
			number, unit = number/1000, larger
		}
	}
	decimals := 0
	if number < 10 {
		decimals = 1
	}
	return strings.TrimSuffix(strconv.FormatFloat(number, 'f', decimals, 64), ".0") + unit
}
