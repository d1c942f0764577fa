//go:build !purego

package vector

import "golang.org/x/sys/cpu"

var (
	float32Kernels = [...]kernel[float32]{Cosine: cosineFloat32, L2: l2Float32, Dot: dotFloat32}
	float64Kernels = [...]kernel[float64]{Cosine: cosineFloat64, L2: l2Float64, Dot: dotFloat64}
	int8Kernels    = [...]kernel[int8]{Cosine: cosineInt8, L2: l2Int8, Dot: dotInt8}
)

func fastKernel[T Element](metric Metric) kernel[T] {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		for _, candidate := range [...]any{float32Kernels[metric], float64Kernels[metric], int8Kernels[metric]} {
			if k, ok := candidate.(kernel[T]); ok {
				return k
			}
		}
	}
	return nil
}

func cosineFloat32(query *float64, row *float32, n int) (sum, squares float64)

func l2Float32(query *float64, row *float32, n int) (sum, squares float64)

func dotFloat32(query *float64, row *float32, n int) (sum, squares float64)

func cosineFloat64(query *float64, row *float64, n int) (sum, squares float64)

func l2Float64(query *float64, row *float64, n int) (sum, squares float64)

func dotFloat64(query *float64, row *float64, n int) (sum, squares float64)

func cosineInt8(query *float64, row *int8, n int) (sum, squares float64)

func l2Int8(query *float64, row *int8, n int) (sum, squares float64)

func dotInt8(query *float64, row *int8, n int) (sum, squares float64)
