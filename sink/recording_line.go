package sink

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/sink/internal/wire"
)

// lineParser reads a recording's lines. What it returns does not point into them.
type lineParser struct {
	scanner text.Scanner
	// line is the text that the scanner has.
	line string
	// decoded holds the bytes of keys, values and headers, and headers those of all records.
	decoded []byte
	headers []Header
	names   map[string]string
	// recent has the names in the last line, of which the next is expected at nextName.
	recent   []string
	nextName int
	// lastText and lastValue are the last value, before and after decoding.
	lastText  string
	lastValue []byte
	// Debezium gives most records the same headers.
	lastHeadersText string
	lastHeaders     []Header

	record                              Record
	version                             string
	hasOffset, hasValue, noKey, noValue bool
}

// parse also returns the Pulsar schema's version, if there is one.
func (p *lineParser) parse(line []byte) (record Record, version string, err error) {
	s := &p.scanner
	p.line, p.record, p.version, p.nextName = text.View(line), Record{}, "", 0
	p.hasOffset, p.hasValue, p.noKey, p.noValue = false, false, false, false
	if s.Reset(p.line); s.Peek() != '{' {
		return record, "", errNotRecorded
	}
	for more := s.Enter('}'); more && err == nil; more = s.Next('}') {
		name := p.intern(s.Key())
		if err = p.member(name); err != nil {
			err = fmt.Errorf("%q: %w", name, err)
		}
	}
	switch {
	case err != nil:
		return record, "", err
	case s.Fault() != "" || !s.Done():
		s.Expected("the end")
		return record, "", errors.New("broken JSON: " + s.Fault())
	case p.record.Topic == "" || !p.hasOffset || !p.hasValue:
		return record, "", errNotRecorded
	}
	if p.noKey {
		p.record.Key = nil
	}
	if p.noValue {
		p.record.Value = nil
	}
	return p.record, p.version, nil
}

var errNotRecorded = errors.New(`it is not a recorded message, which is a JSON object with "topic", "offset" and "value_base64"`)

func (p *lineParser) member(name string) (err error) {
	s, r := &p.scanner, &p.record
	var n int64
	if p.hasValue = p.hasValue || name == "value_base64"; s.Peek() == 'n' {
		s.Literal()
		return nil
	}
	switch name {
	case "topic":
		if s.Peek() != '"' {
			return errors.New("it is not text")
		}
		r.Topic = p.intern(s.Text())
	case "partition":
		n, err = strconv.ParseInt(s.Skip(), 10, 32)
		r.Partition = int32(n)
	case "offset":
		r.Position.Offset, err = strconv.ParseInt(s.Skip(), 10, 64)
		p.hasOffset = true
	case "segment":
		r.Position.Segment, err = strconv.ParseInt(s.Skip(), 10, 64)
	case "index":
		n, err = strconv.ParseInt(s.Skip(), 10, 32)
		r.Position.Index = int32(n)
	case "timestamp_ms":
		n, err = strconv.ParseInt(s.Skip(), 10, 64)
		r.Time = time.UnixMilli(n)
	case "schema_version":
		n, err = strconv.ParseInt(s.Skip(), 10, 64)
		p.version = strconv.FormatInt(n, 10)
	case "key_base64":
		r.Key, err = p.bytes()
	case "value_base64":
		r.Value, err = p.value()
	case "headers":
		err = p.readHeaders()
	case "partition_key_b64_encoded":
		r.KeyBase64 = s.Skip() == "true"
	case "null_partition_key":
		p.noKey = s.Skip() == "true"
	case "null_value":
		p.noValue = s.Skip() == "true"
	case "key_schema":
		err = json.Unmarshal([]byte(s.Skip()), &r.KeySchema)
	case "value_schema":
		err = json.Unmarshal([]byte(s.Skip()), &r.ValueSchema)
	default:
		s.Skip()
	}
	return err
}

func (p *lineParser) intern(name string) string {
	at := p.nextName
	if p.nextName++; at < len(p.recent) && p.recent[at] == name {
		return p.recent[at]
	}
	kept, ok := p.names[name]
	if !ok {
		if kept = strings.Clone(name); p.names == nil {
			p.names = map[string]string{}
		}
		p.names[kept] = kept
	}
	p.recent = append(p.recent[:at], kept)
	return kept
}

var errBase64 = errors.New("it is not Base64 text")

func (p *lineParser) bytes() ([]byte, error) {
	switch p.scanner.Peek() {
	case 'n':
		p.scanner.Literal()
		return nil, nil
	case '"':
		return p.decode(nil, p.scanner.Text())
	default:
		return nil, errBase64
	}
}

func (p *lineParser) decode(prefix []byte, encoded string) ([]byte, error) {
	start := len(p.decoded)
	grown, err := wire.AppendBase64(append(p.decoded, prefix...), encoded)
	if err != nil {
		return nil, errBase64
	}
	p.decoded = grown
	return grown[start:len(grown):len(grown)], nil
}

// value is bytes for what is most of a file. It finds the closing quote without the
// scanner, and does not decode again the schema with which the last value started too.
func (p *lineParser) value() ([]byte, error) {
	const step = 256
	if p.scanner.Peek() != '"' {
		return nil, errBase64
	}
	encoded, rest, closed := strings.Cut(p.line[p.scanner.Offset()+1:], `"`)
	same := 0
	for same+step < min(len(encoded), len(p.lastText)) && encoded[same:same+step] == p.lastText[same:same+step] {
		same += step
	}
	value, err := p.decode(p.lastValue[:same/4*3], encoded[same:])
	if err != nil || !closed || len(value)+2 < len(encoded)/4*3 || len(encoded)%4 != 0 {
		return p.bytes() // it may have escapes
	}
	p.lastText, p.lastValue, p.line = encoded, value, rest
	p.scanner.Reset(rest)
	return value, nil
}

func (p *lineParser) readHeaders() error {
	s, start := &p.scanner, len(p.headers)
	if s.Peek() != '{' {
		return errors.New("it is not an object")
	}
	from := p.line[s.Offset():]
	if rest, same := strings.CutPrefix(from, p.lastHeadersText); same && p.lastHeadersText != "" {
		p.record.Headers, p.line = p.lastHeaders, rest
		s.Reset(rest)
		return nil
	}
	for more := s.Enter('}'); more; more = s.Next('}') {
		name := p.intern(s.Key())
		value, err := p.bytes()
		if err != nil {
			return err
		}
		p.headers = append(p.headers, Header{name, value})
	}
	p.record.Headers = p.headers[start:len(p.headers):len(p.headers)]
	if s.Fault() == "" {
		p.lastHeadersText, p.lastHeaders = from[:len(from)-len(p.line[s.Offset():])], p.record.Headers
	}
	return nil
}
