package vector

import (
	"fmt"
	"strings"

	"github.com/parkalake/parka/internal/errs"
)

// Metric is a measure of distance. Under each, smaller is nearer.
type Metric uint8

// The metrics of Hudi's vector search.
const (
	// Cosine is 1 minus the cosine of the angle, from 0 to 2. It is 1 if either vector is zero.
	Cosine Metric = iota
	// L2 is the Euclidean distance, not squared.
	L2
	// Dot is the dot product, negated.
	Dot
)

// ParseMetric reads cosine, l2 or dot, in any case. It also takes dot_product,
// which is Hudi's name for the last.
func ParseMetric(name string) (Metric, error) {
	switch strings.ToLower(name) {
	case "cosine":
		return Cosine, nil
	case "l2":
		return L2, nil
	case "dot", "dot_product":
		return Dot, nil
	default:
		return 0, errs.New(errs.ErrInvalid, "unknown metric %q; use cosine, l2 or dot", name)
	}
}

func (m Metric) String() string {
	switch m {
	case Cosine:
		return "cosine"
	case L2:
		return "l2"
	case Dot:
		return "dot"
	default:
		return fmt.Sprintf("metric(%d)", uint8(m))
	}
}
