package table

import "github.com/parkalake/parka/table/internal/commit"

func attachRestore(*commit.Env) {}
