package hive

import (
	"fmt"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/parkalake/parka/catalog"
)

// The numbers of fields in hive_metastore.thrift.
const (
	tableName, tableDatabase, tableOwner, tableStorage = 1, 2, 3, 7
	tableKeys, tableParameters, tableType              = 8, 9, 12

	storageColumns, storageLocation, storageInput, storageOutput, storageSerde = 1, 2, 3, 4, 7
	serdeClass, serdeParameters                                                = 2, 3
	columnName, columnType, columnComment                                      = 1, 2, 3

	partitionValues, partitionDatabase, partitionTable, partitionStorage, partitionParameters = 1, 2, 3, 6, 7
)

func columnsIn(r record, number int16) (columns []catalog.Column) {
	for _, column := range items[record](r, number) {
		columns = append(columns, catalog.Column{Name: field[string](column, columnName), Type: field[string](column, columnType)})
	}
	return columns
}

// columnList keeps the comments of the stored columns.
func columnList(columns []catalog.Column, stored []record) collection {
	byName := map[string]record{}
	for _, column := range stored {
		byName[strings.ToLower(field[string](column, columnName))] = column
	}
	list := make([]record, len(columns))
	for i, c := range columns {
		list[i] = record{columnComment: ""}.with(byName[strings.ToLower(c.Name)]).with(record{columnName: c.Name, columnType: c.Type})
	}
	return listOf(thrift.STRUCT, list)
}

func storageIn(r record, number int16) catalog.Storage {
	storage := field[record](r, number)
	serde := field[record](storage, storageSerde)
	return catalog.Storage{
		Location: field[string](storage, storageLocation), Columns: columnsIn(storage, storageColumns),
		InputFormat: field[string](storage, storageInput), OutputFormat: field[string](storage, storageOutput),
		Serde: field[string](serde, serdeClass), SerdeParameters: pairs(serde, serdeParameters),
	}
}

func storageOver(stored record, s catalog.Storage) record {
	return stored.with(record{
		storageColumns: columnList(s.Columns, items[record](stored, storageColumns)), storageLocation: s.Location,
		storageInput: s.InputFormat, storageOutput: s.OutputFormat,
		storageSerde: field[record](stored, storageSerde).with(record{serdeClass: s.Serde, serdeParameters: mapOf(s.SerdeParameters)}),
	})
}

func tableOver(stored record, entry catalog.Entry) record {
	return stored.with(record{tableStorage: storageOver(field[record](stored, tableStorage), entry.Storage), tableParameters: mapOf(entry.Parameters)})
}

func (m *metastore) partitionList(entry catalog.Entry, partitions []catalog.Partition) collection {
	list := make([]record, len(partitions))
	for i, p := range partitions {
		stored, _ := p.Native.(record)
		list[i] = record{partitionParameters: mapOf(nil)}.with(stored).with(record{
			partitionValues: listOf(thrift.STRING, p.Values), partitionDatabase: m.database, partitionTable: entry.Name,
			partitionStorage: storageOver(field[record](stored, partitionStorage), p.Storage),
		})
	}
	return listOf(thrift.STRUCT, list)
}

// partitionName spells values as the metastore does, as in city=a%2Fb/day=1.
func partitionName(keys []catalog.Column, values []string) string {
	var name []byte
	for i, value := range values[:min(len(values), len(keys))] {
		name = append(name, "/"+strings.ToLower(keys[i].Name)+"="...)
		for _, c := range []byte(value) {
			if c >= ' ' && !strings.Contains("\"#%'*/:=?\\{[]^\x7f", string(rune(c))) {
				name = append(name, c)
			} else {
				name = fmt.Appendf(name, "%%%02X", c)
			}
		}
	}
	return strings.TrimPrefix(string(name), "/")
}
