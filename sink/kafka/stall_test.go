package kafka

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parkalake/parka/sink/internal/group"
)

func TestAPartitionThatGivesNoMoreIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		r := &reader{Source: new(Source), fetcher: new(fetcher)}
		r.notices.Log = slog.New(slog.NewTextHandler(&log, nil))
		r.fetcher.wait.Begin()
		short := []place{{"t", 1}}
		early := r.hasGivenAll(short)
		time.Sleep(group.Patience)
		if early || !r.hasGivenAll(short) || !strings.Contains(log.String(), "sent nothing for 20s, though topic t, partition 1 is not read to its end") {
			t.Error(early, log.String())
		}
	})
}
