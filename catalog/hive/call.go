package hive

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	dialTimeout = 10 * time.Second
	// The first call is a short one, and shows a server that hangs. Later ones may go over every partition.
	firstCallTimeout = 20 * time.Second
	callTimeout      = 10 * time.Minute
)

// connection makes calls in Thrift's binary protocol, unframed.
type connection struct {
	socket   net.Conn
	protocol thrift.TProtocol
	calls    int32
}

func newConnection(socket net.Conn) *connection {
	strict := new(true)
	settings := &thrift.TConfiguration{TBinaryStrictRead: strict, TBinaryStrictWrite: strict}
	return &connection{socket: socket, protocol: thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(socket), settings)}
}

// exception is one that a method declares, by its number there.
type exception struct {
	method  string
	number  int16
	message string
}

func (e *exception) Error() string { return "the metastore refused " + e.method + ": " + e.message }

func thrown(err error, number int16) bool {
	e, ok := err.(*exception) //nolint:errorlint // call does not wrap one
	return ok && e.number == number
}

// call returns the reply, whose field 0 is the method's result.
func (c *connection) call(ctx context.Context, method string, arguments ...any) (record, error) {
	kind, reply, err := c.exchange(ctx, method, arguments)
	switch {
	case err != nil:
		_ = c.socket.Close() // part of a reply may be left in it
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if c.calls == 1 {
			return nil, fmt.Errorf("%s does not answer as a Hive Metastore without Kerberos or TLS does: %w", c.socket.RemoteAddr(), err)
		}
		return nil, fmt.Errorf("calling the metastore's %s: %w", method, err)
	case kind == thrift.EXCEPTION:
		return nil, &exception{method, -1, field[string](reply, 1)}
	}
	for number := range reply {
		if number != 0 {
			return nil, &exception{method, number, field[string](field[record](reply, number), 1)}
		}
	}
	return reply, nil
}

func (c *connection) exchange(ctx context.Context, method string, arguments []any) (thrift.TMessageType, record, error) {
	timeout := callTimeout
	if c.calls++; c.calls == 1 {
		timeout = firstCallTimeout
	}
	if err := c.socket.SetDeadline(time.Now().Add(timeout)); err != nil {
		return 0, nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = c.socket.Close() })()
	request := record{}
	for i, argument := range arguments {
		request[int16(i+1)] = argument
	}
	// Given a deadline, Thrift would try again after the socket's own.
	wire := codec{ctx: context.WithoutCancel(ctx), protocol: c.protocol}
	wire.check(c.protocol.WriteMessageBegin(wire.ctx, method, thrift.CALL, c.calls))
	wire.write(request)
	if wire.check(c.protocol.Flush(wire.ctx)); wire.err != nil {
		return 0, nil, wire.err
	}
	name, kind, number, err := c.protocol.ReadMessageBegin(wire.ctx)
	if wire.check(err); name != method || number != c.calls {
		wire.check(fmt.Errorf("the reply is to another call, %q", name))
	}
	reply := wire.readRecord(0)
	return kind, reply, wire.err
}
