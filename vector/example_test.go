package vector_test

import (
	"fmt"

	"github.com/parkalake/parka/vector"
)

func ExampleDistances() {
	rows := []float32{
		3, 4,
		-4, 3,
		6, 8,
	}
	distances := make([]float64, 3)
	vector.Distances(vector.Cosine, []float64{3, 4}, rows, distances)
	fmt.Println(distances)
	// Output: [0 1 0]
}
