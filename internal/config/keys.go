package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parkalake/parka/internal/errs"
)

const (
	keyKeyGenerator   = "hoodie.table.keygenerator.type"
	keyGeneratorClass = "hoodie.table.keygenerator.class"
	keyKeyEncoding    = "hoodie.table.complex.keygenerator.encoding"
	keySlashedDates   = "hoodie.datasource.write.slash.separated.date.partitioning"
	keyCapture        = "hoodie.table.cdc.enabled"
	keyCaptureMode    = "hoodie.table.cdc.supplemental.logging.mode"

	// TimeOptions begins the names of the timestamp key generator's options.
	TimeOptions    = "hoodie.keygen.timebased."
	oldTimeOptions = "hoodie.deltastreamer.keygen.timebased."
	// keyTimePartitions names the custom key generator's timestamp fields, which version 6 does not record.
	keyTimePartitions = "parka.time.partitions"
)

const (
	globalIndex    = "global"
	partitionIndex = "partition"
	// bucketsVersion keeps out the releases of Parka that know no buckets.
	bucketsVersion = "2"
)

// What a change data capture file holds of each change.
const (
	CaptureKeys   = "OP_KEY_ONLY"
	CaptureBefore = "DATA_BEFORE"
	CaptureBoth   = "DATA_BEFORE_AFTER"
)

// Keys says how rows are keyed and placed.
type Keys struct {
	// KeySpellingOpen means that only a stored key can confirm KeyNamesField, since
	// releases of Hudi differ on a complex key of one field.
	KeySpellingOpen bool
	// TimePartitions are the partition columns whose folders are formatted times.
	TimePartitions []string
	// SlashedDates means that a dash in a partition value parts folders.
	SlashedDates bool
	// Capture is one of the Capture constants, or empty without change data capture.
	Capture string
}

var keysTopic = topic{
	options: withTimeOptions(map[string]option{
		KeyRecordKey:    {aliases: []string{"hoodie.datasource.write.recordkey.field"}, parse: list},
		KeyPartition:    {aliases: []string{"hoodie.datasource.write.partitionpath.field"}, parse: list},
		KeyIndex:        {aliases: []string{"hoodie.index.type"}, parse: parseIndex},
		keyBucketCount:  {parse: parseBucketCount, derived: func(t *Table) string { return fmt.Sprint(t.Buckets().Count) }},
		keyBucketFields: {parse: list, derived: func(t *Table) string { return strings.Join(t.Buckets().Fields, ",") }},
		keyBucketEngine: {parse: supported(choice{"SIMPLE"}), implied: "SIMPLE"},
		KeyHiveStyle:    {parse: boolean, implied: "false"},
		KeyURLEncode:    {parse: boolean, implied: "false"},
	}),
	unwritable: unwritableKeys,
	complete:   completeKeys,
}

// withTimeOptions adds those of the timestamp key generator, for tables whose writers did not store them.
func withTimeOptions(options map[string]option) map[string]option {
	options[keyTimePartitions] = option{parse: list, changeable: true}
	for _, name := range []string{
		"timestamp.type", "timestamp.scalar.time.unit", "input.dateformat", "output.dateformat", "timezone", "input.timezone", "output.timezone",
	} {
		options[TimeOptions+name] = option{
			aliases: []string{oldTimeOptions + name}, parse: func(value string) (string, error) { return value, nil },
			derived: func(t *Table) string { return t.TimeOption(name) }, changeable: true,
		}
	}
	return options
}

var generatorClasses = map[string]string{
	"SIMPLE": "SimpleKeyGenerator", "COMPLEX": "ComplexKeyGenerator", "NON_PARTITION": "NonpartitionedKeyGenerator",
	"TIMESTAMP": "TimestampBasedKeyGenerator", "CUSTOM": "CustomKeyGenerator",
}

const generatorPackage = "org.apache.hudi.keygen."

// generatorOf returns the key generator's type, or its class if that is not Hudi's own.
// It is empty if the table names neither.
func generatorOf(p map[string]string) string {
	if named := strings.TrimSuffix(strings.ToUpper(p[keyKeyGenerator]), "_AVRO"); generatorClasses[named] != "" {
		return named
	}
	for named, class := range generatorClasses {
		if strings.Replace(p[keyGeneratorClass], "Avro", "", 1) == generatorPackage+class {
			return named
		}
	}
	return cmp.Or(p[keyGeneratorClass], p[keyKeyGenerator])
}

// defaultGenerator picks as Spark does, which refuses a table that it would have made otherwise.
func defaultGenerator(p map[string]string) string {
	switch key, partition := splitList(p[KeyRecordKey]), splitList(p[KeyPartition]); {
	case len(partition) == 0:
		return "NON_PARTITION"
	case strings.Contains(partition[0], ":"):
		return "CUSTOM"
	case len(key) == 1 && len(partition) == 1:
		return "SIMPLE"
	default:
		return "COMPLEX"
	}
}

func (t *Table) interpretKeys() {
	p := t.Properties
	generator := cmp.Or(generatorOf(p), defaultGenerator(p))
	t.Key, t.Index = splitList(p[KeyRecordKey]), p[KeyIndex]
	t.HiveStyle, t.URLEncode, t.SlashedDates = isTrue(p[KeyHiveStyle]), isTrue(p[KeyURLEncode]), isTrue(p[keySlashedDates])
	t.TimePartitions = splitList(p[keyTimePartitions])
	for _, field := range splitList(p[KeyPartition]) {
		name, kind, _ := strings.Cut(field, ":")
		if t.Partition = append(t.Partition, name); generator == "TIMESTAMP" || strings.EqualFold(kind, "TIMESTAMP") {
			t.TimePartitions = append(t.TimePartitions, name)
		}
	}
	t.PlainPaths = (generatorOf(p) == "SIMPLE" || generatorOf(p) == "COMPLEX") && !t.SlashedDates && t.TimePartitions == nil
	if generator == "COMPLEX" {
		t.interpretKeySpelling()
	}
	if isTrue(p[keyCapture]) {
		t.Capture = strings.ToUpper(cmp.Or(p[keyCaptureMode], CaptureBoth))
	}
}

// interpretKeySpelling starts from the spelling of the releases that brought the table's version.
func (t *Table) interpretKeySpelling() {
	if encoding := t.Properties[keyKeyEncoding]; encoding != "" {
		t.KeyNamesField = !strings.EqualFold(encoding, "VALUE_ONLY")
		return
	}
	ours := t.Properties[keyParkaVersion] != "" && t.Properties["hoodie.table.initial.version"] == tableVersion
	t.KeyNamesField, t.KeySpellingOpen = t.Version >= 9, len(t.Key) == 1 && !ours
}

// TimeOption returns one of the timestamp key generator's options, by the end of its name.
func (t *Table) TimeOption(name string) string {
	return cmp.Or(t.Properties[TimeOptions+name], t.Properties[oldTimeOptions+name])
}

// MayFormatTimes reports whether the key generator is one that takes the TimeOptions.
func (t *Table) MayFormatTimes() bool {
	return t.TimePartitions != nil || generatorOf(t.Properties) == "CUSTOM"
}

// GlobalKeys reports whether a key is unique in the whole table, not just in its partition.
func (t *Table) GlobalKeys() bool { return t.Index == globalIndex || len(t.Partition) == 0 }

// LogOrdering returns the column by which Hudi 0.15 chooses among a key's logged
// rows although, by the table's own rule, the later write wins. Mostly there is none.
func (t *Table) LogOrdering() string {
	if t.Version != 6 || t.Type != MergeOnRead || len(t.Ordering) > 0 || len(t.Precombine) == 0 {
		return ""
	}
	return t.Precombine[0]
}

// RecordName returns the name that Spark gives the table's Avro schema.
func (t *Table) RecordName() string {
	name := AvroName(t.Name)
	return "hoodie." + name + "." + name + "_record"
}

func unwritableKeys(p map[string]string) string {
	generator, partitions := cmp.Or(generatorOf(p), defaultGenerator(p)), len(splitList(p[KeyPartition]))
	_, buckets := parseBuckets(p[KeyIndex])
	switch {
	case p[KeyRecordKey] == "":
		return "a table without a record key"
	case generatorClasses[generator] == "":
		return "a table with the key generator " + generator
	case strings.Contains(p[KeyRecordKey]+p[KeyPartition], "."):
		return "a table whose key or partition field is inside a struct"
	case generator == "NON_PARTITION" && partitions > 0, generator == "TIMESTAMP" && partitions != 1:
		return fmt.Sprintf("a table with the key generator %s and the partition fields %q", generator, p[KeyPartition])
	case isTrue(p[keySlashedDates]) && (partitions != 1 || generator != "SIMPLE"):
		return "a table with slash-separated dates under the key generator " + generator
	case !buckets && !slices.Contains([]string{"", globalIndex, partitionIndex}, p[KeyIndex]):
		return "a table with the index " + p[KeyIndex]
	case isTrue(p[keyCapture]):
		return inUse(feature{"this kind of change data capture", keyCaptureMode, []string{CaptureKeys, CaptureBefore, CaptureBoth}})(p)
	default:
		return ""
	}
}

// checkNewKeys refuses the settings that only another engine's table has a use for.
func (s Settings) checkNewKeys() error {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if strings.HasPrefix(key, TimeOptions) || key == keyTimePartitions || key == KeyPartition && strings.Contains(s[key], ":") {
			return errs.New(errs.ErrUnsupported,
				"option %s: creating a table with a timestamp or custom key generator is not supported; partition by a date column", key)
		}
	}
	_, err := s.Index(splitList(s[KeyRecordKey]))
	return err
}

func completeKeys(p map[string]string) {
	generator := defaultGenerator(p)
	if p[keyKeyGenerator] = generator; p[KeyVersion] == "6" {
		p[keyGeneratorClass] = generatorPackage + generatorClasses[generator]
	}
	p[KeyIndex], _ = Settings(p).Index(splitList(p[KeyRecordKey])) // New has checked it
	if p[keyBucketCount], p[keyBucketFields], p[keyBucketEngine] = "", "", ""; strings.HasPrefix(p[KeyIndex], bucketIndex) {
		p[keyParkaVersion] = bucketsVersion
	}
}
