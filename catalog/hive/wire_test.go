package hive

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/parkalake/parka/catalog"
	"github.com/parkalake/parka/table"
)

// canned is a server that has its replies ready, and keeps what it is sent.
type canned struct {
	net.Conn
	replies io.Reader
	sent    bytes.Buffer
}

func (c *canned) Read(p []byte) (int, error)  { return c.replies.Read(p) }
func (c *canned) Write(p []byte) (int, error) { return c.sent.Write(p) }

func answering(t testing.TB, replies ...[]byte) (*metastore, *canned) {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = far.Close() })
	server := &canned{Conn: near, replies: bytes.NewReader(bytes.Join(replies, nil))}
	return &metastore{newConnection(server), "lake"}, server
}

func message(method string, kind thrift.TMessageType, number int32, body record) []byte {
	buffer := thrift.NewTMemoryBuffer()
	wire := codec{ctx: context.Background(), protocol: thrift.NewTBinaryProtocolConf(buffer, nil)}
	wire.check(wire.protocol.WriteMessageBegin(wire.ctx, method, kind, number))
	wire.write(body)
	return buffer.Bytes()
}

// laterTable has fields that no call here knows.
func laterTable(location string) record {
	return record{
		tableName: "trips", 4: int32(17), 17: "hive", 19: int64(-1), 23: int8(3), 30: 0.5, 31: int16(2),
		32:              collection{thrift.SET, []thrift.TType{thrift.BOOL}, []any{true}},
		tableParameters: mapOf(map[string]string{"a": "b"}),
		tableStorage: record{
			storageLocation: location, storageInput: "in", storageOutput: "out", 6: int32(0),
			storageColumns: listOf(thrift.STRUCT, []record{{columnName: "id", columnType: "int", columnComment: "the key"}}),
			storageSerde:   record{1: "name", serdeClass: "serde", serdeParameters: mapOf(nil)},
			11:             record{3: collection{thrift.MAP, []thrift.TType{thrift.LIST, thrift.STRING}, []any{listOf(thrift.STRING, []string{"x"}), "y"}}},
		},
	}
}

func TestAnUpdateKeepsWhatItDoesNotKnow(t *testing.T) {
	const alter = "alter_table_with_environment_context"
	read := message("get_table_req", thrift.REPLY, 1, record{0: record{1: laterTable("file:/a")}})
	m, server := answering(t, read, message(alter, thrift.REPLY, 2, record{}))
	entry, err := m.Entry(t.Context(), "trips")
	if err != nil || !reflect.DeepEqual(entry.Columns, []catalog.Column{{Name: "id", Type: "int"}}) {
		t.Fatal(entry, err)
	}
	server.sent.Reset()
	entry.Location = "file:/b"
	err = m.Update(t.Context(), *entry)
	want := message(alter, thrift.CALL, 2, record{1: "lake", 2: "trips", 3: laterTable("file:/b"), 4: record{1: mapOf(nil)}})
	if err != nil || !bytes.Equal(server.sent.Bytes(), want) {
		t.Errorf("%v: sent\n%q, want\n%q", err, &server.sent, want)
	}
}

func TestRepliesThatAreNoEntry(t *testing.T) {
	const get = "get_table_req"
	whole := message(get, thrift.REPLY, 1, record{0: record{1: laterTable("file:/a")}})
	for reply, want := range map[string]string{
		string(message(get, thrift.REPLY, 1, record{1: record{1: "no driver"}})):    "refused get_table_req: no driver",
		string(message(get, thrift.EXCEPTION, 1, record{1: "Invalid method name"})): "Invalid method name",
		string(message(get, thrift.REPLY, 2, record{})):                             "another call",
		"HTTP/1.1 400 Bad Request\r\n":                                              "does not answer as a Hive Metastore",
		string(whole[:len(whole)-1]):                                                "EOF",
		string(whole[:25]) + strings.Repeat("\x0c\x00\x00", 100):                    "nested too deeply",
	} {
		m, _ := answering(t, []byte(reply))
		if _, err := m.Entry(t.Context(), "trips"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestASilentServerDoesNotOutlastTheContext(t *testing.T) {
	near, far := net.Pipe()
	defer far.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = far.Read(make([]byte, 1<<10))
		cancel()
	}()
	if _, err := (&metastore{newConnection(near), "lake"}).Entry(ctx, "trips"); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestPartitionNames(t *testing.T) {
	got := partitionName([]catalog.Column{{Name: "City"}, {Name: "at"}}, []string{"a%2Fb é", "10:00\n"})
	if want := "city=a%252Fb é/at=10%3A00%0A"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOpenRefusesOtherURLs(t *testing.T) {
	for _, url := range []string{"127.0.0.1:1", "thrift://", "thrift://127.0.0.1:0/a", "thrift://127.0.0.1:99999/a", "thrift://127.0.0.1:1/a/b", "glue://a"} {
		if _, err := Open(t.Context(), url); !errors.Is(err, table.ErrInvalid) {
			t.Errorf("%q: %v", url, err)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add(message("get_table_req", thrift.REPLY, 1, record{0: record{1: laterTable("file:/a")}}))
	f.Fuzz(func(t *testing.T, reply []byte) {
		m, _ := answering(t, reply)
		if entry, err := m.Entry(t.Context(), "trips"); err == nil && entry != nil && m.Update(t.Context(), *entry) == nil && len(reply) < 60 {
			t.Error("two replies were found in the room of one")
		}
	})
}
