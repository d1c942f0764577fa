package hfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parkalake/parka/formats/hfile"
	"github.com/parkalake/parka/internal/errs"
)

type entry struct{ key, value string }

func sample(t testing.TB, name string) []byte {
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func readAll(content []byte) ([]entry, error) {
	file, err := hfile.Open(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	var entries []entry
	cursor := file.Cursor()
	for cursor.Next() {
		entries = append(entries, entry{string(cursor.Key()), string(cursor.Value())})
	}
	return entries, cursor.Err()
}

func write(t testing.TB, entries []entry) []byte {
	var content bytes.Buffer
	writer := hfile.NewWriter(&content)
	for _, e := range entries {
		if err := writer.Append([]byte(e.key), []byte(e.value)); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(map[string]string{"schema": "text"}); err != nil {
		t.Fatal(err)
	}
	return content.Bytes()
}

// check reads a file whole, and then skips through it by steps of many lengths.
func check(t *testing.T, content []byte, want []entry) {
	t.Helper()
	if got, err := readAll(content); err != nil || !slices.Equal(got, want) {
		t.Fatalf("read %d entries and %v, want %d others", len(got), err, len(want))
	}
	file, _ := hfile.Open(bytes.NewReader(content), int64(len(content)))
	for step := 1; step <= len(want); step += 1 + step {
		cursor, target := file.Cursor(), ""
		for i := step - 1; i < len(want); i += step {
			target = max(target, want[i].key+strings.Repeat("!", i%2))
			at, _ := slices.BinarySearchFunc(want, target, func(e entry, key string) int { return strings.Compare(e.key, key) })
			found := cursor.SkipTo([]byte(target))
			if found != (at < len(want)) || found && want[at] != (entry{string(cursor.Key()), string(cursor.Value())}) {
				t.Fatalf("skipping by %d to %q gave %q, %v", step, target, cursor.Key(), cursor.Err())
			}
		}
		if cursor.SkipTo([]byte("\xff")) || cursor.Err() != nil {
			t.Fatalf("skipping past the end gave %q, %v", cursor.Key(), cursor.Err())
		}
	}
}

// HBase 2.4 wrote these with blocks of 128 bytes, which makes indexes of three levels.
var hbaseSamples = []string{"hbase_gzip_crc32c.hfile", "hbase_none_crc32_tags.hfile"}

func TestHBasesDeepIndexes(t *testing.T) {
	var want []entry
	for i := range 120 {
		want = append(want, entry{fmt.Sprintf("key-%05d", 3*i), fmt.Sprint("value ", i)})
	}
	for _, name := range hbaseSamples {
		check(t, sample(t, name), want)
	}
}

func TestHudisFiles(t *testing.T) {
	for name, first := range map[string]string{"hudi_0_15.hfile": "__all_partitions__", "hudi_1_2.hfile": "+"} {
		content := sample(t, name)
		entries, err := readAll(content)
		if err != nil || len(entries) < 3 || entries[0].key < first {
			t.Fatalf("%s: %q, %v", name, entries, err)
		}
		file, _ := hfile.Open(bytes.NewReader(content), int64(len(content)))
		if info := file.Info(); info["minRecordKey"] != entries[0].key || info["maxRecordKey"] != entries[len(entries)-1].key {
			t.Errorf("%s: the keys read are not those of the file info %q", name, info)
		}
		check(t, content, entries)
	}
}

func randomEntries(count int) []entry {
	random := rand.New(rand.NewPCG(1, 2))
	entries := make([]entry, count)
	for i := range entries {
		value := make([]byte, random.IntN(2000))
		for j := range value {
			value[j] = byte(random.Uint32())
		}
		entries[i] = entry{fmt.Sprintf("%06d%s", i/3, strings.Repeat("é", i/3%200)), string(value)}
	}
	return entries
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	for _, count := range []int{0, 1, 1500} {
		entries := randomEntries(count)
		check(t, write(t, entries), entries)
	}
}

type countingReader struct {
	io.ReaderAt
	reads, bytes int
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.reads, r.bytes = r.reads+1, r.bytes+len(p)
	return r.ReaderAt.ReadAt(p, offset)
}

func TestALookupReadsLittleAndAScanReadsAhead(t *testing.T) {
	content := write(t, randomEntries(4000))
	reader := &countingReader{ReaderAt: bytes.NewReader(content)}
	file, err := hfile.Open(reader, int64(len(content)))
	if err != nil || !file.Cursor().SkipTo([]byte("000700")) || reader.reads > 3 || reader.bytes > len(content)/10 {
		t.Errorf("a lookup took %d reads of %d bytes, %v", reader.reads, reader.bytes, err)
	}
	reader.reads = 0
	for cursor := file.Cursor(); cursor.Next(); {
		continue
	}
	if reader.reads > 6 {
		t.Errorf("a scan of %d bytes took %d reads", len(content), reader.reads)
	}
}

func TestDamageNeverGivesOtherEntries(t *testing.T) {
	for _, content := range [][]byte{sample(t, hbaseSamples[1]), write(t, randomEntries(2))} {
		want, _ := readAll(content)
		for i := 0; i < len(content)-3900; i += 5 {
			damaged := bytes.Clone(content)
			damaged[i] ^= 0x11
			got, err := readAll(damaged)
			if !errors.Is(err, errs.ErrCorrupt) && !errors.Is(err, errs.ErrUnsupported) && (err != nil || !slices.Equal(got, want)) {
				t.Fatalf("with byte %d changed: %d entries, %v", i, len(got), err)
			}
		}
		if _, err := readAll(content[:len(content)-1]); !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("cut short: %v", err)
		}
	}
}

func TestKeysThatCannotBeWritten(t *testing.T) {
	writer := hfile.NewWriter(io.Discard)
	if err := writer.Append([]byte("m"), nil); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"", "a", strings.Repeat("z", hfile.MaxKeySize+1)} {
		if err := writer.Append([]byte(key), nil); !errors.Is(err, errs.ErrInvalid) {
			t.Errorf("a key of %d bytes: %v", len(key), err)
		}
	}
}

// The padding of the trailer is left out of the input, where the fuzzer would waste its changes.
func FuzzRead(f *testing.F) {
	const trailer, used = 4096, 128
	for _, content := range [][]byte{sample(f, hbaseSamples[0]), sample(f, hbaseSamples[1]), sample(f, "hudi_1_2.hfile"), unsummed(sample(f, hbaseSamples[1]))} {
		f.Add(content[:len(content)-trailer], content[len(content)-trailer:][:used], []byte("key-00100"))
	}
	f.Fuzz(func(t *testing.T, body, head, target []byte) {
		end := make([]byte, trailer)
		copy(end, head)
		end[trailer-1] = 3
		content := slices.Concat(body, end)
		_, err := readAll(content)
		if err != nil && !errors.Is(err, errs.ErrCorrupt) && !errors.Is(err, errs.ErrUnsupported) {
			t.Fatalf("an error of no kind: %v", err)
		}
		if file, err := hfile.Open(bytes.NewReader(content), int64(len(content))); err == nil {
			if cursor := file.Cursor(); cursor.SkipTo(target) && bytes.Compare(cursor.Key(), target) < 0 {
				t.Fatalf("skipping to %q gave %q", target, cursor.Key())
			}
		}
	})
}

// unsummed turns the checksums off, so that changes reach the parsers behind them.
func unsummed(content []byte) []byte {
	for i := range content {
		for _, magic := range []string{"DATABLK*", "IDXROOT2", "IDXINTE2", "IDXLEAF2", "FILEINF2"} {
			if bytes.HasPrefix(content[i:], []byte(magic)) {
				content[i+24] = 0
			}
		}
	}
	return content
}
