package main

import "golang.org/x/sys/windows"

func init() { closedPipe = append(closedPipe, windows.ERROR_BROKEN_PIPE, windows.ERROR_NO_DATA) }
