// Package vector measures the distance from a query to many vectors, as Hudi's
// hudi_vector_search does.
//
// All arithmetic is in float64, as it is in Spark, whatever the type of the
// elements: float32 sums would lose most digits of a small cosine distance or of
// a dot product near zero. On amd64 it uses AVX2 and FMA where the processor has
// them, unless built with the tag purego. The order of summation, and so the last
// digits of a result, may differ between machines, but equal rows always tie.
package vector

import (
	"fmt"
	"math"
)

// Element is a type in which vectors are stored.
type Element interface{ float32 | float64 | int8 }

// Distances sets out[i] to the distance from query to row i. The rows lie one
// after another, each as long as the query. A NaN in either gives NaN.
//
// It panics if the metric is unknown or len(rows) is not len(query)*len(out).
func Distances[T Element](metric Metric, query []float64, rows []T, out []float64) {
	if metric > Dot || len(rows) != len(query)*len(out) {
		panic(fmt.Sprintf("vector: %s distances of %d rows of %d from %d elements", metric, len(out), len(query), len(rows)))
	}
	distances(metric, fastKernel[T](metric), query, rows, out)
}

// Within these bounds a sum of squares has lost nothing to underflow, and the
// product of two neither overflows nor underflows.
const minSquares, maxSquares = 1e-150, 1e150

func inRange(squares float64) bool { return squares >= minSquares && squares <= maxSquares }

func distances[T Element](metric Metric, fast kernel[T], query []float64, rows []T, out []float64) {
	var querySquares float64
	if metric == Cosine {
		_, querySquares = fastKernel[float64](Cosine).sums(Cosine, query, query)
	}
	for i := range out {
		row := rows[i*len(query):][:len(query)]
		switch sum, squares := fast.sums(metric, query, row); {
		case metric == Cosine && inRange(squares) && inRange(querySquares):
			out[i] = cosineDistance(sum, squares, querySquares)
		case metric == L2 && inRange(sum):
			out[i] = math.Sqrt(sum)
		case metric == Dot && math.Abs(sum) <= math.MaxFloat64:
			out[i] = 0 - sum // unlike -sum, never negative zero
		default:
			out[i] = scaledDistance(metric, query, row)
		}
	}
}

func cosineDistance(product, rowSquares, querySquares float64) float64 {
	norms := math.Sqrt(rowSquares * querySquares)
	if norms == 0 {
		return 1
	}
	return min(2, max(0, 1-product/norms))
}
