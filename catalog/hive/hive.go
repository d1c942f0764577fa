// Package hive is a [catalog.Catalog] in a Hive Metastore of release 2.3 or later.
//
// It speaks Thrift's binary protocol over plain TCP, without Kerberos or TLS. The
// metastore opens every location itself, so it must be able to reach the table.
package hive

import (
	"context"
	"fmt"
	"net"
	"os/user"
	"slices"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/parkalake/parka/catalog"
	"github.com/parkalake/parka/internal/config"
	"github.com/parkalake/parka/internal/errs"
)

// batch is how many partitions go in one call.
const batch = 300

type metastore struct {
	*connection
	database string
}

// Open connects to thrift://HOST:PORT/DATABASE. The port is 9083 and the database
// "default" unless they are given.
func Open(ctx context.Context, url string) (catalog.Catalog, error) {
	address, err := config.ParseCatalog(url)
	if err != nil {
		return nil, err
	}
	if address.Scheme != config.HiveScheme {
		return nil, errs.New(errs.ErrInvalid, "%s is not a Hive Metastore; give thrift://HOST:PORT/DATABASE", url)
	}
	socket, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address.Server)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the metastore: %w", err)
	}
	return &metastore{newConnection(socket), address.Database}, nil
}

func (m *metastore) Close() error { return m.socket.Close() }

// Entry does not call get_table, which Hive 4.0.1 removed.
func (m *metastore) Entry(ctx context.Context, name string) (*catalog.Entry, error) {
	const noSuchObject = 2
	reply, err := m.call(ctx, "get_table_req", record{1: m.database, 2: name})
	if thrown(err, noSuchObject) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	stored := field[record](field[record](reply, 0), 1)
	return &catalog.Entry{
		Name: name, Storage: storageIn(stored, tableStorage), PartitionKeys: columnsIn(stored, tableKeys),
		Parameters: pairs(stored, tableParameters), Native: stored,
	}, nil
}

const alreadyExists = 1

func (m *metastore) Create(ctx context.Context, entry catalog.Entry) error {
	if err := m.ensureDatabase(ctx); err != nil {
		return err
	}
	owner := "parka"
	if current, err := user.Current(); err == nil {
		owner = current.Username
	}
	_, err := m.call(ctx, "create_table", tableOver(record{
		tableName: entry.Name, tableDatabase: m.database, tableOwner: owner, tableType: "EXTERNAL_TABLE", tableKeys: columnList(entry.PartitionKeys, nil),
	}, entry))
	if thrown(err, alreadyExists) {
		return errs.New(errs.ErrConflict, "%w", err)
	}
	return err
}

// ensureDatabase asks first, since a user may be allowed to make tables and no databases.
func (m *metastore) ensureDatabase(ctx context.Context) error {
	const noSuchObject = 1
	_, err := m.call(ctx, "get_database", m.database)
	if !thrown(err, noSuchObject) {
		return err
	}
	if _, err = m.call(ctx, "create_database", record{1: m.database}); thrown(err, alreadyExists) {
		return nil
	}
	return err
}

// Update has the metastore give new columns to the partitions too.
func (m *metastore) Update(ctx context.Context, entry catalog.Entry) error {
	const invalidOperation = 1
	stored, _ := entry.Native.(record)
	options := map[string]string{}
	if len(entry.PartitionKeys) > 0 && !slices.Equal(entry.Columns, storageIn(stored, tableStorage).Columns) {
		options["CASCADE"] = "true"
	}
	_, err := m.call(ctx, "alter_table_with_environment_context", m.database, entry.Name, tableOver(stored, entry), record{1: mapOf(options)})
	if thrown(err, invalidOperation) && strings.Contains(err.Error(), "types incompatible") {
		return errs.New(errs.ErrUnsupported, "%s; drop the entry %s and sync again, or set hive.metastore.disallow.incompatible.col.type.changes=false on the metastore",
			strings.ReplaceAll(err.Error(), "\n", " "), entry.Name)
	}
	return err
}

func (m *metastore) Partitions(ctx context.Context, entry catalog.Entry, values [][]string) (partitions []catalog.Partition, err error) {
	var names []string
	for _, one := range values {
		names = append(names, partitionName(entry.PartitionKeys, one))
	}
	if values == nil {
		reply, err := m.call(ctx, "get_partition_names", m.database, entry.Name, int16(-1))
		if err != nil {
			return nil, err
		}
		names = items[string](reply, 0)
	}
	for some := range slices.Chunk(names, batch) {
		reply, err := m.call(ctx, "get_partitions_by_names", m.database, entry.Name, listOf(thrift.STRING, some))
		if err != nil {
			return nil, err
		}
		for _, stored := range items[record](reply, 0) {
			partitions = append(partitions, catalog.Partition{Values: items[string](stored, partitionValues), Storage: storageIn(stored, partitionStorage), Native: stored})
		}
	}
	return partitions, nil
}

func (m *metastore) AddPartitions(ctx context.Context, entry catalog.Entry, partitions []catalog.Partition) error {
	const ifNotExists, needResult = 4, 5
	for some := range slices.Chunk(partitions, batch) {
		request := record{1: m.database, 2: entry.Name, 3: m.partitionList(entry, some), ifNotExists: true, needResult: false}
		if _, err := m.call(ctx, "add_partitions_req", request); err != nil {
			return err
		}
	}
	return nil
}

func (m *metastore) UpdatePartitions(ctx context.Context, entry catalog.Entry, partitions []catalog.Partition) error {
	for some := range slices.Chunk(partitions, batch) {
		if _, err := m.call(ctx, "alter_partitions", m.database, entry.Name, m.partitionList(entry, some)); err != nil {
			return err
		}
	}
	return nil
}

func (m *metastore) DropPartitions(ctx context.Context, entry catalog.Entry, partitions []catalog.Partition) error {
	const deleteData, noSuchObject = false, 1
	for _, p := range partitions {
		_, err := m.call(ctx, "drop_partition", m.database, entry.Name, listOf(thrift.STRING, p.Values), deleteData)
		if err != nil && !thrown(err, noSuchObject) {
			return err
		}
	}
	return nil
}
