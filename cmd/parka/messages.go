package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/output"
)

// report gives a command's result: as one JSON object on standard output, or as
// a line for people on standard error.
func (a *app) report(result any, format string, args ...any) error {
	if a.json {
		return a.printJSON(result)
	}
	if !a.quiet {
		fmt.Fprintln(a.stderr, printable(fmt.Sprintf(format, args...)))
	}
	return nil
}

// reportCommit is report for work that stands, whether or not its result can be
// printed. Failing would tell a script that nothing was committed.
func (a *app) reportCommit(result any, format string, args ...any) {
	if err := a.report(result, format, args...); err != nil {
		a.logger().Warn("the work is done, but its result could not be printed", "error", err)
	}
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// orNull is null in JSON for the empty string.
func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// printable escapes what a terminal would take for a command, but for line breaks.
func printable(text string) string {
	var safe strings.Builder
	for {
		end := strings.IndexAny(text, "\n\t")
		if end < 0 {
			return safe.String() + output.Visible(text)
		}
		safe.WriteString(output.Visible(text[:end]) + text[end:end+1])
		text = text[end+1:]
	}
}

func sizeText(bytes int64) string {
	size, unit := float64(bytes), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size >= 1024 {
			size, unit = size/1024, larger
		}
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + " " + unit
}

// messageHandler prints the library's log as lines for people.
type messageHandler struct {
	to    io.Writer
	level slog.Level
	attrs string
}

func (h messageHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h messageHandler) WithGroup(string) slog.Handler { return h }

func (h messageHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.attrs += " " + attr.String()
	}
	return h
}

func (h messageHandler) Handle(_ context.Context, record slog.Record) error {
	line := "note: "
	if record.Level >= slog.LevelWarn {
		line = "warning: "
	}
	line += record.Message + h.attrs
	for attr := range record.Attrs {
		line += " " + attr.String()
	}
	_, err := fmt.Fprintln(h.to, printable(line))
	return err
}
