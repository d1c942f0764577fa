package conform

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/parkalake/parka/schema"
)

func TestOnlyVariantColumnsCanBeSound(t *testing.T) {
	target := &schema.Schema{Fields: []schema.Field{{Name: "v", Type: schema.Type{Kind: schema.Variant}, Nullable: true}}}
	marked := target.Arrow().Field(0)
	garbage := array.NewStructBuilder(memory.DefaultAllocator, marked.Type.(*arrow.StructType))
	garbage.Append(true)
	for part := range garbage.NumField() {
		garbage.FieldBuilder(part).(*array.BinaryBuilder).Append([]byte{0xff})
	}
	values := []arrow.Array{garbage.NewArray()}
	asVariant := array.NewRecordBatch(target.Arrow(), values, 1)
	asBytes := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "v", Type: marked.Type}}, nil), values, 1)
	if _, err := Input(asVariant, target); err == nil || HasSoundVariants(asVariant) {
		t.Error("a caller's variant went unchecked")
	}
	if _, err := InputWithSoundVariants(asBytes, target); err == nil {
		t.Error("a struct of bytes went unchecked")
	}
	if _, err := InputWithSoundVariants(asVariant, target); err != nil {
		t.Errorf("a sound variant was checked again: %v", err)
	}
}
