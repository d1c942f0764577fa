package pulsar

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Commands of the binary protocol (PulsarApi.proto). Each is also the number of its field in BaseCommand.
const (
	connect, connected        = 2, 3
	failure                   = 14
	ping, pong                = 18, 19
	getPartitions, partitions = 21, 22
	getTopics, topics         = 32, 33
	getSchema, schemaReply    = 34, 35
)

// Values of ServerError.
const authenticationError, authorizationError, topicNotFound = 3, 4, 11

// serverError is a broker's refusal.
type serverError struct {
	code uint64
	text string
}

func (e serverError) Error() string {
	names := map[uint64]string{authenticationError: "AuthenticationError", authorizationError: "AuthorizationError", topicNotFound: "TopicNotFound"}
	return fmt.Sprintf("%s: %s", cmp.Or(names[e.code], fmt.Sprint("server error ", e.code)), e.text)
}

func isNotFound(err error) bool {
	refused, ok := errors.AsType[serverError](err)
	return ok && refused.code == topicNotFound
}

// control asks what the client cannot: for a schema that it has no codec for, and for
// topics without subscribing to them or making them. Any broker or proxy answers these.
type control struct {
	options Options

	mu   sync.Mutex
	conn net.Conn
}

func (c *control) ping(ctx context.Context) error {
	_, err := c.ask(ctx, ping, nil, pong)
	return err
}

// ask makes one request at a time, so every request may have the same ID.
func (c *control) ask(ctx context.Context, command protowire.Number, body fields, answer protowire.Number) (reply fields, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn != nil {
		// The broker may have closed the connection since, as when a token has expired.
		if reply, err = c.exchange(ctx, command, body, answer); c.conn != nil {
			return reply, err
		}
	}
	for _, address := range c.options.Brokers {
		if err = c.dial(ctx, address); err == nil {
			return c.exchange(ctx, command, body, answer)
		}
		c.hangUp()
	}
	return nil, err
}

func (c *control) dial(ctx context.Context, address string) (err error) {
	const protocolVersion = 18
	hello := fields{}.text(1, "parka").number(4, protocolVersion)
	if c.options.Token != nil {
		token, err := c.options.Token()
		if err != nil {
			return err
		}
		hello = hello.text(5, "token").text(3, token)
	} else if c.options.hasCertificate() {
		hello = hello.text(5, "tls")
	}
	dialer := &net.Dialer{Timeout: askTimeout}
	if c.options.TLS != nil {
		c.conn, err = (&tls.Dialer{NetDialer: dialer, Config: c.options.TLS}).DialContext(ctx, "tcp", address)
	} else {
		c.conn, err = dialer.DialContext(ctx, "tcp", address)
	}
	if err == nil {
		_, err = c.exchange(ctx, connect, hello, connected)
	}
	return err
}

// exchange hangs up after any failure but a refusal.
func (c *control) exchange(ctx context.Context, command protowire.Number, body fields, answer protowire.Number) (fields, error) {
	conn := c.conn
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	err := cmp.Or(conn.SetDeadline(time.Now().Add(askTimeout)), send(conn, command, body))
	for err == nil {
		var got protowire.Number
		switch got, body, err = receive(conn); got {
		case answer:
			return body, nil
		case failure:
			return nil, serverError{body.numberAt(2), body.textAt(3)}
		case ping:
			err = send(conn, pong, nil)
		}
	}
	c.hangUp()
	return nil, cmp.Or(ctx.Err(), err)
}

func (c *control) hangUp() {
	if c.conn != nil {
		_ = c.conn.Close() // nothing is on its way
		c.conn = nil
	}
}

func (c *control) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hangUp()
}

// send writes a frame: its size, the command's size, and the command.
func send(to io.Writer, command protowire.Number, body fields) error {
	base := fields{}.number(1, uint64(command)).text(command, string(body))
	frame := binary.BigEndian.AppendUint32(nil, uint32(len(base)+4))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(base)))
	_, err := to.Write(append(frame, base...))
	return err
}

var errNotPulsar = errors.New("the answer is not in Pulsar's binary protocol; check the port, and whether it wants TLS")

func receive(from io.Reader) (command protowire.Number, body fields, err error) {
	const largest = 64 << 20
	var sizes [8]byte
	if _, err := io.ReadFull(from, sizes[:]); err != nil {
		return 0, nil, fmt.Errorf("the connection ended without an answer: %w", err)
	}
	size := binary.BigEndian.Uint32(sizes[4:])
	if size > largest || binary.BigEndian.Uint32(sizes[:]) != size+4 {
		return 0, nil, errNotPulsar
	}
	base := make(fields, size)
	if _, err := io.ReadFull(from, base); err != nil {
		return 0, nil, err
	}
	if command = protowire.Number(base.numberAt(1)); command <= 0 {
		return 0, nil, errNotPulsar
	}
	return command, fields(base.textAt(command)), nil
}

// fields is a Protobuf message. The client keeps its generated types to itself.
type fields []byte

func (f fields) number(field protowire.Number, value uint64) fields {
	return protowire.AppendVarint(protowire.AppendTag(f, field, protowire.VarintType), value)
}

func (f fields) text(field protowire.Number, value string) fields {
	return protowire.AppendString(protowire.AppendTag(f, field, protowire.BytesType), value)
}

// values returns each encoded value of a field, as far as the message is well formed.
func (f fields) values(field protowire.Number, kind protowire.Type) (values [][]byte) {
	for {
		number, found, size := protowire.ConsumeField(f)
		if size < 0 {
			return values
		}
		if _, _, tag := protowire.ConsumeTag(f); number == field && found == kind {
			values = append(values, f[tag:size])
		}
		f = f[size:]
	}
}

func (f fields) numberAt(field protowire.Number) (value uint64) {
	for _, encoded := range f.values(field, protowire.VarintType) {
		value, _ = protowire.ConsumeVarint(encoded)
	}
	return value
}

func (f fields) textsAt(field protowire.Number) (texts []string) {
	for _, encoded := range f.values(field, protowire.BytesType) {
		text, _ := protowire.ConsumeString(encoded)
		texts = append(texts, text)
	}
	return texts
}

func (f fields) textAt(field protowire.Number) string { return cmp.Or(f.textsAt(field)...) }
