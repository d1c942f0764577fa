package rows

import (
	"strconv"
	"strings"

	"github.com/parkalake/parka/sink/internal/message"
)

// appendPosition spells a change's place in the database's log as text that sorts as the
// places do. It appends nothing if the change has none.
func appendPosition(dst []byte, c *message.Change) []byte {
	source, prefixes := c.Source, []string{""}
	if source.IsNull() {
		source, prefixes = c.Row, []string{"__", "__source_"}
	}
	number := func(name string) (int64, bool) {
		for _, prefix := range prefixes {
			if n, ok := source.Member(prefix + name).Integer(); ok && n >= 0 {
				return n, true
			}
		}
		return 0, false
	}
	word := func(name string) string {
		for _, prefix := range prefixes {
			if found := source.Member(prefix + name).Text(); found != "" {
				return found
			}
		}
		return ""
	}
	if lsn, ok := number("lsn"); ok { // PostgreSQL
		return appendPadded(dst, lsn)
	}
	if pos, ok := number("pos"); ok { // MySQL and MariaDB
		file := word("file")
		serial, _ := strconv.ParseUint(file[strings.LastIndexByte(file, '.')+1:], 10, 63) // a snapshot may name none
		row, _ := number("row")
		return appendPadded(append(appendPadded(append(appendPadded(dst, int64(serial)), '.'), pos), '.'), row)
	}
	if commit := word("commit_lsn"); commit != "" { // SQL Server, whose positions have a fixed width
		serial, _ := number("event_serial_no")
		return appendPadded(append(dst, commit+" "+word("change_lsn")+" "...), serial)
	}
	return dst
}

func appendPadded(dst []byte, n int64) []byte {
	const zeros = "0000000000000000000"
	var room [len(zeros)]byte
	digits := strconv.AppendInt(room[:0], n, 10)
	return append(append(dst, zeros[len(digits):]...), digits...)
}
