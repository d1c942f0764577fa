//go:build !linux

package spill

import "os"

func startReading(*os.File, int64, int64) {}
