//go:build !linux

package main

import "io"

func forBulk(w io.Writer) io.Writer { return w }
