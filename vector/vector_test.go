package vector

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parkalake/parka/internal/errs"
)

var metrics = []Metric{Cosine, L2, Dot}

// exact computes in 300 bits, and also returns the size against which rounding
// errors are judged.
func exact[T Element](metric Metric, query []float64, row []T) (distance, size float64) {
	number := func(f float64) *big.Float { return big.NewFloat(f).SetPrec(300) }
	addProduct := func(sum, a, b *big.Float) { sum.Add(sum, number(0).Mul(a, b)) }
	product, querySquares, rowSquares, differences := number(0), number(0), number(0), number(0)
	for i := range row {
		q, x := number(query[i]), number(float64(row[i]))
		addProduct(product, q, x)
		addProduct(querySquares, q, q)
		addProduct(rowSquares, x, x)
		addProduct(differences, q.Sub(q, x), q)
	}
	norms := number(0).Sqrt(number(0).Mul(querySquares, rowSquares))
	switch {
	case metric == L2:
		distance, _ = differences.Sqrt(differences).Float64()
		return distance, distance
	case metric == Dot:
		distance, _ = product.Float64()
		size, _ = norms.Float64()
		return -distance, size
	case norms.Sign() == 0:
		return 1, 0
	default:
		distance, _ = product.Quo(product, norms).Float64()
		return 1 - distance, 1
	}
}

func random[T Element](rng *rand.Rand, n int, scale float64) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T((2*rng.Float64() - 1) * scale)
	}
	return values
}

func checkAgainstExact[T Element](t *testing.T, rowScales ...float64) {
	const rowCount = 3
	rng := rand.New(rand.NewPCG(1, 2))
	for _, dimension := range []int{1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 20, 31, 32, 47, 131} {
		for _, rowScale := range rowScales {
			for _, queryScale := range []float64{0, 1, rowScale, 1e-200, 1e200} {
				query, rows := random[float64](rng, dimension, queryScale), random[T](rng, rowCount*dimension, rowScale)
				for _, metric := range metrics {
					chosen, portable := make([]float64, rowCount), make([]float64, rowCount)
					Distances(metric, query, rows, chosen)
					distances(metric, nil, query, rows, portable)
					for i := range rowCount {
						want, size := exact(metric, query, rows[i*dimension:][:dimension])
						near := func(got float64) bool { return got == want || math.Abs(got-want) <= 1e-14*min(size, 1e308)+1e-320 }
						if !near(chosen[i]) || !near(portable[i]) {
							t.Fatalf("%s, %d of %T, rows near %g, query near %g: got %g, portably %g, want %g",
								metric, dimension, rows, rowScale, queryScale, chosen[i], portable[i], want)
						}
					}
				}
			}
		}
	}
}

func TestAgreesWithExactArithmetic(t *testing.T) {
	checkAgainstExact[float32](t, 0, 1, 1e-42, 1e-25, 1e25, math.MaxFloat32)
	checkAgainstExact[float64](t, 0, 1, 1e-310, 1e-160, 1e160, 1e300)
	checkAgainstExact[int8](t, 0, 128)
}

func TestAVectorIsAtZeroFromItself(t *testing.T) {
	for dimension := 1; dimension < 100; dimension++ {
		row := random[float32](rand.New(rand.NewPCG(uint64(dimension), 0)), dimension, 1)
		query := make([]float64, dimension)
		for i, x := range row {
			query[i] = float64(x)
		}
		for _, metric := range []Metric{Cosine, L2} {
			out := []float64{1, 1}
			if Distances(metric, query, slices.Concat(row, row), out); out[0] != 0 || out[1] != 0 {
				t.Errorf("%s in %d dimensions: got %v", metric, dimension, out)
			}
		}
	}
}

func TestNaNStaysInItsRow(t *testing.T) {
	rows := slices.Repeat([]float32{1}, 15)
	rows[5] = float32(math.NaN())
	for _, metric := range metrics {
		out := make([]float64, 3)
		if Distances(metric, []float64{1, 2, 3, 4, 5}, rows, out); !math.IsNaN(out[1]) || out[0] != out[2] {
			t.Errorf("%s: got %v", metric, out)
		}
	}
}

func TestWrongLengthPanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("five elements passed for two rows of two")
		}
	}()
	Distances(L2, make([]float64, 2), make([]int8, 5), make([]float64, 2))
}

func TestParseMetric(t *testing.T) {
	for name, want := range map[string]Metric{Cosine.String(): Cosine, L2.String(): L2, Dot.String(): Dot, "DOT_product": Dot} {
		if got, err := ParseMetric(name); got != want || err != nil {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
	if _, err := ParseMetric("manhattan"); !errors.Is(err, errs.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkDistances(b *testing.B) {
	const dimension = 384
	rng := rand.New(rand.NewPCG(1, 1))
	query := random[float64](rng, dimension, 1)
	for _, count := range []int{100, 200_000} {
		rows, out := random[float32](rng, count*dimension, 1), make([]float64, count)
		run := func(name string, all func()) {
			b.Run(fmt.Sprintf("rows=%d/%s", count, name), func(b *testing.B) {
				for b.Loop() {
					all()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*count), "ns/row")
			})
		}
		for _, metric := range metrics {
			run(metric.String(), func() { Distances(metric, query, rows, out) })
		}
		run("dot-portable", func() { distances(Dot, nil, query, rows, out) })
		run("dot-plain-loop", func() { plainDot(query, rows, out) })
	}
}

func plainDot(query []float64, rows []float32, out []float64) {
	for i := range out {
		sum := 0.0
		for j, x := range rows[i*len(query):][:len(query)] {
			sum += query[j] * float64(x)
		}
		out[i] = -sum
	}
}
