package pulsar

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/parkalake/parka/table"
)

// serve answers each connection with talk, and returns the address. The interop suite has the real broker.
func serve(t *testing.T, talk func(net.Conn)) []string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			talk(conn)
			_ = conn.Close()
		}
	}()
	return []string{listener.Addr().String()}
}

// answerOnce lets in the token "right", pings, answers one request and hangs up.
func answerOnce(command protowire.Number, body fields) func(net.Conn) {
	return func(conn net.Conn) {
		if _, hello, _ := receive(conn); hello.textAt(3) != "right" {
			_ = send(conn, failure, fields{}.number(2, authenticationError).text(3, "who are you"))
			return
		}
		_ = send(conn, connected, nil)
		_, _, _ = receive(conn)
		_ = send(conn, ping, nil)
		if got, _, _ := receive(conn); got == pong {
			_ = send(conn, command, body)
		}
	}
}

func token(text string) func() (string, error) { return func() (string, error) { return text, nil } }

func keyValueSchema(key, value string) fields {
	var data []byte
	for _, side := range []string{key, value} {
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(side))), side...)
	}
	return fields{}.text(3, string(data)).number(4, 15).text(5, string(fields{}.text(1, "key.schema.type").text(2, "INT64")))
}

func TestASchemaComesInTheAdminAPIsFormOverAnyConnection(t *testing.T) {
	reply := fields{}.number(1, 0).text(4, string(keyValueSchema("", `{"type":"record"}`)))
	c := &control{options: Options{Brokers: serve(t, answerOnce(schemaReply, reply)), Token: token("right")}}
	defer c.close()
	const want = `{"data":"{\"key\":\"\",\"value\":{\"type\":\"record\"}}","properties":{"key.schema.type":"INT64"},"type":"KEY_VALUE"}`
	for range 2 {
		if got, err := c.fetchSchema(t.Context(), "t", []byte{1}); err != nil || got.fault != nil || !got.keyValue || got.value.Definition != want {
			t.Fatal(got, got.value, err)
		}
	}
}

func TestOnlyAMissingSchemaIsTheMessagesFault(t *testing.T) {
	for code, missing := range map[uint64]bool{topicNotFound: true, 0: false} {
		c := &control{options: Options{Brokers: serve(t, answerOnce(schemaReply, fields{}.number(2, code))), Token: token("right")}}
		if got, err := c.fetchSchema(t.Context(), "t", []byte{1}); (got.fault != nil) != missing || (err == nil) != missing {
			t.Error(code, got, err)
		}
		c.close()
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	web := func(conn net.Conn) {
		_, _, _ = receive(conn)
		_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
	}
	for want, talk := range map[string]func(net.Conn){"AuthenticationError: who are you": answerOnce(pong, nil), "check the port": web} {
		_, err := Open(t.Context(), Options{Brokers: serve(t, talk), Topics: []string{"t"}, Subscription: "s", Token: token("wrong")})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTopicNames(t *testing.T) {
	for name, want := range map[string]string{
		"t": "persistent://a/b/t", "c/d/t": "persistent://c/d/t", "persistent://c/d/t": "persistent://c/d/t", "t-partition-x": "persistent://a/b/t-partition-x",
		"": "", "d/t": "", "t-partition-1": "", "non-persistent://c/d/t": "",
	} {
		if got, err := (Options{Namespace: "a/b"}).fullName(name); got != want || (want == "") != errors.Is(err, table.ErrInvalid) {
			t.Errorf("%q: %q, %v", name, got, err)
		}
	}
}

func FuzzSchemaReply(f *testing.F) {
	var frame bytes.Buffer
	_ = send(&frame, schemaReply, fields{}.text(4, string(keyValueSchema(`{}`, `{}`))))
	f.Add(frame.Bytes())
	f.Fuzz(func(t *testing.T, frame []byte) {
		if _, body, err := receive(bytes.NewReader(frame)); err == nil {
			if got := schemaOf(fields(body.textAt(4))); got.value == nil && got.fault == nil {
				t.Fatal("neither a schema nor a fault")
			}
		}
	})
}
