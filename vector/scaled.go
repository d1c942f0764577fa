package vector

import "math"

// scaledDistance serves vectors whose plain sums overflow or underflow. It divides
// each by a power of two, which is exact, and multiplies the result back.
func scaledDistance[T Element](metric Metric, query []float64, row []T) float64 {
	if metric == L2 {
		return scaledL2(query, row)
	}
	var queryPeak, rowPeak float64
	for i, x := range row {
		queryPeak, rowPeak = max(queryPeak, math.Abs(query[i])), max(rowPeak, math.Abs(float64(x)))
	}
	queryScale, queryExponent := scaleFor(queryPeak)
	rowScale, rowExponent := scaleFor(rowPeak)
	var sum, rowSquares, querySquares float64
	for i := range row {
		q, x := query[i]*queryScale, float64(row[i])*rowScale
		sum, rowSquares, querySquares = sum+q*x, rowSquares+x*x, querySquares+q*q
	}
	if metric == Dot {
		return 0 - math.Ldexp(sum, queryExponent+rowExponent)
	}
	return cosineDistance(sum, rowSquares, querySquares)
}

func scaledL2[T Element](query []float64, row []T) float64 {
	var peak, sum float64
	for i, x := range row {
		peak = max(peak, math.Abs(query[i]-float64(x)))
	}
	scale, exponent := scaleFor(peak)
	for i, x := range row {
		difference := (query[i] - float64(x)) * scale
		sum += difference * difference
	}
	return math.Ldexp(math.Sqrt(sum), exponent)
}

// scaleFor returns a factor of 2 to the power of -exponent that brings peak near 1.
func scaleFor(peak float64) (scale float64, exponent int) {
	const limit = 1000 // keeps the factor itself a normal number
	_, exponent = math.Frexp(peak)
	exponent = min(limit, max(-limit, exponent))
	return math.Ldexp(1, -exponent), exponent
}
