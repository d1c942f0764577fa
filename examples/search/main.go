// Search answers questions with the nearest sentences: go run ./examples/search
//
// The embeddings are real ones from all-MiniLM-L6-v2, which embed.py makes.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/parkalake/parka/table"
)

//go:embed sentences.jsonl
var embedded string

// Sentence is a row.
type Sentence struct {
	Text      string    `parka:"text,key"`
	Embedding []float32 `parka:"embedding,vector=384"`
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	answers, questions, err := readSentences()
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "answers")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()

	options := table.Options{CreateIfAbsent: true, Definition: table.Definition{BaseFormat: table.Lance}}
	sentences, err := table.OpenTyped[Sentence](ctx, folder, options)
	if err != nil {
		return err
	}
	defer sentences.Close()
	if _, err := sentences.Upsert(ctx, answers); err != nil {
		return err
	}
	for _, question := range questions {
		hits, err := sentences.Search(ctx, table.Search{Column: "embedding", Vector: table.Float64s(question.Embedding), Top: 1})
		if err != nil {
			return err
		}
		fmt.Printf("%s\n  %.2f  %s\n", question.Text, hits[0].Distance, hits[0].Row.Text)
	}
	return nil
}

func readSentences() (answers, questions []Sentence, err error) {
	for line := range strings.Lines(embedded) {
		var sentence Sentence
		if err := json.Unmarshal([]byte(line), &sentence); err != nil {
			return nil, nil, err
		}
		if strings.HasSuffix(sentence.Text, "?") {
			questions = append(questions, sentence)
		} else {
			answers = append(answers, sentence)
		}
	}
	return answers, questions, nil
}
