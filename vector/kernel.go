package vector

// kernel is portableSums in assembly, for n elements, a multiple of lanes.
type kernel[T Element] func(query *float64, row *T, n int) (sum, squares float64)

const lanes = 4

// sums leaves to portableSums what the kernel, which may be nil, cannot take.
func (k kernel[T]) sums(metric Metric, query []float64, row []T) (sum, squares float64) {
	whole := len(row) &^ (lanes - 1)
	if k == nil || whole == 0 {
		return portableSums(metric, query, row)
	}
	sum, squares = k(&query[0], &row[0], whole)
	if whole == len(row) {
		return sum, squares
	}
	restSum, restSquares := portableSums(metric, query[whole:], row[whole:])
	return sum + restSum, squares + restSquares
}

// portableSums returns the squared distance for L2, and otherwise the dot product.
// For Cosine it also sums the squares of the row. Each loop keeps four sums, so
// that no addition waits for the one before.
func portableSums[T Element](metric Metric, query []float64, row []T) (sum, squares float64) {
	switch metric {
	case Cosine:
		return productAndSquares(query, row)
	case L2:
		return squaredDistance(query, row), 0
	default:
		return product(query, row), 0
	}
}

func product[T Element](query []float64, row []T) float64 {
	var a, b, c, d float64
	for ; len(query) >= 4 && len(row) >= 4; query, row = query[4:], row[4:] {
		a += query[0] * float64(row[0])
		b += query[1] * float64(row[1])
		c += query[2] * float64(row[2])
		d += query[3] * float64(row[3])
	}
	for i, x := range row {
		a += query[i] * float64(x)
	}
	return (a + b) + (c + d)
}

func squaredDistance[T Element](query []float64, row []T) float64 {
	var a, b, c, d float64
	for ; len(query) >= 4 && len(row) >= 4; query, row = query[4:], row[4:] {
		w, x := query[0]-float64(row[0]), query[1]-float64(row[1])
		y, z := query[2]-float64(row[2]), query[3]-float64(row[3])
		a, b, c, d = a+w*w, b+x*x, c+y*y, d+z*z
	}
	for i, x := range row {
		difference := query[i] - float64(x)
		a += difference * difference
	}
	return (a + b) + (c + d)
}

func productAndSquares[T Element](query []float64, row []T) (sum, squares float64) {
	var oddSum, oddSquares float64
	for ; len(query) >= 2 && len(row) >= 2; query, row = query[2:], row[2:] {
		x, y := float64(row[0]), float64(row[1])
		sum, oddSum = sum+query[0]*x, oddSum+query[1]*y
		squares, oddSquares = squares+x*x, oddSquares+y*y
	}
	for i, x := range row {
		sum, squares = sum+query[i]*float64(x), squares+float64(x)*float64(x)
	}
	return sum + oddSum, squares + oddSquares
}
