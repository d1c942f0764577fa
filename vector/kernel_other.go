//go:build !amd64 || purego

package vector

func fastKernel[T Element](Metric) kernel[T] { return nil }
