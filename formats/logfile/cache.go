package logfile

import (
	"errors"
	"sync"

	"github.com/parkalake/parka/internal/avrocodec"
	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/schema"
)

const (
	maxCachedSchemas = 128
	maxCachedText    = 4 << 20
)

// codecs serves all files, because thousands of small logs repeat one schema
// that takes longer to parse than their rows do to decode.
var codecs codecCache

// codecCache holds compiled schemas by their text. When full it starts afresh.
type codecCache struct {
	mu     sync.RWMutex
	byText map[string]*avrocodec.Codec
	text   int
}

func (c *codecCache) get(text string) (*avrocodec.Codec, error) {
	c.mu.RLock()
	codec := c.byText[text]
	c.mu.RUnlock()
	if codec != nil {
		return codec, nil
	}
	codec, err := compileText(text)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.text += len(text); c.byText == nil || len(c.byText) >= maxCachedSchemas || c.text > maxCachedText {
		c.byText, c.text = map[string]*avrocodec.Codec{}, len(text)
	}
	c.byText[text] = codec
	return codec, nil
}

func compileText(text string) (*avrocodec.Codec, error) {
	if text == "" {
		return nil, corrupt("its header has no schema")
	}
	s, err := schema.ParseAvro(text)
	if errors.Is(err, errs.ErrInvalid) {
		return nil, corrupt("%s", err.Error())
	}
	if err != nil {
		return nil, err
	}
	return avrocodec.Compile(s)
}
