package input

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/text"
)

// families maps the names of formats, which are also their extensions, to their readers.
var families = map[string]string{
	"csv": "CSV", "tsv": "CSV", "json": "JSON", "jsonl": "JSON", "ndjson": "JSON",
	"parquet": "Parquet", "arrow": "Arrow", "arrows": "Arrow", "feather": "Arrow", "avro": "Avro",
}

const (
	arrowFileMagic   = "ARROW1\x00\x00"
	arrowStreamMagic = "\xff\xff\xff\xff"
	magicSize        = 16
)

// foreign lists how some files start that are not input.
var foreign = []struct{ magic, name string }{
	{"PK\x03\x04", "a ZIP archive or an Excel workbook"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook"},
	{"ORC\n", "an ORC file"},
	{"BZh91AY", "compressed with bzip2"},
	{"\xfd7zXZ", "compressed with xz"},
	{"\x04\x22\x4d\x18", "compressed with LZ4"},
	{"\x1f\x8b", "compressed twice"},
	{"%PDF-", "a PDF document"},
	{"SQLite format 3", "an SQLite database"},
	{"<?xml", "XML"},
	{"<!DOCTYPE", "a web page"},
	{"<html", "a web page"},
	{"```", "wrapped in a Markdown code fence"},
}

func (s *Source) addFile(ctx context.Context, f *file) error {
	magic, err := f.head(magicSize)
	if f.compression = compressionOf(string(magic)); f.compression != "" {
		if err = f.probe(); err == nil {
			magic, err = f.head(magicSize)
		}
	}
	if err != nil || len(magic) == 0 {
		return err
	}
	name := s.options.Format
	if name == "" {
		name = extension(f.name)
	}
	found, expected := binaryFamily(string(magic)), families[name]
	switch {
	case found == "" && expected != "" && expected != "CSV" && expected != "JSON", found != "" && found != expected && s.options.Format != "":
		return &errs.InputError{File: f.name, Cause: "the content is not " + expected, Remedy: "check the file, or name its format with --format"}
	case found == "":
		f.encoding, f.encodingKnown = encodingOf(magic, s.options.Encoding)
		err = s.detectText(f, name)
	case found == "Avro":
		f.format = &avroFormat{file: f}
	case strings.HasPrefix(string(magic), arrowStreamMagic):
		f.format = &arrowFormat{file: f}
	case found == "Arrow":
		f.format, err = &arrowFormat{file: f, indexed: true}, s.decompress(ctx, f)
	default:
		f.format, err = &parquetFormat{file: f}, s.decompress(ctx, f)
	}
	if f.format != nil {
		s.files = append(s.files, f)
	}
	return err
}

func binaryFamily(magic string) string {
	switch {
	// A header may start with PAR1, but what follows in Parquet is not text.
	case strings.HasPrefix(magic, "PAR1") && (len(magic) == 4 || strings.ContainsFunc(magic, isBinary)):
		return "Parquet"
	case strings.HasPrefix(magic, arrowFileMagic), strings.HasPrefix(magic, arrowStreamMagic):
		return "Arrow"
	case strings.HasPrefix(magic, avroMagic):
		return "Avro"
	default:
		return ""
	}
}

func isBinary(c rune) bool { return c < ' ' && c != '\t' && c != '\r' && c != '\n' }

func extension(path string) string {
	path = strings.ToLower(path)
	for _, suffix := range []string{".gz", ".gzip", ".zst", ".zstd"} {
		path = strings.TrimSuffix(path, suffix)
	}
	return strings.TrimPrefix(filepath.Ext(path), ".")
}

// decompress prepares a file that is read from its end.
func (s *Source) decompress(ctx context.Context, f *file) error {
	if f.compression == "" {
		return nil
	}
	content, err := f.stream()
	if err != nil {
		return err
	}
	defer content.close()
	return f.damaged(s.spool(ctx, f, content), f.compression)
}

// detectText leaves the format nil if the file is blank.
func (s *Source) detectText(f *file, name string) error {
	bytes, err := f.head(headSize)
	if err != nil {
		return err
	}
	head := sample{text: text.View(bytes), whole: len(bytes) < headSize}
	if strings.HasPrefix(head.text, utf8Mark) {
		head.start = len(utf8Mark)
	}
	content := strings.TrimLeft(head.text[head.start:], " \t\r\n")
	if content == "" && head.whole {
		return nil
	}
	if err := refuseForeign(f, content); err != nil {
		return err
	}
	if !f.encodingKnown && !head.isUTF8() {
		if err := s.settleEncoding(f); err != nil {
			return err
		}
		return s.detectText(f, name)
	}
	switch family := families[name]; {
	case family == "JSON",
		family == "" && (strings.HasPrefix(content, "{") || startsArray(content)),
		s.options.Format == "" && strings.HasPrefix(content, `{"`):
		f.format = newJSONFormat(s, f, head)
	default:
		f.format, err = newCSVFormat(s, f, head, name == "tsv")
	}
	return err
}

// startsArray tells JSON from a header such as "[id],[name]".
func startsArray(content string) bool {
	rest, ok := strings.CutPrefix(content, "[")
	rest = strings.TrimLeft(rest, " \t\r\n")
	return ok && (rest == "" || strings.ContainsAny(rest[:1], `{[]"0123456789`))
}

func refuseForeign(f *file, content string) error {
	const remedy = "give CSV, TSV, JSON, JSON Lines, Parquet, Arrow or Avro, plain or compressed with gzip or zstd"
	for _, kind := range foreign {
		if strings.HasPrefix(content, kind.magic) {
			return &errs.InputError{File: f.name, Cause: fmt.Sprintf("the file is %s", kind.name), Remedy: remedy}
		}
	}
	if first := content[:strings.IndexAny(content+"\n", "\r\n")]; strings.Contains(first, "\x00") {
		return &errs.InputError{File: f.name, Cause: "the file is binary, or is UTF-16 without a byte-order mark", Remedy: remedy + "; or give --encoding utf-16le"}
	}
	return nil
}

// sample is the head of a text file.
type sample struct {
	text string
	// start is past any byte-order mark.
	start int
	// whole means that the file has no more.
	whole bool
}

// newline returns the byte that ends lines, which on old Macs is a carriage return.
func (s sample) newline() byte {
	if strings.Contains(s.text, "\r") && !strings.Contains(strings.TrimRight(s.text, "\r\n"), "\n") && !strings.HasSuffix(s.text, "\r\n") {
		return '\r'
	}
	return '\n'
}
