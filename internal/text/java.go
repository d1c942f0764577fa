package text

import (
	"math"
	"strconv"
	"strings"
)

// AppendJavaFloat follows Java's Double.toString and Float.toString, by which Hudi
// spells a float in a key or promotes one to a string.
func AppendJavaFloat(dst []byte, value float64, bits int) []byte {
	if size := math.Abs(value); size == 0 || size >= 1e-3 && size < 1e7 || math.IsNaN(size) || math.IsInf(size, 0) {
		return AppendFloat(dst, value, bits)
	}
	spelled := strconv.FormatFloat(value, 'E', -1, bits)
	if !strings.Contains(spelled, ".") {
		spelled = strconv.FormatFloat(value, 'E', 1, bits) // Java prints at least two digits
	}
	digits, exponent, _ := strings.Cut(spelled, "E")
	power, _ := strconv.ParseInt(exponent, 10, 64)
	return strconv.AppendInt(append(append(dst, digits...), 'E'), power, 10)
}
