// Package meta holds the Thrift records of a Parquet file: its footer and its
// page headers.
//
// They are the parts of parquet-go's package format that Parka uses. That
// package cannot tell an absent null count or checksum from a zero.
package meta

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// File is the footer.
type File struct {
	Version      int32                  `thrift:"1,required"`
	Schema       []format.SchemaElement `thrift:"2,required"`
	Rows         int64                  `thrift:"3,required"`
	Groups       []Group                `thrift:"4,required"`
	Pairs        []Pair                 `thrift:"5,optional"`
	CreatedBy    string                 `thrift:"6,optional"`
	ColumnOrders []ColumnOrder          `thrift:"7,optional"`
}

// Pair is an entry of the key-value metadata.
type Pair struct {
	Key   string              `thrift:"1,required"`
	Value thrift.Null[string] `thrift:"2,optional"`
}

// ColumnOrder says how a column's statistics are ordered.
type ColumnOrder struct {
	ByType *struct{} `thrift:"1,optional"`
}

// Group is a row group.
type Group struct {
	Chunks         []Chunk `thrift:"1,required"`
	Size           int64   `thrift:"2,required"`
	Rows           int64   `thrift:"3,required"`
	Offset         int64   `thrift:"5,optional"`
	CompressedSize int64   `thrift:"6,optional"`
}

// Chunk is one leaf column of one row group.
type Chunk struct {
	FilePath   string    `thrift:"1,optional"`
	FileOffset int64     `thrift:"2,required"`
	Pages      Pages     `thrift:"3,optional"`
	Encryption *struct{} `thrift:"8,optional"`
}

// Pages says where a chunk's pages are and what they hold.
type Pages struct {
	Type             format.Type             `thrift:"1,required"`
	Encodings        []format.Encoding       `thrift:"2,required"`
	Path             []string                `thrift:"3,required"`
	Codec            format.CompressionCodec `thrift:"4,required"`
	Entries          int64                   `thrift:"5,required"`
	Size             int64                   `thrift:"6,required"`
	CompressedSize   int64                   `thrift:"7,required"`
	DataOffset       int64                   `thrift:"9,required"`
	DictionaryOffset int64                   `thrift:"11,optional"`
	Statistics       thrift.Null[Statistics] `thrift:"12,optional"`
}

// Statistics bound a chunk's values. SignedMax and SignedMin are the older pair,
// which compares every type as signed.
type Statistics struct {
	SignedMax thrift.Null[string] `thrift:"1,optional"`
	SignedMin thrift.Null[string] `thrift:"2,optional"`
	Nulls     thrift.Null[int64]  `thrift:"3,optional"`
	Max       thrift.Null[string] `thrift:"5,optional"`
	Min       thrift.Null[string] `thrift:"6,optional"`
	MaxExact  thrift.Null[bool]   `thrift:"7,optional"`
	MinExact  thrift.Null[bool]   `thrift:"8,optional"`
}

// PageHeader comes before every page.
type PageHeader struct {
	Type           format.PageType             `thrift:"1,required"`
	Size           int32                       `thrift:"2,required"`
	CompressedSize int32                       `thrift:"3,required"`
	CRC            thrift.Null[int32]          `thrift:"4,optional"`
	Data           thrift.Null[DataPage]       `thrift:"5,optional"`
	Dictionary     thrift.Null[DictionaryPage] `thrift:"7,optional"`
	DataV2         thrift.Null[DataPageV2]     `thrift:"8,optional"`
}

// DataPage describes a page whose levels are compressed with its values.
type DataPage struct {
	Entries     int32           `thrift:"1,required"`
	Encoding    format.Encoding `thrift:"2,required"`
	DefEncoding format.Encoding `thrift:"3,required"`
	RepEncoding format.Encoding `thrift:"4,required"`
}

// DictionaryPage describes the distinct values to which data pages refer.
type DictionaryPage struct {
	Entries  int32           `thrift:"1,required"`
	Encoding format.Encoding `thrift:"2,required"`
}

// DataPageV2 describes a page whose levels are not compressed.
type DataPageV2 struct {
	Entries    int32             `thrift:"1,required"`
	Encoding   format.Encoding   `thrift:"4,required"`
	DefSize    int32             `thrift:"5,required"`
	RepSize    int32             `thrift:"6,required"`
	Compressed thrift.Null[bool] `thrift:"7,optional"`
}
