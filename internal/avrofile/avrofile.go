// Package avrofile reads and writes Avro container files of one record, the
// form of every file on Hudi's timeline.
package avrofile

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

const magic = "Obj\x01"

// start is a file up to the end of its first block. Avro's specification gives
// both the header and a block as records.
type start struct {
	Meta      map[string][]byte `avro:"meta"`
	Sync      [16]byte          `avro:"sync"`
	Count     int64             `avro:"count"`
	Block     []byte            `avro:"block"`
	BlockSync [16]byte          `avro:"blockSync"`
}

const startSchema = `{"type":"record","name":"start","fields":[
	{"name":"meta","type":{"type":"map","values":"bytes"}},
	{"name":"sync","type":{"type":"fixed","name":"sync","size":16}},
	{"name":"count","type":"long"},{"name":"block","type":"bytes"},{"name":"blockSync","type":"sync"}]}`

// Decode reads the record, by the file's own schema, into a struct or a map.
// Fields that a struct lacks are passed over.
//
// It does not use ocf.Reader, which parses the schema of each file anew. That
// costs far more than the record, and a timeline repeats a few schemas.
func Decode(content []byte, into any) error {
	rest, isAvro := bytes.CutPrefix(content, []byte(magic))
	if !isAvro {
		return errors.New("it is not an Avro file")
	}
	var file start
	if err := decode(startSchema, rest, &file); err != nil {
		return err
	}
	if file.Count < 1 || file.Sync != file.BlockSync {
		return errors.New("its first block is broken")
	}
	if codec := string(file.Meta["avro.codec"]); codec != "" && codec != "null" {
		return fmt.Errorf("it is compressed with %s, which Hudi never does", codec)
	}
	return decode(string(file.Meta["avro.schema"]), file.Block, into)
}

func decode(schemaText string, datum []byte, into any) error {
	schema, err := parse(schemaText)
	if err == nil {
		_, err = schema.Decode(datum, into, avro.SkipUnknown())
	}
	return err
}

const maxCachedSchemas = 64

var cache = struct {
	sync.Mutex
	schemas map[string]*avro.Schema
}{schemas: map[string]*avro.Schema{}}

func parse(text string) (*avro.Schema, error) {
	cache.Lock()
	defer cache.Unlock()
	if schema := cache.schemas[text]; schema != nil {
		return schema, nil
	}
	schema, err := avro.Parse(text)
	if len(cache.schemas) == maxCachedSchemas {
		clear(cache.schemas)
	}
	cache.schemas[text] = schema
	return schema, err
}

// Encode returns a file that holds record.
func Encode(schemaText string, record any) ([]byte, error) {
	schema, err := parse(schemaText)
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	writer, err := ocf.NewWriter(&content, schema)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(writer.Encode(record), writer.Close()); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}
