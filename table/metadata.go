package table

import "github.com/parkalake/parka/table/internal/commit"

func attachMetadata(*commit.Env) {}
