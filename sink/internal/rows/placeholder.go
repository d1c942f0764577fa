package rows

import (
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/google/uuid"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/sink/internal/wire"
)

// Placeholder is what Debezium sends for a large value that did not change, in each form that it takes.
type Placeholder struct{ bytes, base64, uuid, hstore string }

// NewPlaceholder takes Debezium's unavailable.value.placeholder, or "" for its default.
func NewPlaceholder(setting string) (*Placeholder, error) {
	content := cmp.Or(setting, "__debezium_unavailable_value")
	if digits, binary := strings.CutPrefix(content, "hex:"); binary {
		decoded, err := hex.DecodeString(digits)
		if err != nil || len(decoded) == 0 {
			return nil, errs.New(errs.ErrInvalid, "placeholder %q is not hexadecimal", setting)
		}
		content = string(decoded)
	}
	id := uuid.UUID(md5.Sum([]byte(content))) // as Java's UUID.nameUUIDFromBytes
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	quoted := string(appendQuoted(nil, content))
	return &Placeholder{content, base64.StdEncoding.EncodeToString([]byte(content)), id.String(), "{" + quoted + ":" + quoted + "}"}, nil
}

func (p *Placeholder) is(value wire.Tree) bool {
	switch {
	case value == nil:
		return false
	case len(value) == 1:
		return p.isScalar(&value[0]) || value[0].Text == p.hstore
	case len(value) == 2 && value[0].Kind == wire.Array:
		return p.isScalar(&value[1]) || value[1].Text == p.uuid
	case len(value) == 2:
		return value[1].Name == p.bytes && value[1].Text == p.bytes
	case len(value) == 4 && value[0].Logical() == wire.Entries:
		return value[2].Text == p.bytes && value[3].Text == p.bytes
	case len(value) != 1+len(p.bytes) || value[0].Kind != wire.Array:
		return false
	}
	for i := range len(p.bytes) {
		if n, ok := value[1+i : 2+i].Integer(); !ok || n != int64(int8(p.bytes[i])) {
			return false
		}
	}
	return true
}

func (p *Placeholder) isScalar(v *wire.Value) bool {
	return v.Text == p.bytes && v.Kind != wire.Number || v.Type == nil && v.Text == p.base64
}
