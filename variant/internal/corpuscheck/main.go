// Command corpuscheck checks package variant against the values in the variant
// folder of apache/parquet-testing.
//
//	go run ./variant/internal/corpuscheck path/to/parquet-testing
//
// Each value must agree with the corpus's data_dictionary.json. That file rounds
// some numbers and leaves a value out, so each must also equal, in type and to the
// last digit, what parquet-go decodes. Every truncation must be refused.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"time"

	peer "github.com/parquet-go/parquet-go/variant"

	"github.com/parkalake/parka/variant"
)

const corpusSize = 29

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: corpuscheck PARQUET-TESTING-FOLDER")
		os.Exit(2)
	}
	if err := run(filepath.Join(os.Args[1], "variant")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(folder string) error {
	answers, err := readAnswers(filepath.Join(folder, "data_dictionary.json"))
	if err != nil {
		return err
	}
	files, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var failures []error
	checked, listed := 0, 0
	for _, file := range files {
		name, isValue := strings.CutSuffix(file.Name(), ".value")
		if !isValue {
			continue
		}
		if checked++; answers[name] != nil {
			listed++
		}
		if err := check(filepath.Join(folder, name), answers[name]); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	fmt.Printf("%d of %d values are exact; the dictionary lists %d\n", checked-len(failures), checked, listed)
	if checked < corpusSize || listed < len(answers) {
		failures = append(failures, fmt.Errorf("%s lacks some of the corpus", folder))
	}
	return errors.Join(failures...)
}

// readAnswers allows for the comma that follows the file's last entry.
func readAnswers(path string) (answers map[string]json.RawMessage, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(regexp.MustCompile(`,\s*}\s*$`).ReplaceAll(text, []byte("}")), &answers)
	}
	return answers, err
}

func check(stem string, answer json.RawMessage) error {
	metadata, metadataErr := os.ReadFile(stem + ".metadata")
	data, dataErr := os.ReadFile(stem + ".value")
	if err := errors.Join(metadataErr, dataErr); err != nil {
		return err
	}
	v := variant.Value{Metadata: metadata, Data: data}
	return errors.Join(checkPeer(v), checkAnswer(v, answer), checkTruncations(v))
}

func checkTruncations(v variant.Value) error {
	for size := range len(v.Data) {
		if (variant.Value{Metadata: v.Metadata, Data: v.Data[:size]}).Validate() == nil {
			return fmt.Errorf("the first %d bytes pass for a value", size)
		}
	}
	return nil
}

func checkPeer(v variant.Value) error {
	var ours any
	if err := v.Decode(&ours); err != nil {
		return err
	}
	metadata, err := peer.DecodeMetadata(v.Metadata)
	if err != nil {
		return err
	}
	theirs, err := peer.Decode(metadata, v.Data)
	if err != nil {
		return err
	}
	if want := exactValue(theirs); !reflect.DeepEqual(ours, want) {
		return fmt.Errorf("decoded %#v, and parquet-go %#v", ours, want)
	}
	return nil
}

func checkAnswer(v variant.Value, answer json.RawMessage) error {
	ours, err := v.AppendJSON(nil)
	if err != nil || answer == nil {
		return err
	}
	var got, want any
	if err := errors.Join(json.Unmarshal(ours, &got), json.Unmarshal(answer, &want)); err != nil {
		return err
	}
	same := reflect.DeepEqual(got, want)
	switch v.Kind() {
	case variant.KindInt:
		same = bytes.Equal(ours, answer)
	case variant.KindFloat:
		var stored any
		if err := v.Decode(&stored); err != nil {
			return err
		}
		// A float32 has several spellings, all of which must give its bits.
		if single, ok := stored.(float32); ok {
			same = parsesAs(ours, single) && parsesAs(answer, single)
		}
	case variant.KindTime, variant.KindTimestamp, variant.KindLocalTimestamp:
		same = got == respell(fmt.Sprint(want))
	}
	if !same {
		return fmt.Errorf("printed %s, and the dictionary has %s", ours, answer)
	}
	return nil
}

func parsesAs(text []byte, want float32) bool {
	var got float32
	return json.Unmarshal(text, &got) == nil && got == want
}

// respell turns the dictionary's several spellings of times into ISO 8601 in UTC.
func respell(text string) string {
	text = strings.Replace(text, " ", "T", 1)
	if instant, err := time.Parse(time.RFC3339Nano, text); err == nil {
		return instant.UTC().Format(time.RFC3339Nano)
	}
	return regexp.MustCompile(`:(\d{6})$`).ReplaceAllString(text, ".$1")
}
